"""How long a conversation's cache stays warm, and what its next turn costs with that and without."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from inspector.diagnosis.conversations import seconds_held
from inspector.diagnosis.verdict import Verdict


class Warmth(NamedTuple):
    until: float
    warm_usd: float | None  # for the history alone, since what the turn adds costs the same either way
    cold_usd: float | None


def warmth(timeline: Sequence[Verdict]) -> Warmth | None:
    """How long the latest conversation stays cached. None if its host publishes no lifetime."""
    last = next((one for one in reversed(timeline) if not one.request.failed and not one.request.is_a_subagents), None)
    if last is None or last.request.start is None or not last.reading.call.marks or math.isinf(seconds_held(last)):
        return None
    if not last.reading.call.marks[-1].ttl.published:
        return None
    until, size, rates = last.request.start + seconds_held(last), last.reading.tokens.input, last.rates
    if rates is None:
        return Warmth(until, warm_usd=None, cold_usd=None)
    is_long = last.reading.call.marks[-1].ttl.long and last.reading.call.scheme.bills_writes
    return Warmth(until, size * rates.read, size * (rates.long_write if is_long else rates.write))
