"""Requests that a response cache or a semantic cache could have answered."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from inspector.diagnosis.verdict import Verdict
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
    whole: set[int] = set()
    # The latest final text after each prefix, by how it opens and by how it closes: few edits leave one of them.
    endings: dict[int, Passage] = {}
    identical: list[Verdict] = []
    similar: list[Verdict] = []
    asking = [
        (verdict, hash((prompt.settings.salts, prompt.digests[:-1])), prompt.blocks[-1])
        for verdict in timeline
        if (request := verdict.request).prompt and not request.failed and not request.stores_for
        if (prompt := verdict.reading.call.prompt).blocks
    ]
    uses = Counter([prefix for _, prefix, _ in asking])
    for verdict, prefix, last in asking:
        if uses[prefix] == 1:
            continue
        if (key := hash((prefix, last.digest))) in whole:
            identical.append(verdict)
            continue
        whole.add(key)
        if last.kind != "text" or (passage := last.fields[0].passage).size > _MOST_COMPARED_BYTES:
            continue
        start, end = store.edges(passage, min(_EDGE_BYTES, passage.size // 16 * 4))
        opening, closing = hash((prefix, start)), hash((end, prefix))
        one, other = endings.get(opening), endings.get(closing)
        endings[opening] = endings[closing] = passage
        if (one and _is_close(store, passage, one)) or (other and _is_close(store, passage, other)):
            similar.append(verdict)
    return Repeats(len(identical), _cost(identical), len(similar), _cost(similar))


def _is_close(store: PassageStore, one: Passage, other: Passage) -> bool:
    most_edits = int((one.size + other.size) * (1 - NEARLY_IDENTICAL))
    return abs(one.size - other.size) <= most_edits and (
        Indel.distance(store.read(one), store.read(other), score_cutoff=most_edits) <= most_edits
    )


def _cost(verdicts: list[Verdict]) -> float | None:
    priced = [verdict.cost_usd for verdict in verdicts if verdict.cost_usd is not None]
    return sum(priced) if priced or not verdicts else None
