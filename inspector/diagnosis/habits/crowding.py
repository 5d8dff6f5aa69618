"""A server of one's own loses an entry whenever enough other traffic came between two of its uses."""

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import HostTraffic
from inspector.diagnosis.verdict import Blocker, Site, Spot

_MOST_BETWEEN = 200  # requests that are looked at


def explain(traffic: HostTraffic) -> dict[int, Blocker]:
    if not traffic.drops[0].request.rules.evicts:
        return {}
    readings = list(traffic.readings.values())
    ranks = {reading.request.number: rank for rank, reading in enumerate(readings)}

    def sizes_between(reading: Reading) -> list[int]:
        assert reading.hit is not None
        rank = ranks[reading.request.number]
        between = readings[max(ranks[reading.hit.entry.user] + 1, rank - _MOST_BETWEEN) : rank]
        return list({traffic.conversations[one.request.number]: one.tokens.input for one in between}.values())

    by_count = traffic.cases.at_the_top(lambda reading: len(sizes_between(reading)))
    by_size = traffic.cases.at_the_top(lambda reading: sum(sizes_between(reading)))
    for unit, (threshold, lost) in (("conversations", by_count), ("tokens", by_size)):
        if traffic.cases.is_beyond_chance(len(lost)):
            blocker = Blocker(Cause.EVICTED, Site(Spot.CROWDED, unit), figure=threshold)
            return {reading.request.number: blocker for reading in lost}
    return {}
