"""Pairs the requests and responses of the Responses API on one WebSocket."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from inspector.logs.exchange import Json
from inspector.logs.values import mapping, status_code

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done", "error")


@dataclass
class SocketCall:
    body: Json
    start: float | None
    first_byte: float | None = None
    end: float | None = None
    status: int | None = None
    response: Json | None = None


class SocketCalls:
    """Responses come in the order of their requests, within each of a connection's streams."""

    def __init__(self) -> None:
        self._waiting: defaultdict[str, deque[SocketCall]] = defaultdict(deque)

    def sent(self, text: str, time: float | None) -> None:
        event = mapping(text)
        if event.pop("type", None) == "response.create":
            self._waiting[str(event.get("stream_id"))].append(SocketCall(event, time))

    def received(self, text: str, time: float | None) -> SocketCall | None:
        """The call that this frame ends."""
        event = mapping(text)
        kind, waiting = str(event.get("type")), self._waiting[str(event.get("stream_id"))]
        if not waiting or not kind.startswith(("response.", "error")):
            return None
        call = waiting[0]
        call.first_byte, call.status = call.first_byte or time, 200
        if kind not in _LAST_EVENTS:
            return None
        call.response, call.end = event.get("response", event), time
        call.status = status_code(event.get("status")) or (400 if kind == "error" else 200)
        return waiting.popleft()

    def unanswered(self) -> Iterator[SocketCall]:
        for waiting in self._waiting.values():
            while waiting:
                yield waiting.popleft()
