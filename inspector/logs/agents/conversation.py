"""Gathers what a transcript records between two calls of one conversation, and hands it to the later one."""

from pathlib import PureWindowsPath
from typing import Any

from inspector.logs.agents.titles import title_of
from inspector.logs.counts import NO_INPUT_COUNT
from inspector.logs.exchange import NO_GAPS, Event, Exchange, Gap, Happening, Json, RecordError, Reply, Usage
from inspector.logs.framing import Record, records
from inspector.logs.sources import Source
from inspector.logs.streams import open_source
from inspector.logs.times import moment
from inspector.logs.usage import read_usage
from inspector.logs.values import mapping, number, string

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
        self._described: tuple[Any, Any, Any] = None, None, None
        self._calls: list[Exchange] = []  # with its side calls

    def describe(self, folder: Any = None, version: Any = None, branch: Any = None) -> None:
        if (folder, version, branch) != self._described:  # some agents repeat them on every line
            self._described = folder, version, branch
            given = {"project": folder and PureWindowsPath(folder).name, "client_version": version, "branch": branch}
            self.labels = self.labels | {name: value for name, value in given.items() if value}
            self.set(Happening.UPDATE, version)

    def entitle(self, name: Any) -> None:
        """An agent names a conversation some time after it began, so this holds for the calls so far too."""
        if title := title_of(name):
            self._relabel("title", title)

    def belongs_to(self, client: str) -> None:
        """For an agent that shows only in a later entry. This too holds for the calls so far."""
        self._client = client
        self._relabel("client", client)

    def _relabel(self, name: str, value: str) -> None:
        if self.labels.get(name) != value:
            self.labels = self.labels | {name: value}
            for call in self._calls:
                call.labels, call.client = (call.labels or {}) | {name: value}, self._client

    def note(self, what: Happening, detail: Any = "") -> None:
        self._events[what] = string(detail)

    def set(self, what: Happening, value: Any) -> None:
        """A value that differs from the last call's is an event."""
        if text := string(value):
            if self._settings.setdefault(what, text) != text:
                self.note(what, text)
            else:
                self._events.pop(what, None)

    def asked(self, time: Any, by_the_user: bool = False, words: Any = None) -> None:
        """A message or a tool's result. The next call starts at the last of these, where it has no time of its own."""
        self._asked_at = moment(time) or self._asked_at
        if by_the_user:
            self.note(Happening.USER_TURN)
        if words and "title" not in self.labels:
            self.entitle(words)

    def replying(self) -> None:
        """For a transcript that gives a call's usage only after the results of its tools."""
        if self._start is None:
            self._start, self._asked_at = self._asked_at, None

    def call(self, reply: Reply, start: Any = None, end: Any = None, provider: Any = "", call_id: str = "") -> Exchange:
        self.replying()
        began, ended, events = moment(start) or self._start, moment(end), self._events
        self._settings |= {what: value for what, value in events.items() if what in self._settings}
        self._events, self._start = {}, None
        call = Exchange(
            None,
            reply,
            start=began or ended,
            end=ended,
            session=self._name,
            provider=_PROVIDERS.get(string(provider), ""),
            call_id=call_id,
            gaps=NO_GAPS if began else _NO_START,
            labels=self.labels,
            client=self._client,
            events=tuple(map(Event._make, events.items())),
        )
        self._calls.append(call)
        return call

    def side_call(self, purpose: str, name: Any) -> "Conversation":
        """For a call with a prompt of its own, such as the one that writes a summary."""
        side = Conversation(self._client, self.labels["session"], f"{purpose}/{name}")
        side.labels, side._calls = self.labels | {"agent": purpose}, self._calls
        return side


def usage_apart(fresh: Any, read: Any, write: Any, output: Any = None, long_write: Any = None) -> Usage | None:
    """For a client whose input count leaves out what was read and written."""
    _require(fresh, [read, write, output])
    split = {"cache_creation": {"ephemeral_1h_input_tokens": long_write}} if long_write else {}
    counts = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return read_usage(counts | split | {"output_tokens": output})


def usage_inside(total: Any, read: Any, write: Any = None, output: Any = None) -> Usage | None:
    _require(total, [read, write, output])
    counts = {"prompt_tokens": total, "cached_tokens": read, "cache_write_tokens": write, "output_tokens": output}
    return read_usage(counts)


def _require(input_count: Any, other_counts: list[Any]) -> None:
    if number(input_count) is None and any(other_counts):
        raise RecordError(NO_INPUT_COUNT)


def document_beside(source: Source, name: str) -> Json:
    """Empty if there is none."""
    if (file := source.beside(name)) is None:
        return {}
    with open_source(file) as stream:
        return next((mapping(item.value) for item in records(stream) if isinstance(item, Record)), {})
