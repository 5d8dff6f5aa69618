"""What every fix has to offer the planner."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import IntEnum, auto
from itertools import count
from typing import NamedTuple

from inspector.basics.display import compact_json
from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.fixes.case import Case
from inspector.logs.exchange import Json
from inspector.prompts.quoting import Quoting
from inspector.rules.clients import Client

UNLIMITED = 0.0, math.inf
_RANKS = count()  # the fixes of one stage are applied in the order in which they were proposed


class Stage(IntEnum):
    """The order in which fixes are applied to a request."""

    SETTINGS = auto()
    HISTORY = auto()
    HISTORY_BREAKPOINTS = auto()  # these two count blocks from the end, so nothing before them may append one
    TOOLS = auto()
    ARRANGEMENT = auto()
    MOVES = auto()
    SHARING = auto()
    BREAKPOINTS = auto()
    FEES = auto()
    TIMING = auto()
    LIFETIME = auto()


class Advice(NamedTuple):
    title: str
    path: str | None
    change: str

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
    reads: Mapping[int, tuple[float, float]] = {}  # by request, the least and the most, where it overrules the bill
    wins_only_fees = False  # it makes no read longer
    changes_requests = True  # as a setting of the server or another endpoint does not
    has_fees = False  # which can be below zero

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        self.case, self.patterns = case, tuple(patterns)
        self.choice: Hashable = self
        self.rank = next(_RANKS)

    def apply(self, calls: Sequence[Call]) -> Sequence[Call]:
        """The calls as they would be sent with this fix. Override it if an edit depends on the earlier calls."""
        return [self.edit(call) for call in calls]

    def edit(self, call: Call) -> Call:
        """One call with this fix, or the same object if the fix changes nothing in it."""
        raise NotImplementedError

    def fees(self, readings: Sequence[Reading]) -> float:
        """What it costs beside the requests' own input."""
        return 0

    def examples(self) -> list[int]:
        """Requests that it is likely to change, the likeliest first."""
        verdict = self.case.example(max(self.patterns, key=lambda pattern: pattern.lost_tokens))[0]
        return [verdict.number, verdict.baseline or verdict.number]

    def added(self, readings: Sequence[Reading]) -> Iterable[Call]:
        """The calls that it makes beside the requests, and pays for with its fees."""
        return ()

    def needless(self, calls: Sequence[Call]) -> Iterable[int]:
        """The numbers of the requests that are no longer made once these are the calls."""
        return ()

    def advice(self, quoting: Quoting) -> Advice:
        raise NotImplementedError

    def told(self, quoting: Quoting) -> Advice:
        """Its advice, or its bare name if that fails."""
        with self.case.diagnosis.setbacks.around(f"the advice for {self.name}"):
            return self.advice(quoting)
        return Advice(self.name, path=None, change=f"The advice for {self.name} is missing.")

    def doubt(self) -> str:
        """Why the user may have no need of it, if the log leaves that open."""
        return ""

    def is_open_to(self, client: Client) -> bool:
        """Whether someone can make it who uses this coding agent, and cannot edit it."""
        return False

    def is_worth_trying(self, at_stake: Mapping[Cause, float], least: float) -> bool:
        return self.wins_only is None or at_stake.get(self.wins_only, 0) >= least


def mended(case: Case, fixes: Iterable[Fix], number: int) -> Call | None:
    """One request with these fixes. None if it was not replayed."""
    calls: Sequence[Call] = case.leading_up_to(number)
    for fix in in_order_of_use(fixes):
        calls = fix.apply(calls)
    return next((call for call in calls if call.request.number == number), None)


def in_order_of_use(fixes: Iterable[Fix]) -> tuple[Fix, ...]:
    return tuple(sorted(fixes, key=lambda fix: (fix.stage, fix.rank)))


def marker_name(call: Call, quoting: Quoting) -> str:
    return quoting.name(next(iter(call.scheme.marker(call.request)), "a breakpoint"))


def inline(value: Json, quoting: Quoting) -> str:
    return quoting.name(compact_json(value)[1:-1])
