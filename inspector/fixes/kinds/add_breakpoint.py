"""Every request of a family gets a breakpoint at one boundary, and pays its write fee."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Spot
from inspector.families.sharing import LEAST_MOVE, Per
from inspector.families.turns import newest_turn
from inspector.fixes import edits
from inspector.fixes.case import Case, places_its_own
from inspector.fixes.fix import Advice, Fix, Stage, inline, marker_name
from inspector.prompts.compare import common_bytes, text_of
from inspector.prompts.model import Block
from inspector.prompts.quoting import PLAIN, Quoting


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
    if unmarked and in_conversations and any(map(_declines_the_automatic_one, case.calls)):
        yield ImplicitMode(case, unmarked)
    for trailing in _trailing_blocks(case, unmarked + changed):
        if trailing:
            yield MarkFromTheEnd(case, patterns, trailing, last=True)
        yield MarkFromTheEnd(case, patterns, trailing, last=False)
    if 2 * len(case.family.kept_parts) > len(case.family.turns):
        yield MarkWhatIsKept(case, patterns, last=True)
    pers = {stretch.filling.per for stretches in case.family.template.cuts.values() for stretch in stretches}
    for per in [Per.CONSTANT, *sorted(pers & {Per.GROUP})]:
        yield MarkSharedText(case, patterns, per, last=False)
        if not in_conversations:
            yield MarkSharedText(case, patterns, per, last=True)
    if Per.GROUP in pers:
        yield MarkSharedText(case, patterns, Per.GROUP, last=False, widest_only=True)


def _trailing_blocks(case: Case, patterns: Sequence[Pattern]) -> set[int]:
    """How many blocks usually follow what the next request has in common, in conversations and in single calls."""
    in_turns: Counter[int] = Counter()
    in_starts: Counter[int] = Counter()
    for verdict, blocker in [item for pattern in patterns for item in case.blockers(pattern)]:
        turn, prompt = case.family.turns.get(verdict.number), verdict.reading.call.prompt
        if turn and (blocker.shared_end or blocker.cause == Cause.DISABLED):
            earlier = case.diagnosis[turn.previous].reading.call.prompt
            is_rewritten = earlier.digests[-1 - turn.dropped :][:1] != prompt.digests[-1 - turn.added :][:1]
            in_turns[turn.dropped + 1 if is_rewritten else turn.dropped] += 1
        elif blocker.shared_end and not blocker.shared_end.inside and blocker.shared_end.block >= prompt.system_end:
            in_starts[len(prompt.blocks) - blocker.shared_end.block - 1] += 1
        elif blocker.difference and blocker.site.spot == Spot.HISTORY and turn:
            earlier = case.diagnosis[turn.previous].reading.call.prompt
            if blocker.difference.old_blocks.start >= newest_turn(earlier)[0]:
                in_turns[len(earlier.blocks) - blocker.difference.old_blocks.start] += 1
    return {count for counts in (in_turns, in_starts) for count, _ in counts.most_common(1)}


class AddBreakpoint(Fix):
    """With `last`, the breakpoint moves: those behind the new one go."""

    name = "add_breakpoint"
    stage = Stage.BREAKPOINTS

    def __init__(self, case: Case, patterns: Sequence[Pattern], last: bool = False) -> None:
        super().__init__(case, patterns)
        self._last = last

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        if self._last and self._marked(example := self._example(), last=False) is example:
            return list(calls)  # the breakpoint is there already, so this would only drop others
        return [self._marked(call, self._last) if places_its_own(call) else call for call in calls]

    def examples(self) -> list[int]:
        return [self._example().request.number]

    def _marked(self, call: Call, last: bool) -> Call:
        raise NotImplementedError

    def _advice(
        self, quoting: Quoting, call: Call, index: int, *, title: str, change: str, splits: bool = False
    ) -> Advice:
        """Adds what to do about the other breakpoints. The new one is on the block `index`, or inside it."""
        path, scheme = call.prompt.path(index), call.scheme
        behind = [mark for mark in call.marks if mark.position > (index if splits else index + 1)]
        is_there = not splits and any(mark.position == index + 1 for mark in call.marks)
        most = call.request.rules.most_breakpoints
        if is_there and len(call.marks) > most:
            title = f"leave room for the breakpoint at {quoting.path(path)}"
            change = f"The breakpoint on {quoting.path(path)} is not written, since only the latest {most} are."
        if self._last and behind:
            automatic = any(mark.automatic for mark in behind)
            change += " Remove the breakpoints behind it, which nothing reads"
            if automatic and scheme.only_explicit():
                change += f", and send {inline(scheme.only_explicit(), quoting)}"
            elif automatic:
                change += f", the top-level {marker_name(call, quoting)} included"
            change += "."
        elif displaced := [mark for mark in call.marks if mark not in edits.mark(call, index + 1).marks]:
            least_useful = " and ".join(quoting.path(call.prompt.path(mark.position - 1)) for mark in displaced)
            change += f" To stay within {most} breakpoints, remove the one on {least_useful}."
        for other in self._with_another_marker(call):
            change += f" For {quoting.term(other.request.rules.model)}, the marker is {marker_name(other, quoting)}."
        return Advice(title, path, change)

    def _with_another_marker(self, example: Call) -> Iterator[Call]:
        """Where one prompt goes to several APIs, a call to each other one that lacks the breakpoint too."""
        named = {(example.scheme, example.request.spelling.marker_field)}
        for call in self.case.calls:
            api = call.scheme, call.request.spelling.marker_field
            if api not in named and places_its_own(call) and self._marked(call, last=False) is not call:
                named.add(api)
                if marker_name(call, PLAIN) != marker_name(example, PLAIN):
                    yield call

    def _example(self) -> Call:
        """A call to show in the advice: one that lacks the breakpoint, if any does."""
        calls = self.case.example_call(self.patterns[0]), *filter(places_its_own, self.case.calls)
        return next((call for call in calls if self._marked(call, last=False) is not call), calls[0])


class MarkFromTheEnd(AddBreakpoint):
    stage = Stage.HISTORY_BREAKPOINTS

    def __init__(self, case: Case, patterns: Sequence[Pattern], trailing: int, last: bool) -> None:
        super().__init__(case, patterns, last)
        self.choice = (MarkFromTheEnd, trailing)
        self._trailing = trailing

    def advice(self, quoting: Quoting) -> Advice:
        call, trailing = self._example(), self._trailing
        index, marker = max(len(call.prompt.blocks) - trailing - 1, 0), marker_name(call, quoting)
        if not trailing:
            title, change = "mark the newest block", f"Put {marker} on the newest block of every request."
            return self._advice(quoting, call, index, title=title, change=change)
        rest = "last block" if trailing == 1 else f"last {trailing} blocks"
        change = (
            f"Put {marker} on the block before the {rest} of every request ({quoting.path(call.prompt.path(index))} in "
            f"#{call.request.number}). The next request does not send the {rest} again."
        )
        return self._advice(quoting, call, index, title=f"mark the block before the {rest}", change=change)

    def _marked(self, call: Call, last: bool) -> Call:
        return edits.mark(call, len(call.prompt.blocks) - self._trailing, last)


class MarkWhatIsKept(AddBreakpoint):
    """Where the newest block ends in text that the next turn leaves out, it is split in front of that."""

    stage = Stage.HISTORY_BREAKPOINTS

    def advice(self, quoting: Quoting) -> Advice:
        call = self._example()
        index = len(call.prompt.blocks) - self.case.family.trailer_blocks - 1
        change = (
            f"The newest message ends in text that the next turn leaves out ({quoting.path(call.prompt.path(index))} "
            f"in #{call.request.number}). Send that text as a block of its own, and put {marker_name(call, quoting)} "
            "on the block before it."
        )
        title = "mark the part of the newest message that stays"
        return self._advice(quoting, call, index, title=title, change=change, splits=True)

    def _marked(self, call: Call, last: bool) -> Call:
        index = len(call.prompt.blocks) - self.case.family.trailer_blocks - 1
        block, kept = call.prompt.blocks[index], self.case.family.kept_parts.get(call.request.number)
        store, text, kept_text = self.case.diagnosis.store, text_of(block), text_of(kept) if kept else None
        if not (kept and text and kept_text) or common_bytes(store, text, kept_text) < kept_text.size:
            return edits.mark(call, index, last)  # the last turn of a conversation does not show what would stay
        rest = self.case.layouts.excerpt(block, [(kept_text.size, text.size)], block.role)
        halves = kept.replace(ends_message=False), rest.replace(ends_message=block.ends_message)
        return edits.mark(edits.split(call, index, halves) if rest.tokens else call, index + 1, last)


class MarkSharedText(AddBreakpoint):
    """At the end of the text that all requests share, or that a group's do. Groups can lie inside wider ones."""

    def __init__(
        self, case: Case, patterns: Sequence[Pattern], per: Per, last: bool, widest_only: bool = False
    ) -> None:
        super().__init__(case, patterns, last)
        self.choice = (MarkSharedText, per, widest_only)
        self._narrowest = max(per, Per.PERIOD)
        self._widest_only = widest_only
        self._boundaries: dict[tuple[Block, ...], tuple[int, tuple[Block, ...]]] = {}

    def advice(self, quoting: Quoting) -> Advice:
        call = self._example()
        position, halves = self._boundary(call)
        index, marker = position if halves else max(position - 1, 0), marker_name(call, quoting)
        path = quoting.path(call.prompt.path(index))
        shared = "all of these requests share" if self._narrowest == Per.PERIOD else "a group of conversations shares"
        if call.prompt.path(index) == call.request.spelling.plain_root:
            change = f"{path} cannot be marked, so send the text that {shared} in a developer message with {marker}."
        elif halves:
            change = f"Split {path} where it starts to vary, and put {marker} on the part that {shared}."
        else:
            change = f"Put {marker} where the text ends that {shared}: on {path} in #{call.request.number}."
        title = f"add a breakpoint at {path}"
        return self._advice(quoting, call, index, title=title, change=change, splits=bool(halves))

    def _marked(self, call: Call, last: bool) -> Call:
        position, halves = self._boundary(call)
        if halves:
            return edits.mark(edits.split(call, position, halves), position + 1, last)
        return edits.mark(call, position, last)

    def _boundary(self, call: Call) -> tuple[int, tuple[Block, ...]]:
        """The first block that is not wholly shared, and its two halves if it has to be split."""
        prompt = call.prompt
        front = prompt.blocks[prompt.tools_end : self.case.layouts.front_end(prompt)]
        if front not in self._boundaries:
            self._boundaries[front] = self._end_of_the_shared(front)
        count, halves = self._boundaries[front]
        return prompt.tools_end + count, halves

    def _end_of_the_shared(self, front: tuple[Block, ...]) -> tuple[int, tuple[Block, ...]]:
        layouts = self.case.layouts
        places = [
            (index, at, one.stretch)
            for index, block in enumerate(front)
            for at, one in enumerate(layouts.pieces(block))
        ]
        end, group = 0, None
        for count, (_, _, stretch) in enumerate(places, 1):
            filling = stretch.filling
            if filling.per > self._narrowest:
                break
            # A short text that narrows the group, such as a question that recurs, is not worth an entry of its own.
            narrows = filling.per == Per.GROUP and not (group is not None and group <= filling.group)
            if narrows and group is not None and self._widest_only:
                break
            if stretch.tokens >= LEAST_MOVE or (not narrows and end == count - 1):
                end, group = count, filling.group if narrows else group
        if end == len(places):
            return len(front), ()
        index, at, stretch = places[end]
        if not at or stretch.offset < LEAST_LOSS:
            return index, ()
        block, pieces = front[index], layouts.pieces(front[index])
        shared = layouts.join(pieces[:at], block.role, ends_message=False, is_trimmed=False)
        return index, (shared, layouts.join(pieces[at:], block.role, block.ends_message))


class ReachBack(AddBreakpoint):
    """A turn that adds many blocks keeps a breakpoint where the previous request ended."""

    stage = Stage.HISTORY_BREAKPOINTS

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        self._behind = {
            verdict.number: len(verdict.reading.call.prompt.blocks) - blocker.entry.position
            for verdict, blocker in case.blockers(pattern)
            if blocker.entry
        }

    def advice(self, quoting: Quoting) -> Advice:
        call = self._example()
        index = len(call.prompt.blocks) - self._behind[call.request.number] - 1
        change = (
            f"When a turn adds many blocks, keep {marker_name(call, quoting)} where the previous request ended "
            f"too ({quoting.path(call.prompt.path(index))} in #{call.request.number})."
        )
        return self._advice(quoting, call, index, title="keep a breakpoint at the previous turn", change=change)

    def _marked(self, call: Call, last: bool) -> Call:
        behind = self._behind.get(call.request.number)
        return call if behind is None else edits.mark(call, len(call.prompt.blocks) - behind)


class ImplicitMode(Fix):
    """A conversation gets the provider's own breakpoint back, which also finds the entries of its earlier turns."""

    name = "add_breakpoint"
    stage = Stage.SETTINGS

    def edit(self, call: Call) -> Call:
        if not _declines_the_automatic_one(call):
            return call
        prompt = call.prompt.replace(asked=call.prompt.asked._replace(explicit_only=False))
        return call.with_prompt(prompt, call.scheme.breakpoints(call.request, prompt))

    def advice(self, quoting: Quoting) -> Advice:
        explicit = next(filter(_declines_the_automatic_one, self.case.calls)).scheme.only_explicit()
        change = (
            f"Leave out {inline(explicit, quoting)}. With it, a request finds only the entries at its own "
            "markers. Without it, the provider marks the newest message too, and finds the previous turn's entry."
        )
        return Advice("let the provider mark the newest message", next(iter(explicit)), change)


def _declines_the_automatic_one(call: Call) -> bool:
    return call.prompt.asked.explicit_only and bool(call.scheme.only_explicit())
