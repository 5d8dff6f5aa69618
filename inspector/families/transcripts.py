"""Finds the conversations whose history is plain text: inside one block, or in blocks that all have one role.

Each turn of such a conversation brings text that the next turn keeps. So do a tenant's first request and the first
question about a document, but after those the requests go separate ways, where a conversation goes on in one line.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.caches.scheme import Call
from inspector.families.turns import Turn
from inspector.prompts.compare import text_of
from inspector.text.index import Index, Segment, clipped
from inspector.text.indexing import Indexer
from inspector.text.limits import LEAST_CHAIN, LEAST_COPY
from inspector.text.runs import SENTENCE_END
from inspector.tokens.passages import Passage

_SURE_TURNS = 4  # a shorter line can be chance, unless a good part of the family's requests are in such lines
_GOOD_PART = 1 / 3
_SAMPLED, _PROBED = 24, 200  # requests


_Spans = tuple[int, int, tuple[int, int]]  # a transcript without its block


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


class _Kept(NamedTuple):
    """Text in a call that an earlier one brought."""

    call: Call
    block: int
    segment: Segment


def find_transcripts(index: Index, calls: Sequence[Call]) -> tuple[dict[int, Turn], dict[int, InlineHistory]]:
    """For the calls of a family that continue no other by their messages. Both results are by request number."""
    by_number = {call.request.number: call for call in calls}
    index = _own_index(index, by_number)
    following = _following(index, by_number)
    later = {kept.call.request.number for kept in following.values()}
    lines = [list(_line_from(number, following)) for number in following if number not in later]
    lines = [line for line in lines if len(line) == 1 or _goes_on(index, line)]
    is_usual = sum([len(line) + 1 for line in lines if len(line) > 1]) >= _GOOD_PART * len(calls)
    turns: dict[int, Turn] = {}
    transcripts: dict[int, InlineHistory] = {}
    for line in lines:
        first = by_number[index.sender(line[0].segment)]
        is_long = len(line) + 1 >= _SURE_TURNS or (is_usual and len(line) > 1)
        if is_long or (len(line) == 1 and _only_grows(index, first, line[0])):
            own = _transcripts(index, first, line)
            transcripts |= own
            for earlier, kept in zip([first, *[one.call for one in line]], line, strict=False):
                added = len(kept.call.prompt.blocks) - kept.block - 1
                dropped = len(earlier.prompt.blocks) - _home(index, earlier, kept.segment) - 1
                turns[kept.call.request.number] = Turn(earlier.request.number, added, dropped, in_one_block=bool(own))
    return turns, transcripts


def _own_index(index: Index, calls: Mapping[int, Call]) -> Index:
    """Where agents take turns on one transcript, what each turn brings was first sent by another family."""
    senders = {
        index.sender(segment)
        for call in list(calls.values())[:_SAMPLED]
        for block in call.prompt.blocks[call.prompt.tools_end :]
        if (text := text_of(block))
        for segment in index.segments(text)
        if segment.size >= LEAST_CHAIN
    }
    if len(senders - calls.keys()) < max(_GOOD_PART * min(len(calls), _SAMPLED), 2):
        return index
    indexer, probed = Indexer(index.store), dict(islice(calls.items(), _PROBED))
    own = indexer.add([(number, call.prompt) for number, call in probed.items()])
    if len(calls) > _PROBED and len(_following(own, probed)) < _SAMPLED:
        return index  # they quote other families, as a summariser does, but none goes on from another
    return indexer.add([(number, call.prompt) for number, call in islice(calls.items(), _PROBED, None)])


def _following(index: Index, calls: Mapping[int, Call]) -> dict[int, _Kept]:
    """By the number of a call, the one that goes on from it."""
    holders: defaultdict[int, list[_Kept]] = defaultdict(list)  # by the origin at which the kept text ends
    senders: defaultdict[int, set[int]] = defaultdict(set)
    for call in {call.prompt.digests: call for call in list(calls.values())[::-1]}.values():
        number, prompt = call.request.number, call.prompt
        for at in range(prompt.tools_end, len(prompt.blocks)):
            if (text := text_of(prompt.blocks[at])) is None:
                continue
            for segment in index.segments(text):
                if segment.size >= LEAST_COPY // 2 and (sender := index.sender(segment)) != number and sender in calls:
                    holders[segment.origin_end].append(_Kept(call, at, segment))
                    senders[number].add(sender)
    links: dict[int, tuple[tuple[int, ...], _Kept]] = {}  # by the later call
    for *others, kept in holders.values():
        number, earlier = kept.call.request.number, calls[index.sender(kept.segment)]
        if all(number in senders[one.call.request.number] for one in others) and _stays_put(index, earlier, kept):
            # Text that more turns go on from is surer than text that one other request has by chance.
            is_a_trailer = set(earlier.prompt.digests).issuperset(kept.call.prompt.digests[kept.block :])
            rank = min(len(others), 1), earlier.request.number, not is_a_trailer, kept.segment.origin
            if number not in links or links[number][0] < rank:
                links[number] = rank, kept
    return {index.sender(kept.segment): kept for _, kept in sorted(links.values(), key=lambda link: link[0])}


def _stays_put(index: Index, earlier: Call, kept: _Kept) -> bool:
    home = _home(index, earlier, kept.segment)
    if home < 0 or earlier.request.account != kept.call.request.account:
        return False
    return earlier.prompt.section_of(home) == kept.call.prompt.section_of(kept.block)


def _home(index: Index, call: Call, segment: Segment) -> int:
    """The block in which a call brought this text, or -1."""
    text, blocks = index.source(segment.origin).text, call.prompt.blocks
    return next((at for at in range(len(blocks) - 1, -1, -1) if text_of(blocks[at]) is text), -1)


def _line_from(number: int, following: Mapping[int, _Kept]) -> Iterator[_Kept]:
    while kept := following.get(number):
        yield kept
        number = kept.call.request.number


def _goes_on(index: Index, line: Sequence[_Kept]) -> bool:
    """Whether what the turns bring mostly stands right beside what the turn before brought, and is mostly kept."""
    beside = 0
    for kept, later in pairwise(line):
        source, older = index.source(later.segment.origin), kept.segment
        start = later.segment.origin - source.address
        if source.text is not _text(kept.call, kept.block):  # in a block of its own
            home, digests = _home(index, kept.call, later.segment), later.call.prompt.digests
            between_them = kept.call.prompt.digests[kept.block + 1 : home]
            beside += home > kept.block and set(digests).issuperset(between_them) and _has(index, later.call, older)
            continue
        between = (older.end, start) if start >= older.end else (start + later.segment.size, older.start)
        kept_too = index.shared(source.text, _text(later.call, later.block))
        size = sum([max(min(end, between[1]) - max(low, between[0]), 0) for low, end in kept_too])
        is_kept = _has(index, later.call, older) and 2 * size + LEAST_COPY >= between[1] - between[0]
        own = clipped(source.segments, *between)
        is_new = all(one.size < LEAST_CHAIN or index.sender(one) in (source.sender, index.sender(older)) for one in own)
        beside += is_kept and is_new and later.segment.size >= LEAST_COPY
    return 2 * beside > len(line) - 1


def _has(index: Index, call: Call, segment: Segment) -> bool:
    """Whether a call has the end of a segment."""
    texts = filter(None, map(text_of, call.prompt.blocks))
    return any(one.origin < segment.origin_end <= one.origin_end for text in texts for one in index.segments(text))


def _only_grows(index: Index, earlier: Call, kept: _Kept) -> bool:
    """Whether the later call is the earlier with more text at one place, late in a block."""
    digests, old_digests, at = kept.call.prompt.digests, earlier.prompt.digests, kept.block
    if digests[:at] + digests[at + 1 :] != old_digests[:at] + old_digests[at + 1 :] or len(old_digests) <= at:
        return False
    text, old = _text(kept.call, at), index.source(kept.segment.origin).text
    rest = index.store.read_range(old, kept.segment.end, old.size)
    is_late = text.size > old.size >= kept.segment.end >= old.size / 2
    return is_late and index.store.read_range(text, text.size - len(rest), text.size) == rest


def _text(call: Call, block: int) -> Passage:
    return call.prompt.blocks[block].fields[0].passage


def _transcripts(index: Index, first: Call, line: Sequence[_Kept]) -> dict[int, InlineHistory]:
    """Empty if each turn adds blocks of its own."""
    calls, blocks = [first, *[kept.call for kept in line]], [_home(index, first, line[0].segment)]
    blocks += [kept.block for kept in line]
    texts = [_text(call, block) for call, block in zip(calls, blocks, strict=True)]
    if any(index.source(kept.segment.origin).text is not text for kept, text in zip(line, texts, strict=False)):
        return {}
    if all(kept.segment.end == text.size for kept, text in zip(line, texts[1:], strict=True)) and (
        len(line) == 1 or not line[1].segment.start
    ):
        return {}
    segments = [kept.segment for kept in line]
    if len(line) > 1 and segments[1].origin - index.source(segments[1].origin).address < segments[0].start:
        found = _newest_first(index, texts, segments)
    else:
        found = _oldest_first(index, texts, segments[0])
    histories = {}
    for call, block, text, (start, end, newest) in zip(calls, blocks, texts, found, strict=False):
        start, end, low, high = [index.store.character_start(text, byte) for byte in (start, end, *newest)]
        histories[call.request.number] = InlineHistory(block, start, end, (low, high))
    return histories


def _oldest_first(index: Index, texts: Sequence[Passage], kept: Segment) -> Iterator[_Spans]:
    end, at = _seam(index, texts[0], texts[1], kept)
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
    starts = [one.origin - index.source(one.origin).address for one in kept]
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
