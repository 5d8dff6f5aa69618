"""The one test for a cause on the host's side: does something separate the misses from the hits, beyond chance?"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.hosts.traits import Trait, traits

ODDS = 1 / 20  # that misses which fall at random are pinned on anything unknown


class Cases:
    """One host's billed requests that had an entry to read. The `drops` did not read it, and nothing explains that."""

    def __init__(self, readings: Mapping[int, Reading], drops: Sequence[Reading]) -> None:
        self._readings = readings
        self.drops = [one for one in drops if one.hit and one.hit.entry.user in readings]
        self.hits = [one for one in readings.values() if one.measured and one.source and one.source.user in readings]

    def traits_of(self, reading: Reading) -> set[Trait]:
        assert reading.hit is not None
        return traits(reading, self._readings[reading.hit.entry.user].request)

    def only_on_drops(self) -> dict[Trait, list[Reading]]:
        """The traits that no hit has, with the drops that have them."""
        found: defaultdict[Trait, list[Reading]] = defaultdict(list)
        for reading in self.drops:
            for trait in self.traits_of(reading):
                found[trait].append(reading)
        for reading in takewhile(lambda _: found, self.hits):
            for trait in self.traits_of(reading):
                found.pop(trait, None)
        return found

    def at_the_top(self, measure: Callable[[Reading], float | None]) -> tuple[float, list[Reading]]:
        """The drops for which a measure, such as the idle time, is higher than for any hit; and the lowest of those."""
        hits = [(value, one) for one in self.hits if (value := measure(one)) is not None]
        lowest = min([value for value, _ in hits], default=math.inf)
        survived = max([value for value, one in hits if not is_doubtful_hit(one)], default=lowest)
        above = [(value, one) for one in self.drops if (value := measure(one)) is not None and value > survived]
        return min([value for value, _ in above], default=math.inf), [one for _, one in above]

    def is_beyond_chance(self, count: int, is_known: bool = False) -> bool:
        """Whether it is too unlikely to be chance that this many drops have a trait, and no hit has it.

        Every trait that could have looked as telling adds its own chance, so a log with many fields needs more misses.
        """
        if is_known or not count:
            return count > 0
        own = self._chance(count)
        return own <= ODDS and max(own, sum([one for one in self._chances if one <= own])) <= ODDS

    def _chance(self, count: int) -> float:
        """The probability that so many requests, picked blindly, are all drops."""
        drops, cases = len(self.drops), len(self.drops) + len(self.hits)
        return math.prod([(drops - at) / (cases - at) for at in range(count)]) if count <= drops else 0

    @cached_property
    def _chances(self) -> list[float]:
        holders: defaultdict[Trait, list[int]] = defaultdict(list)
        for reading in (*self.drops, *self.hits):
            for trait in self.traits_of(reading):
                holders[trait].append(reading.request.number)
        return [self._chance(len(numbers)) for numbers in _distinct(holders.values())]


def is_doubtful_hit(reading: Reading) -> bool:
    """Whether it read less than predicted by more than rounding, though within the slack that the rules allow."""
    short = reading.predicted.read - reading.tokens.read
    return reading.measured and not reading.falls_short and short > reading.request.rules.step + LEAST_LOSS


def _distinct(groups: Iterable[Collection[int]]) -> set[frozenset[int]]:
    return set(map(frozenset, groups))
