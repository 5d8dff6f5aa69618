"""Answers "was this text sent before, and where?".

Each distinct text gets a range of addresses. Every byte of it has an origin: the address at which it was first sent.
So two stretches are the same text if their origins are the same.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from xxhash import xxh3_64_intdigest as digest_of

from inspector.basics.value import Value
from inspector.prompts.model import Block, Prompt
from inspector.text.chains import chain, unwrapped
from inspector.text.limits import LEAST_CHAIN, LEAST_COPY, LONGEST_VALUE
from inspector.tokens.passages import Passage, PassageStore

_WINDOW = 64  # bytes that are looked up at once: about a dozen words
# A window starts behind each of these, which is about one byte in twenty in any script.
_TRIGGERS = b"pwyPWY7" + bytes(range(0x85, 0xC0, 16))
_TRIGGERS_AS_ZEROS = bytes.maketrans(_TRIGGERS, bytes(len(_TRIGGERS)))
_MOST_WINDOWS = 1 << 17  # of recent text. Of older text, one in `_THINNED_TO` is kept, which bounds the memory
_THINNED_TO = 16

ByteRange = tuple[int, int]  # of bytes
_Seed = tuple[int, int]  # a place in a text, and an address that has the same window


class Segment(Value, frozen=True, order=True):
    start: int
    end: int
    origin: int

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def origin_end(self) -> int:
        return self.origin + self.end - self.start


class IndexedText(Value, frozen=True):
    """A text as it was first sent."""

    text: Passage
    address: int
    sender: int  # the number of its request
    segments: tuple[Segment, ...]


class Index:
    """Takes prompts in order of start. Equal pieces match by digest, and only the rest is read."""

    def __init__(self, store: PassageStore) -> None:
        self.store = store
        self._blocks: set[int] = set()
        self._by_text: dict[Passage, IndexedText] = {}
        self._sources: list[IndexedText] = []
        self._addresses: list[int] = []
        self._end = 0
        self._pieces: dict[Passage, int] = {}  # their latest addresses
        self._windows: dict[int, int] = {}  # likewise, by digest
        self._old_windows: dict[int, int] = {}
        self._stock: set[int] = set()  # the windows that some text has twice, as each line of a log has its wording

    def add(self, prompt: Prompt, number: int) -> None:
        for block in [block for block in prompt.blocks if block.digest not in self._blocks]:
            self._blocks.add(block.digest)
            for field in block.fields:
                if field.passage.size >= LEAST_COPY and field.form != "summary" and field.passage not in self._by_text:
                    self._add(field.passage, number)

    def segments(self, text: Passage) -> tuple[Segment, ...]:
        """They cover it, unless it is too short to be traced."""
        source = self._by_text.get(text)
        return source.segments if source else ()

    def source(self, address: int) -> IndexedText:
        return self._sources[bisect_right(self._addresses, address) - 1]

    def sender(self, segment: Segment) -> int:
        """The request that first had it."""
        return self.source(segment.origin).sender

    def known_bytes(self, block: Block, number: int) -> int:
        """Those that a request before this one had."""
        segments = [segment for field in block.fields for segment in self.segments(field.passage)]
        return sum([segment.size for segment in segments if self.sender(segment) != number])

    def shared(self, text: Passage, other: Passage, within: ByteRange | None = None) -> list[ByteRange]:
        """The spans of a text that stand in the other too, or `within` a part of it."""
        theirs = clipped(self.segments(other), *within) if within else self.segments(other)
        origins = sorted([(segment.origin, segment.origin_end) for segment in theirs])
        ends = list(accumulate([end for _, end in origins], max))
        spans = []
        for segment in self.segments(text):
            done, shift = segment.origin, segment.start - segment.origin
            for start, end in islice(origins, bisect_right(ends, done), None):
                if start >= segment.origin_end:
                    break
                if (start := max(start, done)) < (end := min(end, segment.origin_end)):
                    spans.append((start + shift, end + shift))
                    done = end
        return spans

    def _add(self, text: Passage, number: int) -> None:
        address, at = self._end, 0
        copies: list[Segment] = []  # their origins are still only addresses that hold the same
        windows: dict[int, int] = {}
        pieces = {}
        for piece in text.leaves():
            if (known := self._pieces.get(piece)) is None:
                found = self._copies(text, (at, at + piece.size), address, windows)
            else:
                found = [Segment(at, at + piece.size, known)]
            for copy in found:
                _append(copies, copy)
            pieces[piece] = address + at
            at += piece.size
        source = self._by_text[text] = IndexedText(text, address, number, self._traced(copies, text.size, address))
        self._sources.append(source)
        self._addresses.append(address)
        self._end += text.size + 1  # so that no segment runs on into the next text
        self._pieces.update(pieces)
        self._remember(windows)

    def _remember(self, windows: dict[int, int]) -> None:
        recent = self._windows
        recent.update(windows)
        if len(self._stock) > _MOST_WINDOWS:
            self._stock.clear()
        if len(recent) > _MOST_WINDOWS:
            items = iter(recent.items())
            self._old_windows.update([item for item in islice(items, len(recent) // 2) if not item[0] % _THINNED_TO])
            self._windows = dict(items)

    def _copies(self, text: Passage, piece: ByteRange, address: int, windows: dict[int, int]) -> list[Segment]:
        """Of one piece, which is read with its surroundings so that a chain can run through it."""
        start = max(piece[0] - LEAST_CHAIN, 0)
        data = unwrapped(self.store.read_range(text, start, piece[1] + LEAST_CHAIN))
        sizes = map(len, data[:-_WINDOW].translate(_TRIGGERS_AS_ZEROS).split(b"\0")[:-1])
        places = [size + count for count, size in enumerate(accumulate(sizes), 1)]
        if piece[1] == text.size:  # a short text may have no trigger
            places.append(max(len(data) - _WINDOW, 0))
        digests = [digest_of(data[at : at + _WINDOW]) for at in places]
        recent, old, stock, offset = self._windows, self._old_windows, self._stock, address + start
        own = list(zip(places, digests, strict=True))
        stock.update([digest for at, digest in own if windows.setdefault(digest, offset + at) != offset + at])
        seeds = [(at, recent.get(one) or old[one]) for at, one in own if one in recent or one in old]
        plain = {at for at, digest in own if digest in stock} if seeds and stock else set()
        copies: list[Segment] = []
        gaps = [(piece[0] - start, piece[1] - start)]
        while gaps and seeds:
            low, high = gaps.pop()
            near = [seed for seed in seeds if low - _WINDOW < seed[0] < high]
            chains = self._chains(data, [seed for seed in near if seed[0] not in plain] or near)
            found = next(filter(None, (clipped(_telling(one, places, plain), low, high) for one in chains)), [])
            copies += [Segment(one.start + start, one.end + start, one.origin) for one in found]
            if found:
                edges = [low, *[edge for one in found for edge in (one.start, one.end)], high]
                for gap in zip(edges[::2], edges[1::2], strict=True):
                    # At the edge of the piece, a short gap can be the end of a long copy.
                    is_at_an_edge = gap[0] + start == piece[0] > 0 or gap[1] + start == piece[1] < text.size
                    if gap[1] - gap[0] >= (1 if is_at_an_edge else LEAST_COPY):
                        gaps.append(gap)
        return sorted(copies)

    def _chains(self, data: bytes, seeds: Sequence[_Seed]) -> Iterator[list[Segment]]:
        for at, address in _likeliest(seeds):
            source = self.source(address)
            old_at = address - source.address
            start = max(old_at - at - LONGEST_VALUE, 0)
            old = unwrapped(self.store.read_range(source.text, start, old_at + len(data) - at + LONGEST_VALUE))
            matches = chain(data, old, at, old_at - start)
            yield [Segment(new, new + size, source.address + start + was) for new, was, size in matches]

    def _traced(self, copies: Sequence[Segment], size: int, address: int) -> tuple[Segment, ...]:
        segments: list[Segment] = []
        at = 0
        for copy in copies:
            _append(segments, Segment(at, copy.start, address + at))
            source = self.source(copy.origin)
            shift = copy.start - (copy.origin - source.address)
            for one in clipped(source.segments, copy.start - shift, copy.end - shift):
                _append(segments, Segment(one.start + shift, one.end + shift, one.origin))
            at = copy.end
        _append(segments, Segment(at, size, address + at))
        return tuple(segments)


def clipped(segments: Sequence[Segment], start: int, end: int) -> list[Segment]:
    return [
        Segment(low := max(one.start, start), min(one.end, end), one.origin + low - one.start)
        for one in segments
        if max(one.start, start) < min(one.end, end)
    ]


def _append(segments: list[Segment], segment: Segment) -> None:
    if segments and (segments[-1].end, segments[-1].origin_end) == (segment.start, segment.origin):
        segments[-1] = Segment(segments[-1].start, segment.end, segments[-1].origin)
    elif segment.start < segment.end:
        segments.append(segment)


def _telling(chain: list[Segment], places: Sequence[int], plain: set[int]) -> list[Segment]:
    """Stock wording lines up with any text of its kind, so a chain begins and ends at a match that says more."""
    if not plain:
        return chain
    windows = [places[bisect_left(places, one.start) : bisect_right(places, one.end - _WINDOW)] for one in chain]
    telling = [
        at
        for at, one in enumerate(chain)
        if one.size >= LEAST_CHAIN or 2 * len(plain.intersection(windows[at])) < len(windows[at])
    ]
    return chain[telling[0] : telling[-1] + 1] if telling else []


def _likeliest(seeds: Sequence[_Seed]) -> Iterator[_Seed]:
    """A seed from the longest row that lines up with one earlier text, and then those at the two edges."""
    rows: dict[int, list[_Seed]] = {}
    for seed in seeds:
        rows.setdefault((seed[1] - seed[0]) // LONGEST_VALUE, []).append(seed)
    if rows:
        longest = max(rows.values(), key=lambda row: row[-1][0] - row[0][0])
        yield from dict.fromkeys([longest[len(longest) // 2], seeds[0], seeds[-1]])
