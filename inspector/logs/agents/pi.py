"""pi's session files, and OpenClaw's, which have the same entries and a few more."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from inspector.logs.agents.conversation import Conversation, usage_apart
from inspector.logs.exchange import Happening, Json, Reply
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.sources import Source
from inspector.logs.values import mapping, string

OPENCLAW = "OpenClaw"
_COUNTS = ("input", "cacheRead", "cacheWrite", "output", "cacheWrite1h")


def recognises(record: Json) -> bool:
    if record.get("type") == "session":
        return "cwd" in record and "id" in record
    return record.get("type") == "message" and "cacheRead" in mapping(mapping(record.get("message")).get("usage"))


class Session:
    def __init__(self, name: str, client: str) -> None:
        self._client = client
        self._conversation = Conversation(client, name)
        self._latest_entry: Any = None
        self._leaves: dict[Any, Any] = {}  # the entry that each points to
        self._latest_reply: Json = {}

    def take(self, line: int, record: Json) -> Iterator[Found]:
        kind, message, time = record.get("type"), mapping(record.get("message")), record.get("timestamp")
        if kind == "session":
            self._conversation, self._latest_entry = Conversation(self._client, string(record.get("id"))), None
            self._conversation.describe(record.get("cwd"))
            return
        conversation = self._conversation
        if "__openclaw" in message or string(record.get("customType")).startswith("openclaw"):
            conversation.belongs_to(OPENCLAW)
        if kind == "leaf":  # OpenClaw's bookkeeping, which is no step in the conversation
            self._leaves[record.get("id")] = record.get("targetId")
            return
        parent = record.get("parentId", self._latest_entry)
        if self._latest_entry and self._leaves.get(parent, parent) != self._latest_entry:
            conversation.note(Happening.REWIND)
        self._latest_entry = record.get("id")
        if message.get("api") == "cli" and not message.get("responseId"):  # OpenClaw repeats earlier usage in these
            return
        if kind == "session_info":
            conversation.entitle(record.get("name"))
        elif kind == "thinking_level_change":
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
        elif message.get("role") == "user":
            conversation.asked(time, by_the_user=True, words=message.get("content"))
        elif message:
            conversation.asked(time)

    def finish(self) -> Iterator[Found]:
        yield from ()


def _call(line: int, conversation: Conversation, message: Json, end: Any) -> Iterator[Found]:
    counts, start = mapping(message.get("usage")), message.get("timestamp")
    if usage := usage_apart(*map(counts.get, _COUNTS)):
        reply, call_id = Reply(usage, model=string(message.get("model"))), f"{start} {end} {usage.tokens}"
        yield line, conversation.call(reply, start, end, message.get("provider"), call_id)  # a fork repeats its calls


def _session_in(source: Source) -> Session:
    return Session(source.name, OPENCLAW if ".openclaw" in PurePath(source.name).parts else "pi")


FORMAT = (RecordsInOrder(recognises, _session_in, renames_calls=True),)
