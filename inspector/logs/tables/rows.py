"""Makes a record of a table's row."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from inspector.logs.endpoints import shows_a_call
from inspector.logs.exchange import Json, RecordError
from inspector.logs.framing import NotJson, Record
from inspector.logs.values import NOT_JSON, parse, value_at

_NOTHING = frozenset(("", "null", "NULL", "None", "NaN", "nan", "N/A", "\\N"))
_TRUTHS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_OPENS_JSON = re.compile(r"""\s*(?:\[\s*)?\{\s*(["'])|\s*(?:\[\s*\]|\{\s*\})\s*$""")
_CUT_BY_EXCEL = range(32_750, 32_768)  # characters; its versions differ by a few
_SENT_AS_THEY_ARE = ("prompt", "input", "system", "instructions")
_FLAT = "attributes"  # a span's keep their dotted names


def record_of(line: int, cells: Iterable[tuple[str, Any]]) -> Record | NotJson:
    """An empty cell is left out, and a column such as `usage.input_tokens` is a field of `usage`."""
    record: Json = {}
    try:
        for column, cell in cells:
            path = _path(column)
            if isinstance(cell, str):
                cell = _in_cell(cell if path[-1] in _SENT_AS_THEY_ARE else cell.strip())
            if cell is not None:
                _put(record, path, cell)
    except RecordError as error:
        return NotJson(line, str(error))
    return Record(line, record)


@lru_cache(maxsize=1024)
def _path(column: str) -> list[str]:
    """Dashboards head a column `Request Body`, and warehouses `REQUEST_BODY`."""
    name = column.strip()
    if " " in name or name.isupper() or name.istitle():
        name = "_".join(name.lower().split())
    return name.split(".", 1 if name.startswith(f"{_FLAT}.") else -1)


def _put(record: Json, path: list[str], value: Any) -> None:
    for step in path[:-1]:
        record = record.setdefault(step, {})
        if not isinstance(record, dict):  # another column holds the whole
            return
    record[path[-1]] = value


def _in_cell(text: str) -> Any:
    if text in _NOTHING:
        return None
    if not (opening := _OPENS_JSON.match(text)):
        return _TRUTHS.get(text, text)
    try:
        return _parsed(text)
    except NOT_JSON:
        if "}\n{" in text or not shows_a_call(text.encode()):  # a streamed reply, or prose
            return text
    if len(text) in _CUT_BY_EXCEL:
        raise RecordError("a cell was cut at Excel's limit of 32,767 characters; open the table as it was exported")
    if opening[1] == "'":
        raise RecordError("a cell holds a Python dict, not JSON; write it with json.dumps")
    raise RecordError("the JSON in a cell is cut short or is not valid")


def _parsed(text: str) -> Any:
    try:
        return parse(text)
    except NOT_JSON:
        value, end = value_at(text.strip(), 0)
        return value if end == len(text.strip()) else text
