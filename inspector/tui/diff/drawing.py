"""Draws a diff's rows as wrapped lines: side by side, or stacked when the screen is narrow."""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text

from inspector.basics.display import spelled_out, visible
from inspector.caches.reading import Reading
from inspector.tokens.vocabulary import Vocabulary
from inspector.tui.diff.model import Cell, CharRange, Row, RowKind
from inspector.tui.palette import BOLD, FULL, READ, WRITTEN, Palette

_MOST_KEPT = 256  # most of one request's diff looks like the last one's
_GUTTER = 8  # billing, line number, sign
_LEFT, _RIGHT = 0, 1
_TEXT_KINDS = (RowKind.SAME, RowKind.CHANGED, RowKind.MOVED, RowKind.HEX)
_TOKEN_WINDOW = 400  # characters on either side of a line that is tokenized for display
_REVERSE = Style(reverse=True)
_END_OF_TEXT = "∎"
_SIGNS = {RowKind.CHANGED: "-+", RowKind.MOVED: "-+", RowKind.HEX: "-+"}


@dataclass
class Painter:
    palette: Palette
    vocabulary: Callable[[], Vocabulary]  # loaded only if a token has to be drawn
    readings: tuple[Reading | None, Reading]
    width: int
    stacked: bool
    show_tokens: bool = False
    search: str = ""
    is_mended: bool = False  # the right side is the left one as the plan would send it

    @property
    def column(self) -> int:
        return self.width - 1 if self.stacked else (self.width - 2) // 2

    def height(self, row: Row) -> int:
        heights = [len(self._wraps(row, side)) for side in self._sides(row)]
        return sum(heights) if self.stacked else max(heights, default=1)

    def line_of_divergence(self, row: Row) -> int:
        return bisect_right(self._wraps(row, self._sides(row)[0]), row.diverges_at or 0) - 1

    def line(self, row: Row, index: int, is_cursor: bool) -> Text:
        """The row's line number `index`."""
        line = Text.assemble(("▸" if is_cursor else " ", self.palette.accent))
        if not self.stacked:
            divider = Text("│", self.palette.muted)
            return Text.assemble(line, self._cell(row, _LEFT, index), divider, self._cell(row, _RIGHT, index))
        for side in self._sides(row):
            if index < len(self._wraps(row, side)):
                return line + self._cell(row, side, index)
            index -= len(self._wraps(row, side))
        return line

    def _sides(self, row: Row) -> list[int]:
        sides = [side for side, cell in enumerate((row.left, row.right)) if cell]
        shows_both = row.differs or row.kind == RowKind.HEX or (row.kind == RowKind.BREAKPOINT and self.is_mended)
        return sides[-1:] if self.stacked and not shows_both else sides

    def _shown(self, row: Row, cell: Cell) -> str:
        """A line's end is drawn only where it is part of a difference."""
        text = cell.text
        differs_at_end = row.diverges_at is not None and row.diverges_at >= len(text) - 1
        if text.endswith("\n") and not differs_at_end and all(end < len(text) for _, end in cell.spans):
            return text[:-1] if text != "\n" or not row.differs else text
        return text + _END_OF_TEXT if row.diverges_at == len(text) else text

    def _wraps(self, row: Row, side: int) -> list[int]:
        """The character at which each of the cell's lines starts."""
        cell = row.right if side else row.left
        room = max(self.column - _GUTTER, 2)
        if cell is None or row.kind not in _TEXT_KINDS or len(cell.text) < room // 2:
            return [0]
        row.wraps = row.wraps or {}
        if (side, room) not in row.wraps:
            row.wraps[side, room] = _wrap(self._shown(row, cell), room)
        return row.wraps[side, room]

    def _cell(self, row: Row, side: int, index: int) -> Text:
        cell, wraps, palette = row.right if side else row.left, self._wraps(row, side), self.palette
        if cell is None or index >= len(wraps):
            return Text(" " * self.column)
        billing = _billing(self.readings[side], cell.reach)
        if row.kind not in _TEXT_KINDS:
            again = row.kind == RowKind.FOLD and side == _RIGHT and billing != READ and cell.text.endswith("same")
            again = again and not self.is_mended
            style = {RowKind.BREAKPOINT: palette.accent + BOLD, RowKind.HEADING: BOLD}.get(row.kind, palette.muted)
            text = cell.text.removesuffix("same") + "billed again" if again else cell.text
            if row.kind == RowKind.BREAKPOINT and self.is_mended and self.stacked:
                text = f"{'-+'[side]} {text}"
            return _note(billing, palette.billing(billing), text, palette.warning if again else style, self.column)

        start, end = wraps[index], wraps[index + 1] if index + 1 < len(wraps) else None
        at = row.diverges_at
        points_here = at is not None and start <= at and (end is None or at < end)
        sign = _SIGNS.get(row.kind, "  ")[side] + ("▶" if points_here else "⇅" if row.kind == RowKind.MOVED else " ")
        gutter = _gutter(billing, f"{'↳' if index else cell.line or '':>5}"[-5:], sign, palette)
        body = self._styled(row, cell, side, start, text=self._shown(row, cell)[start:end])
        body.pad_right(max(self.column - _GUTTER - body.cell_len, 0))
        if row.differs:
            body.stylize_before(palette.accent if row.kind == RowKind.MOVED else (palette.removed, palette.added)[side])
        return gutter + body

    def _styled(self, row: Row, cell: Cell, side: int, start: int, text: str) -> Text:
        palette = self.palette
        spans = [(max(first - start, 0), last - start) for first, last in cell.spans if last > start]
        shown = visible(text)
        for first, last in spans:
            if not text[first:last].strip() or not text[first:last].isascii():
                shown = shown[:first] + spelled_out(text[first:last]) + shown[last:]
        body = Text(shown)

        def paint(style: Style, span: CharRange) -> None:
            if span[1] > 0:
                body.stylize(style, max(span[0], 0), span[1])

        for span in spans:
            paint((palette.removed_span, palette.added_span)[side], span)
        at = None if row.diverges_at is None else row.diverges_at - start
        if cell.sent_from is not None and (self.show_tokens or at is not None):
            for count, span in enumerate(self._tokens(cell.text[cell.sent_from :], start - cell.sent_from, len(text))):
                if at is not None and span[0] <= at < span[1]:
                    paint(palette.token, span)
                elif self.show_tokens and count % 2:
                    paint(palette.stripe + Style(underline=True), span)
        if at is not None and (cell.sent_from is not None or cell.spans):
            paint(_REVERSE, (at, at + 1))
        if self.search:
            for match in re.finditer(re.escape(self.search), cell.text[max(start - 200, 0) :][: len(text) + 400], re.I):
                shift = min(start, 200)
                paint(palette.token + _REVERSE, (match.start() - shift, match.end() - shift))
        return body

    def _tokens(self, text: str, start: int, length: int) -> list[CharRange]:
        """Each token's characters, counted from `start`."""
        first = max(start - _TOKEN_WINDOW, 0) // _TOKEN_WINDOW * _TOKEN_WINDOW
        window = text[first : start + length + _TOKEN_WINDOW]
        data = window.encode()
        ends = self.vocabulary().boundaries(window)
        if len(data) != len(window):
            ends = sorted({len(data[:end].decode(errors="ignore")) for end in ends})
        return list(pairwise(first - start + end for end in [0, *ends]))


def heading(left: str, right: str, painter: Painter) -> Text:
    if painter.stacked:
        return Text.assemble((f" - {left}", BOLD + painter.palette.bad), (f"   + {right}", BOLD + painter.palette.good))
    return Text.assemble((f" {set_cell_size(left, painter.column)}", BOLD), ("│", painter.palette.muted), (right, BOLD))


@lru_cache(maxsize=_MOST_KEPT)
def _gutter(billing: str, number: str, sign: str, palette: Palette) -> Text:
    return Text.assemble((billing, palette.billing(billing)), (number, palette.muted), (sign, palette.warning + BOLD))


@lru_cache(maxsize=_MOST_KEPT)
def _note(billing: str, billing_style: Style, text: str, style: Style, width: int) -> Text:
    note = Text(f" {visible(text)}", style)
    note.truncate(width - 1, overflow="ellipsis", pad=True)
    return Text.assemble((billing, billing_style), note)


def _billing(reading: Reading | None, reach: float | None) -> str:
    if reading is None or reading.prompt is None or reach is None:
        return " "
    if reach < reading.use.reach:
        return READ
    return WRITTEN if reading.tokens.write and reach < reading.use.stored else FULL


def _wrap(text: str, room: int) -> list[int]:
    starts: list[int] = []
    start = 0
    while start < len(text) or not starts:
        starts.append(start)
        end = start + room
        while not text[start:end].isascii() and (over := cell_len(visible(text[start:end])) - room) > 0:
            end = min(end, len(text)) - (over + 1) // 2
        space = text.rfind(" ", start + room // 2, end) if end < len(text) else -1
        start = space + 1 if space >= 0 else max(end, start + 1)
    return starts
