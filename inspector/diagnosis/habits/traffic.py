"""One host's requests, as a habit looks at them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.families.turns import Turn
from inspector.hosts.odds import Cases


class HostTraffic(NamedTuple):
    readings: Mapping[int, Reading]  # by number, in order of start
    drops: Sequence[Reading]  # those whose bills fall short, and that nothing explains yet
    cases: Cases
    turns: Mapping[int, Turn]
    conversations: Mapping[int, int]

    def earlier_turns(self, reading: Reading) -> Iterator[Reading]:
        """The latest first, as far as they have bills from this host."""
        number = reading.request.number
        while (turn := self.turns.get(number)) and (earlier := self.readings.get(turn.previous)) and earlier.measured:
            yield earlier
            number = turn.previous


def reads_history(reading: Reading) -> bool:
    return reading.use.reach > reading.call.prompt.ends[reading.call.prompt.system_end] + LEAST_LOSS
