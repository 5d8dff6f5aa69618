"""What a replayed cache holds, and what a request finds there."""

import math
from dataclasses import dataclass
from enum import StrEnum

from inspector.logs.exchange import Tokens
from inspector.prompts.model import Mark, Prompt, Request
from inspector.rules.model import Ttl

NEAR_MINIMUM = 0.15  # an estimate this close to the minimum could fall on either side


class Cause(StrEnum):
    """In the order in which they are listed for a request."""

    COLD = "cold"
    CHANGED = "changed"
    SETTING_CHANGED = "setting_changed"
    NO_BREAKPOINT = "no_breakpoint"
    TOO_SHORT = "too_short"
    LOOKBACK = "lookback"
    EXPIRED = "expired"
    RACED = "raced"
    REROUTED = "rerouted"
    UNEXPLAINED = "unexplained"


@dataclass(slots=True)
class Entry:
    """Never changed once stored, so that a copy of the cache is a checkpoint."""

    size: float
    exact: bool  # the size was billed, not estimated
    writer: Request
    user: Request  # the last to read or write it
    ttl: Ttl
    expires: float
    ready: float  # when the writer's response began

    def obstacles(self, now: float | None, lenient: bool) -> tuple[Cause, ...]:
        """`lenient` gives a best-effort entry the longest life that it can have."""
        if now is None:
            return ()
        if now > self.expires and not (lenient and now <= self.expires - self.ttl.seconds + self.ttl.at_most):
            return (Cause.EXPIRED,)
        return (Cause.RACED,) if now < self.ready else ()


def expiry(request: Request, seconds: float) -> float:
    return math.inf if request.start is None else request.start + seconds


def readiness(request: Request) -> float:
    """Without the time of the first byte there is no evidence of a race."""
    return -math.inf if request.first_byte is None else request.first_byte


@dataclass(slots=True)
class Found:
    position: int  # whole blocks
    reach: float  # estimated tokens, which can end inside the next block
    entry: Entry
    obstacles: tuple[Cause, ...] = ()


Lookup = tuple[Found | None, Found | None]  # the entry that can be read, and a longer one that cannot


def valid_marks(prompt: Prompt, marks: tuple[Mark, ...], least: float) -> tuple[Mark, ...]:
    """`least` is the model's minimum in estimated tokens."""
    if not marks or prompt.ends[marks[0].position] >= least:
        return marks
    return tuple([mark for mark in marks if prompt.ends[mark.position] >= least])


def forecast(prompt: Prompt, marks: tuple[Mark, ...], reach: float, read: float, scale: float) -> Tokens:
    """The usage of a request that reads `read` tokens, up to `reach`, and writes up to its marks."""
    written = long_written = 0.0
    for mark in marks:
        if mark.ttl.write_rate > 1 and prompt.ends[mark.position] > reach:
            written = (prompt.ends[mark.position] - reach) * scale
            if mark.ttl.long:
                long_written = written
    read_tokens, write_tokens = int(read + 0.5), int(written + 0.5)
    total = int(read + (prompt.tokens - reach) * scale + 0.5)
    return Tokens(max(total, read_tokens + write_tokens, 1), read_tokens, write_tokens, int(long_written + 0.5))
