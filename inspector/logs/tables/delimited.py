"""CSV, with commas, semicolons, tabs or bars between its cells."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from inspector.logs.framing import MOST_RECORD_BYTES, NotJson, Record
from inspector.logs.tables.rows import record_of

_MOST_LINES_ABOVE = 8  # a title, or Excel's `sep=;`
_DELIMITERS = ",;\t|"
_NAME = re.compile(r"(?:[^\W\d]|[@$#])[\w .:()/$%#@\[\]-]{0,80}|")
_OF_CALLS = re.compile(r"request|response|model|message|input|prompt|token|usage|body|payload|span|log", re.IGNORECASE)
_JSON_LINE = re.compile(r'^[^\t"\n]*\{\s*"[^"\n]+"\s*:[^\t\n]*$', re.MULTILINE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UTF_8 = 'this row holds bytes that are not UTF-8; save the table as "CSV UTF-8"'


class Head(NamedTuple):
    lines_above: int
    delimiter: str


def head_in(opening: bytes) -> Head | None:
    """None unless a row of names, one of which calls could have, stands over a row that is as long."""
    text = opening.decode(json.detect_encoding(opening), errors="replace")
    if text.lstrip().startswith(("{", "[")) or _JSON_LINE.search(text):
        return None
    lines = io.StringIO(text, newline="").readlines()
    for above in range(min(len(lines), _MOST_LINES_ABOVE)):
        for delimiter in _DELIMITERS:
            rows = (row for row in csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True) if any(row))
            if _begin_a_table(list(islice(rows, 3))):
                return Head(above, delimiter)
    return None


def _begin_a_table(rows: list[list[str]]) -> bool:
    if len(rows) < 2:
        return False
    names = [name.strip() for name in rows[0]]
    fits = len(rows[1]) >= len(names) or len(rows) == 2  # the opening may end inside the first row
    is_a_head = len(set(names) - {""}) > 1 and all(map(_NAME.fullmatch, names)) and any(map(_OF_CALLS.search, names))
    return is_a_head and fits


def rows_in(stream: io.BufferedReader, head: Head) -> Iterator[Record | NotJson]:
    csv.field_size_limit(MOST_RECORD_BYTES)
    text = io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape", newline="")
    rows = csv.reader(
        islice(text, head.lines_above, None), delimiter=head.delimiter, strict=True, skipinitialspace=True
    )
    names: list[str] = []
    while True:
        line = head.lines_above + rows.line_num + 1
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error:
            yield NotJson(line, 'the row is cut short, or a quotation mark in it is not doubled as ""')
            continue
        if (
            not any(map(str.strip, cells)) or [cells[0].lstrip("\ufeff"), *cells[1:]] == names
        ):  # joined files repeat the head
            continue
        if not names:
            names = [_UNDECODED.sub("\ufffd", cell) for cell in cells]
        elif len(cells) < len(names) or any(cells[len(names) :]):
            yield NotJson(line, f"the row has {len(cells)} cells, and the table has {len(names)} columns")
        elif any(not cell.isascii() and _UNDECODED.search(cell) for cell in cells):
            yield NotJson(line, _NOT_UTF_8)
        else:
            yield record_of(line, zip(names, cells, strict=False))
