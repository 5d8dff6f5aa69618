"""Tells a fan-out from requests that overlap by chance."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from inspector.caches.scheme import Call

_UNLIKELY = 0.01


def overlap_by_chance(calls: Sequence[Call]) -> bool:
    """Whether requests usually start apart, and overlap no more often than independent ones would at their pace."""
    timed = [(call.request.start, call.ready) for call in calls if call.request.start is not None]
    gaps = [(later - start, max(ready - start, 0)) for (start, ready), (later, _) in pairwise(timed)]
    usual_gap = median_low([gap for gap, _ in gaps] or [0])
    overlaps = sum([gap < wait for gap, wait in gaps])
    if not usual_gap or 2 * overlaps >= len(gaps):
        return False
    expected = sum([1 - 0.5 ** (wait / usual_gap) for _, wait in gaps])
    fewer = sum([math.exp(n * math.log(expected) - expected - math.lgamma(n + 1)) for n in range(overlaps)])
    return 1 - fewer >= _UNLIKELY
