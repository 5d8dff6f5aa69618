"""Tells whether two texts hold the same JSON in another order."""

import json
import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.values import NOT_JSON

KEYS, ROWS = "JSON keys", "JSON rows"

_OBJECT_OR_ROWS = re.compile(r'\{\s*+"|\[\s*+\{\s*+"')
_DECODER = json.JSONDecoder(strict=False)
_MOST_BROKEN = 20  # values in one text; each costs a pass over it


def what_was_reordered(old: str, new: str) -> str:
    """Empty if they differ in anything else."""
    if len(old) != len(new) or old == new or in_one_order(old) != in_one_order(new):
        return ""
    return KEYS if in_one_order(old, rows=False) == in_one_order(new, rows=False) else ROWS


def in_one_order(text: str, rows: bool = True) -> str:
    parts, done = [], 0
    for start, end, value in sorted_values(text, rows):
        parts += [text[done:start], value]
        done = end
    return "".join([*parts, text[done:]])


def sorted_values(text: str, rows: bool = True) -> Iterator[tuple[int, int, str]]:
    """Each object or list of objects in a text: its start, its end, and itself with sorted keys and sorted `rows`.

    A list of plain values keeps its order, which often carries meaning.
    """
    at = broken = 0
    while broken < _MOST_BROKEN and text.find("{", at) >= 0 and (found := _OBJECT_OR_ROWS.search(text, at)):
        try:
            value, at = _DECODER.raw_decode(text, found.start())
            yield found.start(), at, _spelled(_with_rows_sorted(value) if rows else value)
        except NOT_JSON:
            at, broken = found.start() + 1, broken + 1


def _with_rows_sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_rows_sorted(inner) for key, inner in value.items()}
    if not isinstance(value, list):
        return value
    items = [_with_rows_sorted(item) for item in value]
    return sorted(items, key=_spelled) if all(isinstance(item, dict) for item in items) else items


_spelled = json.JSONEncoder(sort_keys=True).encode
