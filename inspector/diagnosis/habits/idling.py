"""A host that publishes no lifetime loses an entry whenever it has been idle for long enough."""

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import HostTraffic
from inspector.diagnosis.verdict import Blocker, Site, Spot

LEAST_LIFETIME = 120  # seconds; no cache is known to keep an entry for less
_A_DAY = 86400


def explain(traffic: HostTraffic) -> dict[int, Blocker]:
    rules = traffic.drops[0].request.rules
    if not rules.evicts and rules.ttl().seconds < _A_DAY:
        return {}
    threshold, lost = traffic.cases.at_the_top(lambda reading: max(idle(reading) or 0, LEAST_LIFETIME))
    if not traffic.cases.is_beyond_chance(len(lost)):
        return {}
    return {reading.request.number: Blocker(Cause.EXPIRED, Site(Spot.IDLE), figure=threshold) for reading in lost}


def idle(reading: Reading) -> float | None:
    """Seconds since the entry that it should read was last used."""
    start, used_at = reading.request.start, reading.hit.entry.used_at if reading.hit else None
    return None if start is None or used_at is None else start - used_at
