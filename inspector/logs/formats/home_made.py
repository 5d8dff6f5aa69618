"""Bare request bodies, and logs that wrap a call under the usual keys."""

from collections.abc import Iterator

from inspector.logs.counts import names_of_counts
from inspector.logs.endpoints import PROMPT_FIELDS, why_unreadable
from inspector.logs.exchange import Exchange, Gap, Json, RecordError
from inspector.logs.formats.bodies import (
    MODELS,
    OTHER_RESPONSES,
    REQUESTS,
    RESPONSES,
    WRAPPERS,
    layers_down_to_body,
    reply_in,
)
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.members import UnknownShapeError
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import first_of, mapping, number, status_code, string, unwrap

_STARTS = ("started_at", "start_time", "startTime", "startedAt", "start", "request_time", "sent_at")
_TIMES = ("timestamp", "time", "ts", "@timestamp", "created_at", "createdAt", "datetime", "date", "asctime")
_ENDS = ("ended_at", "end_time", "endTime", "endedAt", "end", "finished_at", "completed_at")
_MILLISECONDS = ("duration_ms", "latency_ms", "elapsed_ms", "durationMs", "latencyMs")
_CALL_IDS = ("request_id", "requestId", "call_id", "req_id", "litellm_call_id")
_ERRORS = ("error", "exception", "err")
_URLS = ("url", "endpoint", "uri", "path", "api_base")
_BODIES = ("request", "request_body", "requestBody")
_SESSIONS = ("session", "session_id", "conversation_id")
_STATUSES = ("status_code", "statusCode", "status")
_HEADERS = ("request_headers", "headers")
_OF_A_SUM = ("num_model_requests", "num_requests", "request_count", "total_requests", "requests", "calls", "num_turns")
_ONLY_IN_A_REQUEST = frozenset(("max_tokens", "max_completion_tokens", "inferenceConfig", "modelId"))
_ONLY_IN_A_HISTORY = frozenset(("usage", "tokens", "usageMetadata", "metrics", "extra", "title", "history"))
_NO_LABELS = frozenset(
    (*REQUESTS, *RESPONSES, *OTHER_RESPONSES, *_ERRORS, *_STATUSES, *_HEADERS, *MODELS, *PROMPT_FIELDS)
) | {"body", "json", "message", "msg", "url", "uri", "first_byte_at"}
_MOMENTS = _STARTS + _TIMES + _ENDS
OWN_KEYS = _NO_LABELS.union(WRAPPERS, _MOMENTS, _MILLISECONDS, _CALL_IDS, _URLS, _SESSIONS, ("usage", "custom_id"))


def recognises(record: Json) -> bool:
    return True


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    layers = layers_down_to_body(record)
    if not layers:
        sent = unwrap(first_of(record, _BODIES))
        if isinstance(messages := unwrap(record.get("messages")), str) and messages.startswith("["):
            yield RecordError("the request's messages are cut short or are not valid JSON")
        elif error := why_unreadable(string(first_of(record, _URLS)), sent):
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
    response = mapping(first_of(around, RESPONSES))
    reply = reply_in(around)
    status = status_code(first_of(response | around, _STATUSES))
    if not response and status is None and _is_a_history(body):
        yield UnknownShapeError(
            "this is the history of a conversation, which does not show the requests that were sent"
        )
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
        model=string(first_of(around, MODELS)),
        call_id=string(first_of(around, _CALL_IDS)),
        batch="custom_id" in around,
        gaps=frozenset({Gap.TIME} if start is None and first_of(around, _STARTS + _TIMES) else ()),
        labels=beside(
            around, _NO_LABELS.union(times, _MILLISECONDS, names_of_counts(tuple(around))), numbers=len(layers) > 1
        ),
    )


def _answer(record: Json) -> Exchange | RecordError | None:
    """A response or an error on a line of its own, or a row of usage."""
    reply, call_id = reply_in(record), string(first_of(record, _CALL_IDS))
    status = status_code(first_of(mapping(first_of(record, RESPONSES)) | record, _STATUSES))
    if reply.usage is None:
        if not (reply.is_error or (status or 0) >= 400 or any(map(record.get, _ERRORS))):
            return None
        reply = reply.replace(is_error=True)
    start, time = moment(first_of(record, _STARTS)), moment(first_of(record, _ENDS + _TIMES))
    if any((number(record.get(key)) or 0) > 1 for key in _OF_A_SUM):
        return UnknownShapeError("this usage is the sum of several calls, so it is not counted")
    return Exchange(
        None,
        reply.replace(id=reply.id or string(record.get("response_id"))),
        string(first_of(record, _URLS)),
        status,
        start=start or time,
        end=time,
        session=string(first_of(record, _SESSIONS)),
        model=string(first_of(record, MODELS)),
        gaps=frozenset({Gap.START} if time and not start else ()),
        call_id=call_id,
        only_answers=not (call_id and reply.usage),
        labels=beside(record, _NO_LABELS.union(_MOMENTS, _MILLISECONDS, names_of_counts(tuple(record)))),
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
    return bool(layers_down_to_body(record))


FORMAT = (EachRecord(recognises, exchanges),)
