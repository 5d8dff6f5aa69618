"""Gathers what a transcript records between two calls of one conversation, and hands it to the later one."""

from pathlib import PureWindowsPath
from typing import Any

from inspector.logs.exchange import NO_GAPS, Event, Exchange, Gap, Happening, Json, Reply, Usage
from inspector.logs.times import moment
from inspector.logs.usage import read_usage
from inspector.logs.values import string

_NO_START = frozenset({Gap.START})
# What clients call the providers that the rules know.
_PROVIDERS = {"amazon-bedrock": "bedrock", "google": "gemini", "google-vertex": "vertex", "openai-codex": "openai"}
_PROVIDERS |= {
    name: name for name in ("bedrock", "vertex", "azure", "openrouter", "deepseek", "xai", "groq", "mistral")
}


class Conversation:
    """A subagent has a conversation of its own, with the `session` of the one that started it."""

    def __init__(self, client: str, session: str, subagent: str = "") -> None:
        self.labels: Json = {"client": client, "session": session, "agent": "subagent" if subagent else "main"}
        self._client, self._name = client, f"{session}/{subagent}"
        self._events: dict[Happening, str] = {}
        self._settings: dict[Happening, str] = {}
        self._asked_at: float | None = None
        self._start: float | None = None

    def describe(self, folder: Any = None, version: Any = None, branch: Any = None) -> None:
        given = {"project": folder and PureWindowsPath(folder).name, "client_version": version, "branch": branch}
        self.labels |= {name: value for name, value in given.items() if value}
        self.set(Happening.UPDATE, version)

    def note(self, what: Happening, detail: Any = "") -> None:
        self._events[what] = string(detail)

    def set(self, what: Happening, value: Any) -> None:
        """A value that differs from the last call's is an event."""
        if text := string(value):
            if self._settings.setdefault(what, text) != text:
                self.note(what, text)
            else:
                self._events.pop(what, None)

    def asked(self, time: Any, by_the_user: bool = False) -> None:
        """A message or a tool's result. The next call starts at the last of these, where it has no time of its own."""
        self._asked_at = moment(time) or self._asked_at
        if by_the_user:
            self.note(Happening.USER_TURN)

    def replying(self) -> None:
        """For a transcript that gives a call's usage only after the results of its tools."""
        if self._start is None:
            self._start, self._asked_at = self._asked_at, None

    def call(self, reply: Reply, start: Any = None, end: Any = None, provider: Any = "", call_id: str = "") -> Exchange:
        self.replying()
        began, ended, events = moment(start) or self._start, moment(end), self._events
        self._settings |= {what: value for what, value in events.items() if what in self._settings}
        self._events, self._start = {}, None
        return Exchange(
            None,
            reply,
            start=began or ended,
            end=ended,
            session=self._name,
            provider=_PROVIDERS.get(string(provider), ""),
            call_id=call_id,
            gaps=NO_GAPS if began else _NO_START,
            labels=dict(self.labels),
            client=self._client,
            events=tuple(map(Event._make, events.items())),
        )

    def side_call(self, purpose: str, name: Any) -> "Conversation":
        """For a call with a prompt of its own, such as the one that writes a summary."""
        side = Conversation(self._client, self.labels["session"], f"{purpose}/{name}")
        side.labels = self.labels | {"agent": purpose}
        return side


def usage_apart(fresh: Any, read: Any, write: Any, long_write: Any = None) -> Usage | None:
    """For a client whose input count leaves out what was read and written."""
    split = {"cache_creation": {"ephemeral_1h_input_tokens": long_write}} if long_write else {}
    counts = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return read_usage(counts | split)


def usage_inside(total: Any, read: Any, write: Any = None) -> Usage | None:
    return read_usage({"prompt_tokens": total, "cached_tokens": read, "cache_write_tokens": write})
