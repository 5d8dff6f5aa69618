"""Gives each bill that falls short to the first habit that accounts for it."""

from collections.abc import Mapping, Sequence

from inspector.basics.setbacks import Setbacks
from inspector.caches.reading import Reading
from inspector.diagnosis.habits import crowding, idling, replicas, rewriting, shrinking
from inspector.diagnosis.habits.traffic import Traffic
from inspector.diagnosis.verdict import Hurdle
from inspector.families.turns import Turn
from inspector.hosts.learning import by_host

_HABITS = (rewriting, shrinking, replicas, idling, crowding)


def habits(
    readings: Sequence[Reading], turns: Mapping[int, Turn], conversations: Mapping[int, int], setbacks: Setbacks
) -> dict[int, Hurdle]:
    """By request number."""
    found: dict[int, Hurdle] = {}
    for own in by_host(readings):
        drops = [reading for reading in own if reading.falls_short]
        by_number = {reading.request.number: reading for reading in own} if drops else {}
        for habit in _HABITS:
            if drops := [reading for reading in drops if reading.request.number not in found]:
                with setbacks.around(f"the search for a host's {habit.__name__.rpartition('.')[2]}"):
                    found |= habit.explain(Traffic(by_number, drops, turns, conversations))
    return found
