"""How well a replay fits one host's bills."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.caches.replay import replay
from inspector.caches.traffic import as_sent
from inspector.prompts.model import Request
from inspector.tokens.passages import PassageStore

Amendment = Callable[[Request], Request]  # gives a request as it would be under other rules


class Fit(NamedTuple):
    """The sets hold request numbers."""

    readings: Sequence[Reading]
    short: frozenset[int]  # billed for less than the rules would have read
    beyond: frozenset[int]  # billed for a read that the rules do not allow

    def explains(self, other: "Fit") -> frozenset[int]:
        """The bills that fit this replay and not the other. None, if this one is at odds with a further read."""
        return frozenset() if self.beyond - other.beyond else (other.short | other.beyond) - self.short - self.beyond


def fit_of(readings: Sequence[Reading]) -> Fit:
    short = frozenset([reading.request.number for reading in readings if reading.falls_short])
    return Fit(readings, short, frozenset([reading.request.number for reading in readings if _goes_beyond(reading)]))


def refit(store: PassageStore, readings: Sequence[Reading], amendment: Amendment = lambda request: request) -> Fit:
    return fit_of(list(replay(store, as_sent(store, [amendment(reading.request) for reading in readings]))))


def _goes_beyond(reading: Reading) -> bool:
    beyond = (reading.use.reach - (reading.hit.reach if reading.hit else 0)) * reading.use.scale
    return (
        reading.measured
        and beyond > reading.call.request.rules.step + reading.call.request.rules.request_tokens + LEAST_LOSS
    )
