"""Where the history lies in each turn of a conversation that keeps it inside one block."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.text.index import Index, Segment, clipped
from inspector.text.limits import LEAST_CHAIN, LEAST_COPY
from inspector.text.runs import SENTENCE_END
from inspector.tokens.passages import Passage

_Spans = tuple[int, int, tuple[int, int]]  # a history without its block


class InlineHistory(NamedTuple):
    """The history inside one block, as bytes of its text."""

    block: int
    start: int
    end: int
    newest: tuple[int, int]  # what this turn added

    @property
    def older(self) -> tuple[int, int]:
        return (self.newest[1], self.end) if self.is_newest_first else (self.start, self.newest[0])

    @property
    def is_newest_first(self) -> bool:
        return self.newest[1] < self.end


def find_histories(
    index: Index, blocks: Sequence[int], texts: Sequence[Passage], kept: Sequence[Segment], *, starts_elsewhere: bool
) -> Iterator[InlineHistory]:
    """`kept` holds what each later turn keeps of the one before. The first of these may lie in another block."""
    in_front = [_first_place(index, later) < one.start for one, later in pairwise(kept)]
    if not starts_elsewhere and 2 * sum(in_front) > len(in_front):
        found = _newest_first(index, texts, kept)
    elif starts_elsewhere or any(in_front[:1]):  # what the second turn kept of the first is no history
        found = _oldest_first(index, texts, *_seam_in_front(index, texts[0], texts[1], kept[1]))
    else:
        found = _oldest_first(index, texts, *_seam(index, texts[0], texts[1], kept[0]))
    for block, text, (start, end, newest) in zip(blocks, texts, found, strict=True):
        start, end, low, high = [index.store.character_start(text, byte) for byte in (start, end, *newest)]
        yield InlineHistory(block, start, end, (low, high))


def _first_place(index: Index, segment: Segment) -> int:
    """The byte at which it stood in the text that brought it."""
    return segment.origin - index.source(segment.origin).address


def _oldest_first(index: Index, texts: Sequence[Passage], end: int, at: int) -> Iterator[_Spans]:
    """The first text's history ends at `end`, which is `at` in the second."""
    start = _first_dropped(index, texts, end)
    yield start, end, (start, end)
    for old, text, later in zip(texts, texts[1:], [*texts[2:], None], strict=False):
        older = index.shared(text, old, (start, end))
        start, newest = min([at, *[low for low, high in older if high - low >= LEAST_COPY // 2]]), at
        if later and (segment := _last_kept(index, text, at, later)):
            end, at = _seam(index, text, later, segment)
        else:  # no turn keeps the last one, which ends where the text goes on as the one before it did
            end = min([low for low, high in index.shared(text, old) if at < low < high - LEAST_COPY], default=text.size)
        yield start, (end := max(end, newest)), (newest, end)


def _newest_first(index: Index, texts: Sequence[Passage], kept: Sequence[Segment]) -> Iterator[_Spans]:
    starts = [_first_place(index, one) for one in kept]
    start, end = starts[0], starts[0] + kept[0].size
    yield start, end, (start, end)
    for old, text, segment, brought in zip(texts, texts[1:], kept, [*starts[1:], starts[-1]], strict=False):
        end = max([segment.start, *[high for _, high in index.shared(text, old, (start, end))]])
        start = min(brought, segment.start)
        yield start, end, (start, segment.start)


def _last_kept(index: Index, text: Passage, start: int, later: Passage) -> Segment | None:
    """Of what a turn brought from `start` on, the last that the next has in its place, and so no trailer."""
    found = None
    for segment in index.segments(later):
        source = index.source(segment.origin)
        if source.text is text and segment.origin_end > source.address + start:
            if found and abs(segment.start - found.start - (segment.origin - found.origin)) > LEAST_COPY:
                break
            found = segment
    return found


def _seam(index: Index, old: Passage, text: Passage, kept: Segment) -> tuple[int, int]:
    """Where the old text's history ends, and that place in the new text. If it can, it ends a sentence."""
    store, end = index.store, kept.origin_end - index.source(kept.origin).address
    back = min(kept.size, LEAST_COPY)
    data = store.read_range(old, end - back, end + LEAST_CHAIN)
    same = Prefix.similarity(data, store.read_range(text, kept.end - back, kept.end + LEAST_CHAIN))
    if end - back + same < old.size:
        same = max(
            [min(found.end(), same) for found in SENTENCE_END.finditer(data) if found.start() < same], default=back
        )
    return end - back + same, kept.end - back + same


def _seam_in_front(index: Index, old: Passage, text: Passage, brought: Segment) -> tuple[int, int]:
    """The last place that the two have in common in front of what the new text brought, in each of them."""
    in_front = clipped(index.segments(text), 0, _first_place(index, brought))
    for segment in reversed(in_front):
        for start, end in index.shared(old, text, (segment.start, segment.end))[-1:]:
            if end - start >= LEAST_COPY:
                return end, index.shared(text, old, (start, end))[0][1]
    return 0, 0


def _first_dropped(index: Index, texts: Sequence[Passage], end: int) -> int:
    """Where the history starts in the first turn. Until a window drops some of it, it is like any other opening."""
    text, last = texts[0], texts[-1]
    kept = [span for span in index.shared(text, last) if span[1] - span[0] >= LEAST_COPY and span[0] < end]
    edges = [0, *[edge for span in kept for edge in span], end]
    gaps = [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if high - low >= LEAST_COPY]
    if not gaps:
        return end
    at = max([high for _, high in index.shared(last, text, (0, gaps[-1][0]))], default=0)
    behind = next((one for one in index.segments(last) if one.end - max(one.start, at) >= LEAST_COPY), None)
    has_slid = behind is not None and index.source(behind.origin).text in texts[:-1]
    start = gaps[-1][0]
    is_gone = index.store.read_range(text, start, min(gaps[-1][1], start + LEAST_CHAIN)) not in index.store.read(last)
    was_kept = any(high - low >= LEAST_COPY for low, high in index.shared(texts[1], text, gaps[-1]))
    return start if has_slid and is_gone and was_kept else end
