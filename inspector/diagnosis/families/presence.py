"""When and where each run of a family's text is present."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

Gap = tuple[bool, int]  # whether it is in the system prompt, and the constant run in front of it


class Sighting(NamedTuple):
    """One request, in order of start."""

    runs: frozenset[int]
    order: tuple[int, ...]
    conversation: int  # the rank of its first request
    previous: int | None  # the rank of the turn whose history it carries


class Presence:
    """Of the runs that are not constant. A run is named by its identity."""

    def __init__(self, sightings: Sequence[Sighting], constant: frozenset[int], gaps: dict[int, Gap]) -> None:
        self.sightings = sightings
        self.gaps = gaps
        self.conversations: defaultdict[int, set[int]] = defaultdict(set)
        self.first: dict[int, int] = {}
        self.last: dict[int, int] = {}
        # The ranks of the turns at which it came into a conversation, or went out of one.
        self.came: defaultdict[int, list[int]] = defaultdict(list)
        self.went: defaultdict[int, list[int]] = defaultdict(list)
        self.carried: set[int] = set()  # from one turn to the next, at least once
        for rank, (runs, _, conversation, previous) in enumerate(sightings):
            varying = runs - constant
            for run in varying:
                self.conversations[run].add(conversation)
                self.first.setdefault(run, rank)
                self.last[run] = rank
            if previous is not None:
                before = sightings[previous].runs
                self.carried |= varying & before
                for run in runs - before:
                    self.came[run].append(rank)
                for run in before - runs:
                    self.went[run].append(rank)

    @property
    def changing(self) -> set[int]:
        """Within a conversation."""
        return self.came.keys() | self.went.keys()

    def in_gap(self, rank: int, gap: Gap) -> list[int]:
        return [run for run in self.sightings[rank].order if self.gaps.get(run) == gap]
