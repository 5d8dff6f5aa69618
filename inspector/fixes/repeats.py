"""Requests that a response cache or a semantic cache could have answered."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from inspector.diagnosis.verdict import Verdict
from inspector.prompts.model import Block
from inspector.tokens.passages import Passage, PassageStore

NEARLY_IDENTICAL = 0.95
_EDGE_BYTES = 64
_MOST_COMPARED_BYTES = 1 << 15  # a longer text is a document, not a question


class Repeats(NamedTuple):
    """The dollars are the most that could be saved on input; whether an old answer would do is not known."""

    identical: int
    identical_usd: float | None
    similar: int
    similar_usd: float | None


def find_repeats(store: PassageStore, timeline: Sequence[Verdict]) -> Repeats:
    by_prefix: defaultdict[int, list[tuple[Verdict, Block]]] = defaultdict(list)
    for verdict in timeline:
        request, prompt = verdict.request, verdict.reading.call.prompt
        if request.prompt and prompt.blocks and not request.failed and not request.stores_for:
            by_prefix[hash((prompt.settings.salts, prompt.digests[:-1]))].append((verdict, prompt.blocks[-1]))
    identical: list[Verdict] = []
    similar: list[Verdict] = []
    for asking in by_prefix.values():
        if len(asking) > 1:
            for verdict, is_identical in _repeated(store, asking):
                (identical if is_identical else similar).append(verdict)
    return Repeats(len(identical), _cost(identical), len(similar), _cost(similar))


def _repeated(store: PassageStore, asking: Sequence[tuple[Verdict, Block]]) -> Iterator[tuple[Verdict, bool]]:
    """Finds the repeats among requests that differ only in their last block, and tells whether each is identical."""
    seen: set[int] = set()
    # The latest text that opens or closes in each way: few edits leave one of the two.
    by_opening: dict[bytes, Passage] = {}
    by_closing: dict[bytes, Passage] = {}
    for verdict, last in asking:
        if last.digest in seen:
            yield verdict, True
            continue
        seen.add(last.digest)
        if last.kind != "text" or (passage := last.fields[0].passage).size > _MOST_COMPARED_BYTES:
            continue
        opening, closing = store.edges(passage, min(_EDGE_BYTES, passage.size // 16 * 4))
        one, other = by_opening.get(opening), by_closing.get(closing)
        by_opening[opening] = by_closing[closing] = passage
        if (one and _is_close(store, passage, one)) or (other and _is_close(store, passage, other)):
            yield verdict, False


def _is_close(store: PassageStore, one: Passage, other: Passage) -> bool:
    most_edits = int((one.size + other.size) * (1 - NEARLY_IDENTICAL))
    return abs(one.size - other.size) <= most_edits and (
        Indel.distance(store.read(one), store.read(other), score_cutoff=most_edits) <= most_edits
    )


def _cost(verdicts: list[Verdict]) -> float | None:
    priced = [verdict.cost_usd for verdict in verdicts if verdict.cost_usd is not None]
    return sum(priced) if priced or not verdicts else None
