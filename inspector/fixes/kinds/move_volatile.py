"""Text that changes from request to request is sent last, behind the last breakpoint."""

from collections.abc import Collection, Iterator, Sequence

from inspector.caches.entries import Cause, Mark
from inspector.caches.scheme import Call
from inspector.diagnosis.change_evidence import what_varies
from inspector.diagnosis.families.sharing import Per
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.slots import changed_only_twice
from inspector.diagnosis.verdict import Change, Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes import showing
from inspector.fixes.case import Case
from inspector.fixes.editing import opaque_block, with_front
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.stored_history import with_what_the_server_keeps
from inspector.prompts.model import Block


def propose(case: Case) -> Iterator[Fix]:
    for pattern in case.open_patterns((Cause.CHANGED,), (Spot.SLOT,)):
        slot = int(pattern.key.site.name)
        if case.family.template.slots[slot] == Per.REQUEST:
            yield MoveVolatile(case, pattern)
        elif groups := _crossed_groups(case, slot):
            yield MoveVolatile(case, pattern, groups)


def _crossed_groups(case: Case, slot: int) -> set[frozenset[int]]:
    """The groups that lead the slot, where a longer text follows that other requests share across them.

    A few instructions that are each applied to the same documents are such groups.
    """
    template, found = case.family.template, set()
    for prompt in {call.prompt.digests[: template.front_end(call.prompt)]: call.prompt for call in case.calls}.values():
        stretches = [item.stretch for item in template.placed(prompt, template.front_end(prompt))]
        lead = next((one.filling.group for one in stretches if one.filling.slot == slot), None)
        own = crossing = 0.0
        for one in stretches if lead else ():
            group = one.filling.group
            own += one.tokens * (group == lead)
            crossing += one.tokens * bool(own and lead and not (group <= lead or lead <= group))
        if lead and crossing > own:
            found.add(lead)
    return found


class MoveVolatile(Fix):
    """With `groups`, only their text moves."""

    name = "move_volatile"
    stage = Stage.MOVES
    moves_text = True

    def __init__(self, case: Case, pattern: Pattern, groups: Collection[frozenset[int]] = ()) -> None:
        super().__init__(case, [pattern])
        self.choice = pattern.key
        self._slot, self._groups = pattern.key.site.name, groups
        self._parted: dict[Block, tuple[tuple[Block, ...], tuple[Block, ...]]] = {}
        self._without_the_slot: set[int] = set()  # digests of blocks
        self._latest: dict[int, tuple[Call, Call]] = {}  # by request, as it came and as it went

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        """From one trial to the next, the fixes in front of this one leave many calls as they were."""
        moved = []
        for call in calls:
            known = self._latest.get(number := call.request.number)
            if known is None or known[0] is not call:
                known = self._latest[number] = call, self._moved(call)
            moved.append(known[1])
        if not self.case.has_stored_history:
            return moved
        sent = [_sent_last(new) - _sent_last(old) for old, new in zip(calls, moved, strict=True)]
        return with_what_the_server_keeps(moved, sent, self.case.family.turns)

    def advice(self, voice: Voice) -> Advice:
        return moving_advice(self.case, self.patterns[0], voice).with_doubt(self.doubt())

    def doubt(self) -> str:
        pattern = self.patterns[0]
        if self.case.change(pattern) == Change.VOLATILE_VALUE:
            return ""
        if pattern.requests == (self.case.family.calls[-1].request.number,):
            return "Only the last request shows this change. If it is an edit that will stay, there is nothing to fix."
        if changed_only_twice(self.case.family, int(self._slot)):
            return "This text changed only twice. If those were releases or a rollback, there is nothing to fix."
        return ""

    def _moved(self, call: Call) -> Call:
        prompt = call.prompt
        first, end = prompt.tools_end, self.case.layouts.front_end(prompt)
        front: list[Block] = []
        trailer: list[Block] = []
        places = [first]
        for block in prompt.blocks[first:end]:
            if block.digest in self._without_the_slot:
                front.append(block)
            else:
                kept, taken = self._parted.get(block) or self._part(block)
                front += kept
                trailer += taken
            places.append(first + len(front))
        if not trailer:
            return call
        if len(front) == end - first:
            return with_front(call, end, tuple(front), None, *trailer)
        marks = [
            Mark(places[at - first], one.ttl, one.automatic)
            for one in call.marks
            if first < (at := one.position) <= end
        ]
        return with_front(call, end, tuple(front), marks, *trailer)

    def _part(self, block: Block) -> tuple[tuple[Block, ...], tuple[Block, ...]]:
        """What stays of a block and what goes, each as one block or none."""
        layouts, slot, groups = self.case.layouts, self._slot, self._groups
        stretches = layouts.stretches(block)
        kept = [one for one in stretches if one.filling.slot != slot or (groups and one.filling.group not in groups)]
        if len(kept) == len(stretches):
            self._without_the_slot.add(block.digest)
            return (block,), ()
        if kept:
            stays = layouts.reduced(block, kept)
            self._parted[block] = (stays,), (opaque_block(block.digest, block.tokens - stays.tokens),)
        else:
            self._parted[block] = (), (opaque_block(block.digest, block.tokens),)
        return self._parted[block]


def _sent_last(call: Call) -> int:
    return sum([block.tokens for block in call.prompt.blocks if not block.fields])


def moving_advice(case: Case, pattern: Pattern, voice: Voice) -> Advice:
    verdict, named = case.example(pattern)[0], case.named(pattern)
    call, path, line = verdict.reading.call, named.place.path.removesuffix(".text"), named.line
    what = what_varies(named, voice)
    if not call.scheme.takes_breakpoints:
        where = "at the very end of the prompt."
    elif call.marks and call.marks[-1].automatic and verdict.continues:
        marker = showing.marker_name(call, voice)
        where = (
            f"in a last block of its own. Put {marker} on the block before it, or the automatic breakpoint lands on it."
        )
    else:
        where = "in a block of its own at the end of the last message, behind the last breakpoint."
    change = f"Take {what} out of {voice.path(path)}, with any lines that vary with it, and send it {where}"
    if call.request.continues_a_history:
        change += " The server will keep it in the history. That breaks no prefix, but makes later prompts longer."
    elif verdict.continues:
        change += " Leave it out of the history."
    index, text = named.place.block, voice.sample(line)
    is_marked = bool(call.scheme.takes_breakpoints and verdict.continues and call.marks)
    before = showing.body(call, showing.shown(call, index, f"…{text}\n…"))
    newest = showing.at_the_end(call, showing.MORE, is_marked)
    after = showing.body(call, showing.shown(call, index, showing.MORE), newest, showing.at_the_end(call, text))
    return Advice(f"move {what} out of {voice.path(path)}", path, change, before, after)
