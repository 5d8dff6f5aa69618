"""Blocks, lines, items and keys keep the order and the spacing that they first had."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TypeVar

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Spot
from inspector.families.sharing import Per
from inspector.families.template import CONSTANT, HISTORY
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.layouts import Piece
from inspector.prompts.model import Block
from inspector.prompts.quoting import Quoting
from inspector.text.changes import KEYS, ROWS, Change
from inspector.text.words import bag_of

_Item = TypeVar("_Item")
_HOW = {
    KEYS: "Write the JSON in {} with its keys sorted, as Python's sort_keys=True does.",
    ROWS: "Write the JSON in {} with its keys sorted, and its lists in one order, such as by id.",
}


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

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        layouts, result = self.case.layouts, []
        first_pieces: dict[int, Piece] = {}  # by identity
        first_blocks: dict[tuple[str, int], Block] = {}  # by their words
        stable: dict[Block, Block] = {}
        ranks: dict[int, int] = {}
        for call in calls:
            start, end = call.prompt.tools_end, layouts.front_end(call.prompt)
            for block in [block for block in call.prompt.blocks[start:end] if block not in stable]:
                stable[block] = self._as_first_written(block, first_pieces, first_blocks, ranks)
            exchanges = _with_their_answers([stable[block] for block in call.prompt.blocks[start:end]])
            places = [self._place(blocks) for blocks in exchanges]
            ordered = tuple(chain.from_iterable(_in_first_order(exchanges, places, ranks)))
            is_the_same = tuple([block.digest for block in ordered]) == call.prompt.digests[start:end]
            result.append(call if is_the_same else edits.freeze(call, start, end, ordered))
        return result

    def advice(self, quoting: Quoting) -> Advice:
        named = self.case.named(self._costliest())
        path, subject = named.place.path.removesuffix(".text"), named.naming.subject
        if named.naming.change == Change.WHITESPACE:
            change = f"Build {quoting.path(path)} with the same {subject} on every request, byte for byte."
        else:
            how = _HOW.get(subject, f"Send the {subject} at {{}} in one order on every request, for example sorted.")
            if subject == "blocks":
                path = path.partition("[")[0]
            change = how.format(quoting.path(path))
        return Advice(f"keep {quoting.path(path)} stable", path, change).with_doubt(self.doubt())

    def doubt(self) -> str:
        naming = self.case.named(self._costliest()).naming
        if naming.change != Change.REORDERED or naming.subject == KEYS:
            return ""
        return "If the order is on purpose or carries meaning, as in a ranking, there is nothing to fix."

    def _costliest(self) -> Pattern:
        return max(self.patterns, key=lambda pattern: pattern.lost_tokens)

    def _place(self, blocks: Sequence[Block]) -> tuple[object, int] | None:
        roles, digests = zip(*[(block.role, block.digest) for block in blocks], strict=True)
        return (roles[0] + roles[-1], hash(digests)) if all(map(self._is_steady, blocks)) else None

    def _is_steady(self, block: Block) -> bool:
        return block.kind == "text" and all(one.stretch.filling is CONSTANT for one in self.case.layouts.pieces(block))

    def _as_first_written(
        self, block: Block, pieces: dict[int, Piece], blocks: dict[tuple[str, int], Block], ranks: dict[int, int]
    ) -> Block:
        layouts, store = self.case.layouts, self.case.diagnosis.store
        own = list(layouts.pieces(block))
        if block.kind != "text" or self._is_steady(block):
            words = sum([bag_of(store.read(field.passage)) for field in block.fields])
            return blocks.setdefault((block.role + block.kind, words), block)
        counts = Counter([piece.stretch.identity for piece in own])
        # What is new on each request keeps its order, so retrieved documents are never ranked anew.
        fixed = [
            piece.stretch.filling.per < Per.REQUEST
            and not piece.stretch.filling.by_chance
            and piece.stretch.filling is not HISTORY
            for piece in own
        ]
        for at, piece in enumerate(own):
            first = pieces.setdefault(piece.stretch.identity, piece) if fixed[at] else piece
            if first.stretch.spelling != piece.stretch.spelling:
                own[at] = first
        places = [
            (piece.stretch.filling.slot, piece.stretch.identity)
            if is_fixed and counts[piece.stretch.identity] == 1
            else None
            for piece, is_fixed in zip(own, fixed, strict=True)
        ]
        return layouts.join(_in_first_order(own, places, ranks), block.role, block.ends_message, is_trimmed=False)


def _with_their_answers(blocks: Sequence[Block]) -> list[list[Block]]:
    """Each block by itself, but an example's question and its answer as one."""
    exchanges: list[list[Block]] = []
    for block in blocks:
        if block.role != "assistant" or not exchanges:
            exchanges.append([block])
            continue
        exchanges[-1].append(block)
        while exchanges[1:] and exchanges[-2][-1].role == "user" and not exchanges[-2][-1].ends_message:
            exchanges[-2:] = [exchanges[-2] + exchanges[-1]]
    return exchanges


def _in_first_order(
    items: list[_Item], places: Sequence[tuple[object, int] | None], ranks: dict[int, int]
) -> list[_Item]:
    """Items with a place, which is a kind and an identity, take turns among those of their kind. `ranks` is filled."""
    waiting: defaultdict[object, list[tuple[int, int]]] = defaultdict(list)
    for at, place in enumerate(places):
        if place:
            waiting[place[0]].append((ranks.setdefault(place[1], len(ranks)), at))
    queues = {kind: iter(sorted(own)) for kind, own in waiting.items()}
    return [items[next(queues[place[0]])[1]] if place else item for item, place in zip(items, places, strict=True)]
