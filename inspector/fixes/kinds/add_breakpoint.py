"""Every request of a family gets a breakpoint at one boundary, and pays its write fee."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.diagnosis.families.sharing import Per
from inspector.diagnosis.families.turns import newest_turn
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Spot
from inspector.diagnosis.voice import PLAIN, Voice
from inspector.fixes import showing
from inspector.fixes.case import Case, places_its_own
from inspector.fixes.editing import in_order, shifted, with_front, with_mark
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.model import Block


def propose(case: Case) -> Iterator[Fix]:
    if not case.places_breakpoints:
        return
    for pattern in case.open_patterns((Cause.LOOKBACK,)):
        yield ReachBack(case, pattern)
    unmarked = case.open_patterns((Cause.NO_BREAKPOINT, Cause.DISABLED), (Spot.ANYWHERE,))
    # A breakpoint in front of a change wins back less than mending it, but can be all that pays.
    changed = [item for item in case.open_patterns((Cause.CHANGED,)) if case.example(item)[1].difference]
    changed.sort(key=lambda pattern: -pattern.lost_tokens)
    if not (patterns := unmarked or changed[:1]):
        return
    in_conversations = bool(case.family.turns)
    for trailing in _trailing_blocks(case, unmarked + changed):
        for last in (True, False) if trailing else (False,):
            yield MarkFromTheEnd(case, patterns, trailing, last)
    for per in (Per.CONSTANT, Per.GROUP) if Per.GROUP in case.family.template.slots.values() else (Per.CONSTANT,):
        for last in (False,) if in_conversations else (False, True):
            yield MarkSharedText(case, patterns, per, last)


def _trailing_blocks(case: Case, patterns: Sequence[Pattern]) -> set[int]:
    """How many blocks usually follow what the next request has in common, in conversations and in single calls."""
    in_turns: Counter[int] = Counter()
    in_starts: Counter[int] = Counter()
    for verdict, hurdle in [item for pattern in patterns for item in case.hurdles(pattern)]:
        turn, prompt = case.family.turns.get(verdict.number), verdict.reading.call.prompt
        if turn and (hurdle.shared_end or hurdle.cause == Cause.DISABLED):
            in_turns[turn.dropped] += 1
        elif hurdle.shared_end and not hurdle.shared_end.inside and hurdle.shared_end.block >= prompt.system_end:
            in_starts[len(prompt.blocks) - hurdle.shared_end.block - 1] += 1
        elif hurdle.difference and hurdle.site.spot == Spot.HISTORY and turn:
            earlier = case.diagnosis[turn.previous].reading.call.prompt
            if hurdle.difference.old_blocks.start >= newest_turn(earlier)[0]:
                in_turns[len(earlier.blocks) - hurdle.difference.old_blocks.start] += 1
    return {count for counts in (in_turns, in_starts) for count, _ in counts.most_common(1)}


class AddBreakpoint(Fix):
    """With `last`, the breakpoint moves: those behind the new one go."""

    name = "add_breakpoint"
    stage = Stage.BREAKPOINTS

    def __init__(self, case: Case, patterns: Sequence[Pattern], last: bool = False) -> None:
        super().__init__(case, patterns)
        self._last = last

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        if self._last and self._marked(example := self._example(), False) is example:
            return list(calls)  # the breakpoint is there already, so this would only drop others
        return [self._marked(call, self._last) if places_its_own(call) else call for call in calls]

    def _marked(self, call: Call, last: bool) -> Call:
        raise NotImplementedError

    def _advice(self, voice: Voice, call: Call, index: int, splits: bool, title: str, change: str) -> Advice:
        path, scheme = call.prompt.path(index), call.scheme
        behind = [mark for mark in call.marks if mark.position > index + (not splits)]
        is_there = not splits and any(mark.position == index + 1 for mark in call.marks)
        most = call.request.rules.most_breakpoints
        if is_there and len(call.marks) > most:
            title = f"leave room for the breakpoint at {voice.path(path)}"
            change = f"The breakpoint on {voice.path(path)} is not written, since only the latest {most} are."
        if self._last and behind:
            automatic = any(mark.automatic for mark in behind)
            change += " Remove the breakpoints behind it, which nothing reads"
            if automatic and scheme.only_explicit():
                change += f", and send {showing.inline(scheme.only_explicit(), voice)}"
            elif automatic:
                change += f", the top-level {showing.marker_name(call, voice)} included"
            change += "."
        elif displaced := in_order(set(call.marks) - set(with_mark(call, index + 1).marks)):
            least_useful = " and ".join(voice.path(call.prompt.path(mark.position - 1)) for mark in displaced)
            change += f" To stay within {most} breakpoints, remove the one on {least_useful}."
        for other in self._with_another_marker(call):
            change += (
                f" For {voice.term(other.request.rules.model)}, the marker is {showing.marker_name(other, voice)}."
            )
        if index < call.prompt.tools_end or is_there:
            return Advice(title, path, change)
        text = showing.opening(self.case.diagnosis.store, call, index, voice)
        rest = [showing.shown(call, index, "…the text that varies", False)] * splits
        before = showing.body(call, showing.shown(call, index, text + " …the text that varies" * splits))
        return Advice(title, path, change, before, showing.body(call, showing.shown(call, index, text, True), *rest))

    def _with_another_marker(self, example: Call) -> Iterator[Call]:
        """Where one prompt goes to several APIs, a call to each other one that lacks the breakpoint too."""
        named = {(example.scheme, example.request.spelling.marker_field)}
        for call in self.case.calls:
            api = call.scheme, call.request.spelling.marker_field
            if api not in named and places_its_own(call) and self._marked(call, False) is not call:
                named.add(api)
                if showing.marker_name(call, PLAIN) != showing.marker_name(example, PLAIN):
                    yield call

    def _example(self) -> Call:
        """One that lacks the breakpoint, if any does."""
        calls = self.case.example(self.patterns[0])[0].reading.call, *filter(places_its_own, self.case.calls)
        return next((call for call in calls if self._marked(call, False) is not call), calls[0])


class MarkFromTheEnd(AddBreakpoint):
    stage = Stage.HISTORY_BREAKPOINTS

    def __init__(self, case: Case, patterns: Sequence[Pattern], trailing: int, last: bool) -> None:
        super().__init__(case, patterns, last)
        self.choice = (MarkFromTheEnd, trailing)
        self._trailing = trailing

    def advice(self, voice: Voice) -> Advice:
        call, trailing = self._example(), self._trailing
        index, marker = max(len(call.prompt.blocks) - trailing - 1, 0), showing.marker_name(call, voice)
        if not trailing:
            title, change = "mark the newest block", f"Put {marker} on the newest block of every request."
            return self._advice(voice, call, index, False, title, change)
        rest = "last block" if trailing == 1 else f"last {trailing} blocks"
        change = (
            f"Put {marker} on the block before the {rest} of every request ({voice.path(call.prompt.path(index))} in "
            f"#{call.request.number}). The next request does not send the {rest} again."
        )
        return self._advice(voice, call, index, False, f"mark the block before the {rest}", change)

    def _marked(self, call: Call, last: bool) -> Call:
        return with_mark(call, max(len(call.prompt.blocks) - self._trailing, 0), last)


class MarkSharedText(AddBreakpoint):
    """At the end of the text that all requests share, or that a group's do."""

    def __init__(self, case: Case, patterns: Sequence[Pattern], per: Per, last: bool) -> None:
        super().__init__(case, patterns, last)
        self.choice = (MarkSharedText, per)
        self._narrowest = max(per, Per.PERIOD)
        self._cuts: dict[int, int | None] = {}  # by a block's digest

    def advice(self, voice: Voice) -> Advice:
        call = self._example()
        position, halves = self._boundary(call)
        index, marker = position if halves else max(position - 1, 0), showing.marker_name(call, voice)
        path = voice.path(call.prompt.path(index))
        shared = "all of these requests share" if self._narrowest == Per.PERIOD else "a group of conversations shares"
        if call.prompt.path(index) == call.request.spelling.plain_root:
            change = f"{path} cannot be marked, so send the text that {shared} in a developer message with {marker}."
        elif halves:
            change = f"Split {path} where it starts to vary, and put {marker} on the part that {shared}."
        else:
            change = f"Put {marker} where the text ends that {shared}: on {path} in #{call.request.number}."
        return self._advice(voice, call, index, bool(halves), f"add a breakpoint at {path}", change)

    def _marked(self, call: Call, last: bool) -> Call:
        position, halves = self._boundary(call)
        if halves:
            prompt = call.prompt
            marks = [
                shifted(mark, mark.position > position)
                for mark in call.marks
                if prompt.tools_end < mark.position <= position + 1
            ]
            call = with_front(call, position + 1, prompt.blocks[prompt.tools_end : position] + halves, marks)
        return with_mark(call, position + bool(halves), last)

    def _boundary(self, call: Call) -> tuple[int, tuple[Block, ...]]:
        """The first block that is not wholly shared, and its two halves if it has to be split."""
        blocks, cuts = call.prompt.blocks, self._cuts
        for index in range(call.prompt.tools_end, len(blocks)):
            if (block := blocks[index]).digest not in cuts:
                cuts[block.digest] = self._shared_stretches(block)
            if (at := cuts[block.digest]) is not None:
                return index, self.case.layouts.halves(block, at) if at else ()
        return len(blocks), ()

    def _shared_stretches(self, block: Block) -> int | None:
        """How many it begins with. None if all of it is shared, and 0 if too little is."""
        layouts = self.case.layouts
        if not layouts.knows(block):
            return 0
        for at, stretch in enumerate(layouts.stretches(block)):
            if stretch.filling.per > self._narrowest:
                return at if stretch.offset >= LEAST_LOSS else 0
        return None


class ReachBack(AddBreakpoint):
    """A turn that adds many blocks keeps a breakpoint where the previous request ended."""

    stage = Stage.HISTORY_BREAKPOINTS

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        self._behind = {
            verdict.number: len(verdict.reading.call.prompt.blocks) - hurdle.entry.position
            for verdict, hurdle in case.hurdles(pattern)
            if hurdle.entry
        }

    def advice(self, voice: Voice) -> Advice:
        call = self._example()
        index = len(call.prompt.blocks) - self._behind[call.request.number] - 1
        change = (
            f"When a turn adds many blocks, keep {showing.marker_name(call, voice)} where the previous request ended "
            f"too ({voice.path(call.prompt.path(index))} in #{call.request.number})."
        )
        return self._advice(voice, call, index, False, "keep a breakpoint at the previous turn", change)

    def _marked(self, call: Call, last: bool) -> Call:
        behind = self._behind.get(call.request.number)
        return call if behind is None else with_mark(call, max(len(call.prompt.blocks) - behind, 0))
