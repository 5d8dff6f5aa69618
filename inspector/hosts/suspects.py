"""Looks for a field, a header, a URL or a tier that changes exactly when the bill drops.

A suspect is tried by replaying the host's requests as if it split the cache. One hit against that clears it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.hosts.fit import Amendment, Fit, refit
from inspector.hosts.odds import Cases
from inspector.hosts.traits import Trait, Way, is_known, row_for, values
from inspector.prompts.circumstances import shown_path
from inspector.prompts.model import Request, Section, Setting, Settings
from inspector.prompts.settings import make_settings
from inspector.tokens.passages import PassageStore

_MOST_TRIED = 4


class Inquiry(NamedTuple):
    amendment: Amendment | None  # for the one that the bills bear out
    cleared: frozenset[str]  # the paths of those that also change on hits


def inquire(store: PassageStore, fit: Fit) -> Inquiry:
    readings, rules = {reading.request.number: reading for reading in fit.readings}, fit.readings[0].request.rules
    cases = Cases(readings, [reading for reading in fit.readings if reading.request.number in fit.short])
    changed_on: defaultdict[str, list[Reading]] = defaultdict(list)
    for reading in cases.drops:
        for path in [trait.name for trait in cases.traits_of(reading) if trait.way == Way.CHANGES]:
            changed_on[path].append(reading)
    cleared = set(_new_on_a_hit(fit, set(changed_on)))
    known = {path for path in changed_on if is_known(rules, Trait(Way.CHANGES, path))}
    open_paths = sorted(changed_on.keys() - cleared, key=lambda path: (path not in known, -len(changed_on[path]), path))
    for path in open_paths[:_MOST_TRIED]:
        amendment = _splitting_by(path, _section_lost(changed_on[path]))
        other = refit(store, fit.readings, amendment)
        if other.beyond - fit.beyond:
            cleared.add(path)
        elif cases.is_beyond_chance(len(fit.short - other.short), path in known):
            return Inquiry(amendment, frozenset(cleared))
    return Inquiry(amendment=None, cleared=frozenset(cleared))


def _new_on_a_hit(fit: Fit, paths: set[str]) -> Iterator[str]:
    """A shortcut: these took a value that no earlier request had, on a request that read all that it could."""
    seen: set[tuple[str, bytes | None]] = set()
    for reading in fit.readings:
        sent, call = values(reading.request), reading.call
        own = {(path, sent.get(path)) for path in paths}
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
        if request.prompt is None or (value := values(request).get(path)) is None:
            return request
        settings = request.prompt.settings
        if (settings, value) not in known:
            setting = Setting(shown_path(path), value.decode(), section, row_for(request.rules, path), learnt=True)
            known[settings, value] = make_settings(settings.by_name | {path: setting})
        return request.replace(prompt=request.prompt.replace(settings=known[settings, value], known_keys=None))

    return amended
