"""Replays a log, amends the rules where a host's bills bear out something else, and replays it again."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from inspector.basics.setbacks import Setbacks
from inspector.caches.reading import Reading
from inspector.caches.replay import replay
from inspector.caches.traffic import as_sent
from inspector.hosts.conventions import by_their_conventions
from inspector.hosts.fit import Amendment, Fit, fit_of, refit
from inspector.hosts.lesson import Lesson
from inspector.hosts.shapes import shapes
from inspector.hosts.suspects import inquire
from inspector.prompts.model import Request
from inspector.tokens.close_counter import CloseCounter
from inspector.tokens.passages import PassageStore

_MOST_STUDIED = 2000  # requests in a row, of one host
_MOST_AMENDMENTS = 4


class Learnt(NamedTuple):
    readings: list[Reading]  # in order of start
    lessons: list[Lesson]
    cleared: frozenset[str]  # the paths of the circumstances that also change on hits


def learn(
    store: PassageStore,
    requests: Sequence[Request],
    setbacks: Setbacks,
    counter: CloseCounter | None,
    on_step: Callable[[], None] | None,
) -> Learnt:
    lessons: list[Lesson] = []
    with setbacks.around("the search for hosts that count usage in their own way"):
        requests, lessons = by_their_conventions(requests)
    first = list(replay(store, as_sent(store, requests), counter=counter, on_step=on_step))
    amended: dict[int, Request] = {}
    cleared: set[str] = set()
    if not any(request.reply.usage for request in requests):
        return Learnt(first, lessons, frozenset())
    for readings in by_host(first):
        with setbacks.around("the search for fields and headers that split a cache"):
            for amendment in _amendments(store, readings, lessons, cleared):
                amended |= {(n := item.request.number): amendment(amended.get(n, item.request)) for item in readings}
    if not amended:
        return Learnt(first, lessons, frozenset(cleared))
    second = replay(store, as_sent(store, [amended.get(request.number, request) for request in requests]))
    # A prediction does not get to see the bills that follow it.
    readings = [reading.replace(predicted=earlier.predicted) for reading, earlier in zip(second, first, strict=True)]
    return Learnt(readings, lessons, frozenset(cleared))


def by_host(readings: Sequence[Reading]) -> list[list[Reading]]:
    """The served requests with prompts that one account sent to one model, where some have bills."""
    hosts: defaultdict[Hashable, list[Reading]] = defaultdict(list)
    for reading in readings:
        request = reading.call.request
        if request.prompt and not request.failed:
            hosts[request.account, request.rules.cache].append(reading)
    return [own for own in hosts.values() if any(reading.measured for reading in own)]


def _amendments(
    store: PassageStore, readings: list[Reading], lessons: list[Lesson], cleared: set[str]
) -> list[Amendment]:
    fit, found = _worst_stretch(store, readings), list[Amendment]()
    while len(found) < _MOST_AMENDMENTS:
        amendment: Amendment | None
        if shape := next(shapes(store, fit), None):
            amendment = shape[0]
            lessons.append(Lesson(readings[0].request.rules.model, shape[1]))
        else:
            amendment, also_on_hits = inquire(store, fit) if fit.short else (None, frozenset())
            cleared |= also_on_hits
        if amendment is None:
            break
        found.append(amendment)
        fit = refit(store, fit.readings, amendment)
    return found


def _worst_stretch(store: PassageStore, readings: list[Reading]) -> Fit:
    """Each suspect costs a replay, so of a long log only the stretch with the most drops is studied."""
    if len(readings) <= _MOST_STUDIED:
        return fit_of(readings)
    drops = [reading.falls_short for reading in readings]
    starts = [*range(0, len(readings) - _MOST_STUDIED, _MOST_STUDIED // 2), len(readings) - _MOST_STUDIED]
    start = max(starts, key=lambda start: sum(drops[start : start + _MOST_STUDIED]))
    stretch = readings[start : start + _MOST_STUDIED]
    return refit(store, stretch) if start else fit_of(stretch)
