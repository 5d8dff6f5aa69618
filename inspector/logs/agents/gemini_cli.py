"""Gemini CLI's chat files: one document, or a header followed by messages and updates."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from inspector.logs.agents.conversation import Conversation, usage_inside
from inspector.logs.entries import from_each
from inspector.logs.exchange import Exchange, Happening, Json, Reply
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
        self._folder = PurePath(source.name).parent.name  # a subagent's is named after the session that started it
        self._session = ""
        self._conversation = Conversation(_CLIENT, source.name)
        self._seen: set[str] = set()

    def take(self, line: int, record: Json) -> Iterator[Found]:
        update, session = mapping(record.get("$set")), string(record.get("sessionId"))
        if "sessionId" in update or (session and session == self._session):
            self._conversation.note(Happening.RESTART)
        elif session:
            self._session = session
            if record.get("kind") == "subagent":
                parent = session if self._folder in ("", "chats") else self._folder
                self._conversation = Conversation(_CLIENT, parent, session)
            else:
                self._conversation = Conversation(_CLIENT, session)
            self._conversation.describe(self._project)
        if "$rewindTo" in record:
            self._conversation.note(Happening.REWIND)
        self._conversation.entitle(record.get("summary") or update.get("summary"))
        for found in from_each(record.get("messages") or update.get("messages") or [record], self._message):
            yield line, found

    def finish(self) -> Iterator[Found]:
        yield from ()

    def _message(self, message: Json) -> Iterator[Exchange]:
        """A message is written again whenever it gains something."""
        conversation, name, time = self._conversation, string(message.get("id")), message.get("timestamp")
        tokens = mapping(message.get("tokens"))
        if name not in self._seen and message.get("type") == "user":
            self._seen.add(name)
            conversation.asked(time, words=message.get("content"))
        elif name not in self._seen and any(tokens.values()):
            self._seen.add(name)
            if usage := usage_inside(tokens.get("input"), tokens.get("cached") or 0, output=tokens.get("output")):
                yield conversation.call(Reply(usage, name, string(message.get("model"))), end=time)
        for tool_call in message.get("toolCalls") or ():
            if tool_call.get("result"):
                conversation.asked(tool_call.get("timestamp"))


FORMAT = (RecordsInOrder(recognises, Chat, renames_calls=True),)
