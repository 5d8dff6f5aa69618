"""An entry is lost whenever enough other traffic came between its uses, or enough time, and never otherwise."""

import math
from collections.abc import Mapping

from inspector.caches.entries import Cause
from inspector.diagnosis.habits.traffic import Traffic
from inspector.diagnosis.verdict import Hurdle, Site, Spot

_LEAST_LIFETIME = 120  # seconds; no cache is known to keep an entry for less
_A_DAY = 86400
_MOST_BETWEEN = 200  # requests that are looked at
_LEAST_EVICTED, _LEAST_EXPIRED = 3, 2
_LEAST_ODDS = 10  # against chance sorting the drops from the hits so well
_MOST_EXCEPTIONS = 0.1


def explain(traffic: Traffic) -> dict[int, Hurdle]:
    rules, drops = traffic.drops[0].request.rules, {reading.request.number for reading in traffic.drops}
    if not rules.evicts and rules.ttl().seconds < _A_DAY:
        return {}
    readings = list(traffic.readings.values())
    ranks = {reading.request.number: rank for rank, reading in enumerate(readings)}
    idle, others, tokens = dict[int, float](), dict[int, float](), dict[int, float]()
    for rank, reading in enumerate(readings):
        number, start = reading.request.number, reading.request.start
        if reading.hit and reading.measured and (number in drops or reading.source) and reading.hit.entry.user in ranks:
            entry = reading.hit.entry
            if start is not None and entry.used_at is not None:
                idle[number] = start - entry.used_at
            if rules.evicts:
                between = readings[max(ranks[entry.user] + 1, rank - _MOST_BETWEEN) : rank]
                sizes = {traffic.conversations[one.request.number]: one.tokens.input for one in between}
                others[number], tokens[number] = len(sizes), sum(sizes.values())
    for measures, least, hurdle in (
        (idle, _LEAST_EXPIRED, Hurdle(Cause.EXPIRED, Site(Spot.IDLE))),
        (others, _LEAST_EVICTED, Hurdle(Cause.EVICTED, Site(Spot.CROWDED, "conversations"))),
        (tokens, _LEAST_EVICTED, Hurdle(Cause.EVICTED, Site(Spot.CROWDED, "tokens"))),
    ):
        threshold = _threshold(measures, drops)
        lost = [number for number in drops if measures.get(number, 0) >= threshold]
        if len(lost) >= least and threshold >= (_LEAST_LIFETIME if measures is idle else 1):
            return dict.fromkeys(lost, hurdle._replace(figure=threshold))
    return {}


def _threshold(measures: Mapping[int, float], drops: set[int]) -> float:
    """The value from which on a request drops. Infinite if the measure does not tell drops from hits."""
    ordered = sorted((value, number not in drops) for number, value in measures.items())
    hits = sum([is_hit for _, is_hit in ordered])
    exceptions, best = hits, (math.inf, math.inf)
    for index, (value, is_hit) in enumerate(ordered):
        if index and value > ordered[index - 1][0]:
            best = min(best, (exceptions, value))
        exceptions += -1 if is_hit else 1
    is_clear = best[0] <= _MOST_EXCEPTIONS * min(hits, len(ordered) - hits)
    return (
        best[1] if is_clear and math.comb(len(ordered), min(hits, len(ordered) - hits, 8)) >= _LEAST_ODDS else math.inf
    )
