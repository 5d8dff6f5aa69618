"""Bare request bodies, and logs that wrap a call under the usual keys."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from inspector.logs.counts import NO_INPUT_COUNT, lacks_its_input, names_of_counts
from inspector.logs.endpoints import PROMPT_FIELDS, why_unreadable
from inspector.logs.exchange import Exchange, Gap, Json, RecordError
from inspector.logs.formats.bodies import (
    MODELS,
    OTHER_RESPONSES,
    REQUESTS,
    RESPONSES,
    WRAPPERS,
    holders_of_counts,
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
_A_HISTORY = "this is the history of a conversation, which does not show the requests that were sent"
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
    if layers:
        yield _call(layers)
    elif found := _why_unreadable(record) or _answer(record):
        yield found


class _Keys(NamedTuple):
    """Those that a record has, of each kind. The records of a log mostly have the same, so they are sought once."""

    starts: tuple[str, ...]
    times: tuple[str, ...]
    ends: tuple[str, ...]
    milliseconds: tuple[str, ...]
    responses: tuple[str, ...]
    errors: tuple[str, ...]
    urls: tuple[str, ...]
    sessions: tuple[str, ...]
    headers: tuple[str, ...]
    models: tuple[str, ...]
    call_ids: tuple[str, ...]
    no_labels: tuple[str, ...]


@lru_cache(maxsize=1024)
def _keys_among(keys: tuple[str, ...]) -> _Keys:
    def present(known: Iterable[str]) -> tuple[str, ...]:
        return tuple(key for key in known if key in keys)

    return _Keys(
        starts=present(_STARTS),
        times=present(_TIMES),
        ends=present(_ENDS),
        milliseconds=present(_MILLISECONDS),
        responses=present(RESPONSES),
        errors=present(_ERRORS),
        urls=present(_URLS),
        sessions=present(_SESSIONS),
        headers=present(_HEADERS),
        models=present(MODELS),
        call_ids=present(_CALL_IDS),
        no_labels=present([*_NO_LABELS, *_MILLISECONDS, *names_of_counts(keys)]),
    )


def _call(layers: list[Json]) -> Exchange | RecordError:
    body = layers[-1]
    around: Json = {}
    for layer in layers[:-1] or layers:
        around = layer | around
    keys = _keys_among(tuple(around))
    times = {key: time for key in keys.starts + keys.times + keys.ends if (time := moment(around[key]))}
    start = first_of(times, keys.starts + keys.times)
    response = mapping(first_of(around, keys.responses))
    reply = reply_in(around)
    status = status_code(first_of(response | around, _STATUSES))
    if not response and status is None and _is_a_history(body):
        return UnknownShapeError(_A_HISTORY)
    return Exchange(
        body=body,
        reply=reply.replace(is_error=True) if status is None and any(map(around.get, keys.errors)) else reply,
        url=string(first_of(around, keys.urls)),
        status=status,
        start=start,
        first_byte=moment(around.get("first_byte_at")),
        end=first_of(times, keys.ends) or shifted(start, first_of(around, keys.milliseconds), 0.001),
        account=string(around.get("account")),
        session=string(first_of(around, keys.sessions)),
        headers=first_of(around, keys.headers),
        model=string(first_of(around, keys.models)),
        call_id=string(first_of(around, keys.call_ids)),
        batch="custom_id" in around,
        gaps=frozenset({Gap.TIME} if start is None and first_of(around, keys.starts + keys.times) else ()),
        labels=beside(around, {*keys.no_labels, *times}, numbers=len(layers) > 1),
    )


def _why_unreadable(record: Json) -> RecordError | None:
    if isinstance(messages := unwrap(record.get("messages")), str) and messages.startswith("["):
        return RecordError("the request's messages are cut short or are not valid JSON")
    return why_unreadable(string(first_of(record, _URLS)), unwrap(first_of(record, _BODIES)))


def _answer(record: Json) -> Exchange | RecordError | None:
    """A response or an error on a line of its own, or a row of usage."""
    keys = _keys_among(tuple(record))
    reply, call_id = reply_in(record), string(first_of(record, keys.call_ids))
    status = status_code(first_of(mapping(first_of(record, keys.responses)) | record, _STATUSES))
    if reply.usage is None:
        if not (reply.is_error or (status or 0) >= 400 or any(map(record.get, keys.errors))):
            return UnknownShapeError(NO_INPUT_COUNT) if any(map(lacks_its_input, holders_of_counts(record))) else None
        reply = reply.replace(is_error=True)
    elif any((number(record.get(key)) or 0) > 1 for key in _OF_A_SUM):
        return UnknownShapeError("this usage is the sum of several calls, so it is not counted")
    start, time = moment(first_of(record, keys.starts)), moment(first_of(record, keys.ends + keys.times))
    return Exchange(
        body=None,
        reply=reply.replace(id=reply.id or string(record.get("response_id"))),
        url=string(first_of(record, keys.urls)),
        status=status,
        start=start or time,
        end=time,
        session=string(first_of(record, keys.sessions)),
        model=string(first_of(record, keys.models)),
        gaps=frozenset({Gap.START} if time and not start else ()),
        call_id=call_id,
        only_answers=not (call_id and reply.usage),
        labels=beside(record, keys.no_labels + keys.starts + keys.times + keys.ends),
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
