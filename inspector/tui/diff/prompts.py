"""Aligns two prompts block by block, with their breakpoints in place."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, takewhile, zip_longest

from rapidfuzz.distance import Prefix

from inspector.basics.display import shorten
from inspector.caches.reading import Breakpoint
from inspector.diagnosis.verdict import Verdict
from inspector.prompts.compare import are_comparable, block_label
from inspector.prompts.model import Prompt, Section
from inspector.prompts.settings import changed_settings
from inspector.rules.model import UNKNOWN_TTL
from inspector.text.blocks import Edit, edits
from inspector.tokens.passages import PassageStore
from inspector.tui.diff.cuts import Cut, cut_like
from inspector.tui.diff.fields import field_rows
from inspector.tui.diff.model import Cell, Row, RowKind
from inspector.tui.diff.texts import FieldPart, TextDiff, whole
from inspector.tui.pair import Pair, state_of

_MOST_BLOCKS_SHOWN = 6  # of one edit; the rest are folded


def _numbered(prompt: Prompt) -> list[str]:
    """An edited prompt has no body yet, and so no paths."""
    return [
        f"{section.name.lower()} block {index + 1}"
        for section in Section
        for index in range(prompt.section_start(section + 1) - prompt.section_start(section))
    ]


class _Side:
    def __init__(self, store: PassageStore, verdict: Verdict, prompt: Prompt, cut: Cut | None = None) -> None:
        self._store = store
        self.verdict = verdict
        self.prompt = cut.prompt if cut else prompt
        self.paths = cut.paths if cut else prompt.paths() or _numbered(prompt)
        self.points = {
            cut.positions[point.mark.position] if cut else point.mark.position: (number, point)
            for number, point in enumerate(verdict.reading.breakpoints(), 1)
        }

    def stretches(self, index: int | None) -> dict[str, FieldPart]:
        if index is None:
            return {}
        found, reach = {}, self.prompt.ends[index]
        for field in self.prompt.blocks[index].fields:
            found[field.name] = whole(self._store, field, reach, alone=len(self.prompt.blocks[index].fields) == 1)
            reach += field.tokens
        return found

    def heading(self, index: int | None, note: str = "") -> Cell | None:
        if index is None:
            return None
        block = self.prompt.blocks[index]
        what = block.role if block.kind == "text" else block.kind
        return Cell(f"{self.paths[index]}  {note or what}", self.prompt.ends[index])


class PromptDiff:
    def __init__(self, pair: Pair, prompt: Prompt, indents_json: bool) -> None:
        self._pair = pair
        self._store = pair.analysis.store
        self._texts = TextDiff(self._store, pair.right.reading, indents_json)
        self._right = _Side(self._store, pair.right, prompt)
        earlier = pair.left.reading.prompt if pair.left else None
        self._cut = cut_like(self._store, earlier, prompt) if pair.mending and earlier and not prompt.parts else None
        self._left = _Side(self._store, pair.left, earlier, self._cut) if pair.left and earlier else None

    def rows(self) -> list[Row]:
        if self._left is None:
            return list(self._alone())
        found = self._pair.divergence
        settings, content = list(self._settings(self._left)), list(self._aligned(self._left))
        rows = settings + content if self._pair.mending or (found and found.setting) else content + settings
        if (found or self._pair.mending) and (first := next((row for row in rows if row.differs), None)):
            first.diverges_at = (
                Prefix.similarity(first.left.text, first.right.text) if first.left and first.right else 0
            )
        return rows

    def _alone(self) -> Iterator[Row]:
        right = self._right
        borders = {0, right.prompt.tools_end, right.prompt.system_end, len(right.paths), *right.points}
        for start, end in pairwise(sorted(borders)):
            yield self._fold([None] * (end - start), range(start, end), "not compared")
            yield from self._breakpoints(old=None, new=end - 1)

    def _settings(self, left: _Side) -> Iterator[Row]:
        changes = changed_settings(left.prompt.settings, self._right.prompt.settings)
        for change in changes:
            old, new = (f"{change.path}: {value or 'unset'}" for value in (change.before, change.after))
            start = len(change.path) + 2
            yield Row(RowKind.CHANGED, Cell(old, spans=((start, len(old)),)), Cell(new, spans=((start, len(new)),)))
        if self._pair.mending:
            shown = {name for change in changes for name in (change.name, change.path)}
            yield from field_rows(left.verdict.reading.call, self._right.verdict.reading.call, shown)
        if self._cut:
            for path, count in self._cut.counts.items():
                yield Row(RowKind.CHANGED, Cell(f"{path}: one block"), Cell(f"{path}: cut into {count:,} blocks"))

    def _aligned(self, left: _Side) -> Iterator[Row]:
        prompt, earlier = self._right.prompt, left.prompt
        folded, history = prompt.system_end, range(earlier.system_end, len(earlier.blocks))
        if not (history and prompt.is_folded and prompt.digests[folded] == earlier.folded_digest()):
            yield from self._up_to(left, edits(prompt, earlier), len(earlier.blocks), len(prompt.blocks))
            return
        # One block stands for all the history on the left.
        in_front = takewhile(lambda edit: edit.section < Section.MESSAGES, edits(prompt, earlier))
        yield from self._up_to(left, in_front, history.start, folded)
        yield self._fold(history, [folded, *[None] * (len(history) - 1)], "same")
        yield from self._breakpoints(history[-1], folded)
        added = range(folded + 1, len(prompt.blocks))
        yield from self._edit(left, Edit(added, range(history.stop, history.stop), Section.MESSAGES))

    def _up_to(self, left: _Side, found: Iterable[Edit], old_end: int, new_end: int) -> Iterator[Row]:
        i = j = 0
        for edit in found:
            yield from self._same(left, range(i, edit.old.start), range(j, edit.new.start))
            yield from self._edit(left, edit)
            i, j = edit.old.stop, edit.new.stop
        yield from self._same(left, range(i, old_end), range(j, new_end))

    def _same(self, left: _Side, old: range, new: range) -> Iterator[Row]:
        ends = {position - old.start for position in left.points} | {
            position - new.start for position in self._right.points
        }
        for start, end in pairwise(sorted({0, len(new)} | {end for end in ends if 0 < end < len(new)})):
            yield self._fold(old[start:end], new[start:end], "same")
            yield from self._breakpoints(old[end - 1], new[end - 1])

    def _fold(self, old: Sequence[int | None], new: Sequence[int | None], what: str) -> Row:
        side, indexes = (self._right, new) if new[0] is not None or self._left is None else (self._left, old)
        if self._pair.mending and self._left and what == "same":
            side, indexes = self._left, old  # which has the real paths
        present = [index for index in indexes if index is not None]
        first, last = side.paths[present[0]], side.paths[present[-1]]
        tokens = side.prompt.ends[present[-1] + 1] - side.prompt.ends[present[0]]
        left = self._left.prompt.ends[old[0]] if self._left and old[0] is not None else None
        right = None if new[0] is None else self._right.prompt.ends[new[0]]
        same = what in ("same", "not compared")
        unfold = partial(self._blocks, list(zip(old, new, strict=True)), same)
        roots = dict.fromkeys(path.partition(".content")[0].partition(".parts")[0] for path in (first, last))
        place = (
            "tools" if present == list(range(side.prompt.tools_end)) else first if first == last else "–".join(roots)
        )
        return self._texts.fold(left, right, tokens, what, unfold=unfold, label=f"{place}: ")

    def _blocks(self, pairs: list[tuple[int | None, int | None]], same: bool) -> Iterator[Row]:
        for old, new in pairs:
            yield Row(RowKind.HEADING, self._left.heading(old) if self._left else None, self._right.heading(new))
            before, after = self._left.stretches(old) if self._left else {}, self._right.stretches(new)
            for name in after | before:
                was, now = before.get(name), after.get(name)
                if len(after | before) > 1 and not all(side.caption for side in (was, now) if side):
                    cells = [Cell(f"  {side.field.path}", side.reach) if side else None for side in (was, now)]
                    yield Row(RowKind.HEADING, cells[0], cells[1])
                yield from self._texts.same(was, now) if same else self._texts.rows(was, now)

    def _edit(self, left: _Side, edit: Edit) -> Iterator[Row]:
        right = self._right
        old_at = {digest: index for index, digest in enumerate(left.prompt.digests) if index >= edit.old.start}
        new_at = {digest: index for index, digest in enumerate(right.prompt.digests) if index >= edit.new.start}
        waiting: list[tuple[int | None, int | None]] = []
        for count, (old, new) in enumerate(zip_longest(edit.old, edit.new)):
            went = None if old is None else new_at.get(left.prompt.digests[old])
            came = None if new is None else old_at.get(right.prompt.digests[new])
            marked = (old is not None and old + 1 in left.points) or (new is not None and new + 1 in right.points)
            if count >= _MOST_BLOCKS_SHOWN and not edit.moved:
                waiting.append((old, new))
                if not marked and count + 1 < max(len(edit.old), len(edit.new)):
                    continue
                yield self._fold([pair[0] for pair in waiting], [pair[1] for pair in waiting], "more that differs")
                waiting = []
            elif went is not None and went == new:
                yield self._fold([old], [new], "same")
            elif went is not None or came is not None:
                yield self._moved(left, old, new, went, came)
                stayed = (old if went is None else None, new if came is None else None)
                yield from self._blocks([stayed], same=False) if stayed != (None, None) else ()
            elif (
                old is not None
                and new is not None
                and not are_comparable(left.prompt.blocks[old], right.prompt.blocks[new])
            ):
                yield from self._blocks([(old, None), (None, new)], same=False)
            else:
                yield from self._blocks([(old, new)], same=False)
            yield from self._breakpoints(old, new)

    def _moved(self, left: _Side, old: int | None, new: int | None, went: int | None, came: int | None) -> Row:
        def cell(side: _Side, index: int | None, note: str) -> Cell | None:
            if index is None:
                return None
            name = shorten(block_label(self._store, side.prompt.blocks[index]).partition("\n")[0], 24)
            return side.heading(index, f"{name}  {note}")

        return Row(
            RowKind.MOVED,
            None if went is None else cell(left, old, f"moved to {self._right.paths[went]}"),
            None if came is None else cell(self._right, new, f"moved from {left.paths[came]}"),
        )

    def _breakpoints(self, old: int | None, new: int | None) -> Iterator[Row]:
        before = self._left.points.get(old + 1) if self._left and old is not None else None
        after = None if new is None else self._right.points.get(new + 1)
        if before or after:
            left = Cell(f"{self._name(*before)}: {state_of(before[1])}") if before else None
            right = Cell(f"{self._name(*after)}: {self._fate(after[1])}") if after else None
            yield Row(RowKind.BREAKPOINT, left, right)

    def _name(self, number: int, point: Breakpoint) -> str:
        ttl = point.mark.ttl
        name = f"◆ breakpoint {number}"
        return f"{name} ({ttl.name})" if self._pair.mending and ttl is not UNKNOWN_TTL else name

    def _fate(self, point: Breakpoint) -> str:
        if self._pair.mending:
            return state_of(point)
        entry = point.entry or self._pair.right.reading.source
        if entry and point.state == "read" and entry.writer != self._pair.right.number:
            return f"read from the cache, stored by #{entry.writer}"
        if point.state == "written" and not point.denied and self._pair.differs_before(point):
            return "stored anew, after a change above"
        return state_of(point)
