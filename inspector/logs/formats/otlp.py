"""OpenTelemetry spans as JSON, under the GenAI or the OpenInference conventions."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.exchange import Exchange, Json
from inspector.logs.formats import openinference, otel_genai
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import first_of, mapping, string

_OF_THE_CALL = re.compile(
    r"(llm|input|output|openinference|url|session|anthropic\.usage)\."
    r"|gen_ai\.(usage|request|response|input|output|tool|prompt|completion|system_instructions)\b"
)
_ERROR_CODES = (2, "STATUS_CODE_ERROR", "ERROR")


def recognises(record: Json) -> bool:
    if "spanID" in record and isinstance(record.get("tags"), list):  # Jaeger
        return True
    return isinstance(record.get("attributes"), dict | list) and (
        "spanId" in record or "span_id" in mapping(record.get("context"))
    )


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    attributes = _attributes(first_of(record, ("attributes", "tags")))
    exchange = openinference.exchange(attributes) or otel_genai.exchange(attributes)
    if exchange is None:
        return
    exchange.start = moment(first_of(record, ("startTimeUnixNano", "start_time", "startTime")))
    exchange.end = moment(first_of(record, ("endTimeUnixNano", "end_time")))
    exchange.first_byte = shifted(exchange.start, attributes.get("gen_ai.response.time_to_first_chunk"), 1)
    exchange.url = string(attributes.get("url.full"))
    exchange.session = string(first_of(attributes, ("session.id", "gen_ai.conversation.id")))
    if first_of(mapping(record.get("status")), ("code", "status_code")) in _ERROR_CODES:
        exchange.status = 500
    own = {key: value for key, value in attributes.items() if not _OF_THE_CALL.match(key)}
    exchange.labels = resource_labels(record) | beside(own | {"tags": attributes.get("tag.tags")}, ())
    yield exchange


def resource_labels(record: Json) -> Json:
    """For a span, or a container of spans: the service and its version."""
    resource = mapping(record.get("resource")).get("attributes")
    return {key: value for key, value in _attributes(resource).items() if not key.startswith("telemetry.")}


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


FORMAT = (EachRecord(recognises, exchanges),)
