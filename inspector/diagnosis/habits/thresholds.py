"""Finds the value of a measure, such as the time since an entry's last use, from which on requests miss."""

import math
from collections.abc import Callable

from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import Traffic, is_doubtful_hit

_LEAST_ODDS = 10  # against chance sorting the drops from the hits so well
_LEAST_ODDS_AMONG_OTHER_MISSES = 500
_MOST_EXCEPTIONS = 0.1


def drops_from(traffic: Traffic, measure: Callable[[Reading], float | None]) -> tuple[float, list[int]]:
    """The threshold, and the drops at or above it. There are none if the measure does not tell drops from hits."""
    drops = {reading.request.number for reading in traffic.drops}
    measured = [
        (value, number, reading)
        for number, reading in traffic.readings.items()
        if reading.hit and reading.measured and reading.hit.entry.user in traffic.readings
        if (number in drops or reading.source) and (value := measure(reading)) is not None
    ]
    lowest_drop = min([value for value, number, _ in measured if number in drops], default=0)
    cases = [
        (value, number in drops, number)
        for value, number, reading in measured
        if value < lowest_drop or not is_doubtful_hit(reading)  # such a hit speaks against no threshold
    ]
    cases.sort(reverse=True)
    total, above, best = sum([is_drop for _, is_drop, _ in cases]), 0, (0.0, 0)
    for count, (value, is_drop, _) in enumerate(cases[:-1], 1):
        above += is_drop
        if is_drop and value > cases[count][0] and count - above <= _MOST_EXCEPTIONS * above:
            odds = log_comb(len(cases), count) - log_comb(total, above) - log_comb(len(cases) - total, count - above)
            if odds >= math.log(_LEAST_ODDS if above == total else _LEAST_ODDS_AMONG_OTHER_MISSES) - 1e-9:
                best = max(best, (odds, count))
    lost = [(value, number) for value, is_drop, number in cases[: best[1]] if is_drop]
    return lost[-1][0] if lost else math.inf, [number for _, number in lost]


def log_comb(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
