"""The diagnosis of one request."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from inspector.caches.entries import Cause, Found
from inspector.caches.reading import Reading
from inspector.costs.prices import Rates
from inspector.diagnosis.overlap import Overlap
from inspector.prompts.model import Request
from inspector.prompts.settings import SettingChange

LEAST_LOSS = 50  # tokens
ESTIMATE_ERROR = 0.25  # of the distance from a place in a prompt to the nearer end, whose size was billed


class Outcome(StrEnum):
    HIT = "hit"
    PARTIAL = "partial"
    MISS = "miss"
    FAILED = "failed"


class Change(StrEnum):
    VOLATILE_VALUE = "volatile_value"
    REORDERED = "reordered"
    WHITESPACE = "whitespace"
    INSERTED = "inserted"
    REMOVED = "removed"
    WINDOW_SLID = "window_slid"
    EDITED = "edited"


class Naming(NamedTuple):
    change: Change
    subject: str  # what changed, in the product's own words: "a timestamp", "tools", "JSON keys"
    before: str = ""  # log text
    after: str = ""


@dataclass(frozen=True, slots=True)
class Difference:
    """The first difference in content."""

    block: int
    field: int | None  # None when the blocks are of different kinds, or one is missing
    byte: int | None  # None in binary content
    path: str
    naming: Naming


class Loss(NamedTuple):
    """`shares` gives the tokens that each cause lost. A cause that another one hides has none."""

    shares: dict[Cause, int]
    setting: SettingChange | None = None
    entry: Found | None = None  # the one that it should have read
    another_agent: bool = False


NO_LOSS = Loss({})


@dataclass(slots=True, eq=False)
class Verdict:
    request: Request
    reading: Reading
    baseline: "Verdict | None"
    overlap: Overlap | None
    loss: Loss
    outcome: Outcome
    causes: tuple[Cause, ...]
    lost_tokens: int
    difference: Difference | None  # set when the cause is `changed`
    conversation: int
    rank: int  # its place in order of start
    rates: Rates | None = None
    cost_usd: float | None = None
    lost_usd: float | None = None

    @property
    def number(self) -> int:
        return self.request.number

    @property
    def is_predicted(self) -> bool:
        usage = self.request.reply.usage
        return not self.request.failed and (usage is None or not usage.reports_reads)

    @property
    def continues(self) -> bool:
        """Whether it is a later turn of its baseline's conversation."""
        return self.baseline is not None and self.baseline.conversation == self.conversation

    @property
    def gap(self) -> float | None:
        """Seconds since its baseline started."""
        start, earlier = self.request.start, self.baseline.request.start if self.baseline else None
        return None if start is None or earlier is None else start - earlier
