"""A transcript that grows inside one block is sent as one block for each turn."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.verdict import Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes import showing
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.transcripts import Transcript
from inspector.prompts.model import Block


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.NO_BREAKPOINT,), (Spot.GROWING_BLOCK,))
    if patterns and not case.open_patterns((Cause.CHANGED,), (Spot.GROWING_BLOCK,)):
        yield SplitTurns(case, patterns)


class SplitTurns(Fix):
    name = "split_turns"
    stage = Stage.HISTORY

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        turns, result = self.case.family.turns, []
        next_growth = {turn.previous: turn.growth for turn in turns.values() if turn.growth}
        earlier_turns: dict[int, tuple[tuple[Block, ...], int]] = {}  # with the bytes that they cover
        for call in calls:
            number = call.request.number
            turn, later = turns.get(number), next_growth.get(number)
            own = turn.growth if turn else None
            if growth := later or own:
                blocks, start = earlier_turns.get(turn.previous, ((), 0)) if turn and own else ((), 0)
                end = later.at if later else growth.at + growth.size
                blocks, start = (blocks, start) if start <= end else ((), 0)
                transcript = Transcript(self.case, call, growth.block)
                newest = transcript.cut(start, end)
                call = transcript.replaced(blocks, newest, transcript.cut(end))
                earlier_turns[number] = blocks + newest, end
            result.append(call)
        return result

    def advice(self, voice: Voice) -> Advice:
        verdict, hurdle = self.case.example(self.patterns[0])
        call, index = verdict.reading.call, hurdle.shared_end.block if hurdle.shared_end else 0
        path, first = call.prompt.path(index), showing.opening(self.case.diagnosis.store, call, index, voice)
        change = (
            f"Send the transcript in {voice.path(path)} as one text block for each turn, and put "
            f"{showing.marker_name(call, voice)} on the newest turn. An entry can end only where a block does."
        )
        before = showing.body(call, showing.shown(call, index, f"{first} …newest turn"))
        after = showing.body(
            call, showing.shown(call, index, first, False), showing.shown(call, index, "…newest turn", True)
        )
        return Advice(f"send one block for each turn of {voice.path(path)}", path, change, before, after)
