"""Earlier messages stay as they were first sent."""

from collections import Counter
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.differences import SIGNED_URL
from inspector.diagnosis.families.kinship import KEEPS_CHANGING
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Change, Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes.case import Case
from inspector.fixes.editing import opaque_block, shifted, with_blocks
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.kinds.move_volatile import moving_advice
from inspector.prompts.compare import shared_tokens, text_of
from inspector.prompts.model import Block

MOST_GROWTH = 2  # history that is kept is still trimmed once the prompt has doubled
_STOP_EDITING = "Send earlier messages byte for byte as they were first sent, and put anything new at the end."
_STOP_SLIDING = (
    "Stop dropping the oldest turn on each request. Keep the whole history until the prompt has doubled, "
    "and then trim it in one step."
)


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.CHANGED,), (Spot.WINDOW, Spot.HISTORY))
    rewritten = [pattern for pattern in patterns if _is_rewritten_in_place(case, pattern)]
    if patterns:
        yield MoveOutOfHistory(case, patterns, rewritten[0]) if rewritten else KeepHistory(case, patterns)


class KeepHistory(Fix):
    name = "keep_history"
    stage = Stage.HISTORY

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        turns, troubled = self.case.family.turns, {number for pattern in self.patterns for number in pattern.requests}
        histories: dict[int, tuple[Block, ...]] = {}
        mended, result = set(), []
        for call in calls:
            number, prompt = call.request.number, call.prompt
            history, turn = prompt.blocks[prompt.system_end :], turns.get(number)
            if (
                turn
                and not turn.compacted
                and turn.previous in histories
                and (number in troubled or turn.previous in mended)
            ):
                earlier = histories[turn.previous]
                kept = earlier[: len(earlier) - turn.dropped] + history[len(history) - turn.added :]
                shift, start = len(kept) - len(history), prompt.system_end
                marks = [shifted(mark, shift) if mark.position > start else mark for mark in call.marks]
                whole = with_blocks(call, start, kept + self._trailer(call), prompt.tools_end, start, marks)
                if whole.prompt.tokens <= MOST_GROWTH * prompt.tokens:
                    call, history = whole, kept
                    mended.add(number)
            histories[number] = history
            result.append(call)
        return result

    def advice(self, voice: Voice) -> Advice:
        pattern = max(self.patterns, key=lambda pattern: pattern.lost_tokens)
        named, messages = self.case.named(pattern), self.case.example(pattern)[0].reading.call.prompt.messages_key
        spots = {one.key.site.spot for one in self.patterns}
        if pattern.key.site.spot == Spot.WINDOW:
            change = _STOP_SLIDING + f" {_STOP_EDITING}" * (Spot.HISTORY in spots)
            return Advice("trim history rarely, in large steps", messages, change)
        and_the_window = f" {_STOP_SLIDING}" * (Spot.WINDOW in spots)
        if named.naming.subject == SIGNED_URL:
            change = "Sign the URL once for the whole conversation and send that same URL every time, or send the file."
            return Advice("keep the signed URL the same", named.place.path, change + and_the_window)
        return Advice("send history as it was first sent", messages, _STOP_EDITING + and_the_window)

    def _trailer(self, call: Call) -> tuple[Block, ...]:
        return ()


class MoveOutOfHistory(KeepHistory):
    """For a message that holds the current state. What is new in it goes to the end, and the message stays."""

    name = "move_volatile"

    def __init__(self, case: Case, patterns: Sequence[Pattern], rewritten: Pattern) -> None:
        super().__init__(case, patterns)
        self._rewritten = rewritten
        self._varying: dict[int, float] = {}
        for verdict, hurdle in case.hurdles(rewritten):
            if (found := hurdle.difference) and found.blocks and found.old_blocks and verdict.baseline:
                block = verdict.reading.call.prompt.blocks[found.blocks.start]
                other = case.diagnosis[verdict.baseline].reading.call.prompt.blocks[found.old_blocks.start]
                self._varying[verdict.number] = block.tokens - shared_tokens(case.diagnosis.store, block, other)

    def advice(self, voice: Voice) -> Advice:
        return moving_advice(self.case, self._rewritten, voice)

    def _trailer(self, call: Call) -> tuple[Block, ...]:
        number = call.request.number
        return (opaque_block(number, self._varying[number]),) if number in self._varying else ()


def _is_rewritten_in_place(case: Case, pattern: Pattern) -> bool:
    """Whether it is always the same text message that changes, with a value or turn after turn."""
    if pattern.key.site.spot != Spot.HISTORY:
        return False
    places: Counter[tuple[int, int]] = Counter()
    for verdict, hurdle in case.hurdles(pattern):
        prompt, found = verdict.reading.call.prompt, hurdle.difference
        if found and found.blocks and found.old_blocks and text_of(prompt.blocks[found.blocks.start]):
            places[verdict.conversation, found.blocks.start - prompt.system_end] += 1
            earlier = case.diagnosis[verdict.baseline or verdict.number].reading.call.prompt
            if len(set(earlier.digests[earlier.system_end :]).difference(prompt.digests)) > KEEPS_CHANGING:
                return False  # the others change with it
    conversations = len({conversation for conversation, _ in places})
    if len(places) > conversations or 2 * places.total() <= len(pattern.requests):
        return False
    return max(places.values()) >= KEEPS_CHANGING or case.change(pattern) == Change.VOLATILE_VALUE
