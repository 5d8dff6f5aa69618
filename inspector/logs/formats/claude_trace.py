"""claude-trace: a request and response pair to a line."""

from collections.abc import Iterator

from inspector.logs.endpoints import is_request_body, why_unreadable
from inspector.logs.exchange import Exchange, Json, RecordError
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import first_of, mapping, status_code, string

_OWN_KEYS = ("logged_at", "note")


def recognises(record: Json) -> bool:
    return "logged_at" in record and "timestamp" in mapping(record.get("request"))


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    request, response = mapping(record.get("request")), mapping(record.get("response"))
    if is_request_body(body := mapping(request.get("body"))):
        yield Exchange(
            body=body,
            reply=read_reply(first_of(response, ("body", "body_raw")) or response.get("events")),
            url=string(request.get("url")),
            status=status_code(response.get("status_code")),
            start=moment(request.get("timestamp")),
            first_byte=moment(response.get("timestamp")),
            end=moment(record.get("logged_at")),
            headers=request.get("headers"),
            labels=beside(record, _OWN_KEYS),
        )
    elif error := why_unreadable(string(request.get("url")), body or request.get("body")):
        yield error


FORMAT = (EachRecord(recognises, exchanges),)
