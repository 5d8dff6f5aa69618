"""A server of one's own loses an entry whenever enough other traffic came between two of its uses."""

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.thresholds import drops_from
from inspector.diagnosis.habits.traffic import Traffic
from inspector.diagnosis.verdict import Hurdle, Site, Spot

_MOST_BETWEEN = 200  # requests that are looked at
_LEAST_EVICTED = 3


def explain(traffic: Traffic) -> dict[int, Hurdle]:
    if not traffic.drops[0].request.rules.evicts:
        return {}
    readings = list(traffic.readings.values())
    ranks = {reading.request.number: rank for rank, reading in enumerate(readings)}

    def sizes_between(reading: Reading) -> list[int]:
        assert reading.hit is not None
        rank = ranks[reading.request.number]
        between = readings[max(ranks[reading.hit.entry.user] + 1, rank - _MOST_BETWEEN) : rank]
        return list({traffic.conversations[one.request.number]: one.tokens.input for one in between}.values())

    for unit, (threshold, lost) in (
        ("conversations", drops_from(traffic, lambda reading: len(sizes_between(reading)))),
        ("tokens", drops_from(traffic, lambda reading: sum(sizes_between(reading)))),
    ):
        if len(lost) >= _LEAST_EVICTED:
            return dict.fromkeys(lost, Hurdle(Cause.EVICTED, Site(Spot.CROWDED, unit), figure=threshold))
    return {}
