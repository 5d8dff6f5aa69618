"""Fills an index, by tracing each new text to the earlier texts that it copies."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from inspector.prompts.model import Prompt
from inspector.text.chains import chain, unwrapped
from inspector.text.index import ByteRange, Index, IndexedText, Segment, clipped
from inspector.text.limits import LEAST_CHAIN, LEAST_COPY, LONGEST_VALUE
from inspector.text.windows import WINDOW, Excerpt, Matches, Seed, Windows
from inspector.tokens.passages import Passage, PassageStore

_BATCH_BYTES = 1 << 19  # of unknown text, whose windows are looked up at once
_FEW_ROWS = 3
_UNSETTLED = 200  # requests. A call is logged when it ends, so a new one may have started before the latest ones

Sent = tuple[int, Prompt]  # with the number of its request
_Piece = tuple[int, int, int | None]  # its start and end in a text, and its latest address if it is known


@dataclass
class _Batch:
    texts: list[tuple[IndexedText, list[_Piece]]] = field(default_factory=list)
    excerpts: list[Excerpt] = field(default_factory=list)  # one for each unknown piece
    size: int = 0


class GrowingLog:
    """Indexes a log again and again, and traces only its latest prompts anew."""

    def __init__(self, store: PassageStore) -> None:
        self._store, self._indexer = store, Indexer(store)
        self._settled: list[tuple[int, tuple[int, ...]]] = []

    def index_of(self, prompts: Sequence[Sent]) -> Index:
        keys = [(number, prompt.digests) for number, prompt in prompts[:-_UNSETTLED]]
        if keys[: len(self._settled)] != self._settled:
            self._indexer, self._settled = Indexer(self._store), []
        self._indexer.add(prompts[len(self._settled) : len(keys)])
        self._settled = keys
        return self._indexer.copy().add(prompts[len(keys) :])


class Indexer:
    """Takes prompts in order of start. Equal pieces match by digest, and only the rest is read."""

    def __init__(self, store: PassageStore) -> None:
        self._store, self._index = store, Index(store)
        self._blocks: set[int] = set()
        self._pieces: dict[Passage, int] = {}  # their latest addresses
        self._windows = Windows()

    def copy(self) -> "Indexer":
        other = Indexer(self._store)
        other._index, other._windows = Index(self._store, self._index.sources), deepcopy(self._windows)
        other._blocks, other._pieces = self._blocks.copy(), self._pieces.copy()
        return other

    def add(self, prompts: Iterable[Sent]) -> Index:
        """Gives the index of all prompts so far, which later ones will add to."""
        batch = _Batch()
        for number, prompt in prompts:
            for block in [block for block in prompt.blocks if block.digest not in self._blocks]:
                self._blocks.add(block.digest)
                for one in block.fields:
                    if one.passage.size >= LEAST_COPY and one.form != "summary" and one.passage not in self._index:
                        self._enter(one.passage, number, batch)
                if batch.size >= _BATCH_BYTES:
                    self._trace(batch)
                    batch = _Batch()
        self._trace(batch)
        return self._index

    def _enter(self, text: Passage, number: int, batch: _Batch) -> None:
        """Gives it its addresses, and puts its unknown pieces into the batch."""
        source = self._index.append(text, number)
        address, at = source.address, 0
        pieces, addresses = [], {}
        for piece in text.leaves():
            known = self._pieces.get(piece)
            pieces.append((at, at + piece.size, known))
            if known is None:
                # With its surroundings, so that a chain can run through it.
                start = max(at - LEAST_CHAIN, 0)
                data = unwrapped(self._store.read_range(text, start, at + piece.size + LEAST_CHAIN))
                batch.excerpts.append(Excerpt(data, address + start, address))
                batch.size += len(data)
            addresses[piece] = address + at
            at += piece.size
        self._pieces.update(addresses)
        batch.texts.append((source, pieces))

    def _trace(self, batch: _Batch) -> None:
        unknown = zip(batch.excerpts, self._windows.add(batch.excerpts), strict=True)
        for source, pieces in batch.texts:
            copies: list[Segment] = []  # their origins are still only addresses that hold the same
            for start, end, known in pieces:
                if known is not None:
                    _append(copies, Segment(start, end, known))
                    continue
                excerpt, matches = next(unknown)
                if matches:
                    for copy in self._copies(source, (start, end), excerpt, matches):
                        _append(copies, copy)
            source.segments = self._traced(copies, source.text.size, source.address)

    def _copies(self, source: IndexedText, piece: ByteRange, excerpt: Excerpt, matches: Matches) -> list[Segment]:
        seeds, places, stock = matches
        start = excerpt.address - source.address
        copies: list[Segment] = []
        gaps = [(piece[0] - start, piece[1] - start)]
        while gaps:
            low, high = gaps.pop()
            near = seeds[bisect_left(seeds, (low - WINDOW + 1,)) : bisect_left(seeds, (high,))]
            if stock:
                near = [seed for seed in near if seed[0] not in stock] or near
            found = []
            for seed in _likeliest(near):
                if found := clipped(_telling(self._chain(excerpt.data, *seed), places, stock), low, high):
                    break
            if not found:
                continue
            copies += [Segment(one.start + start, one.end + start, one.origin) for one in found]
            for gap in zip([low, *[one.end for one in found]], [*[one.start for one in found], high], strict=True):
                # At the edge of the piece, a short gap can be the end of a long copy.
                is_at_an_edge = gap[0] + start == piece[0] > 0 or gap[1] + start == piece[1] < source.text.size
                if gap[1] - gap[0] >= (1 if is_at_an_edge else LEAST_COPY):
                    gaps.append(gap)
        return sorted(copies)

    def _chain(self, data: bytes, at: int, address: int) -> list[Segment]:
        source = self._index.source(address)
        old_at = address - source.address
        start = max(old_at - at - LONGEST_VALUE, 0)
        old = unwrapped(self._store.read_range(source.text, start, old_at + len(data) - at + LONGEST_VALUE))
        matches = chain(data, old, at, old_at - start)
        return [Segment(new, new + size, source.address + start + was) for new, was, size in matches]

    def _traced(self, copies: Sequence[Segment], size: int, address: int) -> tuple[Segment, ...]:
        segments: list[Segment] = []
        at = 0
        for copy in copies:
            _append(segments, Segment(at, copy.start, address + at))
            source = self._index.source(copy.origin)
            shift = copy.start - (copy.origin - source.address)
            for one in clipped(source.segments, copy.start - shift, copy.end - shift):
                _append(segments, Segment(one.start + shift, one.end + shift, one.origin))
            at = copy.end
        _append(segments, Segment(at, size, address + at))
        return tuple(segments)


def _append(segments: list[Segment], segment: Segment) -> None:
    if segments and (segments[-1].end, segments[-1].origin_end) == (segment.start, segment.origin):
        segments[-1] = Segment(segments[-1].start, segment.end, segments[-1].origin)
    elif segment.start < segment.end:
        segments.append(segment)


def _telling(chain: list[Segment], places: Sequence[int], stock: set[int]) -> list[Segment]:
    """Stock wording lines up with any text of its kind, so a chain begins and ends at a match that says more."""
    if not stock:
        return chain
    windows = [places[bisect_left(places, one.start) : bisect_right(places, one.end - WINDOW)] for one in chain]
    telling = [
        at
        for at, one in enumerate(chain)
        if one.size >= LEAST_CHAIN or 2 * len(stock.intersection(windows[at])) < len(windows[at])
    ]
    return chain[telling[0] : telling[-1] + 1] if telling else []


def _likeliest(seeds: Sequence[Seed]) -> Iterable[Seed]:
    """A seed from the longest row that lines up with one earlier text, and then those at the two edges."""
    rows: dict[int, list[Seed]] = {}
    for seed in seeds:
        rows.setdefault((seed[1] - seed[0]) // LONGEST_VALUE, []).append(seed)
    if not rows:
        return []
    longest = max(rows.values(), key=lambda row: row[-1][0] - row[0][0])
    middle = longest[len(longest) // 2]
    if longest[-1][0] - longest[0][0] < WINDOW and len(rows) > _FEW_ROWS:
        return [middle]  # these are stock phrases, each from another place
    return dict.fromkeys([middle, seeds[0], seeds[-1]])
