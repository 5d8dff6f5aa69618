"""Gemini CLI's chat files: one document, or a header followed by messages and updates."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from inspector.logs.agents.conversation import Conversation, usage_inside
from inspector.logs.exchange import Happening, Json, Reply
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.sources import Source
from inspector.logs.values import mapping, string

_CLIENT = "Gemini CLI"
_PROJECT = re.compile(r"(?:^|/)(?![0-9a-f]{64}/)([^/]+)/chats/")  # older versions name that folder by a hash


def recognises(record: Json) -> bool:
    return ("sessionId" in record and "projectHash" in record) or (record.get("type") == "gemini" and "id" in record)


class Chat:
    def __init__(self, source: Source) -> None:
        project = _PROJECT.search(PurePath(source.name).as_posix())
        self._project = project and project[1]
        self._conversation = Conversation(_CLIENT, source.name)
        self._seen: set[str] = set()

    def take(self, line: int, record: Json) -> Iterator[Found]:
        update, session = mapping(record.get("$set")), string(record.get("sessionId"))
        if "sessionId" in update or session == self._conversation.labels["session"]:
            self._conversation.note(Happening.RESTART)
        elif session:
            self._conversation = Conversation(_CLIENT, session, "subagent" * (record.get("kind") == "subagent"))
            self._conversation.describe(self._project)
        if "$rewindTo" in record:
            self._conversation.note(Happening.REWIND)
        for message in record.get("messages") or update.get("messages") or [record]:
            yield from self._message(line, message)

    def finish(self) -> Iterator[Found]:
        yield from ()

    def _message(self, line: int, message: Json) -> Iterator[Found]:
        """A message is written again whenever it gains something."""
        conversation, name, time = self._conversation, string(message.get("id")), message.get("timestamp")
        tokens = mapping(message.get("tokens"))
        if name not in self._seen and message.get("type") == "user":
            self._seen.add(name)
            conversation.asked(time)
        elif name not in self._seen and (usage := usage_inside(tokens.get("input"), tokens.get("cached") or 0)):
            self._seen.add(name)
            yield line, conversation.call(Reply(usage, name, string(message.get("model"))), end=time)
        for tool_call in message.get("toolCalls") or ():
            if tool_call.get("result"):
                conversation.asked(tool_call.get("timestamp"))


FORMAT = (RecordsInOrder(recognises, Chat),)
