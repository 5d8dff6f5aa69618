"""mitmproxy's flow files: a run of typed netstrings, one for each flow."""

import io
import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.endpoints import is_request_body, why_unreadable
from inspector.logs.exchange import SHAPE_ERRORS, Exchange, Json, RecordError
from inspector.logs.formats.kinds import Found, WholeSource
from inspector.logs.formats.wire import Frame, socket_exchanges, text_of
from inspector.logs.framing import MOST_RECORD_BYTES
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import header, mapping, status_code

_OPENING = re.compile(rb"\d{1,12}:\d{1,3}:[a-z_]+;")
_LENGTH_DIGITS = 12


def recognises(opening: bytes) -> bool:
    return bool(_OPENING.match(opening))


def exchanges(stream: io.BufferedReader, source: Source) -> Iterator[Found]:
    """Each call with the number of its flow, which stands in for a line number."""
    number = 0
    while digits := _length(stream):
        number += 1
        if not digits.isdigit() or int(digits) > MOST_RECORD_BYTES:
            yield number, RecordError("the flow is damaged or too large, and the rest of the file cannot be framed")
            return
        try:
            flow, _ = _parse(digits + b":" + stream.read(int(digits) + 1), 0)
            for exchange in _exchanges(flow):
                yield number, exchange
        except SHAPE_ERRORS:
            yield number, RecordError("the flow is cut short or damaged")


def _length(stream: io.BufferedReader) -> bytes:
    digits = b""
    while len(digits) <= _LENGTH_DIGITS and (byte := stream.read(1)) not in (b":", b""):
        digits += byte
    return digits


def _parse(data: bytes, start: int) -> tuple[Any, int]:
    colon = data.index(b":", start)
    end = colon + 1 + abs(int(data[start:colon]))
    kind = chr(data[end])
    if kind not in "]}":
        payload = data[colon + 1 : end]
        if kind == "!":
            return payload == b"true", end + 1
        return float(payload) if kind in "#^" else payload if kind in ",;" else None, end + 1
    items, position = [], colon + 1
    while position < end:
        item, position = _parse(data, position)
        items.append(item)
    if kind == "]":
        return items, end + 1
    return {key.decode(): value for key, value in zip(items[::2], items[1::2], strict=True)}, end + 1


def _exchanges(flow: Json) -> Iterator[Exchange | RecordError]:
    request, response = flow.get("request") or {}, flow.get("response") or {}
    headers, labels = _headers(request), {"comment": _decoded(flow.get("comment"))}
    url = f"https://{header(headers, 'host') or _decoded(request.get('host'))}{_decoded(request.get('path'))}"
    if messages := mapping(flow.get("websocket")).get("messages"):
        frames = [Frame(from_client, _decoded(text), moment(time)) for _, from_client, text, time, *_ in messages]
        yield from socket_exchanges(frames, url, headers, labels)
    elif not is_request_body(body := mapping(sent := text_of(request.get("content") or b"", headers))):
        if error := why_unreadable(url, body or sent):
            yield error
    else:
        yield Exchange(
            body=body,
            reply=read_reply(text_of(response.get("content") or b"", _headers(response))),
            url=url,
            status=status_code(response.get("status_code")),
            start=moment(request.get("timestamp_start")),
            first_byte=moment(response.get("timestamp_start")),
            end=moment(response.get("timestamp_end")),
            headers=headers,
            labels=labels,
        )


def _headers(message: Json) -> dict[str, str]:
    return {_decoded(name): _decoded(value) for name, value in message.get("headers", ())}


def _decoded(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


FORMAT = (WholeSource(recognises, exchanges),)
