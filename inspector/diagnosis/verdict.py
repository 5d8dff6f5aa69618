"""The diagnosis of one request. It refers to other requests by their numbers."""

from enum import StrEnum, auto
from typing import NamedTuple

from inspector.basics.value import Value
from inspector.caches.entries import Candidate, Cause
from inspector.caches.reading import Reading
from inspector.costs.prices import Rates
from inspector.prompts.model import Request
from inspector.prompts.settings import SettingChange


class Outcome(StrEnum):
    HIT = "hit"
    PARTIAL = "partial"
    MISS = "miss"
    FAILED = "failed"


class Spot(StrEnum):
    """The kinds of place in a family's requests at which something can go wrong."""

    ANYWHERE = auto()
    TOOL_ORDER = auto()
    TOOLS = auto()
    SLOT = auto()
    RELEASE = auto()
    ARRANGEMENT = auto()  # the same words in another order or spacing
    WINDOW = auto()
    HISTORY = auto()
    THINKING = auto()  # which the provider drops
    GROWING_BLOCK = auto()
    SETTING = auto()
    STORAGE = auto()
    # What a host does, as the pattern of its bills shows, or as its response says.
    REPLICAS = auto()
    CROWDED = auto()
    IDLE = auto()
    TRUNCATION = auto()
    FIELD = auto()  # one value of it
    ADDED = auto()  # a kind of block
    UNSEEN = auto()  # content that the model is not thought to see
    REPORTED = auto()
    RECORDED = auto()  # by a transcript, or by the bills of a log that has no prompts


class Site(NamedTuple):
    """One place in a family's requests, wherever its index drifts."""

    spot: Spot
    name: int | str = 0  # a slot's number, or a setting's name


ANYWHERE = Site(Spot.ANYWHERE)
ADDS_A_SYSTEM_MESSAGE = Site(Spot.ADDED, "system")
EXPLICIT_CACHE = Site(Spot.STORAGE, "in use")
OWN_START = Site(Spot.RECORDED, "start")  # the first messages of a conversation with a coding agent


class Difference(Value, frozen=True):
    """Where a prompt differs from its baseline."""

    site: Site
    start: float  # in estimated tokens
    end: float
    blocks: range  # empty where something was removed
    old_blocks: range
    text: tuple[int, int] | None = None  # the bytes of a slot within the first of those blocks
    old_text: tuple[int, int] | None = None


class SharedEnd(Value, frozen=True):
    """Where the content ends that a request has in common with its baseline."""

    block: int
    inside: bool  # the rest of that block differs


class Blocker(Value, frozen=True):
    """Something that would lose tokens by itself. One that another hides has none to its name."""

    cause: Cause
    site: Site = ANYWHERE
    tokens: int = 0
    difference: Difference | None = None
    setting: SettingChange | None = None
    entry: Candidate | None = None  # the one that should have been read
    shared_end: SharedEnd | None = None
    figure: float = 0  # what a host's habit comes to: a count, a size or a time


class Verdict(Value, frozen=True):
    number: int  # its request's
    request: Request
    reading: Reading
    rank: int  # its place in order of start
    outcome: Outcome
    causes: tuple[Cause, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    lost_tokens: int = 0
    family: int | None = None
    conversation: int = 0  # the number of its first request
    baseline: int | None = None
    gap: float | None = None  # seconds since its baseline started
    unjudged: bool = False
    rates: Rates | None = None
    cost_usd: float | None = None
    lost_usd: float | None = None
    uncached_usd: float | None = None
    new_tokens: int = 0

    @property
    def repeated_tokens(self) -> int:
        """Sent before, not read, and taken by no finding."""
        tokens = self.reading.tokens
        return max(tokens.input - tokens.read - self.lost_tokens - self.new_tokens, 0)

    @property
    def is_predicted(self) -> bool:
        usage = self.request.reply.usage
        return not self.request.failed and (usage is None or not usage.reports_reads)

    @property
    def continues(self) -> bool:
        """Whether it is a later turn of a conversation."""
        return self.conversation != self.request.number

    def blocker(self, cause: Cause, site: Site | None = None) -> Blocker | None:
        """The one with this cause that lost the most."""
        found = None
        for item in self.blockers:
            if item.cause == cause and site in (None, item.site) and (found is None or item.tokens > found.tokens):
                found = item
        return found
