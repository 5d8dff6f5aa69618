"""Bare request bodies, and logs that wrap a call under the usual keys."""

from collections.abc import Iterator
from typing import Any

from inspector.logs.endpoints import PROMPT_FIELDS, is_request_body, why_unreadable
from inspector.logs.exchange import NO_REPLY, Exchange, Gap, Json, RecordError, Reply
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import first_of, mapping, status_code, string, unwrap

_WRAPPERS = ("body", "json", "data", "payload", "message", "msg", "extra", "record", "fields", "event", "call")
_REQUESTS = ("request", "req", "request_body", "requestBody", "request_json", "params", "kwargs", "args", "input")
_RESPONSES = ("response", "resp", "res", "response_body", "responseBody", "response_json", "result", "output")
_OTHER_RESPONSES = ("completion", "reply")
_STARTS = ("started_at", "start_time", "startTime", "startedAt", "start", "request_time", "sent_at")
_TIMES = ("timestamp", "time", "ts", "@timestamp", "created_at", "createdAt", "datetime", "date", "asctime")
_ENDS = ("ended_at", "end_time", "endTime", "endedAt", "end", "finished_at", "completed_at")
_MILLISECONDS = ("duration_ms", "latency_ms", "elapsed_ms", "durationMs", "latencyMs")
_CALL_IDS = ("request_id", "requestId", "call_id", "req_id")
_ERRORS = ("error", "exception", "err")
_URLS = ("url", "endpoint", "uri", "path")
_BODIES = ("request", "request_body", "requestBody")
_SESSIONS = ("session", "session_id", "conversation_id")
_STATUSES = ("status_code", "statusCode", "status")
_HEADERS = ("request_headers", "headers")
_MODELS = ("model", "modelId", "model_id")
_ONLY_IN_A_REQUEST = frozenset(("max_tokens", "max_completion_tokens", "inferenceConfig", "modelId"))
_ONLY_IN_A_HISTORY = frozenset(("usage", "tokens", "usageMetadata", "metrics", "extra", "title", "history"))
_MOST_DEPTH = 3
_NO_LABELS = frozenset(
    (*_REQUESTS, *_RESPONSES, *_OTHER_RESPONSES, *_ERRORS, *_STATUSES, *_HEADERS, *_MODELS, *PROMPT_FIELDS)
) | {"body", "json", "message", "msg", "url", "uri", "first_byte_at"}
_MOMENTS = _STARTS + _TIMES + _ENDS
OWN_KEYS = _NO_LABELS.union(_WRAPPERS, _MOMENTS, _MILLISECONDS, _CALL_IDS, _URLS, _SESSIONS, ("usage", "custom_id"))


def recognises(record: Json) -> bool:
    return True


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    layers = _layers_down_to_body(record, _MOST_DEPTH)
    if not layers:
        if error := why_unreadable(string(first_of(record, _URLS)), unwrap(first_of(record, _BODIES))):
            yield error
        elif answer := _answer(record):
            yield answer
        return
    body = layers[-1]
    around: Json = {}
    for layer in layers[:-1] or layers:
        around = layer | around
    times = {key: time for key in _MOMENTS if key in around and (time := moment(around[key]))}
    start = first_of(times, _STARTS + _TIMES)
    response = mapping(first_of(around, _RESPONSES))
    reply = _reply(around, _MOST_DEPTH)
    status = status_code(first_of(response | around, _STATUSES))
    if not response and status is None and _is_a_history(body):
        yield RecordError("this is the history of a conversation, which does not show the requests that were sent")
        return
    yield Exchange(
        body=body,
        reply=reply.replace(is_error=True) if status is None and any(map(around.get, _ERRORS)) else reply,
        url=string(first_of(around, _URLS)),
        status=status,
        start=start,
        first_byte=moment(around.get("first_byte_at")),
        end=first_of(times, _ENDS) or shifted(start, first_of(around, _MILLISECONDS), 0.001),
        account=string(around.get("account")),
        session=string(first_of(around, _SESSIONS)),
        headers=first_of(around, _HEADERS),
        model=string(first_of(around, _MODELS)),
        call_id=string(first_of(around, _CALL_IDS)),
        batch="custom_id" in around,
        gaps=frozenset({Gap.TIME} if start is None and first_of(around, _STARTS + _TIMES) else ()),
        labels=beside(around, _NO_LABELS.union(times, _MILLISECONDS), numbers=len(layers) > 1),
    )


def _answer(record: Json) -> Exchange | None:
    """A response or an error on a line of its own."""
    reply, call_id = _reply(record, _MOST_DEPTH), string(first_of(record, _CALL_IDS))
    status = status_code(first_of(mapping(first_of(record, _RESPONSES)) | record, _STATUSES))
    if reply.usage is None:
        if not (reply.is_error or (status or 0) >= 400 or any(map(record.get, _ERRORS))):
            return None
        reply = reply.replace(is_error=True)
    return Exchange(
        None,
        reply,
        string(first_of(record, _URLS)),
        status,
        end=moment(first_of(record, _TIMES)),
        model=string(first_of(record, _MODELS)),
        call_id=call_id,
        only_answers=not (call_id and reply.usage),
        labels=beside(record, _NO_LABELS.union(_MOMENTS, _MILLISECONDS)),
    )


def _is_a_history(body: Json) -> bool:
    """A request may end with the start of a reply, but then it names a model and has no notes on that reply."""
    messages = body.get("messages")
    if not isinstance(messages, list):
        return False
    replies = (item for item in reversed(messages) if mapping(item).get("role") in ("assistant", "model"))
    if (latest := next(replies, None)) is None or not _ONLY_IN_A_REQUEST.isdisjoint(body):
        return False
    if not _ONLY_IN_A_HISTORY.isdisjoint(latest):
        return True
    return latest is messages[-1] and ("model" not in body or not _ONLY_IN_A_HISTORY.isdisjoint(body))


def holds_a_body(record: Json) -> bool:
    return bool(_layers_down_to_body(record, _MOST_DEPTH))


def _layers_down_to_body(value: Any, depth: int) -> list[Json]:
    """The objects from the record down to the request body, or nothing."""
    layer = mapping(value)
    for key in _REQUESTS + _WRAPPERS if depth else ():
        if key in layer and (inner := _layers_down_to_body(layer[key], depth - 1)):
            return [layer, *inner]
    return [layer] if is_request_body(layer) else []


def _reply(layer: Json, depth: int) -> Reply:
    found = NO_REPLY
    for key in _RESPONSES + _OTHER_RESPONSES + _WRAPPERS if depth else ():
        if layer.get(key):
            inner = unwrap(layer[key])
            reply = _reply(inner, depth - 1) if isinstance(inner, dict) else read_reply(inner)
            if reply.usage:
                return reply
            if key not in _WRAPPERS or "response" not in layer:
                found = reply if found == NO_REPLY else found
    own = read_reply(layer)
    # At the top, an id or a provider is the logger's own and not the response's.
    if depth == _MOST_DEPTH:
        return Reply(own.usage) if own.usage else found
    return own if own.usage or found == NO_REPLY else found


FORMAT = (EachRecord(recognises, exchanges),)
