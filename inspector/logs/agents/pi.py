"""pi's session files."""

from collections.abc import Iterator
from typing import Any

from inspector.logs.agents.conversation import Conversation, usage_apart
from inspector.logs.exchange import Happening, Json, Reply
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.sources import Source
from inspector.logs.values import mapping, string

_CLIENT = "pi"


def recognises(record: Json) -> bool:
    if record.get("type") == "session":
        return "cwd" in record and "id" in record
    return record.get("type") == "message" and "cacheRead" in mapping(mapping(record.get("message")).get("usage"))


class Session:
    def __init__(self, source: Source) -> None:
        self._conversation = Conversation(_CLIENT, source.name)
        self._latest_entry: Any = None
        self._latest_reply: Json = {}

    def take(self, line: int, record: Json) -> Iterator[Found]:
        kind, message, time = record.get("type"), mapping(record.get("message")), record.get("timestamp")
        if kind == "session":
            self._conversation, self._latest_entry = Conversation(_CLIENT, string(record.get("id"))), None
            self._conversation.describe(record.get("cwd"))
            return
        conversation = self._conversation
        if self._latest_entry and record.get("parentId", self._latest_entry) != self._latest_entry:
            conversation.note(Happening.REWIND)
        self._latest_entry = record.get("id")
        if kind == "thinking_level_change":
            conversation.set(Happening.EFFORT, record.get("thinkingLevel"))
        elif kind in ("compaction", "branch_summary"):
            conversation.note(Happening.COMPACTION if kind == "compaction" else Happening.REWIND)
            side = conversation.side_call(kind, line)
            yield from _call(line, side, self._latest_reply | {"usage": record.get("usage")}, time)
        elif message.get("role") == "assistant":
            self._latest_reply = {key: message.get(key) for key in ("model", "provider")}
            yield from _call(line, conversation, message, time)
        elif message.get("role") == "system":
            has_tools = message.get("toolsAdded") or message.get("toolsRemoved")
            conversation.note(Happening.TOOLS if has_tools else Happening.INSTRUCTIONS)
        elif message:
            conversation.asked(time, message.get("role") == "user")

    def finish(self) -> Iterator[Found]:
        yield from ()


def _call(line: int, conversation: Conversation, message: Json, end: Any) -> Iterator[Found]:
    counts, start = mapping(message.get("usage")), message.get("timestamp")
    if usage := usage_apart(*map(counts.get, ("input", "cacheRead", "cacheWrite", "cacheWrite1h"))):
        reply, call_id = Reply(usage, model=string(message.get("model"))), f"{start} {end} {usage.tokens}"
        yield line, conversation.call(reply, start, end, message.get("provider"), call_id)  # a fork repeats its calls


FORMAT = (RecordsInOrder(recognises, Session),)
