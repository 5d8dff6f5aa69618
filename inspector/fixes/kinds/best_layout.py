"""Text that few requests share is sent behind the text that more of them do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.change_evidence import what_varies
from inspector.diagnosis.families.sharing import LEAST_MOVE, Per
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes import showing
from inspector.fixes.case import Case
from inspector.fixes.editing import new_mark, with_front
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.layouts import Piece
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block

_WHOSE = {
    Per.GROUP: "is in only some of the requests",
    Per.CONVERSATION: "belongs to one conversation",
    Per.REQUEST: "changes from turn to turn",
}


class Rearranged(NamedTuple):
    """Positions count from the first of these blocks."""

    blocks: tuple[Block, ...]
    old_ends: dict[int, int]  # where each old block's remaining text now ends
    shared_end: int  # in front of the text that moved
    group_end: int  # behind a group's text, or 0


Rearrangements = dict[tuple[Block, ...], Rearranged | None]  # by the blocks as they were


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.CHANGED,), (Spot.SLOT,))
    # A later slot has to make way first.
    for pattern in sorted(patterns, key=lambda pattern: -int(pattern.key.site.name)):
        per = case.family.template.slots[int(pattern.key.site.name)]
        # Sending a request's own text last can cost more, if the server then keeps it.
        if per in (Per.GROUP, Per.CONVERSATION) or (per == Per.REQUEST and case.has_stored_history):
            rearranged: Rearrangements = {}  # the two differ only in their breakpoints
            if per == Per.GROUP and case.places_breakpoints:
                yield BestLayout(case, pattern, rearranged, marks_groups=True)
            yield BestLayout(case, pattern, rearranged, marks_groups=False)


class BestLayout(Fix):
    name = "best_layout"
    stage = Stage.SHARING
    moves_text = True

    def __init__(self, case: Case, pattern: Pattern, rearranged: Rearrangements, marks_groups: bool) -> None:
        super().__init__(case, [pattern])
        self.choice = pattern.key
        self._slot, self._marks_groups = pattern.key.site.name, marks_groups
        self._rearranged = rearranged

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        return [self._ordered(call) for call in calls]

    def advice(self, voice: Voice) -> Advice:
        verdict, named = self.case.example(self.patterns[0])[0], self.case.named(self.patterns[0])
        call, index, path = verdict.reading.call, named.place.block, named.place.path.removesuffix(".text")
        per, what = self.case.family.template.slots[int(self._slot)], what_varies(named, voice)
        change = (
            f"Order the prompt from the most widely shared text to the least. In {voice.path(path)}, {what} "
            f"{_WHOSE[per]}: send it, with any lines that vary with it, behind the shared text."
        )
        if per == Per.REQUEST:
            change += " Do not send it in a message, since the server would keep it and bill it on every later turn."
        elif call.prompt.tools and not call.prompt.tools_end:
            change += " This host puts the tools behind the system prompt, so that means in the first message."
        has_marks = bool(call.scheme.takes_breakpoints and call.marks)
        if has_marks:
            change += f" Put {showing.marker_name(call, voice)} on the block in front of it"
            change += ", and on its own." if self._marks_groups else "."
        own, shared = voice.sample(named.line), "…shared text"
        before = showing.body(call, showing.shown(call, index, f"{own}\n{shared}"))
        moved = showing.shown(call, index, own, has_marks and self._marks_groups)
        after = showing.body(call, showing.shown(call, index, shared, has_marks), moved)
        title = f"move {what} behind the shared text"
        return Advice(title, path, change, before, after)

    def _ordered(self, call: Call) -> Call:
        prompt = call.prompt
        first, end = prompt.tools_end, self.case.layouts.front_end(prompt)
        if (front := prompt.blocks[first:end]) not in self._rearranged:
            self._rearranged[front] = self._rearrange(front)
        if (found := self._rearranged[front]) is None:
            return call
        marks = []
        if call.scheme.takes_breakpoints and call.marks:
            wanted = {found.shared_end, found.group_end * self._marks_groups} - {0}
            marks = [new_mark(call, prompt.system_end).replace(position=first + position) for position in wanted]
        for mark in call.marks:
            place = (
                len(found.blocks)
                if mark.position == end > prompt.system_end
                else found.old_ends.get(mark.position - first)
            )
            if place:
                marks.append(mark.replace(position=first + place))
        return with_front(call, end, found.blocks, marks)

    def _rearrange(self, front: tuple[Block, ...]) -> Rearranged | None:
        layouts = self.case.layouts
        pieces = [(home, piece) for home, block in enumerate(front, 1) for piece in layouts.pieces(block)]
        start = next((at for at, (_, piece) in enumerate(pieces) if piece.stretch.filling.slot == self._slot), None)
        if start is None:
            return None
        staying = [item for item in pieces if item[1].stretch.filling.slot != self._slot]
        staying_pieces = [piece for _, piece in staying]
        arrivals: defaultdict[int, list[Piece]] = defaultdict(list)
        for piece in sorted(
            [piece for _, piece in pieces if piece.stretch.filling.slot == self._slot], key=_narrowness
        ):
            arrivals[_destination(staying_pieces, start, piece)].append(piece)

        # A moved piece has no home, and takes the role of the text that it follows.
        order: list[tuple[int, str, Piece]] = []
        placed = 0
        for at in sorted(arrivals.keys() | {len(staying)}):
            order += [(home, piece.block.role, piece) for home, piece in staying[placed:at]]
            role = order[-1][1] if order and at > start else pieces[start][1].block.role
            role = "user" if role == "tools" else role
            order += [(0, role, piece) for piece in arrivals.get(at, ())]
            placed = at
        if [item[2] for item in order] == [piece for _, piece in pieces]:
            return None

        blocks: list[Block] = []
        old_ends, shared_end, group_end = {}, None, 0
        for (home, role, per, _), run in groupby(order, _block_identity):
            own = [item[2] for item in run]
            if not home and shared_end is None:
                shared_end = len(blocks)
            blocks.append(layouts.join(own, role, front[home - 1].ends_message if home else True))
            old_ends[home] = len(blocks)
            group_end = len(blocks) if per == Per.GROUP else group_end
        del old_ends[0]
        return Rearranged(tuple(blocks), old_ends, shared_end or 0, group_end)


def _block_identity(item: tuple[int, str, Piece]) -> tuple[int, str, Per | None, int]:
    home, role, (block, stretch) = item
    return (home, role, None, 0) if home else (0, role, stretch.filling.per, 0 if text_of(block) else block.digest)


def _narrowness(piece: Piece) -> tuple[Per, int]:
    filling = piece.stretch.filling
    return filling.per, -len(filling.group)


def _destination(staying: list[Piece], start: int, piece: Piece) -> int:
    """Behind the wider text that follows it, but not into a message for the sake of a few words."""
    destination = start
    for at in range(start, len(staying)):
        block, stretch = staying[at]
        if _narrowness(staying[at]) >= _narrowness(piece) or block.role == "assistant":
            break
        may_enter_a_message = stretch.tokens >= LEAST_MOVE and piece.stretch.filling.per != Per.REQUEST
        if block.role in (piece.block.role, "tools") or may_enter_a_message:
            destination = at + 1
    return destination
