"""Aligns two texts line by line. Pieces that both have are folded without being read."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, zip_longest

import msgspec
from rapidfuzz.distance import Indel, Postfix, Prefix

from inspector.caches.reading import Reading
from inspector.prompts.model import Field
from inspector.tokens.passages import Passage, PassageStore
from inspector.tui.diff.model import Cell, CharRange, Hidden, Row, RowKind

_CONTEXT_LINES = 1
_MOST_LINES_SHOWN = 12  # of one stretch of differing text; the rest is folded
_MOST_ALIGNED = 4_000_000  # lines times lines; past it they are paired in order
_LONG_LINE = 600
_CONTEXT_CHARACTERS = 80
_MOST_WORDS_ALIGNED = 400
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_WORD = re.compile(r"\w+|\W")


@dataclass(frozen=True, slots=True)
class FieldPart:
    """Some pieces of one field, and where they start."""

    field: Field
    pieces: tuple[Passage, ...]
    reach: float
    line: int = 1
    caption: str = ""  # for a field short enough to share a line with its name

    @property
    def tokens(self) -> float:
        return self.field.tokens * sum([piece.size for piece in self.pieces]) / max(self.field.passage.size, 1)

    def cut(self, store: PassageStore, start: int, end: int) -> "FieldPart":
        before = replace(self, pieces=self.pieces[:start])
        line = self.line + sum(map(store.line_feeds, before.pieces))
        return FieldPart(
            self.field, pieces=self.pieces[start:end], reach=self.reach + before.tokens, line=line, caption=self.caption
        )


def whole(store: PassageStore, field: Field, reach: float, alone: bool) -> FieldPart:
    short = field.form != "json" and field.passage.size <= _CONTEXT_CHARACTERS and not store.line_feeds(field.passage)
    caption = f"{field.path.lstrip('.')}: " if short and not alone else ""
    return FieldPart(field, field.passage.leaves(), reach, caption=caption)


class TextDiff:
    def __init__(self, store: PassageStore, reading: Reading, indents_json: bool) -> None:
        self._store = store
        self._reading = reading
        self._indents_json = indents_json

    def rows(self, old: FieldPart | None, new: FieldPart | None) -> list[Row]:
        rows: list[Row] = []
        for row in self._rows(old, new):
            if rows and rows[-1].hides and row.hides and rows[-1].hides.what == row.hides.what == "same":
                row = self._joined(rows.pop(), row)
            rows.append(row)
        return rows

    def _joined(self, first: Row, second: Row) -> Row:
        assert first.left and first.right and first.hides and second.hides
        tokens, unfolds = first.hides.tokens + second.hides.tokens, (first.unfold, second.unfold)
        return self.fold(
            first.left.reach,
            first.right.reach,
            tokens=tokens,
            what="same",
            unfold=lambda: [row for part in unfolds if part for row in part()],
        )

    def _rows(self, old: FieldPart | None, new: FieldPart | None) -> Iterator[Row]:
        if old is None or new is None or "json" in (old.field.form, new.field.form):
            yield from self._align(self.cells(old), self.cells(new))
            return
        digests = [piece.digest for piece in old.pieces], [piece.digest for piece in new.pieces]
        for same, (i, i_end), (j, j_end) in _runs(*digests):
            left, right = old.cut(self._store, i, i_end), new.cut(self._store, j, j_end)
            if same and i_end - i > 1:
                yield self.fold(
                    left.reach, right.reach, tokens=right.tokens, what="same", unfold=partial(self.same, left, right)
                )
            else:
                yield from self._align(self.cells(left), self.cells(right))

    def same(self, old: FieldPart | None, new: FieldPart | None) -> Iterator[Row]:
        for left, right in zip_longest(self.cells(old), self.cells(new)):
            yield Row(RowKind.SAME, left, right)

    def cells(self, stretch: FieldPart | None) -> list[Cell]:
        if stretch is None:
            return []
        text = b"".join(map(self._store.read, stretch.pieces))
        sent_from = None if stretch.field.form == "summary" else len(stretch.caption)
        if stretch.caption:
            return [Cell(stretch.caption + text.decode(), stretch.reach, sent_from=sent_from)] if stretch.pieces else []
        if stretch.field.form == "json" and self._indents_json:
            text, sent_from = msgspec.json.format(text), None
        lines = _LINE.findall(text.decode())
        per_character = stretch.tokens / max(sum(map(len, lines)), 1)
        starts = accumulate(map(len, lines), initial=0)
        return [
            Cell(line, stretch.reach + start * per_character, stretch.line + index, sent_from=sent_from)
            for index, (line, start) in enumerate(zip(lines, starts, strict=False))
        ]

    def fold(
        self,
        left: float | None,
        right: float | None,
        tokens: float,
        what: str,
        unfold: Callable[[], Iterable[Row]],
        label: str = "",
    ) -> Row:
        start = right or 0
        billed = round(self._reading.tokens_at(start + tokens) - self._reading.tokens_at(start))
        text = f"⋯ {label}~{max(billed, 1):,} tokens, {what}"
        cells = [None if reach is None else Cell(text, reach) for reach in (left, right)]
        return Row(kind=RowKind.FOLD, left=cells[0], right=cells[1], unfold=unfold, hides=Hidden(tokens, what))

    def _align(self, old: list[Cell], new: list[Cell]) -> Iterator[Row]:
        old_lines, new_lines = [cell.text for cell in old], [cell.text for cell in new]
        runs = list(_runs(old_lines, new_lines))
        gone = {line for same, (i, end), _ in runs if not same for line in old_lines[i:end]}
        moved = {
            line for same, _, (j, end) in runs if not same for line in new_lines[j:end] if line in gone and line.strip()
        }
        for same, (i, i_end), (j, j_end) in runs:
            pairs = list(zip_longest(old[i:i_end], new[j:j_end]))
            if same:
                rows = [Row(RowKind.SAME, left, right) for left, right in pairs]
                head = _CONTEXT_LINES if i > 0 else 0
                tail = _CONTEXT_LINES if i_end < len(old) or j_end < len(new) else 0
                if len(rows) - head - tail > 1:
                    rows[head : len(rows) - tail] = [self._fold_rows(rows[head : len(rows) - tail], "same")]
                yield from rows
                continue
            yield from self._differing(pairs[:_MOST_LINES_SHOWN], moved)
            if rest := pairs[_MOST_LINES_SHOWN:]:
                fold = self._fold_rows([Row(RowKind.CHANGED, left, right) for left, right in rest], "more that differs")
                fold.unfold = partial(self._differing, rest, moved)
                yield fold

    def _differing(self, pairs: Sequence[tuple[Cell | None, Cell | None]], moved: set[str]) -> Iterator[Row]:
        for left, right in pairs:
            yield from self._changed(left, right, moved)

    def _fold_rows(self, rows: list[Row], what: str) -> Row:
        left, right = (cell.reach if cell else None for cell in (rows[0].left, rows[0].right))
        cells = [cell for row in rows if (cell := row.right if rows[0].right else row.left)]
        characters = sum([len(cell.text) for cell in cells])
        spanned = (cells[-1].reach or 0) - (cells[0].reach or 0)
        tokens = spanned * characters / (characters - len(cells[-1].text)) if spanned else characters / 4
        return self.fold(left, right, tokens, what, unfold=lambda: rows)

    def _changed(self, left: Cell | None, right: Cell | None, moved: set[str]) -> Iterator[Row]:
        kind = RowKind.MOVED if all(cell.text in moved for cell in (left, right) if cell) else RowKind.CHANGED
        if left is None or right is None or kind == RowKind.MOVED:
            yield Row(kind, left, right)
            return
        start = Prefix.similarity(left.text, right.text)
        tail = Postfix.similarity(left.text[start:], right.text[start:])
        skip, drop = (count - _CONTEXT_CHARACTERS if count > _LONG_LINE else 0 for count in (start, tail))
        if skip:
            yield self._fold_rows([Row(RowKind.SAME, _slice(left, 0, skip), _slice(right, 0, skip))], "same")
        old, new = _slice(left, skip, len(left.text) - drop), _slice(right, skip, len(right.text) - drop)
        old.spans, new.spans = _differing_spans(old.text, new.text, start - skip, tail - drop)
        yield Row(kind, old, new)
        if drop:
            yield self._fold_rows(
                [Row(RowKind.SAME, _slice(left, -drop, end=None), _slice(right, -drop, end=None))], "same"
            )


def _slice(cell: Cell, start: int, end: int | None) -> Cell:
    return Cell(cell.text[start:end], cell.reach, cell.line, sent_from=cell.sent_from)


def _runs(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[bool, CharRange, CharRange]]:
    """Stretches that are the same and stretches that differ, by turns."""
    start = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[start:], new[start:])
    old_end, new_end = len(old) - tail, len(new) - tail
    same = [(0, 0, start)]
    if (old_end - start) * (new_end - start) <= _MOST_ALIGNED:
        blocks = Indel.opcodes(old[start:old_end], new[start:new_end]).as_matching_blocks()
        same += [(start + block.a, start + block.b, block.size) for block in blocks]
    i = j = 0
    for at_old, at_new, size in [*same, (old_end, new_end, tail)]:
        if at_old > i or at_new > j:
            yield False, (i, at_old), (j, at_new)
        i, j = at_old + size, at_new + size
        if size:
            yield True, (at_old, i), (at_new, j)


def _differing_spans(old: str, new: str, start: int, tail: int) -> tuple[tuple[CharRange, ...], tuple[CharRange, ...]]:
    everything = ((start, len(old) - tail),), ((start, len(new) - tail),)
    if max(len(old), len(new)) - start - tail > _MOST_WORDS_ALIGNED * 4:
        return everything
    words = _WORD.findall(old[start : len(old) - tail]), _WORD.findall(new[start : len(new) - tail])
    if Indel.normalized_similarity(*words) < 0.6:
        return everything
    old_at, new_at = (list(accumulate(map(len, side), initial=start)) for side in words)
    changes = [(old_run, new_run) for same, old_run, new_run in _runs(*words) if not same]
    return (
        tuple((old_at[first], old_at[last]) for (first, last), _ in changes),
        tuple((new_at[first], new_at[last]) for _, (first, last) in changes),
    )
