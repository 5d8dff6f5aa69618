"""Finds the conversations whose history is plain text: inside one block, or in blocks that all have one role.

Each turn of such a conversation brings text that the next turn keeps. So do a tenant's first request and the first
question about a document, but after those the requests go separate ways, where a conversation goes on in one line.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from inspector.caches.scheme import Call
from inspector.families.histories import InlineHistory, find_histories
from inspector.families.turns import Turn
from inspector.prompts.compare import text_of
from inspector.text.index import Index, Segment
from inspector.text.indexing import Indexer
from inspector.text.limits import LEAST_CHAIN, LEAST_COPY
from inspector.tokens.passages import Passage

_SURE_TURNS = 4  # a shorter line can be chance, unless a good part of the family's requests are in such lines
_GOOD_PART = 1 / 3
_SAMPLED, _PROBED = 24, 200  # requests


class _Kept(NamedTuple):
    """Text in a call that an earlier one brought."""

    call: Call
    block: int
    segment: Segment


def find_transcripts(
    index: Index, calls: Sequence[Call], family_size: int
) -> tuple[dict[int, Turn], dict[int, InlineHistory]]:
    """For the calls of a family that continue no other by their messages. Both results are by request number."""
    by_number = {call.request.number: call for call in calls}
    index = _own_index(index, by_number)
    following = _following(index, by_number)
    later = {kept.call.request.number for kept in following.values()}
    lines = [list(_line_from(number, following)) for number in following if number not in later]
    lines = [part for line in lines for part in _cut_at_strays(index, line)]
    lines = [line for line in lines if len(line) == 1 or _goes_on(index, line)]
    is_usual = sum([len(line) + 1 for line in lines if len(line) > 1]) >= _GOOD_PART * family_size
    turns: dict[int, Turn] = {}
    transcripts: dict[int, InlineHistory] = {}
    for line in lines:
        first = by_number[index.sender(line[0].segment)]
        is_long = len(line) + 1 >= _SURE_TURNS or (is_usual and len(line) > 1)
        if is_long or (len(line) == 1 and _only_grows(index, first, line[0])):
            own = _transcripts(index, first, line)
            transcripts |= own
            for earlier, kept in zip([first, *[one.call for one in line]], line, strict=False):
                block = own[kept.call.request.number].block if own else kept.block
                old_block = own[earlier.request.number].block if own else _home(index, earlier, kept.segment)
                added, dropped = len(kept.call.prompt.blocks) - block - 1, len(earlier.prompt.blocks) - old_block - 1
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


def _cut_at_strays(index: Index, line: list[_Kept]) -> Iterator[list[_Kept]]:
    """A call that lacks the turn before, or keeps text outside the history's block, has the same text by chance.

    A first link may lie in another block, since a first question can be too short to trace.
    """
    is_inline = 2 * sum([_is_beside_new_text(index, kept) for kept in line[1:]]) > len(line) - 1
    if is_inline:
        sizes: Counter[int] = Counter()
        for kept in line[1:]:
            sizes[kept.block] += kept.segment.size
        line = [_rather_in(index, kept, max(sizes, key=sizes.__getitem__)) for kept in line]
    start = 0
    for at, (kept, later) in enumerate(pairwise(line), 1):
        has_left_the_block = is_inline and at > start + 1 and not _are_in_one_block(index, kept, later)
        if has_left_the_block or (at > start and _has_forgotten(index, kept, later.call)):
            yield line[start:at]
            start = at + 1
    if start < len(line):
        yield line[start:]


def _has_forgotten(index: Index, kept: _Kept, later: Call) -> bool:
    """Whether the later call has neither this text, which may be a trailer, nor a long one of the same turn."""
    senders = {index.sender(one) for one in _segments(index, later) if one.size >= LEAST_CHAIN}
    return index.sender(kept.segment) not in senders and not _has(index, later, kept.segment)


def _rather_in(index: Index, kept: _Kept, block: int) -> _Kept:
    """The same two calls, by what the later keeps in this block. Notes that grow beside the history link them too."""
    if block != kept.block and block < len(kept.call.prompt.blocks) and text_of(kept.call.prompt.blocks[block]):
        for segment in reversed(index.segments(_text(kept.call, block))):
            if index.sender(segment) == index.sender(kept.segment):
                return _Kept(kept.call, block, segment)
    return kept


def _segments(index: Index, call: Call) -> Iterator[Segment]:
    for text in filter(None, map(text_of, call.prompt.blocks)):
        yield from index.segments(text)


def _is_beside_new_text(index: Index, kept: _Kept) -> bool:
    segments = index.segments(_text(kept.call, kept.block))
    return any(one.size >= LEAST_COPY and index.sender(one) == kept.call.request.number for one in segments)


def _are_in_one_block(index: Index, kept: _Kept, later: _Kept) -> bool:
    """Whether a call brought what the next one keeps in the block in which it kept the turn before."""
    return index.source(later.segment.origin).text is _text(kept.call, kept.block)


def _goes_on(index: Index, line: Sequence[_Kept]) -> bool:
    """Whether what the turns bring mostly stands right beside what the turn before brought, and is mostly kept."""
    beside = 0
    for kept, later in pairwise(line):
        source, older = index.source(later.segment.origin), kept.segment
        start = later.segment.origin - source.address
        if source.text is not _text(kept.call, kept.block):  # in a block of its own
            home, digests = _home(index, kept.call, later.segment), later.call.prompt.digests
            between_them = kept.call.prompt.digests[kept.block + 1 : home]
            if home > kept.block and set(digests).issuperset(between_them) and _has(index, later.call, older):
                beside += 1
            continue
        between = (older.end, start) if start >= older.end else (start + later.segment.size, older.start)
        kept_too = index.shared(source.text, _text(later.call, later.block))
        size = sum([max(min(end, between[1]) - max(low, between[0]), 0) for low, end in kept_too])
        is_kept = _has(index, later.call, older) and 2 * size + LEAST_COPY >= between[1] - between[0]
        if is_kept and later.segment.size >= LEAST_COPY:
            beside += 1
    return 2 * beside > len(line) - 1


def _has(index: Index, call: Call, segment: Segment) -> bool:
    """Whether a call has the end of a segment."""
    return any(one.origin < segment.origin_end <= one.origin_end for one in _segments(index, call))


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
    calls, segments = [first, *[kept.call for kept in line]], [kept.segment for kept in line]
    blocks = [*[_home(index, call, segment) for call, segment in zip(calls, segments, strict=False)], line[-1].block]
    if not all(_are_in_one_block(index, *pair) for pair in pairwise(line[1:])):
        return {}
    starts_elsewhere = len(line) > 1 and not _are_in_one_block(index, line[0], line[1])
    if starts_elsewhere:
        blocks[0] = blocks[1]
        is_alike = len(first.prompt.blocks) == len(calls[1].prompt.blocks) and text_of(first.prompt.blocks[blocks[0]])
        if not (is_alike and _is_beside_new_text(index, line[1])):
            return {}
    texts = [_text(call, block) for call, block in zip(calls, blocks, strict=True)]
    if all(kept.segment.end == text.size for kept, text in zip(line, texts[1:], strict=True)) and (
        len(line) == 1 or not line[1].segment.start
    ):
        return {}
    histories = find_histories(index, blocks, texts, segments, starts_elsewhere=starts_elsewhere)
    return {call.request.number: history for call, history in zip(calls, histories, strict=True)}
