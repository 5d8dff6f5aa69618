"""A transcript that has its newest turn first is sent oldest first, one block for each turn."""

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
    if case.open_patterns((Cause.CHANGED,), (Spot.GROWING_BLOCK,)):
        yield OldestFirst(case, case.open_patterns((Cause.CHANGED, Cause.NO_BREAKPOINT), (Spot.GROWING_BLOCK,)))


class OldestFirst(Fix):
    name = "keep_history"
    stage = Stage.HISTORY

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        turns = {
            number: turn for number, turn in self.case.family.turns.items() if turn.growth and turn.growth.newest_first
        }
        next_growth = {turn.previous: turn.growth for turn in turns.values()}
        sent: dict[int, tuple[Block, ...]] = {}
        result = []
        for call in calls:
            turn = turns.get(number := call.request.number)
            if growth := turn.growth if turn else next_growth.get(number):
                transcript, earlier = (
                    Transcript(self.case, call, growth.block),
                    sent.get(turn.previous, ()) if turn else (),
                )
                new = transcript.cut(growth.at, growth.at + growth.size) if earlier else transcript.cut(0)
                sent[number] = earlier + new
                call = transcript.replaced(earlier, new, ())
            result.append(call)
        return result

    def advice(self, voice: Voice) -> Advice:
        verdict = self.case.example(self.patterns[0])[0]
        call, turn = verdict.reading.call, self.case.family.turns[verdict.number]
        index = len(call.prompt.blocks) - turn.added - 1
        path, has_marks = call.prompt.path(index), call.scheme.takes_breakpoints
        change = f"{voice.path(path)} has its newest lines first. Send them oldest first, and add new ones at the end"
        change += f", as a block of their own with {showing.marker_name(call, voice)}." if has_marks else "."
        before = showing.body(call, showing.shown(call, index, "…newest lines\n…older lines"))
        after = showing.body(
            call,
            showing.shown(call, index, "…older lines", False),
            showing.shown(call, index, "…newest lines", has_marks),
        )
        return Advice(f"send {voice.path(path)} oldest first", path, change, before, after)
