"""Inspect AI's logs: a `.json` with its samples, or an `.eval`, which is a zip with a member for each."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import NO_GAPS, Exchange, Gap, Json, RecordError, Usage
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.formats.providers import provider_of
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.usage import usage_of_counts
from inspector.logs.values import dumps, mapping, string

_REFERENCES = ("attachment://", "tc://")
_CUT_MARK = "<base64-data-removed>"
_NO_SAMPLE = re.compile(r"\.eval\W(_journal/.*|header\.json|summaries\.json|reductions\.json)$")
_OF_THE_PROMPT = ("messages", "input", "system", "instructions", "previous_response_id")


def recognises(record: Json) -> bool:
    return _is_a_log(record) or _is_a_sample(record) or (record.get("event") == "model" and "output" in record)


def is_a_part(source: Source) -> bool:
    return bool(_NO_SAMPLE.search(source.name))


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    if "event" in record:  # a very large sample is split up, with its prompts in other members
        if _reached_the_model(record):
            yield _exchange(record, None, NO_GAPS, source.name.rpartition("/events/")[0], {})
        return
    task = mapping(record.get("eval")).get("task")
    samples = record.get("samples") if _is_a_log(record) else [record]
    for sample in samples or ():
        yield from _Sample(sample).exchanges(source, task)


def _is_a_log(record: Json) -> bool:
    return "version" in record and "task" in mapping(record.get("eval"))


def _is_a_sample(record: Json) -> bool:
    return "epoch" in record and "target" in record and ("events" in record or "transcript" in record)


class _Sample:
    def __init__(self, sample: Json) -> None:
        self._sample = sample
        older = mapping(sample.get("transcript"))
        self._attachments = mapping(sample.get("attachments") or older.get("content"))
        self._pools = self._resolved(mapping(sample.get("events_data")))
        self._pooled_messages = list(map(_message, self._pools.get("messages") or ()))
        attempts = [*(sample.get("error_retries") or ()), older or sample]
        events = [event for attempt in attempts for event in attempt.get("events") or ()]
        self._events = list(filter(_reached_the_model, _with_nested(events)))

    def exchanges(self, source: Source, task: Any) -> Iterator[Exchange | RecordError]:
        sample = self._sample
        if not self._events and sample.get("model_usage"):
            yield RecordError("this sample has only the sum of its calls, and no event for each")
        session = string(sample.get("uuid")) or f"{source.name} {sample.get('id')} {sample.get('epoch')}"
        labels = {"task": task, "sample": sample.get("id"), "epoch": sample.get("epoch")}
        # Newer versions keep the body of only a model's first calls. A rebuilt prompt differs from a sent one
        # in form, so then all of that model's prompts are rebuilt, around the tools and settings that were sent.
        rebuilt = {event["model"] for event in self._events if not event.get("call") and not event.get("error")}
        frames: dict[bytes, Json] = {}
        for event in self._events:
            body, gaps = self._sent(event), NO_GAPS
            if event["model"] in rebuilt or body is None:
                key = dumps([event.get(name) for name in ("model", "tools", "tool_choice", "config")])
                if body is not None and "contents" not in body:
                    frames.setdefault(key, {name: body[name] for name in body if name not in _OF_THE_PROMPT})
                body, gaps = self._rebuilt(event, frames.get(key))
            yield _exchange(event, body, gaps, session, labels | {"role": event.get("role")})

    def _sent(self, event: Json) -> Json | None:
        call = mapping(event.get("call"))
        body: Json = self._resolved(mapping(call.get("request")))
        if call.get("call_refs"):
            body[call.get("call_key") or "messages"] = _picked(self._pools["calls"], call["call_refs"])
        body = {name: value for name, value in body.items() if value is not None} | mapping(body.get("extra_body"))
        body.pop("extra_headers", None)  # holds an id of Inspect's own for each call
        return body if is_request_body(body) else None

    def _rebuilt(self, event: Json, frame: Json | None) -> tuple[Json | None, frozenset[Gap]]:
        if event.get("input_refs"):
            messages = _picked(self._pooled_messages, event["input_refs"])
        else:
            messages = list(map(_message, self._resolved(event.get("input") or [])))
        if not messages:
            return None, NO_GAPS
        gaps = frozenset({Gap.MARKERS, Gap.TOOLS} if frame is None and event.get("tools") else {Gap.MARKERS})
        return (frame or {"tools": self._resolved(event.get("tools"))}) | {"messages": messages}, gaps

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._resolved(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._resolved(item) for item in value]
        if isinstance(value, str) and value.startswith(_REFERENCES):
            return self._attachments.get(value.partition("://")[2], value)
        return value


def _with_nested(events: list[Json]) -> Iterator[Json]:
    """Older versions keep the calls of a tool or a subtask inside its event."""
    for event in events:
        yield event
        yield from _with_nested(event.get("events") or [])


def _reached_the_model(event: Json) -> bool:
    """`cache` is Inspect's own store of responses."""
    return event.get("event") == "model" and event.get("cache") != "read" and not event.get("pending")


def _picked(pool: list[Any], ranges: list[list[int]]) -> list[Any]:
    return [item for start, end in ranges for item in pool[start:end]]


def _message(message: Json) -> Json:
    found = {key: message[key] for key in ("role", "content", "tool_call_id", "error") if message.get(key)}
    if calls := message.get("tool_calls"):
        found["tool_calls"] = [
            {"id": call.get("id"), "name": call.get("function"), "arguments": call.get("arguments")} for call in calls
        ]
    return found


def _exchange(event: Json, body: Json | None, gaps: frozenset[Gap], session: str, labels: Json) -> Exchange:
    output, model = mapping(event.get("output")), string(event.get("model"))
    reply = read_reply(mapping(event.get("call")).get("response"))
    usage, start = reply.usage or _usage(mapping(output.get("usage"))), moment(event.get("timestamp"))
    failed = bool(event.get("error") or output.get("error"))
    return Exchange(
        body=body,
        reply=reply.replace(usage=usage, model=reply.model or string(output.get("model")), is_error=failed),
        start=start,
        end=moment(event.get("completed")) or shifted(start, output.get("time"), 1),
        session=session,
        model=model.partition("/")[2] or model,
        provider=provider_of(model),
        gaps=gaps | {Gap.CUT} if _CUT_MARK.encode() in dumps(body) else gaps,
        cut_mark=_CUT_MARK,
        labels=labels,
    )


def _usage(counts: Json) -> Usage | None:
    return usage_of_counts(
        counts.get("input_tokens"),
        counts.get("input_tokens_cache_read"),
        counts.get("input_tokens_cache_write"),
        output=counts.get("output_tokens"),
        reasoning=counts.get("reasoning_tokens"),
        total=counts.get("total_tokens"),
    )


FORMAT = (EachRecord(recognises, exchanges, is_a_part),)
