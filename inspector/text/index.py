"""Answers "was this text sent before, and where?".

Each distinct text gets a range of addresses. Every byte of it has an origin: the address at which it was first sent.
So two stretches are the same text if their origins are the same.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice

from inspector.basics.value import Thing, Value
from inspector.prompts.model import Block
from inspector.tokens.passages import Passage, PassageStore

ByteRange = tuple[int, int]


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


class IndexedText(Thing):
    """A text as it was first sent."""

    text: Passage
    address: int
    sender: int  # the number of its request
    segments: tuple[Segment, ...] = ()


class Index:
    """An `Indexer` fills it."""

    def __init__(self, store: PassageStore, sources: Iterable[IndexedText] = ()) -> None:
        self.store = store
        self.sources = list(sources)  # in order of address
        self._by_text = {source.text: source for source in self.sources}
        self._addresses = [source.address for source in self.sources]

    def __contains__(self, text: Passage) -> bool:
        return text in self._by_text

    def append(self, text: Passage, sender: int) -> IndexedText:
        # One address is left free, so that no segment runs on into the next text.
        address = self.sources[-1].address + self.sources[-1].text.size + 1 if self.sources else 0
        source = self._by_text[text] = IndexedText(text, address, sender)
        self.sources.append(source)
        self._addresses.append(address)
        return source

    def segments(self, text: Passage) -> tuple[Segment, ...]:
        """They cover it, unless it is too short to be traced."""
        source = self._by_text.get(text)
        return source.segments if source else ()

    def source(self, address: int) -> IndexedText:
        return self.sources[bisect_right(self._addresses, address) - 1]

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


def clipped(segments: Sequence[Segment], start: int, end: int) -> list[Segment]:
    return [
        Segment(low := max(one.start, start), min(one.end, end), one.origin + low - one.start)
        for one in segments
        if max(one.start, start) < min(one.end, end)
    ]
