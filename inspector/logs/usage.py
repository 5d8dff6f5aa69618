"""Each API's way of counting input, as one set of numbers."""

from typing import Any

from inspector.logs.exchange import Doubt, Json, Tokens, Usage
from inspector.logs.values import first_of, mapping, number, string

_READS = (
    "cached_tokens",
    "prompt_cache_hit_tokens",
    "cache_read_input_tokens",
    "cacheReadInputTokens",
    "cacheReadInputTokenCount",
    "cachedContentTokenCount",
    "cached_content_token_count",
    "cache_read",
)
_WRITES = (
    "cache_write_tokens",
    "cache_creation_tokens",
    "cache_creation_input_tokens",
    "cacheWriteInputTokens",
    "cacheWriteInputTokenCount",
    "cache_creation",  # a count in LangChain, and elsewhere an object
)
_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
_LONG_WRITES = ("ephemeral_1h_input_tokens", "ttl_12h_tokens")
_WRITE_SPLITS = ("cache_creation", "cache_creation_token_details", "cache_write_tokens_details")
_TOTALS_WITH_CACHE = ("prompt_tokens", "promptTokenCount", "prompt_token_count")
_TOTALS_WITHOUT_CACHE = ("input_tokens", "inputTokens", "inputTokenCount")
_OUTPUTS = ("output_tokens", "completion_tokens", "outputTokens", "candidatesTokenCount")
_MOST_TOKENS = 10**10


def read_usage(usage: Json) -> Usage | None:
    """None when the fields say nothing about the input."""
    details = mapping(first_of(usage, _DETAILS))
    fields = usage | {key: value for key, value in details.items() if value is not None} if details else usage
    read, write = _largest(fields, _READS), _largest(fields, _WRITES)
    cached = (read or 0) + (write or 0)
    total = _largest(usage, _TOTALS_WITH_CACHE)
    leaves_out_cache = total is None and "input_tokens_details" not in usage and "input_token_details" not in usage
    if total is None:
        total = _largest(usage, _TOTALS_WITHOUT_CACHE)
        if total is not None and leaves_out_cache:
            total += cached
    if not total:
        return None

    passes = [item for item in usage.get("iterations") or () if isinstance(item, dict)]
    first_pass = None
    doubt = None
    if len(passes) > 1 or any(map(_count, mapping(usage.get("server_tool_use")).values())):
        doubt = Doubt.PASSES
        if len(passes) > 1 and passes[0].get("type") == "message" and (first := read_usage(passes[0])):
            first_pass = first.tokens
    if max(read or 0, write or 0) > total:
        doubt = Doubt.IMPOSSIBLE

    # Some gateways count a new explicit cache as both written and read.
    read_tokens = min(read or 0, total)
    write_tokens = min(write or 0, total - read_tokens)
    is_gemini = "promptTokenCount" in usage or "prompt_token_count" in usage  # it leaves out a zero
    return Usage(
        tokens=Tokens(total, read_tokens, write_tokens, min(_long_writes(fields), write_tokens)),
        output=_largest(usage, _OUTPUTS) or 0,
        reports_reads=read is not None or write is not None or is_gemini,
        reports_writes=write is not None,
        leaves_out_cache=leaves_out_cache,
        doubt=doubt,
        first_pass=first_pass,
        tier=string(usage.get("service_tier")),
        speed=string(usage.get("speed")),
    )


def _long_writes(fields: Json) -> int:
    by_ttl = [mapping(item) for item in fields.get("cacheDetails") or ()]
    if by_ttl:
        return sum(_count(item.get("inputTokens")) or 0 for item in by_ttl if item.get("ttl") == "1h")
    return _largest(mapping(first_of(fields, _WRITE_SPLITS)), _LONG_WRITES) or 0


def _largest(fields: Json, keys: tuple[str, ...]) -> int | None:
    """Gateways repeat a count under several names, and leave some of them at zero."""
    counts = [count for key in keys if key in fields and (count := _count(fields[key])) is not None]
    return max(counts) if counts else None


def _count(value: Any) -> int | None:
    count = number(value)
    return int(count) if count is not None and 0 <= count < _MOST_TOKENS else None
