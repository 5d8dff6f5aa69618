"""Reads one source, in whatever format it is, as a stream of calls and unreadable lines."""

import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from inspector.errors import InputError
from inspector.logs.endpoints import is_model_call
from inspector.logs.exchange import SHAPE_ERRORS, Exchange, Json, Logged, RecordError, Unreadable, reason_for
from inspector.logs.formats import home_made, otlp
from inspector.logs.formats.kinds import EachRecord, Found, LineReader, LinesInOrder, RecordReader, RecordsInOrder
from inspector.logs.formats.registry import Formats, formats
from inspector.logs.framing import NotJson, Record, records
from inspector.logs.saved_reports import is_a_report
from inspector.logs.sources import Source, open_source
from inspector.logs.times import moment_in

# Keys under which exports nest their records: HAR, OTLP, Tempo, Jaeger, claude-trace, batches and API pages.
_SPAN_CONTAINERS = ("resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "spans", "batches")
_CONTAINERS = frozenset(
    (*_SPAN_CONTAINERS, "log", "entries", "rawPairs", "requests", "records", "calls", "data", "items")
)
_MOST_CONTAINER_DEPTH = 8
_OPENING_BYTES = 4096
(_ANY_RECORD,) = home_made.FORMAT


def read(source: Source, input_format: str | None = None, follow: bool = False) -> Iterator[Logged | Unreadable]:
    tried = formats(input_format)
    if source.in_folder and any(
        isinstance(kind, EachRecord) and kind.is_a_part and kind.is_a_part(source) for kind in tried.of_records
    ):
        source.bytes_read = source.size or 0
        return
    line = 0
    try:
        with open_source(source, follow) as stream:
            for line, found in _Reading(source, tried).calls(stream):
                if isinstance(found, RecordError):
                    yield Unreadable(source.name, line, str(found))
                elif is_model_call(found):
                    yield Logged(source.name, line, found)
    except (EOFError, zlib.error, UnicodeError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{source.name}: {error.strerror}") from error
        packing = "text encoding" if isinstance(error, UnicodeError) else "gzip data"
        yield Unreadable(source.name, line + 1, f"the {packing} is cut short or damaged from here on")


class _Reading:
    """Hands each record of one source to its format."""

    def __init__(self, source: Source, tried: Formats) -> None:
        self._source, self._tried = source, tried
        self._record_readers: dict[RecordsInOrder, RecordReader] = {}
        self._line_readers: dict[LinesInOrder, LineReader] = {}
        self._latest: RecordsInOrder | None = None

    def calls(self, stream: io.BufferedReader) -> Iterator[Found]:
        opening = stream.peek(_OPENING_BYTES)[:_OPENING_BYTES]
        for whole in self._tried.of_sources:
            if whole.recognises(opening) or not (self._tried.of_records or self._tried.of_lines):
                yield from whole.exchanges(stream, self._source)
                return
        for item in records(stream):
            yield from self._in_text(item) if isinstance(item, NotJson) else self._in_record(item)
        readers: list[RecordReader | LineReader] = [*self._record_readers.values(), *self._line_readers.values()]
        for reader in readers:
            yield from reader.finish()

    def _in_text(self, item: NotJson) -> Iterable[Found]:
        for kind in self._tried.of_lines:
            if kind.recognises(item.text):
                if kind not in self._line_readers:
                    self._line_readers[kind] = kind.reader(self._source)
                return self._line_readers[kind].take(item.line, item.text)
        return [(item.line, RecordError(item.reason))]

    def _in_record(self, item: Record) -> list[Found]:
        if not isinstance(item.value, dict | list):
            return [(item.line, RecordError("no JSON object on this line"))]
        found = self._in_value(item.line, item.value, _MOST_CONTAINER_DEPTH)
        for _, exchange in found if item.prefix else ():
            if isinstance(exchange, Exchange) and exchange.start is None:
                exchange.start = moment_in(item.prefix)
        return found

    def _in_value(self, line: int, value: Any, depth: int) -> list[Found]:
        """The calls in a record, or in the records that it holds."""
        inner: Iterable[Any] = value if isinstance(value, list) else ()
        if isinstance(value, dict):
            if is_a_report(value):
                return [(line, RecordError("this is a saved report, which only prompt-diff compare opens"))]
            kind = self._kind_of(value)
            try:
                found = self._taken(kind, line, value) if kind else []
            except SHAPE_ERRORS as error:
                return [(line, RecordError(reason_for(error)))]
            if found or kind not in (None, _ANY_RECORD):
                return found
            inner = [item for key, item in value.items() if key in _CONTAINERS]
        found = [one for item in inner for one in self._in_value(line, item, depth - 1)] if depth else []
        if found and "resource" in value and isinstance(value, dict):
            _label_by_resource(found, value)
        return found

    def _kind_of(self, record: Json) -> EachRecord | RecordsInOrder | None:
        kinds = self._tried.of_records
        for kind in kinds:
            if kind.recognises(record):
                return (self._latest or kind) if kind is _ANY_RECORD else kind
        # A format that the user named reads every record that is not a mere container.
        return self._latest or (kinds[0] if kinds and _CONTAINERS.isdisjoint(record) else None)

    def _taken(self, kind: EachRecord | RecordsInOrder, line: int, record: Json) -> list[Found]:
        if isinstance(kind, EachRecord):
            return [(line, found) for found in kind.exchanges(record, self._source)]
        if kind not in self._record_readers:
            self._record_readers[kind] = kind.reader(self._source)
        self._latest = kind
        return list(self._record_readers[kind].take(line, record))


def _label_by_resource(found: list[Found], container: Json) -> None:
    with suppress(*SHAPE_ERRORS):
        shared = otlp.resource_labels(container)
        for _, exchange in found:
            if isinstance(exchange, Exchange):
                exchange.labels = shared | (exchange.labels or {})
