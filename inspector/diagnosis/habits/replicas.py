"""A read that ends exactly where an older turn did comes from a replica that has not seen the turns since."""

from collections import Counter
from itertools import islice

from inspector.caches.entries import Cause
from inspector.caches.margins import SAME_BILL
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import Traffic
from inspector.diagnosis.verdict import Hurdle, Site, Spot

_MOST_REPLICAS = 16
_LEAST_STALE = 3
_LEAST_TURN = 4  # times the rounding; behind shorter turns any read would end near one of them


def explain(traffic: Traffic) -> dict[int, Hurdle]:
    lags = {reading.request.number: lag for reading in traffic.drops if (lag := _turns_behind(traffic, reading))}
    partial = [reading for reading in traffic.drops if reading.use.reach > _opening(reading)]
    if len(lags) < _LEAST_STALE or 2 * len(lags) <= len(partial):
        return {}
    # A replica that the conversation has not been to holds no more than the opening.
    usual = Counter(lags.values()).most_common(1)[0][0]
    return {
        reading.request.number: Hurdle(Cause.REROUTED, Site(Spot.REPLICAS), figure=usual)
        for reading in traffic.drops
        if reading.request.number in lags or reading.use.reach <= _opening(reading)
    }


def _turns_behind(traffic: Traffic, reading: Reading) -> int:
    """0 if the read does not end where an older turn did."""
    read, rounding = reading.tokens.read, reading.request.rules.step + SAME_BILL
    later = reading.tokens.input
    for lag, earlier in enumerate(islice(traffic.earlier_turns(reading), _MOST_REPLICAS), 1):
        tokens = earlier.tokens
        held = tokens.read + tokens.write if earlier.call.scheme.bills_writes else tokens.input
        if lag > 1 and -SAME_BILL <= held - read <= rounding <= (later - held) / _LEAST_TURN:
            return lag if reading.use.reach > _opening(reading) else 0
        later = held
    return 0


def _opening(reading: Reading) -> float:
    return reading.call.prompt.ends[reading.call.prompt.system_end]
