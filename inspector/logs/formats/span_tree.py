"""Counts a call once, though a framework, a gateway and an SDK may each put a span around it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from inspector.logs.exchange import SHAPE_ERRORS, Exchange, Json, RecordError, reason_for
from inspector.logs.formats.kinds import Found

_MOST_HELD = 1000  # calls, with their bodies, that wait for the spans around and inside them
_MOST_DEPTH = 6
_ONLY_A_SUM = "this span sums the usage of several calls, and its trace has no span for any of them"

Key = tuple[str, str]


@dataclass(slots=True)
class Span:
    trace: str
    id: str
    parent: str
    call: Exchange | None = None
    is_a_step: bool = False  # a tool or an agent: the calls inside it are not the call around it
    has_a_sum: bool = False  # usage, though it is no call


class SpanTree:
    """Keeps the innermost span that has usage, which knows most about the cache. Spans may come in any order."""

    def __init__(self, recognises: Callable[[Json], bool], spans_in: Callable[[Json], Iterable[Span]]) -> None:
        self._recognises, self._spans_in = recognises, spans_in
        self._parents: dict[Key, Key] = {}
        self._held: dict[Key, tuple[int, Exchange]] = {}
        self._starts: dict[Key, float | None] = {}
        self._wrappers: set[Key] = set()
        self._counted: set[Key] = set()
        self._sums: dict[str, int] = {}  # a line, by trace

    def take(self, line: int, record: Json) -> Iterator[Found]:
        added = []
        for own in self._own_records(record, _MOST_DEPTH):
            try:
                added += [self._add(line, span) for span in self._spans_in(own)]
            except SHAPE_ERRORS as error:
                yield line, RecordError(reason_for(error))
        # A span with a response's id is one call, whatever follows. So a log that is still growing shows it at once.
        if all(self._held[key][1].reply.id for key in added if key in self._held and key not in self._wrappers):
            for key in added:
                if key in self._held and key not in self._wrappers:
                    yield from self._release(key)
        while len(self._held) > _MOST_HELD:
            yield from self._release(next(iter(self._held)))

    def finish(self) -> Iterator[Found]:
        for key in [key for key in self._held if key not in self._wrappers]:
            yield from self._release(key)
        with_calls = {trace for trace, _ in self._starts}
        yield from ((line, RecordError(_ONLY_A_SUM)) for trace, line in self._sums.items() if trace not in with_calls)

    def _own_records(self, value: Any, depth: int) -> Iterator[Json]:
        """A later page of an export comes in the same wrapping as the first."""
        if isinstance(value, dict) and self._recognises(value):
            yield value
        elif depth and isinstance(value, dict | list):
            members = value.values() if isinstance(value, dict) else value
            for inner in members:
                yield from self._own_records(inner, depth - 1)

    def _add(self, line: int, span: Span) -> Key:
        key, call = (span.trace, span.id), span.call
        if call and (not span.id or self._starts.get(key, call.start) != call.start):  # scrubbed logs reuse ids
            key = span.trace, f"{span.id} {len(self._starts)}"
        if span.parent and not span.is_a_step:
            self._parents[key] = span.trace, span.parent
        if span.has_a_sum:
            self._sums.setdefault(span.trace, line)
        # An export may list a span twice, once without its prompt.
        if call and (key not in self._starts or (key in self._held and call.body)):
            self._starts[key], self._held[key] = call.start, (line, call)
        if key in self._wrappers or (call and call.reply.usage):
            for outer in self._around(key):
                if outer in self._wrappers:
                    break
                self._wrappers.add(outer)
        return key

    def _release(self, key: Key) -> Iterator[Found]:
        line, call = self._held.pop(key)
        if key in self._wrappers:
            return
        usage, failed = call.reply.usage, call.reply.is_error and not call.reply.usage
        for outer_key in self._around(key):
            if outer_key in self._counted and not failed:
                return
            if outer_key not in self._held:
                continue
            outer = self._held[outer_key][1]
            if usage is None and not failed and outer_key not in self._wrappers:
                return
            is_the_same = usage and outer.reply.usage and usage.tokens.input == outer.reply.usage.tokens.input
            if is_the_same and call.body is None:
                call.body, call.gaps = outer.body, outer.gaps
        if not failed:
            self._counted.add(key)
        yield line, call

    def _around(self, key: Key) -> Iterator[Key]:
        seen = {key}
        while (parent := self._parents.get(key)) and parent not in seen:
            seen.add(key := parent)
            yield key
