"""Blocks, lines, items and keys keep the order and the spacing that they first had."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Change, Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes.case import Case
from inspector.fixes.editing import with_front
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.model import Block
from inspector.tokens.passages import Passage

_WORD = re.compile(r"\w+")


def propose(case: Case) -> Iterator[Fix]:
    patterns = [
        pattern
        for pattern in case.open_patterns((Cause.CHANGED,), (Spot.SLOT, Spot.ARRANGEMENT))
        if pattern.key.site.spot == Spot.ARRANGEMENT or case.change(pattern) in (Change.REORDERED, Change.WHITESPACE)
    ]
    if patterns:
        yield StableOrder(case, patterns)


class StableOrder(Fix):
    name = "stable_order"
    stage = Stage.ARRANGEMENT

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        super().__init__(case, patterns)
        self._words: dict[Passage, int] = {}

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        ends = [self.case.layouts.front_end(call.prompt) for call in calls]
        fronts = [call.prompt.blocks[call.prompt.tools_end : end] for call, end in zip(calls, ends, strict=True)]
        first_spellings: dict[tuple[str, int], Block] = {}
        spellings = {
            block: first_spellings.setdefault((block.role, self._words_of(block)), block)
            for block in dict.fromkeys(block for front in fronts for block in front)
        }
        stable = [tuple([spellings[block] for block in front]) for front in fronts]
        everywhere = set(stable[0]).intersection(*stable)
        ranks = {block: rank for rank, block in enumerate(stable[0]) if block in everywhere}
        result = []
        for call, end, front, blocks in zip(calls, ends, fronts, stable, strict=True):
            blocks = _in_first_order(blocks, ranks)
            if [block.digest for block in blocks] != [block.digest for block in front]:
                marks = [mark for mark in call.marks if call.prompt.tools_end < mark.position <= end]
                call = with_front(call, end, blocks, marks)
            result.append(call)
        return result

    def advice(self, voice: Voice) -> Advice:
        named = self.case.named(self._costliest())
        path = named.place.path.removesuffix(".text")
        if named.naming.change == Change.WHITESPACE:
            change = f"Build {voice.path(path)} with the same {named.naming.subject} on every request, byte for byte."
        else:
            change = f"Build {voice.path(path)} in one fixed order on every request, for example sorted."
        return Advice(f"keep {voice.path(path)} stable", path, change).with_doubt(self.doubt())

    def doubt(self) -> str:
        verdict = self.case.example(pattern := self._costliest())[0]
        if (baseline := self.case.diagnosis.baseline(verdict)) is None or self.case.change(pattern) != Change.REORDERED:
            return ""
        own, earlier = (sum(map(self._words_of, one.reading.call.prompt.blocks)) for one in (verdict, baseline))
        if own != earlier:
            return ""
        return "The same prompt is sent again in another order. If that is on purpose, there is nothing to fix."

    def _costliest(self) -> Pattern:
        return max(self.patterns, key=lambda pattern: pattern.lost_tokens)

    def _words_of(self, block: Block) -> int:
        """The same for blocks with the same words, in whatever order and spacing."""
        total = 0
        for piece in [piece for field in block.fields for piece in field.passage.leaves()]:
            if piece not in self._words:
                text = unicodedata.normalize("NFKC", self.case.diagnosis.store.read(piece).decode(errors="ignore"))
                self._words[piece] = sum(map(hash, _WORD.findall(text)))
            total += self._words[piece]
        return total


def _in_first_order(blocks: tuple[Block, ...], ranks: dict[Block, int]) -> tuple[Block, ...]:
    """The blocks that every request has change places among those of their role."""
    waiting: defaultdict[str, list[Block]] = defaultdict(list)
    for block in sorted([block for block in blocks if block in ranks], key=ranks.__getitem__, reverse=True):
        waiting[block.role].append(block)
    return tuple([waiting[block.role].pop() if block in ranks else block for block in blocks])
