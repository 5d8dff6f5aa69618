"""Takes the blocks of a family's template apart into stretches, and makes new blocks of those."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise, takewhile
from operator import attrgetter
from typing import NamedTuple

from inspector.families.family import Family
from inspector.families.sharing import LEAST_MOVE, Per
from inspector.families.template import CONSTANT, HISTORY, Filling, Stretch, front_end
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block, Field, Prompt
from inspector.prompts.parts import make_block
from inspector.text.limits import LONGEST_VALUE
from inspector.tokens.passages import Passage
from inspector.tokens.vocabulary import BYTES_PER_TOKEN

PER_REQUEST = Filling(Per.REQUEST)
_TOKENS = attrgetter("tokens")
_ENDS_A_SENTENCE = re.compile(rb"(?:\n|[.!?] |\xe3\x80\x82)\s*\Z")
_GOES_ON = re.compile(rb"""[ ,.;:)\]"']""")
# What introduces a part and what closes it: lines with no sentence in them, and brackets or a closing tag.
_TITLE = re.compile(rb"(?:\A|(?<=\n\n))(?:[^\n.!?\xe3]+\n)+\Z|(?:\A|(?<=\n))(?:#.*|.{,60}:|<[^/\n]*>)\n\Z")
_CLOSING = re.compile(rb"(?:[ \t]*(?:[]})]+,?|</[\w-]+>)(?:\n+|\Z))+")


class Piece(NamedTuple):
    block: Block
    stretch: Stretch


class Layouts:
    def __init__(self, family: Family) -> None:
        self._family, self._store = family, family.store
        self._cuts = dict(family.template.cuts)
        self._pieces: dict[Block, list[Piece]] = {}
        self._made: dict[tuple[str, bool, bool, tuple[int, ...]], Block] = {}
        self._written: dict[tuple[str, Filling], Piece] = {}
        self._edges: dict[int, tuple[bytes, bytes]] = {}  # of constant stretches, by their spelling

    def front_end(self, prompt: Prompt) -> int:
        return front_end(prompt, self._cuts)

    def knows(self, block: Block) -> bool:
        return block.digest in self._cuts

    def pieces(self, block: Block) -> Sequence[Piece]:
        if (pieces := self._pieces.get(block)) is None:
            pieces = self._pieces[block] = [Piece(block, stretch) for stretch in self._cuts[block.digest]]
        return pieces

    def parted(self, block: Block, is_taken: Callable[[Filling], bool]) -> tuple[list[Piece], list[Piece]]:
        """What stays of a block, and what goes. A whole part takes its title along, and a value leaves a stand-in."""
        # A first turn's transcript can be empty, and must not end up as a block of its own.
        pieces = [one for one in self.pieces(block) if one.stretch.tokens or one.stretch.filling is not HISTORY]
        groups = [list(run) for _, run in groupby(pieces, lambda piece: is_taken(piece.stretch.filling))]
        kept: list[Piece] = []
        taken: list[Piece] = []
        values = []
        for at, group in enumerate(groups):
            if not group or not is_taken(filling := group[0].stretch.filling):
                kept += group
                continue
            following = groups[at + 1] if at + 1 < len(groups) else []
            in_front = self._edges_of(kept[-1])[1] if kept else b"\n"
            behind = self._edges_of(following[0])[0] if following else b""
            is_inline = not _ENDS_A_SENTENCE.search(in_front) or _GOES_ON.match(behind)
            if is_inline and sum([one.stretch.tokens for one in group]) < LEAST_MOVE and self._is_a_value(group):
                values.append(self._text(group).decode())
                kept.append(self.written(_stand_in(filling), kept[-1].stretch.filling if kept else CONSTANT))
                continue
            if filling.slot in self._always_filled:
                group = [*self._take_title(kept, group[0]), *group, *self._take_closing(following, filling)]
            taken += group
        if values:
            filling = next(one[0].stretch.filling for one in groups if one and is_taken(one[0].stretch.filling))
            name = _stand_in(filling)
            given = f"{name} = {values[0]}" if len(set(values)) == 1 else f"{name}, in order = {' | '.join(values)}"
            taken.insert(0, self.written(f"{given}\n", filling))
        return self._respaced(kept) if taken else kept, taken

    def written(self, text: str, filling: Filling) -> Piece:
        """Text of the fix's own."""
        if (text, filling) not in self._written:
            rules = self._family.calls[0].request.rules
            counting, passage = self._store.countings.of(rules), self._store.add(text.encode())
            tokens = self._store.count(passage, counting.vocabulary) * (1 if counting.is_own else rules.token_scale)
            stretch = Stretch(passage.digest, passage.digest, 0, passage.size, 0, tokens, filling)
            self._written[text, filling] = Piece(text_block("user", passage, tokens), stretch)
        return self._written[text, filling]

    def join(self, pieces: Sequence[Piece], role: str, ends_message: bool, is_trimmed: bool = True) -> Block:
        """The pieces are one whole block, or all text. `is_trimmed` leaves out the line feeds in front of what went."""
        block = pieces[0].block
        is_in_place = (role, ends_message) == (block.role, block.ends_message)
        if pieces == self._pieces.get(block) and (is_in_place or text_of(block) is None):
            return block
        key = (role, ends_message, is_trimmed, tuple([piece.stretch.spelling for piece in pieces]))
        if key not in self._made:
            self._made[key] = self._make(pieces, role, ends_message, is_trimmed)
        return self._made[key]

    def excerpt(self, block: Block, spans: Sequence[tuple[int, int]], role: str, field: int = 0) -> Block:
        """Some bytes of a block, as a block of text that the template does not describe."""
        text, tokens = block.fields[field].passage, block.fields[field].tokens
        passage = self._store.excerpt([(text, *span) for span in spans])
        return text_block(role, passage, tokens * passage.size / max(text.size, 1))

    @cached_property
    def _always_filled(self) -> set[int]:
        """The slots that every request has. The title of any other has to stay, as it does where that is empty."""
        template = self._family.template
        prompts = [call.prompt for call in self._family.calls]
        fronts = {prompt.digests[prompt.tools_end : template.front_end(prompt)] for prompt in prompts}
        slots = {digest: {one.filling.slot for one in stretches} for digest, stretches in template.cuts.items()}
        return set(template.slots).intersection(*[set[int]().union(*map(slots.__getitem__, one)) for one in fronts])

    @cached_property
    def _meetings(self) -> dict[tuple[int, int], Piece]:
        """Each constant piece by its spelling and that of the next one, which is 0 at the end of a block."""
        prompts, cuts = [call.prompt for call in self._family.calls], self._family.template.cuts
        blocks = {block.digest: block for one in prompts for block in one.blocks[one.tools_end : front_end(one, cuts)]}
        return {
            meeting: piece
            for block in blocks.values()
            for piece, meeting in _with_the_next(self.pieces(block))
            if piece.stretch.filling is CONSTANT
        }

    def _respaced(self, pieces: list[Piece]) -> list[Piece]:
        """Where an optional part went, the text closes up as it does in the requests that never had it."""
        respaced = []
        for (piece, meeting), following in zip(_with_the_next(pieces), [*pieces[1:], None], strict=False):
            goes_on = following is not None and following.stretch.start == piece.stretch.end
            respaced.append(piece if goes_on else self._meetings.get(meeting, piece))
        return respaced

    def _is_a_value(self, group: Sequence[Piece]) -> bool:
        """Whether the pieces stand inside a line. An optional line brings its own line break."""
        text = self._text(group)
        return bool(text) and not text.startswith(b"\n") and not text.endswith(b"\n")

    def _take_title(self, kept: list[Piece], first: Piece) -> list[Piece]:
        count = sum(1 for _ in _constant_ones(takewhile(lambda one: one.block is kept[-1].block, reversed(kept))))
        pieces = kept[len(kept) - count :]
        text = b"".join([self._edges_of(piece)[1] for piece in pieces[-3:]])
        line_end = b"\n" if self._edges_of(first)[0].startswith(b"\n") and not text.endswith(b"\n") else b""
        found = _TITLE.search(text[-LONGEST_VALUE // 2 :] + line_end) if pieces else None
        if found is None or (not found.start() and len(text) > LONGEST_VALUE // 2):
            return []
        kept[len(kept) - count :], title = _cut(pieces, pieces[-1].stretch.end - len(found[0]) + len(line_end))
        return [Piece(block, stretch.replace(filling=first.stretch.filling)) for block, stretch in title]

    def _take_closing(self, following: list[Piece], filling: Filling) -> list[Piece]:
        pieces = list(_constant_ones(following))
        found = _CLOSING.match(b"".join([self._edges_of(piece)[0] for piece in pieces[:3]]))
        if found is None:
            return []
        closing, following[: len(pieces)] = _cut(pieces, pieces[0].stretch.start + found.end())
        return [Piece(block, stretch.replace(filling=filling)) for block, stretch in closing]

    def _edges_of(self, piece: Piece) -> tuple[bytes, bytes]:
        """Its first bytes and its last."""
        block, stretch = piece
        if stretch.spelling not in self._edges:
            text, start, end = block.fields[0].passage, stretch.start, stretch.end
            self._edges[stretch.spelling] = (
                self._store.read_range(text, start, min(start + LONGEST_VALUE, end)),
                self._store.read_range(text, max(end - LONGEST_VALUE, start), end),
            )
        return self._edges[stretch.spelling]

    def _text(self, pieces: Sequence[Piece]) -> bytes:
        """The bytes of pieces that are neighbours in one block."""
        return self._store.read_range(
            pieces[0].block.fields[0].passage, pieces[0].stretch.start, pieces[-1].stretch.end
        )

    def _make(self, pieces: Sequence[Piece], role: str, ends_message: bool, is_trimmed: bool) -> Block:
        ranges = [(block.fields[0].passage, stretch.start, stretch.end) for block, stretch in pieces]
        text, start, end = ranges[-1]
        if is_trimmed and end < text.size:
            tail = self._store.read_range(text, max(end - BYTES_PER_TOKEN, start + 1), end)
            ranges[-1] = text, start, end - len(tail) + len(tail.rstrip(b"\n"))
        stretches, byte, tokens = [], 0, 0.0
        for (_, stretch), (_, start, end) in zip(pieces, ranges, strict=True):
            stretches.append(stretch.replace(start=byte, end=byte + end - start, offset=tokens))
            byte, tokens = byte + end - start, tokens + stretch.tokens
        made = text_block(role, self._store.excerpt(_merged(ranges)), tokens)
        block, largest = max(pieces, key=lambda piece: piece.stretch.tokens)
        if largest.identity == max(self._cuts.get(block.digest, [largest]), key=_TOKENS).identity:
            made.tokens += block.tokens - block.fields[0].tokens  # a block's framing stays with most of its text
            made.lead = block.lead
        made.ends_message = ends_message
        self._cuts.setdefault(made.digest, tuple(stretches))
        return made


def cannot_move(block: Block) -> bool:
    """What the model said, a tool and a tool's result have to stay where they are."""
    return block.role == "assistant" or block.kind in ("tool", "tool_result")


def text_block(role: str, text: Passage, tokens: float) -> Block:
    return make_block(role, "text", (Field("text", ".text", text, round(tokens), "text"),))


def _merged(ranges: Sequence[tuple[Passage, int, int]]) -> list[tuple[Passage, int, int]]:
    """Neighbours as one range, so that the store's pieces stay whole and need not be read."""
    merged = [ranges[0]]
    for text, start, end in ranges[1:]:
        if merged[-1][0] is text and merged[-1][2] == start:
            merged[-1] = text, merged[-1][1], end
        else:
            merged.append((text, start, end))
    return merged


def _with_the_next(pieces: Sequence[Piece]) -> Iterator[tuple[Piece, tuple[int, int]]]:
    return zip(pieces, pairwise([*[piece.stretch.spelling for piece in pieces], 0]), strict=True)


def _stand_in(filling: Filling) -> str:
    return f"{{value {filling.slot}}}"


def _constant_ones(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The constant pieces at the start."""
    return takewhile(lambda piece: piece.stretch.filling is CONSTANT, pieces)


def _cut(pieces: Sequence[Piece], byte: int) -> tuple[list[Piece], list[Piece]]:
    """Neighbours in one block, as those in front of a byte and those from it on."""
    sides: tuple[list[Piece], list[Piece]] = [], []
    for block, one in pieces:
        for side, start, end in ((sides[0], one.start, min(one.end, byte)), (sides[1], max(one.start, byte), one.end)):
            if (start, end) == (one.start, one.end):
                side.append(Piece(block, one))
            elif start < end:
                spelling = hash((one.spelling, start - one.start, end - one.start))
                rate = one.tokens / (one.end - one.start)
                offset, tokens = one.offset + (start - one.start) * rate, (end - start) * rate
                part = one.replace(spelling=spelling, start=start, end=end, offset=offset, tokens=tokens)
                side.append(Piece(block, part))
    return sides
