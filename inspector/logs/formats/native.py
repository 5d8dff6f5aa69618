"""The product's own format, which the recorder writes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import NO_REPLY, Exchange, Gap, Json
from inspector.logs.replies import read_reply
from inspector.logs.times import moment
from inspector.logs.values import status_code, string

_TIMES = ("timestamp", "first_byte_at", "ended_at")
_KEYS = frozenset((*_TIMES, "url", "account", "session", "request_headers", "request", "status", "response", "error"))


def recognises(record: Json) -> bool:
    # Any other key may hold the time or the response, which the home-made reader would find.
    return _KEYS.issuperset(record) and is_request_body(record.get("request"))


def exchanges(record: Json, folder: Path | None) -> Iterator[Exchange]:
    get = record.get
    if not is_request_body(get("request")):
        return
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
    )
    if exchange.status is None and get("error"):
        exchange.reply = replace(exchange.reply, is_error=True)
    if exchange.start is None and get("timestamp"):
        exchange.gaps = frozenset({Gap.TIME})
    yield exchange
