"""The fixes that can be tried, and the traffic that they are tried on."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from inspector.costs.prices import Rates
from inspector.diagnosis.verdict import Verdict
from inspector.prompts.model import Prompt


class Fix(StrEnum):
    MOVE_VOLATILE = "move_volatile"
    STABLE_ORDER = "stable_order"
    KEEP_HISTORY = "keep_history"
    PIN_SETTING = "pin_setting"
    ADD_BREAKPOINT = "add_breakpoint"
    WARM_FIRST = "warm_first"
    LONGER_TTL = "longer_ttl"
    SHORTER_TTL = "shorter_ttl"
    KEEP_ALIVE = "keep_alive"
    DROP_BREAKPOINTS = "drop_breakpoints"


# These apply to all of one model's requests, and exclude each other.
LIFETIME_FIXES = (Fix.LONGER_TTL, Fix.SHORTER_TTL, Fix.KEEP_ALIVE, Fix.DROP_BREAKPOINTS)


class Action(NamedTuple):
    fix: Fix
    place: str = ""  # a path, or for a lifetime fix a model
    opening_only: bool = False  # a TTL for the breakpoints in the tools and the system prompt alone


@dataclass(slots=True, eq=False)
class Call:
    """A request that the simulation can replay."""

    verdict: Verdict
    prompt: Prompt
    baseline: "Call | None"
    rates: Rates
    scale: float
    least: float  # the minimum, in estimated tokens
