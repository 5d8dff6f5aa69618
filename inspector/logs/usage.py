"""Each API's way of counting input, as one set of numbers."""

from typing import Any

from inspector.logs.exchange import Doubt, Json, Tokens, Usage
from inspector.logs.values import first_of, mapping, number, string

# The APIs that have these fields count cached tokens apart from their input. All others count them inside it.
_READS_APART = ("cache_read_input_tokens", "cacheReadInputTokens", "cacheReadInputTokenCount")
_READS_INSIDE = (
    "cached_tokens",
    "cached_input_tokens",
    "total_cached_tokens",
    "prompt_cache_hit_tokens",
    "prompt_eval_cached_count",
    "cachedContentTokenCount",
    "cached_content_token_count",
    "cache_n",
)
_READS = {*_READS_APART, *_READS_INSIDE, "cache_read"}
_WRITES = {
    "cache_write_tokens",
    "cache_creation_tokens",
    "cache_creation_input_tokens",
    "cacheWriteInputTokens",
    "cacheWriteInputTokenCount",
    "cache_creation",  # a count in LangChain, and elsewhere an object
}
_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
_LONG_WRITES = {"ephemeral_1h_input_tokens", "ttl_12h_tokens"}
_SHORT_WRITES = {"ephemeral_5m_input_tokens", "ttl_30m_tokens"}
_WRITE_SPLITS = ("cache_creation", "cache_creation_token_details", "cache_write_tokens_details")
_ZEROS_LEFT_OUT = ("promptTokenCount", "prompt_token_count", "total_input_tokens")
_TOTALS_WITH_CACHE = {"prompt_tokens", "prompt_eval_count", "tokens_evaluated", *_ZEROS_LEFT_OUT}
_INPUTS = {"input_tokens", "inputTokens", "inputTokenCount"}
_OUTPUTS = {"output_tokens", "completion_tokens", "outputTokens", "candidatesTokenCount", "total_output_tokens"}
_TIERS = ("service_tier", "serviceTier", "trafficType")
_TERMS = frozenset((*_TIERS, "speed", "inference_geo"))
_ORDINARY_TIERS = ("standard", "default", "auto", "on_demand", "unspecified")
_NO_REGION = ("global", "not_available")
_OWN_PASSES = ("message", "fallback_message")
_MOST_TOKENS = 10**10


def read_usage(usage: Json) -> Usage | None:
    """None when the fields say nothing about the input."""
    details = mapping(first_of(usage, _DETAILS))
    fields = usage | {key: value for key, value in details.items() if value is not None} if details else usage
    read, write = _largest(fields, _READS), _largest(fields, _WRITES)
    stated = _largest(usage, _TOTALS_WITH_CACHE)
    leaves_out_cache = leaves_out_writes = False
    if stated is None:
        stated = _largest(usage, _INPUTS)
        leaves_out_cache = _leaves_out_cache(usage)
    elif "cache_creation_input_tokens" in usage:  # a gateway's mix of two conventions, which its figures can belie
        leaves_out_cache = (read or 0) > stated
        leaves_out_writes = (write or 0) > stated - (read or 0)
    total = stated or 0
    if leaves_out_cache:
        total += read or 0
    if leaves_out_cache or leaves_out_writes:
        total += write or 0
    if stated is None or not total:
        return None

    doubt, first_pass, other_passes = (
        _passes(usage) if "iterations" in usage or "server_tool_use" in usage else (None, None, ())
    )
    if max(read or 0, write or 0) > total:
        doubt = Doubt.IMPOSSIBLE
    # Some gateways count a new explicit cache as both written and read.
    read_tokens = min(read or 0, total)
    write_tokens = min(write or 0, total - read_tokens)
    long_write = _long_writes(fields) if write_tokens else None
    tier = speed = region = ""
    if not _TERMS.isdisjoint(usage):
        tier, speed, region = (
            tier_of(first_of(usage, _TIERS)),
            string(usage.get("speed")),
            string(usage.get("inference_geo")),
        )
    return Usage(
        tokens=Tokens(total, read_tokens, write_tokens, min(long_write or 0, write_tokens)),
        stated_input=stated,
        output=_largest(usage, _OUTPUTS) or 0,
        reports_reads=read is not None or write is not None or not usage.keys().isdisjoint(_ZEROS_LEFT_OUT),
        reports_writes=write is not None,
        splits_writes=long_write is not None,
        leaves_out_cache=leaves_out_cache,
        doubt=doubt,
        first_pass=first_pass,
        other_passes=other_passes,
        tier=tier,
        speed=speed,
        region="" if region in _NO_REGION else region,
    )


def usage_of_counts(
    stated: Any,
    read: Any,
    write: Any,
    *,
    long_write: Any = None,
    output: Any = None,
    reasoning: Any = None,
    total: Any = None,
    apart: bool = False,
) -> Usage | None:
    """For a tool that logs counts under its own names, whose `stated` input may or may not include the cache.

    The figures decide where they can, and `apart` says whether the tool usually counts the cache apart.
    """
    if (given := _count(stated)) is None:
        return None
    cached = (_count(read) or 0) + (_count(write) or 0)
    rest = (_count(total) or 0) - (_count(output) or 0)
    inputs = (rest, rest - (_count(reasoning) or 0)) if _count(total) else ()
    whole = given + cached if apart or cached > given else given
    if cached <= given:
        whole = next((size for size in inputs if size in (given, given + cached)), whole)
    return read_usage(
        {
            "prompt_tokens": whole,
            "completion_tokens": output,
            "cached_tokens": read,
            "cache_write_tokens": write,
            "cache_creation": {"ephemeral_1h_input_tokens": long_write},
        }
    )


def tier_of(value: Any) -> str:
    """Empty for the ordinary one."""
    if value is None:
        return ""
    tier = string(value.get("type") if isinstance(value, dict) else value).lower()
    tier = tier.removeprefix("on_demand_").removeprefix("service_tier_")
    return "" if tier in _ORDINARY_TIERS else tier


def _leaves_out_cache(usage: Json) -> bool:
    if "input_tokens_details" in usage or "input_token_details" in usage:
        return False
    return usage.keys().isdisjoint(_READS_INSIDE) or not usage.keys().isdisjoint(_READS_APART)


def _passes(usage: Json) -> tuple[Doubt | None, Tokens | None, tuple[tuple[str, str, Tokens], ...]]:
    """The top level sums the request's own passes, and leaves out the others."""
    own, others = [], []
    for item in usage.get("iterations") or ():
        if isinstance(item, dict) and (found := read_usage(item)):
            if (kind := string(item.get("type") or "message")) in _OWN_PASSES:
                own.append(found.tokens)
            else:
                others.append((kind, string(item.get("model")), found.tokens))
    if len(own) > 1:
        return Doubt.PASSES, own[0], tuple(others)
    ran_tools = any(map(_count, mapping(usage.get("server_tool_use")).values()))
    return Doubt.PASSES if ran_tools else None, None, tuple(others)


def _long_writes(fields: Json) -> int | None:
    """None if the usage does not say which TTL its writes have."""
    by_ttl = [mapping(item) for item in fields.get("cacheDetails") or ()]
    if by_ttl:
        return sum(_count(item.get("inputTokens")) or 0 for item in by_ttl if item.get("ttl") == "1h")
    split = mapping(first_of(fields, _WRITE_SPLITS))
    long, short = _largest(split, _LONG_WRITES), _largest(split, _SHORT_WRITES)
    return None if (long, short) in ((None, None), (0, 0)) else long or 0


def _largest(fields: Json, keys: set[str]) -> int | None:
    """Gateways repeat a count under several names, and leave some of them at zero."""
    largest = None
    for key, value in fields.items():
        if key in keys and (count := _count(value)) is not None and count >= (largest or 0):
            largest = count
    return largest


def _count(value: Any) -> int | None:
    count = value if type(value) is int else number(value)
    return int(count) if count is not None and 0 <= count < _MOST_TOKENS else None
