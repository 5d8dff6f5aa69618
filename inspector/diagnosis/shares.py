"""Measures how much of each request was new. It uses no families or baselines, so what those miss still shows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from inspector.caches.reading import Reading
from inspector.diagnosis.verdict import Verdict
from inspector.prompts.model import FOLDED, Block
from inspector.text.index import Index
from inspector.text.limits import LONGEST_VALUE
from inspector.tokens.passages import Passage

_SAMPLED = 8  # requests

_TextPosition = tuple[int, Passage, int]  # a block, one of its texts, and a byte of that


class Repeat(NamedTuple):
    """Text that a request sent again and did not read."""

    tokens: int
    number: int
    sender: int  # the request that first had it
    start: _TextPosition
    in_front: _TextPosition | None  # the nearest new text


class _Sent:
    """What one model has been sent."""

    def __init__(self) -> None:
        self.blocks: set[int] = set()
        self.texts: set[Passage] = set()


def new_shares(index: Index, readings: Iterable[Reading]) -> dict[int, float]:
    """By request number, the share of its unread input that no earlier request sent to its model."""
    by_model: defaultdict[Hashable, _Sent] = defaultdict(_Sent)
    shares = {}
    for reading in readings:
        request, prompt, reach = reading.call.request, reading.call.prompt, reading.use.reach
        if request.failed or request.prompt is None:
            continue
        sent, ends = by_model[request.rules.cache], prompt.ends
        unknown = [(at, block) for at, block in enumerate(prompt.blocks) if block.digest not in sent.blocks]
        texts: set[Passage] = set()
        new: float = prompt.closing_tokens
        for at, block in unknown:
            share = _new_share(index, block, request.number, sent, texts)
            new += max(min(share * (ends[at + 1] - ends[at]), ends[at + 1] - reach), 0)
            sent.blocks.add(block.digest)
        sent.texts |= texts
        shares[request.number] = min(new / (prompt.tokens - reach), 1) if reach < prompt.tokens else 1
    return shares


def _new_share(index: Index, block: Block, number: int, sent: _Sent, texts: set[Passage]) -> float:
    """Adds the texts that it draws on to `texts`."""
    if block.kind == FOLDED:
        return 0
    known = total = 0.0
    for field in block.fields:
        text, total = field.passage, total + field.tokens
        sources = [(index.source(segment.origin), segment.size) for segment in index.segments(text)]
        if text in sent.texts:
            known += field.tokens
        elif sources:
            size = sum([size for source, size in sources if source.sender != number and source.text in sent.texts])
            known += field.tokens * size / text.size
        texts.update([text, *[source.text for source, _ in sources]])
    return 1 - known / total if total else 1


def largest_repeat(index: Index, verdicts: Sequence[Verdict]) -> Repeat | None:
    sample = nlargest(_SAMPLED, verdicts, key=lambda verdict: verdict.repeated_tokens)
    return max(
        [one for verdict in sample for one in _repeats(index, verdict)], key=lambda one: one.tokens, default=None
    )


def _repeats(index: Index, verdict: Verdict) -> Iterator[Repeat]:
    """A short value does not end one."""
    reading, new = verdict.reading, None
    prompt, scale = reading.call.prompt, reading.use.scale
    for at, block in enumerate(prompt.blocks):
        if prompt.ends[at + 1] <= reading.use.reach:
            continue
        for field in block.fields:
            text, found = field.passage, None
            rate, read = field.tokens / max(text.size, 1), reading.use.reach - prompt.ends[at]
            for segment in index.segments(text):
                if (sender := index.sender(segment)) == verdict.number:
                    new = at, text, segment.start
                    found = found if segment.size <= LONGEST_VALUE else None
                elif (tokens := round(min(segment.size * rate, segment.end * rate - read) * scale)) > 0:
                    found = found or Repeat(
                        tokens=0, number=verdict.number, sender=sender, start=(at, text, segment.start), in_front=new
                    )
                    yield (found := found._replace(tokens=min(found.tokens + tokens, verdict.repeated_tokens)))
