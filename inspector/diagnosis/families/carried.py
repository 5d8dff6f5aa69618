"""Measures the text that each turn sends again behind the history, and then leaves out of it."""

from statistics import median_low

from inspector.diagnosis.families.family import Family
from inspector.diagnosis.families.turns import Turn
from inspector.prompts.compare import shared_tokens
from inspector.prompts.model import Prompt

_SAMPLED = 12  # turns
_NEWEST_BLOCKS = 4


def carried_tokens(family: Family) -> int:
    """On a typical turn, by estimate."""
    turns = list(family.turns.items())
    if not turns or family.client:
        return 0
    prompts = {call.request.number: call.prompt for call in family.calls}
    sizes = [
        _carried(family, prompts[number], prompts[turn.previous], turn)
        for number, turn in turns[:: len(turns) // _SAMPLED + 1]
        if turn.previous in prompts and not turn.growth
    ]
    return round(median_low(sizes or [0]))


def _carried(family: Family, prompt: Prompt, previous: Prompt, turn: Turn) -> float:
    new = len(prompt.blocks) - turn.added
    kept = set(prompt.digests[:new])
    left_out = [block for block in previous.blocks[-_NEWEST_BLOCKS:] if block.digest not in kept]
    return sum(
        max([shared_tokens(family.store, block, other) for other in left_out], default=0)
        for block in prompt.blocks[new:][-_NEWEST_BLOCKS:]
    )
