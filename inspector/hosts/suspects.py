"""Looks for a field, a header, a URL or a tier that changes exactly when the bill drops.

A suspect is tried by replaying the host's requests as if it split the cache. One hit against that clears it.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

import msgspec

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.hosts.fit import Amendment, Fit, refit
from inspector.prompts.circumstances import circumstances, shown_path
from inspector.prompts.model import Request, Section, Setting, Settings
from inspector.prompts.settings import make_settings, plain_value
from inspector.rules.model import Rules, Watched
from inspector.tokens.passages import PassageStore

HARMLESS = "harmless"
_MOST_TRIED = 4
_LEAST_WITHOUT_A_HIT = 3  # drops
_UNLIKELY, _VERY_UNLIKELY = 1 / 3, 0.02  # that chance alone would line its changes up with the drops


class Inquiry(NamedTuple):
    amendment: Amendment | None  # for the one that the bills bear out
    cleared: frozenset[str]  # the paths of those that also change on hits


def inquire(store: PassageStore, fit: Fit) -> Inquiry:
    requests = {reading.request.number: reading.request for reading in fit.readings}
    rules = fit.readings[0].request.rules
    changed_on: defaultdict[str, list[Reading]] = defaultdict(list)
    for reading in fit.readings:
        if reading.request.number in fit.short and reading.hit and reading.hit.entry.user in requests:
            for path in differing(reading.request, requests[reading.hit.entry.user]):
                changed_on[path].append(reading)
    cleared = set(_new_on_a_hit(fit, set(changed_on)))
    open_paths = sorted(
        changed_on.keys() - cleared, key=lambda path: (_rank(row_for(rules, path)), -len(changed_on[path]), path)
    )
    plausible = [path for path in open_paths if _rank(row_for(rules, path)) < 2]
    for path in open_paths[:_MOST_TRIED]:
        amendment = _splitting_by(path, _section_lost(changed_on[path]))
        other = refit(store, fit.readings, amendment)
        if other.beyond - fit.beyond:
            cleared.add(path)
        elif _is_borne_out(row_for(rules, path), len(fit.short - other.short), fit, plausible == [path]):
            return Inquiry(amendment, frozenset(cleared))
    return Inquiry(None, frozenset(cleared))


def differing(one: Request, other: Request) -> list[str]:
    """The paths of the circumstances in which two requests differ."""
    ours, theirs = _values(one), _values(other)
    return [path for path in ours | theirs if ours.get(path) != theirs.get(path)]


@lru_cache(maxsize=4096)
def row_for(rules: Rules, path: str) -> Watched | None:
    for row in rules.watched:
        if any(fnmatchcase(path.lower(), glob.lower()) or path.startswith(f"{glob}.") for glob in row.paths):
            return row
    return None


def _rank(row: Watched | None) -> int:
    return 1 if row is None else 2 if row.name == HARMLESS else 0


def _values(request: Request) -> dict[str, bytes]:
    """Without the settings that the replay already goes by, and the values that equal leaving one out."""
    found = {}
    for path, value in circumstances(request).items():
        if (row := row_for(request.rules, path)) is not None:
            value = None if row.loses else plain_value(value, row, request.rules)
        if value is not None:
            found[path] = msgspec.json.encode(value, order="sorted")
    return found


def _new_on_a_hit(fit: Fit, paths: set[str]) -> Iterator[str]:
    """A shortcut: these took a value that no earlier request had, on a request that read all that it could."""
    seen: set[tuple[str, bytes | None]] = set()
    for reading in fit.readings:
        values, call = _values(reading.request), reading.call
        own = {(path, values.get(path)) for path in paths}
        if (
            reading.source
            and reading.measured
            and reading.use.reach > call.prompt.ends[call.prompt.system_end] + LEAST_LOSS
        ):
            yield from (path for path, _ in own - seen)
        seen |= own


def _section_lost(drops: list[Reading]) -> Section:
    """The last one that all of them read up to."""
    for section in (Section.MESSAGES, Section.SYSTEM):
        starts = [(item.use.reach, item.call.prompt.ends[item.call.prompt.section_start(section)]) for item in drops]
        if all(reach >= start - LEAST_LOSS > 0 for reach, start in starts):
            return section
    return Section.TOOLS


def _splitting_by(path: str, section: Section) -> Amendment:
    known: dict[tuple[Settings, bytes], Settings] = {}

    def amended(request: Request) -> Request:
        if request.prompt is None or (value := _values(request).get(path)) is None:
            return request
        settings = request.prompt.settings
        if (settings, value) not in known:
            setting = Setting(shown_path(path), value.decode(), section, row_for(request.rules, path), learnt=True)
            known[settings, value] = make_settings(settings.by_name | {path: setting})
        return request.replace(prompt=request.prompt.replace(settings=known[settings, value], known_keys=None))

    return amended


def _is_borne_out(row: Watched | None, explained: int, fit: Fit, is_the_only_one: bool) -> bool:
    """The less reason there is to expect an effect, the more the bills have to show."""
    if not explained or _rank(row) == 0:
        return explained > 0
    drops = len(fit.short)
    trials = drops + sum([reading.measured and reading.source is not None for reading in fit.readings])
    by_chance = math.comb(drops, explained) / math.comb(trials, explained)
    if row is None and explained == drops:
        return by_chance <= _UNLIKELY or (is_the_only_one and drops >= _LEAST_WITHOUT_A_HIT)
    return by_chance <= _VERY_UNLIKELY
