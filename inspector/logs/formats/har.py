"""HTTP Archive files, from browsers, proxies and test recorders."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from inspector.logs.endpoints import is_request_body, why_unreadable
from inspector.logs.exchange import Exchange, Json, RecordError
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.formats.wire import Frame, socket_exchanges, text_of
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import mapping, number, status_code, string

_BEFORE_FIRST_BYTE = ("blocked", "dns", "connect", "send", "wait")

_OWN_KEYS = ("startedDateTime", "time", "pageref", "serverIPAddress", "connection")


def recognises(record: Json) -> bool:
    return "startedDateTime" in record and "url" in mapping(record.get("request"))


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    request, response = mapping(record.get("request")), mapping(record.get("response"))
    labels = {name.lstrip("_"): value for name, value in beside(record, _OWN_KEYS, numbers=False).items()}
    if messages := record.get("_webSocketMessages"):
        frames = [
            Frame(item["type"] == "send", string(item.get("data")), moment(item.get("time"))) for item in messages
        ]
        yield from socket_exchanges(frames, string(request.get("url")), request.get("headers"), labels)
        return
    sent = _text(mapping(request.get("postData")), request.get("headers"))
    if not is_request_body(body := mapping(sent)):
        if error := why_unreadable(string(request.get("url")), body or sent):
            yield error
        return
    start = moment(record.get("startedDateTime"))
    timings = mapping(record.get("timings"))
    waited = sum(max(number(timings.get(phase)) or 0, 0) for phase in _BEFORE_FIRST_BYTE)
    yield Exchange(
        body=body,
        reply=read_reply(_text(mapping(response.get("content")), response.get("headers"))),
        url=string(request.get("url")),
        status=status_code(response.get("status")),
        start=start,
        first_byte=shifted(start, waited or None, 0.001),
        end=shifted(start, record.get("time"), 0.001),
        headers=request.get("headers"),
        labels=labels,
    )


def _text(content: Json, headers: Any) -> str:
    text = string(content.get("text"))
    if content.get("encoding") == "base64":
        with suppress(ValueError):
            return text_of(base64.b64decode(text), headers)
    return text


FORMAT = (EachRecord(recognises, exchanges),)
