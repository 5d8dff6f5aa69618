"""Reads the records of a document that is too large to hold, or is cut short, one at a time."""

import re
from contextlib import suppress
from typing import Any

import ijson

# Keys under which exports list their records: HAR, OTLP, Tempo, Jaeger, claude-trace, batches and API pages.
_OF_SPANS = ("resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "spans", "batches", "observations")
CONTAINERS = frozenset(
    (*_OF_SPANS, "log", "entries", "rawPairs", "requests", "records", "calls", "data", "items", "samples")
)
# What Python's json writes and a strict parser refuses.
_ODD_NUMBER = re.compile(rb'":(?<!\\":) ?(?:NaN|-?Infinity|(-?\d{19,}))(?=\s*[,}]|\Z)')
_HALF_AN_EMOJI = re.compile(rb"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")


class LongList:
    def __init__(self, path: str) -> None:
        self._items = ijson.sendable_list()
        self._parser = ijson.items_coro(self._items, f"{path}.item".lstrip("."), use_float=True)
        self._left = b""
        self.is_damaged = False

    def take(self, part: bytes, is_last: bool = False) -> list[Any]:
        """The records that this part of the document completes."""
        text = self._left + part
        end = len(text.rstrip(b", \t\r\n")) if is_last else text.rfind(b",") + 1  # no oddity holds a comma
        text, self._left = text[:end], text[end:]
        try:
            if text and not self.is_damaged:
                self._parser.send(_made_strict(text))
            if is_last and not self.is_damaged:
                self._parser.close()
        except (ijson.JSONError, UnicodeError):
            self.is_damaged = True
        items, self._items[:] = list(self._items), []
        return items


def long_list_in(start: bytes) -> LongList | None:
    """The outermost list of records that is still open where this start of a document ends."""
    found = None
    # In small buffers, ijson would read a long string anew with each.
    with suppress(ijson.JSONError, UnicodeError):
        for path, event, _ in ijson.parse(_made_strict(start), buf_size=len(start) + 1):
            if event == "start_array" and found is None and (not path or CONTAINERS.issuperset(path.split("."))):
                found = path
            elif event == "end_array" and path == found:
                found = None
    return None if found is None else LongList(found)


def _made_strict(text: bytes) -> bytes:
    text = _ODD_NUMBER.sub(lambda odd: b'":"%s"' % odd[1] if odd[1] else b'":null', text)
    if rb"\ud" not in text and rb"\uD" not in text:
        return text
    return _HALF_AN_EMOJI.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)
