"""Braintrust's spans: a download from its logs, or pages from its API or from BTQL."""

from collections.abc import Iterator
from typing import Any

from inspector.logs.exchange import Exchange, Json, Reply, Usage
from inspector.logs.formats.kinds import RecordsInOrder
from inspector.logs.formats.providers import provider_named
from inspector.logs.formats.span_tree import Span, SpanTree
from inspector.logs.formats.traced_prompts import traced_prompt
from inspector.logs.labels import grouped
from inspector.logs.times import moment, shifted
from inspector.logs.usage import usage_of_counts
from inspector.logs.values import mapping, number, string, unwrap

_OF_THE_CALL = ("model", "system", "instructions", "previous_response_id", "tool_choice")
_WRITES_BY_TTL = ("prompt_cache_creation_5m_tokens", "prompt_cache_creation_1h_tokens")


def recognises(record: Json) -> bool:
    return _is_a_span(record) or any(map(_is_a_span, _page(record)[:1]))


def _is_a_span(value: Any) -> bool:
    return isinstance(value, dict) and "span_attributes" in value and ("metrics" in value or "root_span_id" in value)


def _page(record: Json) -> list[Any]:
    return events if isinstance(events := record.get("events"), list) else []


def _spans(record: Json) -> Iterator[Span]:
    spans = [record] if _is_a_span(record) else _page(record)
    for span in spans:
        kind, metrics = mapping(span.get("span_attributes")).get("type"), mapping(span.get("metrics"))
        usage = _usage(metrics)
        is_a_call = kind == "llm" or (kind is None and usage and "model" in mapping(span.get("metadata")))
        yield Span(
            string(span.get("root_span_id")),
            string(span.get("span_id")),
            string(next(iter(span.get("span_parents") or ()), "")),
            # `cached` is the response cache of Braintrust's own proxy: the provider never saw that call.
            _call(span, usage) if is_a_call and not metrics.get("cached") else None,
            is_a_step=kind in ("tool", "score"),
            has_a_sum=not is_a_call and usage is not None,
        )


def _call(span: Json, usage: Usage | None) -> Exchange | None:
    metadata, metrics = mapping(span.get("metadata")), mapping(span.get("metrics"))
    options = mapping(metadata.get("invocation_params")) | metadata
    model = string(options.get("model") or span.get("model"))
    body, gaps = traced_prompt(_without_upload_keys(unwrap(span.get("input"))), options)
    if "embed" in model or not (usage or span.get("error") or (body and model)):
        return None
    start = moment(metrics.get("start")) or moment(span.get("created"))
    labels = {
        key: value
        for key, value in metadata.items()
        if isinstance(value, str) and key not in _OF_THE_CALL and not key.startswith("braintrust.")
    }
    return Exchange(
        body=body,
        reply=Reply(usage, is_error=bool(span.get("error"))),
        start=start,
        first_byte=shifted(start, metrics.get("time_to_first_token"), 1),
        end=moment(metrics.get("end")),
        session=string(metadata.get("session_id") or span.get("root_span_id")),
        model=model,
        provider=provider_named(string(metadata.get("provider"))),
        gaps=gaps,
        labels=labels | grouped(span.get("tags")) | {"name": mapping(span.get("span_attributes")).get("name")},
    )


def _usage(metrics: Json) -> Usage | None:
    by_ttl = sum(number(metrics.get(key)) or 0 for key in _WRITES_BY_TTL)
    return usage_of_counts(
        metrics.get("prompt_tokens"),
        metrics.get("prompt_cached_tokens"),
        by_ttl or metrics.get("prompt_cache_creation_tokens"),
        long_write=metrics.get(_WRITES_BY_TTL[1]),
        output=metrics.get("completion_tokens"),
        total=metrics.get("tokens"),
    )


def _without_upload_keys(value: Any) -> Any:
    """Each span uploads a picture again under a new key, which is no change to the prompt."""
    if isinstance(value, list):
        return list(map(_without_upload_keys, value))
    if not isinstance(value, dict):
        return value
    if value.get("type") == "braintrust_attachment":
        return string(value.get("filename"))
    return {key: _without_upload_keys(item) for key, item in value.items()}


FORMAT = (RecordsInOrder(recognises, lambda source: SpanTree(recognises, _spans)),)
