"""Reads one source, in whatever format it is, as a stream of calls and unreadable lines."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from inspector.basics.errors import InputError
from inspector.logs.endpoints import is_model_call, shows_a_call
from inspector.logs.exchange import (
    SHAPE_ERRORS,
    Exchange,
    Json,
    Logged,
    NoCallError,
    RecordError,
    Unreadable,
    reason_for,
)
from inspector.logs.foreign import SQLITE_OPENING, TABLE_WITHOUT_CALLS, is_an_archive, is_binary, what_it_seems
from inspector.logs.formats import home_made, otlp
from inspector.logs.formats.bodies import names_a_response
from inspector.logs.formats.kinds import EachRecord, Found, LineReader, LinesInOrder, RecordReader, RecordsInOrder
from inspector.logs.formats.registry import Formats, formats
from inspector.logs.framing import NotJson, Record, records
from inspector.logs.long_lists import CONTAINERS
from inspector.logs.members import Member, UnknownShapeError, holds_calls, without_repeats
from inspector.logs.saved_reports import is_a_report
from inspector.logs.sources import Source
from inspector.logs.streams import DamagedError, as_utf8, is_as_saved, open_unpacked
from inspector.logs.tables import delimited, parquet
from inspector.logs.times import moment_in
from inspector.logs.values import dumps, unwrap

_MOST_CONTAINER_DEPTH = 8
_MOST_ARCHIVE_DEPTH = 3
_OPENING_BYTES = 4096
_A_TOKEN_COUNT = re.compile(rb'"(?:(?:input|prompt|cached|cache_?read\w*?)_?token(?:s|Count)|cacheRead)":[1-9]', re.I)
_IN_A_PIECE = "this usage is not counted, because the damaged document around it says what it means"
(_ANY_RECORD,) = home_made.FORMAT


def read(
    source: Source, input_format: str | None = None, depth: int = _MOST_ARCHIVE_DEPTH
) -> Iterator[Logged | Unreadable]:
    tried, line = formats(input_format), 0
    if source.in_folder and any(is_a_part(source) for is_a_part in tried.parts):
        source.bytes_read = source.size or 0
        return
    try:
        with open_unpacked(source) as stream:
            opening = stream.peek(_OPENING_BYTES)[:_OPENING_BYTES]
            if depth and is_an_archive(opening):
                from inspector.logs.archives import logs_inside  # slow to load

                member = None
                for member in logs_inside(stream, opening, source.name):
                    yield from read(member, input_format, depth - 1)
                if member is None and not source.in_folder:
                    yield Unreadable(source.name, 1, "this is an archive with no log files in it", is_a_call=False)
                return
            for line, found in _Reading(source, tried).calls(stream, opening):
                if not isinstance(found, Exchange):
                    yield Unreadable(source.name, line, str(found), not isinstance(found, NoCallError))
                elif is_model_call(found):
                    yield Logged(source.name, line, found)
    except (DamagedError, UnicodeError) as error:
        packing = "text encoding" if isinstance(error, UnicodeError) else "packed data"
        yield Unreadable(source.name, line + 1, f"the {packing} is cut short or damaged from here on")
    except OSError as error:
        raise InputError(f"{source.name}: {error.strerror}") from error


class _Reading:
    """Hands each record of one source to its format."""

    def __init__(self, source: Source, tried: Formats) -> None:
        self._source, self._tried = source, tried
        self._record_readers: dict[RecordsInOrder, RecordReader] = {}
        self._line_readers: dict[LinesInOrder, LineReader] = {}
        self._latest: RecordsInOrder | None = None
        self._is_a_log = False
        self._is_in_pieces = False
        self._known_records = 0  # taken by a format other than the last
        self._taken_in_order = 0  # their calls may come later

    def calls(self, unpacked: io.BufferedReader, opening: bytes) -> Iterator[Found]:
        """A file of another kind gives one reason for itself, and none for its lines."""
        held: list[Found] = []
        try:
            for found in self._found(as_utf8(unpacked), opening):
                held.append(found)
                if self._is_a_log:
                    yield from held
                    held.clear()
        except UnicodeError:
            if self._is_a_log or not what_it_seems(opening, self._source.name):
                raise
            held.append((1, RecordError()))
        if held and not self._is_a_log and (seems := what_it_seems(opening, self._source.name)):
            held = [(1, NoCallError(f"this seems to be {seems}"))]
        yield from held

    def _found(self, stream: io.BufferedReader, as_saved: bytes) -> Iterator[Found]:
        opening = stream.peek(_OPENING_BYTES)[:_OPENING_BYTES]
        for whole in self._tried.of_sources:
            if whole.recognises(opening) or not (self._tried.of_records or self._tried.of_lines):
                self._is_a_log = True
                yield from whole.exchanges(stream, self._source)
                return
        if opening.startswith(SQLITE_OPENING):
            from inspector.logs.agents.databases import calls_in  # slow to load

            self._is_a_log = True
            yield from calls_in(stream, self._source, self._tried.of_databases)
            return
        if opening.startswith(parquet.OPENING):
            yield from self._in_table(parquet.rows_in(stream))
        elif is_binary(opening):
            yield 1, NoCallError("this seems to be binary data")
        elif head := delimited.head_in(as_saved):  # of a recoded stream, `opening` is only the first line
            yield from self._in_table(delimited.rows_in(stream, head))
        else:
            yield from self._in_records(records(stream))
            self._source.lines_stand_alone = is_as_saved(stream) and not (self._record_readers or self._line_readers)

    def _in_table(self, rows: Iterable[Record | NotJson]) -> Iterator[Found]:
        self._is_a_log, found = True, None
        for found in self._in_records(rows):
            yield found
        if found is None:
            yield 1, NoCallError(f"this seems to be {TABLE_WITHOUT_CALLS}")

    def _in_records(self, items: Iterable[Record | NotJson]) -> Iterator[Found]:
        may_never_end = self._source.size is None and not self._source.member
        waiting: list[Found] = []
        try:
            for item in items:
                found = self._in_record(item) if isinstance(item, Record) else self._in_text(item)
                if self._latest and self._latest.renames_calls and not may_never_end:
                    waiting += found
                else:
                    yield from found
        except (DamagedError, UnicodeError):
            yield from waiting
            raise
        yield from waiting
        readers: list[RecordReader | LineReader] = [*self._record_readers.values(), *self._line_readers.values()]
        for reader in readers:
            yield from reader.finish()

    def _in_text(self, item: NotJson) -> Iterable[Found]:
        self._is_in_pieces |= item.is_a_document
        for kind in self._tried.of_lines:
            if kind.recognises(item.text):
                self._is_a_log = True
                if kind not in self._line_readers:
                    self._line_readers[kind] = kind.reader(self._source)
                return self._line_readers[kind].take(item.line, item.text)
        return [(item.line, RecordError(item.reason) if item.shows_a_call else NoCallError(item.reason))]

    def _in_record(self, item: Record) -> list[Found]:
        if not isinstance(item.value, (dict, list)):
            if isinstance(item.value, str) and shows_a_call(item.value.encode(errors="ignore")):
                return [(item.line, RecordError("the record inside this string is cut short"))]
            return [(item.line, NoCallError("no JSON object on this line"))]
        found = self._in_value(item.line, item.value, _MOST_CONTAINER_DEPTH)
        self._is_a_log = self._is_a_log or bool(found) or bool(self._record_readers)
        if item.prefix:
            _time_by_prefix(found, item.prefix)
        if self._is_in_pieces:
            return [(line, RecordError(_IN_A_PIECE) if _is_usage_alone(one) else one) for line, one in found]
        return found

    def _in_value(self, line: int, value: Any, depth: int) -> list[Found]:
        """The calls in a record, or in the records that it holds."""
        if isinstance(value, list) and depth:
            return [one for item in value for one in self._in_value(line, unwrap(item), depth - 1)]
        if not isinstance(value, dict):
            return []
        if "findings" in value and is_a_report(value):
            return [(line, NoCallError("this is a saved report, which only prompt-diff compare opens"))]
        kind = self._kind_of(value)
        try:
            found = self._taken(kind, line, value) if kind else []
            if kind not in (None, _ANY_RECORD) or _is_one_call(found) or not depth:
                return found
            taken_before = self._taken_in_order
            inside = self._in_members(line, _beside_the_response(value) if found else value, depth - 1)
        except SHAPE_ERRORS as error:
            return [(line, RecordError(reason_for(error)))]
        if inside or self._taken_in_order > taken_before:  # then usage beside them is their sum
            if "resource" in value:
                _label_by_resource(inside, value)
            return inside
        if not found and kind is _ANY_RECORD and _lists_no_records(value) and _holds_usage(value):
            return [(line, UnknownShapeError("this record holds usage, but no call in a form that is known"))]
        return found

    def _in_members(self, line: int, wrapper: Json, depth: int) -> list[Found]:
        members = []
        for key, logged in wrapper.items():
            if not isinstance(value := unwrap(logged), dict | list):
                continue
            latest, known_before = self._latest, self._known_records
            member = Member(key, value, self._in_value(line, value, depth))
            if key not in CONTAINERS:
                self._latest = latest  # or it would be handed the wrapper's other members, and later wrappers
            if member.found and (key in CONTAINERS or self._known_records > known_before or holds_calls(member)):
                members.append(member)
        return without_repeats(members)

    def _kind_of(self, record: Json) -> EachRecord | RecordsInOrder | None:
        kinds = self._tried.of_records
        for kind in kinds:
            if kind.recognises(record):
                return (self._latest or kind) if kind is _ANY_RECORD else kind
        # A format that the user named reads every record that is not a mere container.
        return self._latest or (kinds[0] if kinds and CONTAINERS.isdisjoint(record) else None)

    def _taken(self, kind: EachRecord | RecordsInOrder, line: int, record: Json) -> list[Found]:
        if kind is not _ANY_RECORD:
            self._known_records += 1
        if isinstance(kind, EachRecord):
            return [(line, found) for found in kind.exchanges(record, self._source)]
        if kind not in self._record_readers:
            self._record_readers[kind] = kind.reader(self._source)
        self._latest = kind
        self._taken_in_order += 1
        return list(self._record_readers[kind].take(line, record))


def _time_by_prefix(found: list[Found], prefix: str) -> None:
    for _, exchange in found:
        if isinstance(exchange, Exchange) and exchange.start is None:
            exchange.start = moment_in(prefix)


def _is_usage_alone(found: Exchange | RecordError) -> bool:
    """A whole response, which has an id, means the same wherever it stands."""
    return isinstance(found, Exchange) and found.only_answers and bool(found.reply.usage) and not found.reply.id


def _is_one_call(found: list[Found]) -> bool:
    """Usage alone, or a history, may also be the sum of the calls that the record lists."""
    for _, one in found:
        if isinstance(one, Exchange):
            return one.body is not None
        return not isinstance(one, UnknownShapeError)
    return False


def _beside_the_response(record: Json) -> Json:
    """The events of a stream would each pass for a row of usage."""
    return {key: value for key, value in record.items() if not names_a_response(key) and key != "usage"}


def _lists_no_records(record: Json) -> bool:
    return not any(isinstance(record[key], dict | list) for key in CONTAINERS.intersection(record))


def _holds_usage(record: Json) -> bool:
    with suppress(*SHAPE_ERRORS):
        return bool(_A_TOKEN_COUNT.search(dumps(record)))
    return False


def _label_by_resource(found: list[Found], container: Json) -> None:
    with suppress(*SHAPE_ERRORS):
        shared = otlp.resource_labels(container)
        for _, exchange in found:
            if isinstance(exchange, Exchange):
                exchange.labels = shared | (exchange.labels or {})
