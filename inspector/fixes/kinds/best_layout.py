"""Text that few requests share is sent behind the text that more of them do."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.variables import changed_only_twice
from inspector.diagnosis.verdict import Spot
from inspector.families.sharing import LEAST_MOVE, Per
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage, marker_name
from inspector.fixes.kinds.move_volatile import CHANGED_TWICE, about_stand_ins
from inspector.fixes.layouts import Piece, cannot_move
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.prompts.quoting import Quoting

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
    group_end: int  # behind a group's text; a breakpoint at 0 would hold nothing, so none goes there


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

    def advice(self, quoting: Quoting) -> Advice:
        verdict, named = self.case.example(self.patterns[0])[0], self.case.named(self.patterns[0])
        call, path = verdict.reading.call, named.place.path.removesuffix(".text")
        per, what = self.case.family.template.slots[int(self._slot)], named.what_varies(quoting)
        change = (
            f"Order the prompt from the most widely shared text to the least. In {quoting.path(path)}, {what} "
            f"{_WHOSE[per]}: send it, with all that varies with it, behind the shared text."
        )
        if per == Per.REQUEST:
            change += " Do not send it in a message, since the server would keep it and bill it on every later turn."
        elif call.prompt.tools and not call.prompt.tools_end:
            change += " This host puts the tools behind the system prompt, so that means in the first message."
        if call.scheme.takes_breakpoints and call.marks:
            change += f" Put {marker_name(call, quoting)} on the block in front of it"
            change += ", and on its own." if self._marks_groups else "."
        change += about_stand_ins(named)
        return Advice(f"move {what} behind the shared text", path, change).with_doubt(self.doubt())

    def doubt(self) -> str:
        family, pattern = self.case.family, self.patterns[0]
        if changed_only_twice(family, int(self._slot)):
            return CHANGED_TWICE
        if set(pattern.requests).isdisjoint([call.request.number for call in family.calls[len(family.calls) // 2 :]]):
            return "Only the first half of the log loses by this. Unless more variants come, the saving will not grow."
        return ""

    def edit(self, call: Call) -> Call:
        prompt = call.prompt
        first, end = prompt.tools_end, self.case.layouts.front_end(prompt)
        if (front := prompt.blocks[first:end]) not in self._rearranged:
            self._rearranged[front] = self._rearrange(front)
        if (found := self._rearranged[front]) is None:
            return call
        homes = found.old_ends | ({len(front): len(found.blocks)} if end > prompt.system_end else {})
        moved = edits.move(call, end, found.blocks, homes)
        if call.scheme.takes_breakpoints and call.marks:
            for position in {found.shared_end, found.group_end if self._marks_groups else 0} - {0}:
                moved = edits.mark(moved, first + position)
        return moved

    def _rearrange(self, front: tuple[Block, ...]) -> Rearranged | None:
        layouts = self.case.layouts
        staying: list[tuple[int, Piece]] = []
        taken: list[Piece] = []
        start, first_role = 0, ""
        for home, block in enumerate(front, 1):
            kept, own = layouts.parted(block, lambda filling: filling.slot == self._slot)
            if cannot_move(block):
                kept, own = list(layouts.pieces(block)), []
            if own and not taken:
                first = next(
                    one.stretch.start for one in layouts.pieces(block) if one.stretch.filling.slot == self._slot
                )
                start = len(staying) + sum([one.block is block and one.stretch.end <= first for one in kept])
                first_role = block.role
            staying += [(home, piece) for piece in kept]
            taken += own
        if not taken:
            return None
        staying_pieces = [piece for _, piece in staying]
        arrivals: defaultdict[int, list[Piece]] = defaultdict(list)
        for narrowness, alike in groupby(sorted(taken, key=_narrowness), _narrowness):
            arrivals[_destination(staying_pieces, start, narrowness, first_role)] += alike

        # A moved piece has no home, and takes the role of the text that it follows.
        order: list[tuple[int, str, Piece]] = []
        placed = 0
        for at in sorted(arrivals.keys() | {len(staying)}):
            order += [(home, front[home - 1].role, piece) for home, piece in staying[placed:at]]
            role = order[-1][1] if order and at > start else first_role
            role = "user" if role == "tools" else role
            order += [(0, role, piece) for piece in arrivals.get(at, ())]
            placed = at

        if (
            all(
                one.block is not other.block or one.stretch.end == other.stretch.start
                for (_, _, one), (_, _, other) in pairwise(order)
            )
            and tuple([block for block, _ in groupby([item[2].block for item in order])]) == front
        ):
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
        for home in range(1, len(front) + 1):  # of a block that has gone, the breakpoint goes with its text
            old_ends.setdefault(home, old_ends[0])
        return Rearranged(tuple(blocks), old_ends, shared_end or 0, group_end)


def _block_identity(item: tuple[int, str, Piece]) -> tuple[int, str, Per | None, int]:
    home, role, (block, stretch) = item
    return (home, role, None, 0) if home else (0, role, stretch.filling.per, 0 if text_of(block) else block.digest)


def _narrowness(piece: Piece) -> tuple[Per, int]:
    filling = piece.stretch.filling
    return filling.per, -len(filling.group)


def _destination(staying: list[Piece], start: int, narrowness: tuple[Per, int], role: str) -> int:
    """Behind the wider text that follows it, but not into a message for the sake of a few words."""
    destination = start
    for at in range(start, len(staying)):
        block, stretch = staying[at]
        if _narrowness(staying[at]) >= narrowness or block.role == "assistant":
            break
        may_enter_a_message = stretch.tokens >= LEAST_MOVE and narrowness[0] != Per.REQUEST
        if block.role in (role, "tools") or may_enter_a_message:
            destination = at + 1
    return destination
