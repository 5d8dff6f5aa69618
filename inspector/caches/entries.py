"""What a replayed cache holds, and what a request finds there."""

import math
from enum import StrEnum

from inspector.basics.value import Value
from inspector.rules.model import Ttl


class Cause(StrEnum):
    """In the order in which they are listed for a request."""

    COLD = "cold"
    DISABLED = "disabled"
    CHANGED = "changed"
    COMPACTED = "compacted"
    SETTING_CHANGED = "setting_changed"
    NO_BREAKPOINT = "no_breakpoint"
    TOO_SHORT = "too_short"
    LOOKBACK = "lookback"
    EXPIRED = "expired"
    EVICTED = "evicted"
    RACED = "raced"
    REROUTED = "rerouted"
    NEVER_READ = "never_read"
    UNEXPLAINED = "unexplained"


class Mark(Value, frozen=True):
    """A breakpoint. `position` counts the blocks in front of it."""

    position: int
    ttl: Ttl
    automatic: bool = False


class Entry(Value, frozen=True):
    size: float  # in tokens; 0 under the prefix scheme, whose entries can be read to any length
    exact: bool  # its size or scale comes from a bill, not from an estimate
    writer: int
    user: int  # the last request to read or write it
    used_at: float | None
    ttl: Ttl
    expires: float
    ready: float  # when the writer's response began
    scale: float = 1  # billed tokens for each estimated one, under the prefix scheme

    def obstacles(self, now: float | None, strict: bool) -> tuple[Cause, ...]:
        """Unless `strict`, a best-effort entry has the longest life that it can have."""
        if now is None or self.ready <= now <= self.expires:
            return ()
        if now > self.expires and (strict or now > self.expires - self.ttl.seconds + self.ttl.at_most):
            return (Cause.EXPIRED,)
        return (Cause.RACED,) if now < self.ready else ()


class Candidate(Value, frozen=True):
    position: int  # whole blocks
    reach: float  # estimated tokens, which can end inside the next block
    entry: Entry
    obstacles: tuple[Cause, ...] = ()


class Lookup(Value, frozen=True):
    hit: Candidate | None = None
    blocked: Candidate | None = None  # a longer entry that the rules keep it from


NOTHING_FOUND = Lookup()


def expiry(start: float | None, seconds: float) -> float:
    """An entry that was last used at an unknown time is never called expired."""
    return math.inf if start is None else start + seconds
