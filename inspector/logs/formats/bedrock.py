"""Amazon Bedrock's model invocation logs, as delivered to S3 or to CloudWatch."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Gap, Json, RecordError
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.framing import MOST_RECORD_BYTES
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.streams import open_source
from inspector.logs.times import moment
from inspector.logs.usage import read_usage
from inspector.logs.values import first_of, mapping, parse, string

_OWN_KEYS = ("schemaType", "schemaVersion", "timestamp", "accountId", "modelId", "errorCode")
_SCHEMA = "ModelInvocationLog"
_BODY_FILE = re.compile(r"(^|[/\\])data[/\\][^/\\]+_(input|output)\.json(\.gz)?$")
_MESSAGES = ("message", "@message")
_LISTS = ("events", "logEvents")
_MAY_HOLD_EVENTS = frozenset(_MESSAGES + _LISTS)


def recognises(record: Json) -> bool:
    if _MAY_HOLD_EVENTS.isdisjoint(record):
        return record.get("schemaType") == _SCHEMA
    return record.get("schemaType") == _SCHEMA or any(map(_holds_an_invocation, _events(record)))


def is_a_part(source: Source) -> bool:
    """A large body's file. Unlike a log of somebody's own, it is one document, and names no model beside its prompt."""
    if not _BODY_FILE.search(source.name):
        return False
    content = _content(source)
    if "_output." in source.name:
        return read_reply(content).usage is not None
    return is_request_body(content) and "model" not in content


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    if "schemaType" in record:
        yield from _invocation(record, source)
        return
    for event in filter(_holds_an_invocation, _events(record)):
        if invocation := mapping(first_of(event, _MESSAGES)):
            yield from _invocation(invocation, source)
        else:
            yield RecordError("the invocation record in this event is cut short")


def _events(record: Json) -> list[Any]:
    events = first_of(record, _LISTS)
    return events if isinstance(events, list) else [record]


def _holds_an_invocation(event: Any) -> bool:
    message = first_of(event, _MESSAGES) if isinstance(event, dict) else None
    return _SCHEMA in message if isinstance(message, str) else mapping(message).get("schemaType") == _SCHEMA


def _stored(holder: Json, side: str, source: Source) -> Any:
    """A body in the record, or in the file that the end of its S3 path names."""
    steps = string(holder.get(f"{side}BodyS3Path")).split("/")
    if len(steps) == 1:
        return holder.get(f"{side}BodyJson")
    for start in range(len(steps) - 1):
        for ending in (steps[-1], steps[-1].removesuffix(".gz")):
            if all(steps[start:]) and (file := source.beside("/".join([*steps[start:-1], ending]))):
                return _content(file)
    return None


def _content(file: Source) -> Any:
    """None for a damaged file, which leaves its call with usage alone."""
    try:
        with open_source(file) as stream:
            return parse(stream.read(MOST_RECORD_BYTES))
    except (ValueError, OSError):
        return None


def _invocation(record: Json, source: Source) -> Iterator[Exchange]:
    sent = mapping(record.get("input"))
    body = mapping(_stored(sent, "input", source))
    if "embed" in string(record.get("modelId")) or (
        body and "inputTokenCount" not in sent and not is_request_body(body)
    ):
        return
    # A body that is missing, or in a model's own dialect, leaves its usage behind.
    reply = read_reply(_stored(mapping(record.get("output")), "output", source))
    yield Exchange(
        body=body if is_request_body(body) else None,
        reply=reply.replace(usage=reply.usage or read_usage(sent), is_error=bool(record.get("errorCode"))),
        start=moment(record.get("timestamp")),
        account=string(record.get("accountId")),
        model=string(record.get("modelId")),
        provider="bedrock",
        call_id=string(record.get("requestId")),
        gaps=frozenset({Gap.START}),
        labels=beside(record, _OWN_KEYS, numbers=False) | mapping(record.get("requestMetadata")),
    )


FORMAT = (EachRecord(recognises, exchanges, is_a_part),)
