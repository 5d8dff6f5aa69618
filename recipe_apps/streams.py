"""A whole reply as the stream that its API would send."""

import json
import struct
from zlib import crc32

_A_STRING = 7  # the type of a header's value in AWS's framing


def of_messages(message: dict) -> tuple[str, bytes]:
    events = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": message["content"][0] | {"type": "text_delta"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": message["usage"]},
        {"type": "message_stop"},
    ]
    return "text/event-stream", "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events).encode()


def of_converse(reply: dict) -> tuple[str, bytes]:
    events = {
        "messageStart": {"role": "assistant"},
        "contentBlockDelta": {"contentBlockIndex": 0, "delta": reply["output"]["message"]["content"][0]},
        "contentBlockStop": {"contentBlockIndex": 0},
        "messageStop": {"stopReason": "end_turn"},
        "metadata": {"usage": reply["usage"], "metrics": reply["metrics"]},
    }
    return "application/vnd.amazon.eventstream", b"".join(_frame(*event) for event in events.items())


def _frame(kind: str, event: dict) -> bytes:
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", _A_STRING, len(value)) + value
        for name, value in ((b":event-type", kind.encode()), (b":message-type", b"event"))
    )
    payload = json.dumps(event).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))  # with itself and two checksums
    return _checksummed(_checksummed(prelude) + headers + payload)


def _checksummed(data: bytes) -> bytes:
    return data + struct.pack(">I", crc32(data))
