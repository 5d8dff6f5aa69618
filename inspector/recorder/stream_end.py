"""Watches a response go by, to tell when the client has all that it is waiting for."""

import re

from multidict import CIMultiDictProxy

from inspector.recorder.decompression import decompressor

# Generated text cannot match these, since its quotes and line ends are escaped.
_LAST_EVENT = re.compile(
    rb'^data: ?\[DONE\]|"type": ?"(?:message_stop|response\.(?:completed|incomplete|failed))"', re.MULTILINE
)
_ANSWER_ENDS = re.compile(rb'"(?:finish_reason|finishReason|stop_reason)": ?"|^event: ?error', re.MULTILINE)


class StreamEnd:
    def __init__(self, headers: CIMultiDictProxy[str], length: int | None) -> None:
        self.is_whole = length == 0  # nothing that follows is worth logging
        self.is_answered = False  # usage may yet follow, but a client that leaves has not abandoned the call
        self._left = length
        self._line = b""
        self._decode = decompressor(headers.get("Content-Encoding", "")) if _is_a_stream(headers) else None

    def take(self, chunk: bytes) -> None:
        if self._left is not None:
            self._left -= len(chunk)
            self.is_whole |= self._left <= 0
        if self._decode is None or self.is_whole:
            return
        try:
            lines, _, self._line = (self._line + self._decode(chunk)).rpartition(b"\n")
        except Exception:  # each library has its own, and the client may still make sense of the bytes
            self._decode = None
            return
        self.is_whole = bool(_LAST_EVENT.search(lines))
        self.is_answered |= bool(_ANSWER_ENDS.search(lines))


def _is_a_stream(headers: CIMultiDictProxy[str]) -> bool:
    return "json" not in headers.get("Content-Type", "")
