"""Tells content that single requests always carry from content that two of them happen to share."""

from collections.abc import Sequence

from inspector.diagnosis.overlap import Overlap, measure_overlap
from inspector.prompts.model import Prompt
from inspector.tokens.passages import PassageStore

WITNESSES = 3
_NEAR_REPEAT = 0.7  # of the messages


def without_coincidences(
    store: PassageStore, prompt: Prompt, baseline: Prompt, overlap: Overlap, recent: Sequence[Prompt]
) -> Overlap:
    """A retrieved chunk that some earlier query also had is no loss, as no order of the prompt could cache it.

    Unless the request nearly repeats its baseline, shared text counts only as far as `recent` requests with the same
    instructions have it too.
    """
    start = prompt.ends[prompt.system_end]
    if overlap.common < prompt.system_end or overlap.total - start >= _NEAR_REPEAT * (prompt.ends[-1] - start):
        return overlap
    if any(block.role == "assistant" for block in prompt.blocks[prompt.system_end :]):
        return overlap
    # What the baseline cached counts in any case: it could be read as things are.
    marked = [mark.position for mark in baseline.marks if mark.position <= overlap.common]
    automatic = len(baseline.marks) == 1 and baseline.marks[0].automatic and baseline.marks[0].ttl.write_rate == 1
    cached = overlap.intact if automatic else max(prompt.ends[max(marked, default=0)], start)
    intact, held = overlap.intact, overlap.held
    for witness in [other for other in recent if other is not baseline][:WITNESSES]:
        if not held and intact <= cached:
            break
        seen = measure_overlap(store, prompt, witness)
        intact = min(intact, max(seen.intact, cached))
        held = {index: min(tokens, seen.held[index]) for index, tokens in held.items() if index in seen.held}
    common = overlap.common
    while prompt.ends[common] > intact:
        common -= 1
    return Overlap(common, intact, held, intact + sum(held.values()))
