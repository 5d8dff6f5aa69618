"""The product's own format, which the recorder writes."""

from collections.abc import Iterable
from pathlib import Path

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import NO_REPLY, Exchange, Gap, Json, RecordError
from inspector.logs.formats import home_made
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import status_code, string

MENDED = "mended"  # the first field of each record that `mend` writes
_TIMES = ("timestamp", "first_byte_at", "ended_at")
_OWN_KEYS = frozenset(
    (*_TIMES, "url", "account", "session", "request_headers", "request", "status", "response", "error", MENDED)
)
_OTHER_SPELLINGS = home_made.OWN_KEYS - _OWN_KEYS


def recognises(record: Json) -> bool:
    return is_request_body(record.get("request"))


def is_mended(path: Path) -> bool:
    with path.open("rb") as file:
        return all(line.startswith(f'{{"{MENDED}":true,'.encode()) for line in file)


def exchanges(record: Json, source: Source) -> Iterable[Exchange | RecordError]:
    get = record.get
    if not is_request_body(get("request")):
        return ()
    if not _OTHER_SPELLINGS.isdisjoint(record):  # one of them may hold a field that this record lacks
        return home_made.exchanges(record, source)
    response = get("response")
    if isinstance(response, dict) and "body" in response:
        response = response["body"]
    exchange = Exchange(
        get("request"),
        NO_REPLY if response is None else read_reply(response),
        string(get("url")),
        status_code(get("status")),
        moment(get("timestamp")),
        moment(get("first_byte_at")),
        moment(get("ended_at")),
        string(get("account")),
        string(get("session")),
        get("request_headers"),
        labels=None if _OWN_KEYS.issuperset(record) else beside(record, _OWN_KEYS),
    )
    if exchange.status is None and get("error"):
        exchange.reply = exchange.reply.replace(is_error=True)
    if exchange.start is None and get("timestamp"):
        exchange.gaps = frozenset({Gap.TIME})
    return (exchange,)


FORMAT = (EachRecord(recognises, exchanges),)
