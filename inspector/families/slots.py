"""Decides which varying runs are one slot: those in one place, and those that change together."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from inspector.families.presence import Presence, TemplateGap
from inspector.families.sharing import Per

_TOGETHER = 0.8  # of the requests on which either changes; a clock can stand still between two
_MOST_SLOTS = 4  # of one kind; those behind them count as one, so that the search for fixes stays short

_SlotKey = tuple[Per, TemplateGap]


def number_slots(
    presence: Presence,
    pers: Mapping[int, Per],
    leader: Callable[[TemplateGap], TemplateGap],
    labels: Mapping[int, str],
    tails: Iterable[TemplateGap],
) -> dict[int, int]:
    """The slot of each run. Slots are numbered from 1.

    `leader` joins neighbouring gaps. `tails` are the gaps that end a prompt, where what varies harms nothing.
    """
    places: dict[int, _SlotKey] = {}
    by_label: dict[tuple[bool, str], _SlotKey] = {}
    drifted: dict[_SlotKey, _SlotKey] = {}  # the same line can stand in several places
    for run, gap in presence.gaps.items():
        per = Per.GROUP if pers[run] == Per.CONVERSATION else pers[run]  # one fix orders both
        place = per, leader(gap)
        label = labels.get(run, "") if per == Per.REQUEST else ""
        places[run] = place = drifted.setdefault(place, by_label.get((gap[0], label), place))
        if label:
            by_label.setdefault((gap[0], label), place)

    changes, last = _changes(presence, places), set(map(leader, tails))
    slots: dict[_SlotKey, int] = {}
    firsts: defaultdict[tuple[Per, bool], list[_SlotKey]] = defaultdict(list)  # of each slot of one kind
    for place in dict.fromkeys(places.values()):
        alike = firsts[place[0], place[1][0]]
        partners = [one for one in alike if {one[1], place[1]}.isdisjoint(last) and _together(changes, one, place)]
        if partners or len(alike) == _MOST_SLOTS:
            slots[place] = slots[(partners or alike[-1:])[0]]
        else:
            slots[place] = len(set(slots.values())) + 1
            alike.append(place)
    return {run: slots[place] for run, place in places.items()}


def _together(changes: Mapping[_SlotKey, set[int]], one: _SlotKey, other: _SlotKey) -> bool:
    return len(changes[one] & changes[other]) >= _TOGETHER * max(len(changes[one] | changes[other]), 1)


def _changes(presence: Presence, places: Mapping[int, _SlotKey]) -> defaultdict[_SlotKey, set[int]]:
    """The ranks at which each place is filled otherwise than in the turn or the request before."""
    changes: defaultdict[_SlotKey, set[int]] = defaultdict(set)
    requests, orders = presence.requests, presence.orders
    for rank, request in enumerate(requests[1:], 1):
        before = requests[rank - 1 if request.previous is None else request.previous].blocks
        new, old = (
            {run for block in set(own).difference(other) for run in orders[block]}
            for own, other in ((request.blocks, before), (before, request.blocks))
        )
        for run in new ^ old:
            if run in places:
                changes[places[run]].add(rank)
    return changes
