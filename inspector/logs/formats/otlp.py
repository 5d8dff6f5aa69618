"""OpenTelemetry spans as JSON: from an exporter, Jaeger, Tempo or Phoenix, or as a flat list."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.exchange import NO_GAPS, Exchange, Json
from inspector.logs.formats import openinference, otel_genai
from inspector.logs.formats.kinds import RecordsInOrder
from inspector.logs.formats.span_tree import Span, SpanTree
from inspector.logs.labels import beside
from inspector.logs.times import moment, shifted
from inspector.logs.values import first_of, mapping, number, string

_OF_THE_CALL = re.compile(
    r"(llm|input|output|openinference|url|session|anthropic\.usage|ai\.(prompt|response|usage))\."
    r"|gen_ai\.(usage|request|response|input|output|tool|prompt|completion|system_instructions)\b"
    r"|gcp\.vertex\.agent\.llm_"
)
_ERROR_CODES = (2, "STATUS_CODE_ERROR", "ERROR")
_SPAN_IDS = ("spanId", "span_id", "spanID", "context.span_id")
_TRACE_IDS = ("traceId", "trace_id", "traceID", "context.trace_id")
_PARENT_IDS = ("parentSpanId", "parent_span_id", "parentSpanID", "parent_id", "parentId")
_STARTS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")
_ENDS = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
_SCOPES = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans")
_RESOURCES = ("resourceSpans", "resource_spans", "batches")
_KINDS = ("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind")
_STEPS = ("tool", "agent", "execute_tool", "invoke_agent")
_INPUT_COUNTS = ("llm.token_count.prompt", "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
_NESTED = ("llm", "gen_ai", "openinference", "input", "output", "session")
_COLUMN = "attributes."


def recognises(record: Json) -> bool:
    return _is_a_span(record) or _holds_spans(record)


def _is_a_span(record: Json) -> bool:
    if "context.span_id" in record or ("spanID" in record and isinstance(record.get("tags"), list)):
        return True
    if not isinstance(record.get("attributes"), dict | list):
        return False
    is_flat = "span_id" in record and first_of(record, _STARTS) is not None
    return is_flat or "spanId" in record or "span_id" in mapping(record.get("context"))


def _holds_spans(record: Json) -> bool:
    if isinstance(resources := first_of(record, _RESOURCES), list):
        return any(first_of(mapping(resource), _SCOPES) for resource in resources)
    return isinstance(first_of(record, _SCOPES), list) or ("processes" in record and "spans" in record)


def _spans(record: Json) -> Iterator[Span]:
    if _is_a_span(record):
        yield _span(record, {})
        return
    for span in record.get("spans") or ():  # Jaeger
        process = mapping(mapping(record.get("processes")).get(span.get("processID")))
        yield _span(span, {"service.name": process.get("serviceName")} | _attributes(process.get("tags")))
    for resource in first_of(record, _RESOURCES) or [record]:
        shared = resource_labels(resource)
        for scope in first_of(resource, _SCOPES) or ():
            yield from (_span(span, shared) for span in scope.get("spans") or ())


def _span(record: Json, shared_labels: Json) -> Span:
    attributes = _attributes_of(record)
    ids = mapping(record.get("context")) | record
    parents = [link.get("spanID") for link in record.get("references") or () if link.get("refType") == "CHILD_OF"]
    kind, call = string(first_of(attributes, _KINDS)).lower(), _call(record, attributes)
    if call:
        own = {key: value for key, value in attributes.items() if not _OF_THE_CALL.match(key)}
        call.labels = shared_labels | resource_labels(record) | beside(own | {"tags": attributes.get("tag.tags")}, ())
    return Span(
        string(first_of(ids, _TRACE_IDS)),
        string(first_of(ids, _SPAN_IDS)),
        string(parents[0] if parents else first_of(record, _PARENT_IDS)),
        call,
        is_a_step=kind in _STEPS,
        has_a_sum=not call and "embed" not in kind and bool(number(first_of(attributes, _INPUT_COUNTS))),
    )


def _call(record: Json, attributes: Json) -> Exchange | None:
    is_openinference = "openinference.span.kind" in attributes
    call = openinference.exchange(attributes) if is_openinference else None
    if call is None and attributes.get("openinference.span.kind", "LLM") == "LLM":
        call = otel_genai.exchange(attributes)
    if call is None or "embed" in call.model:
        return None
    # Past its limit of attributes, an SDK drops some, and with them parts of a prompt that is spread over many.
    was_thinned = first_of(record, ("droppedAttributesCount", "dropped_attributes_count"))
    if (was_thinned or attributes.get("otel.dropped_attributes_count")) and call.gaps:
        call.body, call.gaps = None, NO_GAPS
    call.start = moment(first_of(record, _STARTS))
    call.end = moment(first_of(record, _ENDS)) or shifted(
        call.start, "spanID" in record and record.get("duration"), 1e-6
    )
    call.first_byte = shifted(call.start, attributes.get("gen_ai.response.time_to_first_chunk"), 1)
    call.url = string(first_of(attributes, ("url.full", "gen_ai.openai.api_base")))
    call.session = string(first_of(attributes, ("session.id", "gen_ai.conversation.id")))
    status = first_of(mapping(record.get("status")) or record, ("code", "status_code"))
    if (status or attributes.get("otel.status_code")) in _ERROR_CODES:
        call.status, call.reply = 500, call.reply.replace(is_error=True)
    return call if call.body or call.reply.usage or call.reply.is_error else None


def resource_labels(record: Json) -> Json:
    """For a span, or a container of spans: the service and its version."""
    resource = mapping(record.get("resource")).get("attributes")
    return {key: value for key, value in _attributes(resource).items() if not key.startswith("telemetry.")}


def _attributes_of(span: Json) -> Json:
    """Phoenix nests the attributes, or makes each a column of its own."""
    logged = _attributes(first_of(span, ("attributes", "tags")))
    logged = logged | {key.removeprefix(_COLUMN): value for key, value in span.items() if key.startswith(_COLUMN)}
    found = {"openinference.span.kind": span["span_kind"]} if span.get("span_kind") in ("LLM", "TOOL", "AGENT") else {}
    for key, value in logged.items():
        if key in _NESTED or key in ("llm.input_messages", "llm.tools"):
            found.update(_flattened(key, value))
        elif value is not None:
            found[key] = value
    return found


def _flattened(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list) and not key.endswith(("json_schema", ".value", "parameters", "input.messages")):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for name, inner in members:
            yield from _flattened(f"{key}.{name}", inner)
    elif value is not None:
        yield key, value


def _attributes(logged: Any) -> Json:
    if isinstance(logged, dict):
        return logged
    return {item["key"]: _value(item.get("value")) for item in logged or ()}


def _value(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values", ())]
    if "kvlistValue" in typed:
        return _attributes(typed["kvlistValue"].get("values"))
    return next(iter(typed.values()), None)


FORMAT = (RecordsInOrder(recognises, lambda source: SpanTree(recognises, _spans)),)
