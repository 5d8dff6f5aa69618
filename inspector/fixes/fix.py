"""What every fix has to offer the planner."""

from collections.abc import Hashable, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.voice import Voice
from inspector.fixes.case import Case
from inspector.logs.exchange import Json
from inspector.rules.clients import Client


class Stage(IntEnum):
    """The order in which fixes are applied to a request."""

    SETTINGS = auto()
    TOOLS = auto()
    DATA_ORDER = auto()
    HISTORY = auto()
    HISTORY_BREAKPOINTS = auto()
    MOVES = auto()
    SHARING = auto()
    ARRANGEMENT = auto()
    BREAKPOINTS = auto()
    FEES = auto()
    TIMING = auto()
    LIFETIME = auto()


class Advice(NamedTuple):
    title: str
    path: str | None
    change: str
    before: Json | None = None  # a piece of a request
    after: Json | None = None

    def with_doubt(self, doubt: str) -> "Advice":
        return self._replace(change=f"{self.change} {doubt}".rstrip())


class Fix:
    """A rule that a family's code could follow. Of the fixes with the same `choice`, a plan has at most one."""

    name: str
    stage: Stage
    moves_text = False
    eager = True  # it is in the set that the search starts from
    wins_only: Cause | None = None  # it can win nothing but the entries that this cause blocks
    shared_as: Hashable = None  # one step serves all families whose fixes have the same value here
    lifts: frozenset[int] = frozenset()  # requests whose billed miss it is taken to prevent
    wins_only_fees = False  # it makes no read longer
    has_fees = False  # which can be below zero

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        self.case, self.patterns = case, tuple(patterns)
        self.choice: Hashable = self

    def apply(self, calls: Sequence[Call]) -> Sequence[Call]:
        raise NotImplementedError

    def fees(self, readings: Sequence[Reading]) -> float:
        """What it costs beside the requests' own input."""
        return 0

    def advice(self, voice: Voice) -> Advice:
        raise NotImplementedError

    def told(self, voice: Voice) -> Advice:
        """Its advice, or its bare name if that fails."""
        with self.case.diagnosis.setbacks.around(f"the advice for {self.name}"):
            return self.advice(voice)
        return Advice(self.name, None, f"The advice for {self.name} is missing.")

    def doubt(self) -> str:
        """Why the user may have no need of it, if the log leaves that open."""
        return ""

    def is_open_to(self, client: Client) -> bool:
        """Whether someone can make it who uses this coding agent, and cannot edit it."""
        return False

    def is_worth_trying(self, at_stake: Mapping[Cause, float], least: float) -> bool:
        return self.wins_only is None or at_stake.get(self.wins_only, 0) >= least
