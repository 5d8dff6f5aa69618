"""Decides which varying runs are one slot: those in one place, and those that change together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from inspector.families.presence import Gap, Presence
from inspector.families.sharing import Per

_TOGETHER = 0.8  # of the requests on which either changes; a clock can stand still between two
_MOST_SLOTS = 4  # of one kind; those behind them count as one, so that the search for fixes stays short

_Place = tuple[Per, Gap]


def number_slots(
    presence: Presence,
    pers: Mapping[int, Per],
    leader: Callable[[Gap], Gap],
    labels: Mapping[int, str],
    tails: Iterable[Gap],
) -> dict[int, int]:
    """By run, from 1. `leader` joins neighbouring gaps, and `tails` end a prompt, where what varies harms nothing."""
    places: dict[int, _Place] = {}
    by_label: dict[tuple[bool, str], _Place] = {}
    drifted: dict[_Place, _Place] = {}  # the same line can stand in several places
    for run, gap in presence.gaps.items():
        per = Per.GROUP if pers[run] == Per.CONVERSATION else pers[run]  # one fix orders both
        place = per, leader(gap)
        label = labels.get(run, "") if per == Per.REQUEST else ""
        places[run] = place = drifted.setdefault(place, by_label.get((gap[0], label), place))
        if label:
            by_label.setdefault((gap[0], label), place)

    changes, last = _changes(presence, places), set(map(leader, tails))
    slots: dict[_Place, int] = {}
    firsts: defaultdict[tuple[Per, bool], list[_Place]] = defaultdict(list)  # of each slot of one kind
    for place in dict.fromkeys(places.values()):
        alike = firsts[place[0], place[1][0]]
        partners = [one for one in alike if {one[1], place[1]}.isdisjoint(last) and _together(changes, one, place)]
        if partners or len(alike) == _MOST_SLOTS:
            slots[place] = slots[(partners or alike[-1:])[0]]
        else:
            slots[place] = len(set(slots.values())) + 1
            alike.append(place)
    return {run: slots[place] for run, place in places.items()}


def _together(changes: Mapping[_Place, set[int]], one: _Place, other: _Place) -> bool:
    return len(changes[one] & changes[other]) >= _TOGETHER * max(len(changes[one] | changes[other]), 1)


def _changes(presence: Presence, places: Mapping[int, _Place]) -> defaultdict[_Place, set[int]]:
    """The ranks at which each place is filled otherwise than in the turn or the request before."""
    changes: defaultdict[_Place, set[int]] = defaultdict(set)
    sightings, orders = presence.sightings, presence.orders
    for rank, sighting in enumerate(sightings[1:], 1):
        before = sightings[rank - 1 if sighting.previous is None else sighting.previous].blocks
        new, old = (
            {run for block in set(own).difference(other) for run in orders[block]}
            for own, other in ((sighting.blocks, before), (before, sighting.blocks))
        )
        for run in new ^ old:
            if run in places:
                changes[places[run]].add(rank)
    return changes
