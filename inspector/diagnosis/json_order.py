"""Recognises the same JSON in another order."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from inspector.logs.values import NOT_JSON
from inspector.tokens.passages import Passage, PassageStore

KEYS, ROWS = "JSON keys", "JSON rows"

_A_VALUE = re.compile(r'\{\s*+"|\[\s*+(?:\{\s*+)?"')
_DECODER = json.JSONDecoder(strict=False)
_MOST_DEPTH = 2  # of objects around a value
_MOST_BROKEN = 20  # values in one text; each costs a pass over it


class FirstOrders:
    """Takes texts in a row, and gives each JSON value the order in which it first stood."""

    def __init__(self, store: PassageStore) -> None:
        self._read = lru_cache(store.text)
        self._places: dict[int, tuple[Passage, int]] = {}

    def restored(self, passage: Passage) -> tuple[str, list[str]]:
        """Its text in that order, and the values that it had in another."""
        changed: list[str] = []
        return self._restored(passage, 0, self._read(passage), _MOST_DEPTH, changed), changed

    def _restored(self, passage: Passage, offset: int, text: str, depth: int, changed: list[str]) -> str:
        parts, done = [], 0
        for start, end, value in sorted_values(text):
            own = text[start:end]
            holder, at = self._places.setdefault(hash((value, len(own), len(own.encode()))), (passage, offset + start))
            if (first := self._read(holder)[at : at + len(own)]) != own:
                changed.append(own)
            if depth and first.startswith("{"):  # an object with a timestamp is new each time, but its rows are not
                first = "{" + self._restored(holder, at + 1, first[1:], depth - 1, changed)
            parts += [text[done:start], first]
            done = end
        return "".join([*parts, text[done:]])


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
    """Each object or list in a text: its start, its end, and itself with sorted keys and sorted `rows`."""
    at = broken = 0
    while broken < _MOST_BROKEN and text.find('"', at) >= 0 and (found := _A_VALUE.search(text, at)):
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
    kinds = set(map(type, items))
    is_a_set = kinds == {str} and 2 * len(set(items)) > len(items)  # and not, say, the cells of a board
    return sorted(items, key=_spelled) if kinds == {dict} or is_a_set else items


_spelled = json.JSONEncoder(sort_keys=True).encode
