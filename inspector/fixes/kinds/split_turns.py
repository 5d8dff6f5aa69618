"""A transcript that grows inside one block is sent as one block for each turn."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.families.turns import Growth
from inspector.diagnosis.verdict import Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes import showing
from inspector.fixes.case import Case
from inspector.fixes.editing import new_mark, shifted, with_blocks
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.model import Block, Field
from inspector.prompts.parts import make_block


def propose(case: Case) -> Iterator[Fix]:
    if patterns := case.open_patterns((Cause.NO_BREAKPOINT,), (Spot.GROWING_BLOCK,)):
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
                call, blocks = self._split(call, growth, blocks if start <= end else (), start * (start <= end), end)
                earlier_turns[number] = blocks, end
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

    def _split(
        self, call: Call, growth: Growth, earlier: tuple[Block, ...], start: int, end: int
    ) -> tuple[Call, tuple[Block, ...]]:
        prompt = call.prompt
        # Other fixes have changed only what stands in front of it.
        index = (
            growth.block + len(prompt.blocks) - len(self.case.diagnosis[call.request.number].reading.call.prompt.blocks)
        )
        block = prompt.blocks[index]
        field = block.fields[0]
        cut = []
        for low, high in pairwise((start, end, field.passage.size)):
            passage = self.case.diagnosis.store.excerpt([(field.passage, low, high)])
            tokens = round(field.tokens * (high - low) / field.passage.size)
            cut.append(
                [make_block(block.role, "text", (Field("text", ".text", passage, tokens, "text"),))] * (low < high)
            )
        turns = (*earlier, *cut[0])
        parts = [*turns, *cut[1]]
        parts[-1] = Block(parts[-1].digest, block.role, "text", parts[-1].fields, parts[-1].tokens, block.ends_message)
        marks = [
            shifted(mark, (len(parts) - 1) * (mark.position > index))
            for mark in call.marks
            if mark.position != index + 1 or mark.automatic
        ]
        # Where the provider looks back only at the ends of messages, the previous turn needs a breakpoint too.
        ends = {len(turns), len(earlier) * bool(call.scheme.only_explicit())} - {0}
        marks += [new_mark(call, index + 1)._replace(position=index + count) for count in ends]
        blocks = (*prompt.blocks[:index], *parts, *prompt.blocks[index + 1 :])
        system_end = prompt.system_end + (len(parts) - 1) * (index < prompt.system_end)
        return with_blocks(call, blocks, prompt.tools_end, system_end, marks), turns
