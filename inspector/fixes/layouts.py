"""Takes the blocks of a family's template apart into stretches, and makes new blocks of those."""

from collections.abc import Sequence
from operator import attrgetter, xor
from typing import NamedTuple

from inspector.diagnosis.families.family import Family
from inspector.diagnosis.families.template import Stretch, front_end
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block, Field, Prompt
from inspector.prompts.parts import make_block
from inspector.tokens.passages import Passage

_MOST_TRIMMED = 64  # bytes
_TOKENS = attrgetter("tokens")


class Piece(NamedTuple):
    block: Block
    stretch: Stretch


class Layouts:
    def __init__(self, family: Family) -> None:
        self._store = family.store
        self._cuts = dict(family.template.cuts)
        self._orders = {digest: original.order for digest, original in family.originals.items()}
        self._pieces: dict[Block, list[Piece]] = {}
        self._halves: dict[tuple[Block, int], tuple[Block, Block]] = {}
        self._made: dict[tuple[str, bool, tuple[int, ...]], Block] = {}  # by place and stretches

    def front_end(self, prompt: Prompt) -> int:
        return front_end(prompt, self._cuts)

    def knows(self, block: Block) -> bool:
        return block.digest in self._cuts

    def stretches(self, block: Block) -> tuple[Stretch, ...]:
        return self._cuts[block.digest]

    def pieces(self, block: Block) -> Sequence[Piece]:
        if (pieces := self._pieces.get(block)) is None:
            pieces = self._pieces[block] = [Piece(block, stretch) for stretch in self._cuts[block.digest]]
        return pieces

    def join(self, pieces: Sequence[Piece], role: str, ends_message: bool) -> Block:
        """The pieces are one whole block, or all text."""
        block = pieces[0].block
        if pieces == self._pieces.get(block) and (role, ends_message) == _place(block):
            return block  # the usual case, told apart early since a prompt can have thousands of blocks
        stretches = tuple([piece.stretch for piece in pieces])
        if stretches == self._cuts[block.digest] and (text_of(block) is None or (role, ends_message) == _place(block)):
            return block
        # A stretch has the same identity whatever the order of its data.
        orders = [self._orders.get(piece.block.digest, 0) for piece in pieces]
        key = (role, ends_message, tuple(map(xor, [stretch.identity for stretch in stretches], orders)))
        if key not in self._made:
            self._made[key] = self._make(pieces, role, ends_message)
            self._orders[self._made[key].digest] = hash(tuple(orders)) * any(orders)
        return self._made[key]

    def reduced(self, block: Block, stretches: Sequence[Stretch]) -> Block:
        """With only some of its stretches."""
        order = self._orders.get(block.digest, 0)
        made = self._made.get((block.role, block.ends_message, tuple([one.identity ^ order for one in stretches])))
        return made or self.join([Piece(block, stretch) for stretch in stretches], block.role, block.ends_message)

    def halves(self, block: Block, at: int) -> tuple[Block, Block]:
        """Its first `at` stretches, and the rest."""
        if (block, at) not in self._halves:
            pieces, role = self.pieces(block), block.role
            first = self.join(pieces[:at], role, False)
            self._halves[block, at] = first, self.join(pieces[at:], role, block.ends_message)
        return self._halves[block, at]

    def _make(self, pieces: Sequence[Piece], role: str, ends_message: bool) -> Block:
        ranges = [(block.fields[0].passage, stretch.start, stretch.end) for block, stretch in pieces]
        ranges[-1] = self._without_its_separator(*ranges[-1])
        stretches, byte, tokens = [], 0, 0.0
        for (_, stretch), (_, start, end) in zip(pieces, ranges, strict=True):
            stretches.append(stretch.replace(start=byte, end=byte + end - start, offset=tokens))
            byte, tokens = byte + end - start, tokens + stretch.tokens
        made = make_block(role, "text", (Field("text", ".text", self._store.excerpt(ranges), round(tokens), "text"),))
        for block, stretch in pieces:
            if stretch == max(self._cuts[block.digest], key=_TOKENS):  # a block's framing stays with most of its text
                made.tokens += block.tokens - block.fields[0].tokens
                made.lead = made.lead or block.lead
        made.ends_message = ends_message
        self._cuts.setdefault(made.digest, tuple(stretches))
        return made

    def _without_its_separator(self, passage: Passage, start: int, end: int) -> tuple[Passage, int, int]:
        """The line feeds in front of text that is taken away go with it, as they would in the code."""
        if end < passage.size:
            tail = self._store.read_range(passage, max(end - _MOST_TRIMMED, start + 1), end)
            end -= len(tail) - len(tail.rstrip(b"\n"))
        return passage, start, end


def _place(block: Block) -> tuple[str, bool]:
    return block.role, block.ends_message
