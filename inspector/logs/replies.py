"""A response, whole or streamed, cut down to what bears on caching."""

import re
from typing import Any

from inspector.logs.exchange import NO_REPLY, Json, Reply, Tokens, Usage
from inspector.logs.times import moment
from inspector.logs.usage import read_usage
from inspector.logs.values import first_of, mapping, number, string, unwrap
from inspector.rules.model import LLAMA_CPP

_EVENT_BREAK = re.compile(r"\r?\n\r?\n")
_USAGE = re.compile(r'"usage(?:Metadata)?"\s*:\s*\{')
_USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata")
_BARE_USAGE = ("prompt_eval_count", "prompt_eval_cached_count", "tokens_evaluated")
_TIER_KEYS = ("service_tier", "serviceTier")
_PREFILL = "prompt_eval_duration"  # Ollama's, in nanoseconds
_REMARKS = (
    "provider",
    "error",
    "timings",
    _PREFILL,
    "diagnostics",
    "prompt_cache_diagnostics",
    "context_management",
    *_TIER_KEYS,
)
_KEPT = ("id", "responseId", "model", *_REMARKS, *_BARE_USAGE)
_UNUSUAL = frozenset((*_REMARKS, "name", "input_tokens", "totalTokens"))
_HOLDERS = ("message", "response", "interaction", "metadata", "delta")
_LONGEST_ERROR = 300


def read_reply(response: Any) -> Reply:
    """`response` is a JSON body, a list of stream events, or either of them or SSE as text."""
    if type(response) is not dict:
        response = _put_together(response)
    if not response or not isinstance(response, dict):
        return NO_REPLY
    usage = mapping(first_of(response, _USAGE_KEYS)) or {key: response[key] for key in _BARE_USAGE if key in response}
    model, name = (
        string(response.get("model") or response.get("modelVersion")),
        string(response.get("id") or response.get("responseId")),
    )
    if _UNUSUAL.isdisjoint(response) and not model.endswith(".gguf") and "iterations" not in usage:
        return (
            Reply(read_usage(usage), name, model) if usage else Reply(None, name, model, output_bytes=_size(response))
        )
    if "cachedContents/" in string(response.get("name")):
        size = int(number(usage.get("totalTokenCount")) or 0)
        stored = Usage(Tokens(size, write=size)) if size > 0 else None
        return Reply(stored, string(response["name"]), expires=moment(response.get("expireTime")))
    if usage and (tier := first_of(response, _TIER_KEYS)):
        usage = {"service_tier": tier} | usage
    if "cache_n" in (timings := mapping(response.get("timings"))):  # llama.cpp
        total = (number(timings["cache_n"]) or 0) + (number(timings.get("prompt_n")) or 0)
        usage = {"cache_n": timings["cache_n"], "prompt_tokens": total} | usage
    billed, error = read_usage(usage) if usage else None, response.get("error")
    was_compacted = billed is not None and "compaction" in [kind for kind, _, _ in billed.other_passes]
    is_llama_cpp = "prompt_n" in timings or model.endswith(".gguf")
    return Reply(
        usage=billed,
        id=name,
        model=model,
        upstream=string(response.get("provider")),
        miss_reason=_miss_reason(response),
        cleared_history=was_compacted or ("context_management" in response and _cleared_history(response)),
        is_error=bool(error),
        error=string(mapping(error).get("message") or error)[:_LONGEST_ERROR] if error else "",
        is_token_count=not usage and ("input_tokens" in response or "totalTokens" in response),
        server=LLAMA_CPP if is_llama_cpp else "",
        opening=_opening(response) if is_llama_cpp else 0,
        output_bytes=0 if billed else _size(response),
        prefill_seconds=(number(timings.get("prompt_ms")) or 0) / 1e3 or (number(response.get(_PREFILL)) or 0) / 1e9,
    )


def _size(response: Json) -> int:
    output = response.get("output")
    texts = []
    for item in map(mapping, output if isinstance(output, list) else ()):
        content = item.get("content")
        texts += [mapping(part).get("text") for part in content] if isinstance(content, list) else []
        texts.append(item.get("arguments"))
    return len("".join(map(string, texts)).encode())


def _put_together(response: Any) -> Any:
    if isinstance(response, str) and "}\n{" in response:  # a stream of one object to a line
        response = response.strip().splitlines()[-1:]
    response = unwrap(response)
    if isinstance(response, str):
        response = _events(response)
    return _merge(response) if isinstance(response, list) else response


def opening_digest(text: str) -> int:
    return hash(text.strip()) or 1


def _opening(response: Json) -> int:
    """0 for a stream, whose text is not put together."""
    choices, blocks = response.get("choices"), response.get("content")
    if choices and isinstance(choices, list) and (message := mapping(mapping(choices[0]).get("message"))):
        names = [mapping(mapping(call).get("function")).get("name") for call in message.get("tool_calls") or ()]
        return opening_digest(
            string(message.get("reasoning_content") or message.get("content") or next(iter(names), ""))
        )
    if blocks and isinstance(blocks, list):
        return opening_digest(string(first_of(mapping(blocks[0]), ("thinking", "text", "name"))))
    return 0


def decoded_body(content: bytes, content_encoding: str) -> str:
    """The text of an HTTP body as it went over the wire."""
    import httpx2

    try:
        return httpx2.Response(200, headers={"content-encoding": content_encoding}, content=content).text
    except httpx2.DecodingError:
        return ""


def _events(stream: str) -> list[Any]:
    from sseclient import SSEClient

    # Only the ends of a stream and its last usage matter; the rest is generated text.
    events = _EVENT_BREAK.split(stream.strip())
    with_usage = next((event for event in reversed(events) if _USAGE.search(event)), "")
    wanted = "\n\n".join([*events[:3], with_usage, *events[-2:], ""])
    return [event.data for event in SSEClient(chunk for chunk in [wanted.encode()]).events()]


def _merge(events: list[Any]) -> Json:
    merged: Json = {}
    usage: Json = {}
    for item in events:
        event = mapping(item)
        event = mapping(event.get("data")) or event
        if event.get("type") == "error":
            merged["error"] = event.get("error") or event.get("message") or True
        for part in (event, *(mapping(event.get(key)) for key in _HOLDERS)):
            merged |= {key: part[key] for key in _KEPT if part.get(key) or part.get(key) == 0}
            # A later event may repeat a count as zero or null.
            for key, value in mapping(first_of(part, _USAGE_KEYS)).items():
                if value or key not in usage:
                    usage[key] = value
    return merged | {"usage": usage}


def _cleared_history(response: Json) -> bool:
    return bool(mapping(response["context_management"]).get("applied_edits"))


def _miss_reason(response: Json) -> str:
    if anthropic := response.get("diagnostics"):
        return string(mapping(mapping(anthropic).get("cache_miss_reason")).get("type"))
    openai = mapping(response.get("prompt_cache_diagnostics"))
    return string(openai.get("reason") or openai.get("type"))
