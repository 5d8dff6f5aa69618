"""Requests that set a field, or whose bodies do something, miss where no others do."""

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import HostTraffic
from inspector.diagnosis.verdict import ADDS_A_SYSTEM_MESSAGE, Blocker, Site, Spot
from inspector.hosts.traits import Trait, Way, is_known, row_for, values
from inspector.prompts.circumstances import shown_path
from inspector.prompts.model import Section, Setting
from inspector.prompts.settings import SettingChange

_LIKELIEST_FIRST = (Way.REWRITES, Way.SETS, Way.ADDS)  # a change of value is for the replay to try


def explain(traffic: HostTraffic) -> dict[int, Blocker]:
    cases, rules = traffic.cases, traffic.drops[0].request.rules
    standing = {
        trait: drops
        for trait, drops in (cases.only_on_drops() if cases.hits else {}).items()
        if trait.way in _LIKELIEST_FIRST and cases.is_beyond_chance(len(drops), is_known(rules, trait))
    }
    if not standing:
        return {}
    trait = min(
        standing,
        key=lambda one: (-len(standing[one]), not is_known(rules, one), _LIKELIEST_FIRST.index(one.way), one.name),
    )
    blocker = _blocker(trait, cases.hits[0]).replace(figure=len(standing[trait]))
    return {reading.request.number: blocker for reading in standing[trait]}


def _blocker(trait: Trait, hit: Reading) -> Blocker:
    if trait.way == Way.REWRITES:
        return Blocker(Cause.CHANGED, Site(Spot.UNSEEN, trait.name))
    if trait.way == Way.ADDS:
        site = Site(Spot.ADDED, trait.name)
        return Blocker(Cause.CHANGED if site == ADDS_A_SYSTEM_MESSAGE else Cause.UNEXPLAINED, site)
    value, usual = trait.value.decode(), values(hit.request).get(trait.name)
    setting = Setting(shown_path(trait.name), value, Section.TOOLS, row_for(hit.request.rules, trait.name), learnt=True)
    change = SettingChange(trait.name, setting, usual.decode() if usual else None, value)
    return Blocker(Cause.SETTING_CHANGED, Site(Spot.FIELD, trait.name), setting=change)
