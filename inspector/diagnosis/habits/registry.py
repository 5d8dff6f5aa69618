"""Gives each bill that falls short to the habit that accounts for it best."""

from collections.abc import Mapping, Sequence
from types import ModuleType

from inspector.basics.setbacks import Setbacks
from inspector.caches.reading import Reading
from inspector.diagnosis.habits import crowding, doing, idling, replicas, rewriting, shrinking
from inspector.diagnosis.habits.traffic import HostTraffic
from inspector.diagnosis.verdict import Blocker
from inspector.families.turns import Turn
from inspector.hosts.learning import by_host
from inspector.hosts.odds import Cases

# A read that ends where a mechanism predicts says more than odds do. In a tie, the first wins.
_MECHANISMS = (rewriting, shrinking, replicas)
_BY_THE_ODDS = (idling, crowding, doing)


def habits(
    readings: Sequence[Reading], turns: Mapping[int, Turn], conversations: Mapping[int, int], setbacks: Setbacks
) -> dict[int, Blocker]:
    """The habit of the host that accounts for each bill that falls short, by request number."""
    found: dict[int, Blocker] = {}
    for own in by_host(readings):
        drops = [reading for reading in own if reading.falls_short]
        by_number = {reading.request.number: reading for reading in own} if drops else {}
        while drops:
            traffic = HostTraffic(
                readings=by_number, drops=drops, cases=Cases(by_number, drops), turns=turns, conversations=conversations
            )
            if not (explained := _best(_MECHANISMS, traffic, setbacks) or _best(_BY_THE_ODDS, traffic, setbacks)):
                break
            found |= explained
            drops = [reading for reading in drops if reading.request.number not in explained]
    return found


def _best(habits: Sequence[ModuleType], traffic: HostTraffic, setbacks: Setbacks) -> dict[int, Blocker]:
    found: list[dict[int, Blocker]] = [{}]
    for habit in habits:
        with setbacks.around(f"the search for a host's {habit.__name__.rpartition('.')[2]}"):
            found.append(habit.explain(traffic))
    return max(found, key=len)
