"""One host's requests, as a habit looks at them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.families.turns import Turn


class Traffic(NamedTuple):
    readings: Mapping[int, Reading]  # by number, in order of start
    drops: Sequence[Reading]  # those whose bills fall short, and that nothing explains yet
    turns: Mapping[int, Turn]
    conversations: Mapping[int, int]

    def earlier_turns(self, reading: Reading) -> Iterator[Reading]:
        """The latest first, as far as they have bills from this host."""
        number = reading.request.number
        while (turn := self.turns.get(number)) and (earlier := self.readings.get(turn.previous)) and earlier.measured:
            yield earlier
            number = turn.previous


def is_doubtful_hit(reading: Reading) -> bool:
    """Its read is short of the prediction by more than rounding, though within the slack that the rules allow."""
    short = reading.predicted.read - reading.tokens.read
    return reading.measured and not reading.falls_short and short > reading.request.rules.step + LEAST_LOSS


def reads_history(reading: Reading) -> bool:
    return reading.use.reach > reading.call.prompt.ends[reading.call.prompt.system_end]
