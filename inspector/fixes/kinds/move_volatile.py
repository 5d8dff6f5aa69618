"""Text that changes from request to request is sent last, behind the last breakpoint."""

from collections.abc import Collection, Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.blocker_names import Named
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.variables import changed_only_twice
from inspector.diagnosis.verdict import Spot
from inspector.families.sharing import Per
from inspector.families.template import Filling
from inspector.fixes import edits
from inspector.fixes.carrying import sent_last
from inspector.fixes.case import Case
from inspector.fixes.edits import Blocks
from inspector.fixes.fix import Advice, Fix, Stage, marker_name
from inspector.fixes.layouts import Piece, cannot_move
from inspector.prompts.model import Block
from inspector.prompts.quoting import Quoting
from inspector.text.changes import Change

CHANGED_TWICE = "This text changed only twice. If those were releases or a rollback, there is nothing to fix."


def propose(case: Case) -> Iterator[Fix]:
    for pattern in case.open_patterns((Cause.CHANGED,), (Spot.SLOT,)):
        slot = int(pattern.key.site.name)
        if case.family.template.slots[slot] == Per.REQUEST:
            yield MoveVolatile(case, pattern)
            if 2 * sum([number in case.family.turns for number in pattern.requests]) <= len(case.family.turns) > 0:
                yield AppendChanges(case, pattern)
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
        if not lead:
            continue
        own = crossing = 0.0
        for one in stretches:
            group = one.filling.group
            if group == lead:
                own += one.tokens
            elif own and not (group <= lead or lead <= group):
                crossing += one.tokens
        if crossing > own:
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
        self._parted: dict[Block, tuple[Blocks, Blocks]] = {}

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        if not self.case.keeps_what_is_added:
            return [self._without_the_slot(call, is_sent=True)[0] for call in calls]
        emptied, taken = zip(*[self._without_the_slot(call, is_sent=False) for call in calls], strict=True)
        return sent_last(emptied, taken, self.case.family.turns, stays=True)

    def advice(self, quoting: Quoting) -> Advice:
        return moving_advice(self.case, self.patterns[0], quoting).with_doubt(self.doubt())

    def doubt(self) -> str:
        pattern = self.patterns[0]
        if self.case.change(pattern) == Change.VOLATILE_VALUE:
            return ""
        if pattern.requests == (self.case.family.calls[-1].request.number,):
            return "Only the last request shows this change. If it is an edit that will stay, there is nothing to fix."
        if changed_only_twice(self.case.family, int(self._slot)):
            return CHANGED_TWICE
        return ""

    def _is_taken(self, filling: Filling) -> bool:
        return filling.slot == self._slot and (not self._groups or filling.group in self._groups)

    def _without_the_slot(self, call: Call, is_sent: bool) -> tuple[Call, Blocks]:
        """The call without the slot's text, and that text. If `is_sent`, the call sends the text last."""
        prompt = call.prompt
        end = self.case.layouts.front_end(prompt)
        front: list[Block] = []
        taken: list[Block] = []
        homes = {}
        for position, block in enumerate(prompt.blocks[prompt.tools_end : end], 1):
            stays, goes = self._parted.get(block) or self._part(block)
            front += stays
            taken += goes
            homes[position] = len(front)
        if taken:
            call = edits.move(call, end, tuple(front), homes, last=tuple(taken) if is_sent else ())
        return call, tuple(taken)

    def _part(self, block: Block) -> tuple[Blocks, Blocks]:
        """What stays of a block and what goes, each as one block or none."""
        layouts = self.case.layouts
        kept, taken = layouts.parted(block, self._is_taken)
        if not taken or cannot_move(block):
            self._parted[block] = (block,), ()
        else:
            stays = (layouts.join(kept, block.role, block.ends_message),) if kept else ()
            self._parted[block] = stays, (layouts.join(taken, "user", ends_message=True),)
        return self._parted[block]


class AppendChanges(Fix):
    """For a part that seldom changes. A conversation keeps it as it first was, and is told each change once."""

    name = "move_volatile"
    stage = Stage.MOVES
    moves_text = True
    eager = False

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        self.choice, self._slot = pattern.key, pattern.key.site.name

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        layouts, turns = self.case.layouts, self.case.family.turns
        firsts: dict[int, list[Piece]] = {}
        told: dict[int, set[int]] = {}
        frozen, added = [], []
        for call in calls:
            number, prompt = call.request.number, call.prompt
            front = prompt.blocks[prompt.tools_end : layouts.front_end(prompt)]
            own = [piece for block in front for piece in layouts.pieces(block) if self._is_inside(piece)]
            turn = turns.get(number)
            previous = turn.previous if turn and not turn.compacted and turn.previous in firsts else number
            told[number], firsts[number] = {piece.stretch.identity for piece in own}, firsts.get(previous, own)
            news = [piece for piece in own if piece.stretch.identity not in told[previous]]
            gone = "" if told[previous] <= told[number] else ", in place of what it said before"
            note = layouts.written(f"An update to the text above{gone}:\n", own[0].stretch.filling) if news else None
            added.append((layouts.join([note, *news], "user", ends_message=True),) if note else ())
            frozen.append(call if firsts[number] is own else self._frozen(call, front, firsts[number]))
        return sent_last(frozen, added, turns, stays=True)

    def advice(self, quoting: Quoting) -> Advice:
        named = self.case.named(self.patterns[0])
        path, what = named.place.path.removesuffix(".text"), named.what_varies(quoting)
        change = (
            f"In {quoting.path(path)}, {what} can change. Keep that part as it was when the conversation began. "
            "When it changes, add a message that says what is new, and leave that message in the history."
        )
        return Advice(f"freeze {what} for each conversation", path, change)

    def _is_inside(self, piece: Piece) -> bool:
        return piece.stretch.filling.slot == self._slot and piece.block.kind == "text"

    def _frozen(self, call: Call, front: Blocks, first: Sequence[Piece]) -> Call:
        """The part goes back to where it stood in the first turn, since text that came later may stand elsewhere."""
        layouts, blocks = self.case.layouts, []
        waiting: dict[int, list[Piece]] = {}  # by the stretch that they followed
        for block in dict.fromkeys(piece.block for piece in first):
            in_front = 0
            for piece in layouts.pieces(block):
                if self._is_inside(piece):
                    waiting.setdefault(in_front, []).append(piece)
                else:
                    in_front = piece.stretch.identity
        for block in front:
            pieces = waiting.pop(0, []) if any(map(self._is_inside, layouts.pieces(block))) else []
            for piece in layouts.pieces(block):
                if not self._is_inside(piece):
                    pieces += [piece, *waiting.pop(piece.stretch.identity, [])]
            blocks += [layouts.join(pieces, block.role, block.ends_message)] if pieces else []
        return edits.freeze(call, call.prompt.tools_end, call.prompt.tools_end + len(front), tuple(blocks))


def about_stand_ins(named: Named) -> str:
    advice = f" It varies in {named.places} places. Where one is inside a sentence, leave a fixed stand-in."
    return advice if named.places > 1 else ""


def moving_advice(case: Case, pattern: Pattern, quoting: Quoting) -> Advice:
    verdict, named = case.example(pattern)[0], case.named(pattern)
    call, path, what = verdict.reading.call, named.place.path.removesuffix(".text"), named.what_varies(quoting)
    if not call.scheme.takes_breakpoints:
        where = "at the very end of the prompt."
    elif call.marks and call.marks[-1].automatic and verdict.continues:
        where = (
            f"in a last block of its own. Put {marker_name(call, quoting)} on the block before it, "
            "or the automatic breakpoint lands on it."
        )
    else:
        where = "in a block of its own at the end of the last message, behind the last breakpoint."
    change = f"Take {what} out of {quoting.path(path)}, with all that varies with it, and send it {where}"
    change += about_stand_ins(named)
    if call.request.continues_a_history:
        change += " The server will keep it in the history. That breaks no prefix, but makes later prompts longer."
    elif case.keeps_what_is_added:
        change += " Keep it in the history, since this model refuses its own thinking behind a prefix that has changed."
    elif verdict.continues:
        change += " Leave it out of the history."
    return Advice(f"move {what} out of {quoting.path(path)}", path, change)
