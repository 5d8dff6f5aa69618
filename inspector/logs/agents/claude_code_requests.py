"""Rebuilds request bodies from the `api-request` lines of a Claude Code transcript.

A request lists its messages by hash. A message that has a line of its own in the transcript has no other copy, so a
hash that is new and has no blob stands for the newest of those lines.
"""

from typing import Any, NamedTuple

from inspector.logs.exchange import Json
from inspector.logs.values import mapping

MISSING = "[not in the transcript: "


class Sent(NamedTuple):
    body: Json
    line: int
    time: Any
    is_whole: bool


class Requests:
    def __init__(self) -> None:
        self._shapes: dict[str, Json] = {}
        self._messages: dict[str, Json] = {}  # by hash
        self._lists: dict[str, list[str]] = {}  # of hashes, by request
        self._used: set[str] = set()
        self._waiting: dict[str, tuple[int, Json]] = {}
        self._since_the_last: list[tuple[Any, Json]] = []  # messages, with the id of a reply

    def take(self, line: int, record: Json) -> None:
        kind = record.get("type")
        if kind == "api-request-shape":
            self._shapes[record["shapeHash"]] = record["shape"]
        elif kind == "api-request-blob":
            self._messages[record["hash"]] = record["message"]
        elif kind == "api-request":
            self._list(line, record)
        elif kind in ("user", "assistant") and self._shapes:
            self._join(kind, mapping(record.get("message")))

    def answered(self, request_id: Any) -> Sent | None:
        """None if the transcript lacks the request, or the earlier one that it builds on."""
        line, record = self._waiting.pop(request_id, (0, {}))
        if not record or record.get("shapeHash") not in self._shapes:
            return None
        hashes = self._lists[request_id]
        messages = [self._messages.get(one) or {"role": "user", "content": f"{MISSING}{one}]"} for one in hashes]
        body = record["params"] | self._shapes[record["shapeHash"]] | {"messages": messages}
        for marker in record.get("cacheControl") or ():
            body = _marked(body, marker["path"], marker["value"])
        return Sent(body, line, record.get("timestamp"), all(one in self._messages for one in hashes))

    def _list(self, line: int, record: Json) -> None:
        kept = self._lists.get(record.get("base", ""), [])[: record.get("keep", 0)]
        if len(kept) < record.get("keep", 0):
            return
        self._lists[record["id"]], self._waiting[record["id"]] = kept + record["tail"], (line, record)
        lines = [message for _, message in self._since_the_last]
        for new in reversed([one for one in record["tail"] if one not in self._used]):
            if lines and (new not in self._messages or self._messages[new].get("role") == lines[-1]["role"]):
                self._messages.setdefault(new, lines.pop())
        self._used.update(record["tail"])
        self._since_the_last = []

    def _join(self, role: str, message: Json) -> None:
        """A reply has a line for each block, and the results of its tools can stand between them."""
        blocks, reply_id = _blocks(message.get("content")), message.get("id")
        reach = 2 if reply_id else 1
        for earlier_id, earlier in self._since_the_last[-reach:]:
            if earlier_id == reply_id and earlier["role"] == role:
                earlier["content"] = earlier["content"] + blocks
                return
        self._since_the_last.append((reply_id, {"role": role, "content": blocks}))


def _blocks(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def _marked(value: Any, path: list[Any], marker: Json) -> Any:
    """A copy with the marker at the path. A rebuilt message may have fewer blocks than the one that was sent."""
    if not path:
        return value | {"cache_control": marker}
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        return value | {step: _marked(value[step], rest, marker)}
    items = _blocks(value)
    if items:
        at = min(step, len(items) - 1)
        items[at] = _marked(items[at], rest, marker)
    return items
