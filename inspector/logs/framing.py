"""Finds the JSON records in a stream: one to a line, indented, in an array, or behind a logger's prefix."""

import io
import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from inspector.basics.value import Value
from inspector.logs.endpoints import shows_a_call
from inspector.logs.long_lists import LongList, long_list_in
from inspector.logs.values import NOT_JSON, parse, unwrap, value_at

MOST_RECORD_BYTES = 256 << 20
MOST_NESTING = 1024

_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_ONLY_PUNCTUATION = re.compile(rb"(?:[\s{}\[\],:\d.eE+-]++|true|false|null|NaN|Infinity)*+")
_OBJECT_START = re.compile(r'\{\s*(?:"|$)')
_PART_BYTES = 4 << 20  # a larger export is read in parts
_PYTHON_DICT = "{'"
_TOO_LARGE = f"the record is larger than the limit of {MOST_RECORD_BYTES >> 20} MiB"
_TOO_DEEP = f"the record is nested deeper than the limit of about {MOST_NESTING:,} levels"
_NOT_UTF_8 = "this line holds bytes that are not UTF-8, which JSON does not allow"
_INSIDE_A_RECORD = (b" ", b"\t", b'"', b"}", b"]")
_CUT_SHORT = "the record is cut short"
_REST_IS_LOST = "the list of records is cut short or damaged; those before that place were read"

Line = tuple[int, bytes | None]  # None stands for a line over the limit


class Record(Value, frozen=True):
    line: int
    value: Any
    prefix: str = ""


class NotJson(NamedTuple):
    line: int
    reason: str
    shows_a_call: bool = True
    text: str = ""  # for formats that are not JSON
    is_a_document: bool = False  # the records that follow may be pieces of it


def records(stream: io.BufferedReader) -> Iterator[Record | NotJson]:
    first_line = 1
    if (start := stream.peek()).startswith((b"{\n", b"{\r\n")):  # often the whole of a small, indented file
        with suppress(*NOT_JSON):
            yield Record(first_line, parse(start))
            first_line += stream.read(len(start)).count(b"\n")
    yield from _frame(_lines(stream, first_line), salvaging=False)


def _lines(stream: io.BufferedReader, first: int) -> Iterator[Line | Record | NotJson]:
    for number in count(first):
        if not (line := stream.readline(_PART_BYTES)):
            return
        if _ends_its_line(line):
            yield number, line
        elif listed := long_list_in(line):
            while not _ends_its_line(line):
                yield from _listed(number, listed, line, is_last=False)
                line = stream.readline(_PART_BYTES)
            yield from _listed(number, listed, line, is_last=True)
        else:
            yield number, _whole_line(line, stream)


def _ends_its_line(part: bytes) -> bool:
    return len(part) < _PART_BYTES or part.endswith(b"\n")


def _whole_line(start: bytes, stream: io.BufferedReader) -> bytes | None:
    line = start + stream.readline(MOST_RECORD_BYTES - len(start))
    if len(line) < MOST_RECORD_BYTES:
        return line
    while line and not line.endswith(b"\n"):
        line = stream.readline(_PART_BYTES)
    return None


def _listed(number: int, listed: LongList, part: bytes, is_last: bool) -> Iterator[Record | NotJson]:
    yield from (Record(number, item) for item in listed.take(part, is_last))
    if is_last and listed.is_damaged:
        yield NotJson(number, _REST_IS_LOST)


def _frame(lines: Iterable[Line | Record | NotJson], salvaging: bool) -> Iterator[Record | NotJson]:
    spread: _SpreadRecord | None = None
    in_broken_record = salvaging
    for item in lines:
        if isinstance(item, (Record, NotJson)):
            yield item
            continue
        number, line = item
        if spread is not None:
            if line is not None and spread.take(line):
                if spread.depth <= 0:
                    yield from _finish(spread, salvaging)
                    spread = None
                elif len(spread.text) > spread.room:
                    yield from spread.listed()
                continue
            yield from _take_apart(spread, spread.fault, salvaging)
            spread, in_broken_record = None, True
        if line is None:
            yield NotJson(number, _TOO_LARGE)
            continue
        if in_broken_record:
            # Its members are no records, though an object in one of its arrays may be.
            if not line.lstrip().startswith(b"{") and (salvaging or line.startswith(_INSIDE_A_RECORD)):
                continue
            in_broken_record = salvaging or line.startswith(_INSIDE_A_RECORD)
        try:
            value = parse(line)
        except NOT_JSON:
            spread = yield from _parse_untidy(number, line)
        else:
            yield Record(number, unwrap(value) if type(value) is str else value)
    if spread is not None:
        yield from _take_apart(spread, _CUT_SHORT, salvaging)


def _parse_untidy(number: int, line: bytes) -> Generator[Record | NotJson, None, "_SpreadRecord | None"]:
    """Yields what the line holds, and returns the record that it opens, if any."""
    try:
        text = line.decode().rstrip().lstrip("\ufeff")  # joined files bring a mark each
    except UnicodeDecodeError as error:
        cut = error.reason == "unexpected end of data" or error.end >= len(line) - 2
        if listed := long_list_in(line[: error.start]):
            yield from (Record(number, item) for item in listed.take(line[: error.start], is_last=True))
        yield NotJson(number, _CUT_SHORT if cut else _NOT_UTF_8, shows_a_call(line))
        return None
    if not text.strip(" \t[],"):
        return None
    position = 0
    while start := _OBJECT_START.search(text, position):
        if _PYTHON_DICT in text[position : start.start()]:
            break
        try:
            value, end = value_at(text, start.start())
        except RecursionError:
            yield NotJson(number, _TOO_DEEP)
            return None
        except json.JSONDecodeError as error:
            at_end = error.pos >= len(text) or error.msg.startswith("Unterminated")
            spread = _SpreadRecord(number, text[position : start.start()])
            if at_end and text.endswith(("{", "[", ",")) and spread.take(text[start.start() :].encode()):
                return spread
            if not position and (listed := long_list_in(line)):
                yield from (Record(number, item) for item in listed.take(line, is_last=True))
            reason = _CUT_SHORT if at_end else f"not valid JSON at column {error.pos + 1:,}"
            yield NotJson(number, reason, shows_a_call(line))
            return None
        except ValueError:
            yield NotJson(number, "a number in the record is too large")
            return None
        yield Record(number, value, text[position : start.start()])
        position = end
    if not position:
        if _PYTHON_DICT in text:
            yield NotJson(number, "a Python dict, not JSON", shows_a_call(line), text)
        else:
            yield NotJson(number, "no JSON object on this line", False, text)
    return None


class _SpreadRecord:
    """The lines so far of a record that spans several."""

    def __init__(self, number: int, prefix: str) -> None:
        self.number = number
        self.prefix = prefix
        self.text = bytearray()
        self.depth = 0
        self.fault = _CUT_SHORT
        self.room = _PART_BYTES
        self.long_list: LongList | None = None
        self._last = b"["

    def listed(self, is_last: bool = False) -> Iterator[Record | NotJson]:
        """Hands on the records so far, if this turns out to be an export's list of them."""
        self.long_list = self.long_list or long_list_in(bytes(self.text))
        if self.long_list is None:
            self.room = MOST_RECORD_BYTES
            return
        yield from _listed(self.number, self.long_list, bytes(self.text), is_last)
        self.text.clear()

    def take(self, line: bytes) -> bool:
        """Adds the line if it can belong to this record."""
        bare = _STRING.sub(b"0", line).strip()
        starts_anew = bare.startswith(b"{") and self._last not in b"[,:"
        if starts_anew or not _ONLY_PUNCTUATION.fullmatch(bare):
            return False
        depth = self.depth + bare.count(b"{") + bare.count(b"[") - bare.count(b"}") - bare.count(b"]")
        if depth > MOST_NESTING or len(self.text) + len(line) > MOST_RECORD_BYTES:
            self.fault = _TOO_DEEP if depth > MOST_NESTING else _TOO_LARGE
            return False
        self.text += line if line.endswith(b"\n") else line + b"\n"
        self.depth, self._last = depth, bare[-1:] or self._last
        return True


def _finish(spread: _SpreadRecord, salvaging: bool) -> Iterator[Record | NotJson]:
    if spread.long_list:
        yield from spread.listed(is_last=True)
        return
    try:
        yield Record(spread.number, parse(bytes(spread.text.rstrip(b" \t\r\n,]"))), spread.prefix)
    except NOT_JSON:
        yield from _take_apart(spread, "the record that starts here is not valid JSON", salvaging)


def _take_apart(spread: _SpreadRecord, fault: str, salvaging: bool) -> Iterator[Record | NotJson]:
    """Reads the whole records at its start, of which there are several if braces shared lines, as in `}, {`.

    Then reports what is left, and looks for whole records inside that, such as the entries of a cut HAR.
    """
    if spread.long_list:
        yield from spread.listed(is_last=True)
        return
    text, line, position = spread.text.decode(errors="surrogateescape"), spread.number, 0
    while (start := text.find("{", position)) >= 0:
        line += text.count("\n", position, start)
        try:
            value, position = value_at(text, start)
            text[start:position].encode()
        except NOT_JSON as error:
            if not salvaging:
                rest = text[start:].encode(errors="surrogateescape")
                reason = _NOT_UTF_8 if isinstance(error, UnicodeError) else fault
                yield NotJson(line, reason, shows_a_call(rest), is_a_document=True)
                inner = enumerate(rest.splitlines(True)[1:], line + 1)
                yield from (item for item in _frame(inner, salvaging=True) if isinstance(item, Record))
            return
        yield Record(line, value, spread.prefix)
        line += text.count("\n", start, position)
