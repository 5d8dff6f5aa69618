"""What captures of HTTP traffic have in common: bodies as they were sent, and WebSocket frames."""

import base64
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Json
from inspector.logs.replies import decoded_body, read_reply
from inspector.logs.socket_calls import SocketCalls
from inspector.logs.values import dumps, header, mapping

_AWS_PRELUDE = struct.Struct(">II4x")  # the lengths of a frame and of its headers, then a checksum
_AWS_CHECKSUM_BYTES = 4


class Frame(NamedTuple):
    from_client: bool
    text: str
    time: float | None


def text_of(content: bytes, headers: Any) -> str:
    if "amazon.eventstream" in header(headers, "content-type"):
        return dumps(list(_aws_events(content))).decode()
    # Some tools store the body unpacked and keep the header, and some store it packed and drop the header.
    encoding = "gzip" if content.startswith(b"\x1f\x8b") else header(headers, "content-encoding")
    return decoded_body(content, encoding) or decoded_body(content, "")


def socket_exchanges(frames: Iterable[Frame], url: str, headers: Any, labels: Json) -> Iterator[Exchange]:
    calls, answered = SocketCalls(), []
    for frame in frames:
        if frame.from_client:
            calls.sent(frame.text, frame.time)
        elif call := calls.received(frame.text, frame.time):
            answered.append(call)
    for call in (*answered, *calls.unanswered()):
        if is_request_body(call.body):
            reply = read_reply(call.response)
            yield Exchange(
                call.body,
                reply,
                url,
                call.status,
                call.start,
                call.first_byte,
                call.end,
                headers=headers,
                labels=labels,
            )


def _aws_events(stream: bytes) -> Iterator[Json]:
    start = 0
    while start + _AWS_PRELUDE.size <= len(stream):
        length, of_headers = _AWS_PRELUDE.unpack_from(stream, start)
        if length < _AWS_PRELUDE.size:
            return
        payload = stream[start + _AWS_PRELUDE.size + of_headers : start + length - _AWS_CHECKSUM_BYTES]
        event = mapping(payload.decode(errors="replace"))
        # InvokeModel wraps the model's own event, and Converse does not.
        yield mapping(base64.b64decode(event["bytes"]).decode(errors="replace")) if "bytes" in event else event
        start += length
