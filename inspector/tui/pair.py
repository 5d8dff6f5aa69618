"""What the panes are given to show."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from inspector.analysis.feed import Snapshot
from inspector.analysis.result import Analysis
from inspector.caches.reading import Breakpoint
from inspector.diagnosis.differences import Divergence
from inspector.diagnosis.verdict import Verdict

_STATES = {
    "read": "read from the cache",
    "written": "stored in the cache",
    "too_short": "too short to be cached",
    "over_limit": "one too many, so not stored",
}


class MendingNote(NamedTuple):
    """What the plan makes of a request, in words."""

    title: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Pair:
    analysis: Analysis
    right: Verdict
    left: Verdict | None
    relation: str  # baseline, previous, pinned or as sent
    mending: MendingNote | None = None  # set if the right side is the left one as the plan would send it

    @cached_property
    def divergence(self) -> Divergence | None:
        return self.analysis.divergence(self.right, self.left) if self.left else None

    def differs_before(self, point: Breakpoint) -> bool:
        return self.divergence is not None and self.divergence.block < point.mark.position


@dataclass(frozen=True)
class PaneInput:
    view: Snapshot  # under the filter
    pair: Pair | None
    label: str  # the one that names lanes and groups
    look: Hashable  # changes with the size, the theme and the zone

    @property
    def selected(self) -> Verdict | None:
        return self.pair.right if self.pair else None

    def looks_like(self, other: "PaneInput") -> bool:
        """Apart from the selected request."""
        return self.view is other.view and (self.label, self.look) == (other.label, other.look)


def state_of(point: Breakpoint) -> str:
    return "not stored, says the bill" if point.denied else _STATES[point.state]
