"""Reads one source, in whatever format it is, as a stream of calls and unreadable lines."""

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspector.errors import InputError
from inspector.logs.endpoints import is_model_call
from inspector.logs.exchange import SHAPE_ERRORS, Exchange, Json, Logged, RecordError, Unreadable, reason_for
from inspector.logs.formats import claude_code_bodies, home_made, mitmproxy, otlp
from inspector.logs.formats.anthropic_debug import DebugLog
from inspector.logs.formats.registry import ANTHROPIC_DEBUG, JSON_FORMATS, MITMPROXY, JsonFormat
from inspector.logs.framing import NotJson, records
from inspector.logs.saved_reports import is_a_report
from inspector.logs.sources import Source, open_source
from inspector.logs.times import moment

Found = tuple[int, Exchange | RecordError]

# Keys under which exports nest their records: HAR, OTLP, Tempo, Jaeger, claude-trace, batches and API pages.
_SPAN_CONTAINERS = ("resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "spans", "batches")
_CONTAINERS = frozenset(
    (*_SPAN_CONTAINERS, "log", "entries", "rawPairs", "requests", "records", "calls", "data", "items")
)
_MOST_CONTAINER_DEPTH = 8
_TIME_IN_PREFIX = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")


def read(source: Source, input_format: str | None = None, follow: bool = False) -> Iterator[Logged | Unreadable]:
    if source.in_folder and source.path and claude_code_bodies.is_read_through_the_index(source.path):
        source.bytes_read = source.size or 0
        return
    line = 0
    try:
        with open_source(source, follow) as stream:
            for line, found in _read_stream(stream, source.path and source.path.parent, input_format):
                if isinstance(found, RecordError):
                    yield Unreadable(source.name, line, str(found))
                elif is_model_call(found):
                    yield Logged(source.name, line, found)
    except (EOFError, zlib.error, UnicodeError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{source.name}: {error.strerror}") from error
        packing = "text encoding" if isinstance(error, UnicodeError) else "gzip data"
        yield Unreadable(source.name, line + 1, f"the {packing} is cut short or damaged from here on")


def _read_stream(stream: io.BufferedReader, folder: Path | None, input_format: str | None) -> Iterator[Found]:
    if input_format == MITMPROXY or (input_format is None and mitmproxy.recognises(stream.peek(64)[:64])):
        yield from mitmproxy.exchanges(stream)
        return
    formats = [reader for name, reader in JSON_FORMATS.items() if input_format in (None, name)]
    debug_log = DebugLog() if input_format in (None, ANTHROPIC_DEBUG) else None
    for item in records(stream):
        if isinstance(item, NotJson):
            if debug_log and debug_log.recognises(item.text):
                yield from debug_log.take(item.line, item.text, _time_in(item.text[:80]))
            else:
                yield item.line, RecordError(item.reason)
        elif isinstance(item.value, dict | list):
            for found in _exchanges(item.value, formats, folder, _MOST_CONTAINER_DEPTH):
                if item.prefix and isinstance(found, Exchange) and found.start is None:
                    found.start = _time_in(item.prefix)
                yield item.line, found
        else:
            yield item.line, RecordError("no JSON object on this line")
    if debug_log:
        yield from debug_log.finish()


def _exchanges(value: Any, formats: list[JsonFormat], folder: Path | None, depth: int) -> list[Exchange | RecordError]:
    """The calls in a record, or in the records that it holds."""
    inner: Iterable[Any] = value if isinstance(value, list) else ()
    if isinstance(value, dict):
        if is_a_report(value):
            return [RecordError("this is a saved report, which only prompt-diff compare opens")]
        reader = _reader_for(value, formats)
        try:
            found = list(reader.exchanges(value, folder)) if reader else []
        except SHAPE_ERRORS as error:
            return [RecordError(reason_for(error))]
        if found or reader not in (None, home_made):
            return found
        inner = [item for key, item in value.items() if key in _CONTAINERS]
    found = [one for item in inner for one in _exchanges(item, formats, folder, depth - 1)] if depth else []
    if found and "resource" in value and isinstance(value, dict):
        _label_by_resource(found, value)
    return found


def _label_by_resource(found: list[Exchange | RecordError], container: Json) -> None:
    with suppress(*SHAPE_ERRORS):
        shared = otlp.resource_labels(container)
        for exchange in found:
            if isinstance(exchange, Exchange):
                exchange.labels = shared | (exchange.labels or {})


def _reader_for(record: dict[str, Any], formats: list[JsonFormat]) -> JsonFormat | None:
    for reader in formats:
        if reader.recognises(record):
            return reader
    # A format that the user named reads every record that is not a mere container.
    return formats[0] if formats and _CONTAINERS.isdisjoint(record) else None


def _time_in(prefix: str) -> float | None:
    match = _TIME_IN_PREFIX.search(prefix)
    return moment(match[0]) if match else None
