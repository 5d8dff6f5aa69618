"""The one interface to a cache, and the values that pass through it.

A scheme's class answers what holds for any such cache. An instance holds the entries of one replay.
"""

import math
from collections.abc import Mapping
from typing import ClassVar

from inspector.basics.value import Value
from inspector.caches.entries import NOTHING_FOUND, Candidate, Entry, Lookup, Mark
from inspector.logs.exchange import Json, Tokens
from inspector.prompts.model import Block, Prompt, Request
from inspector.rules.model import Rules, Ttl
from inspector.tokens.passages import PassageStore

Marks = tuple[Mark, ...]
Kept = tuple[tuple[int, Entry], ...]  # by position, the entries at a call's breakpoints once it has run


class Assignment(Value, frozen=True):
    """A field that a fix sets. None leaves it out."""

    path: str  # in the body, or one of a record's own: its account, its URL or a header
    value: object
    like: int = 0  # the request whose value it takes, since only the log holds that whole


class Call(Value, frozen=True):
    """A request as it reaches the cache, as it was sent or with a fix applied."""

    request: Request
    prompt: Prompt
    marks: Marks
    scheme: "type[Scheme]"
    ready: float  # when what it writes can be read
    complete: bool = True  # the log holds all that the model saw
    inferred_marks: bool = False
    assignments: tuple[Assignment, ...] = ()

    @property
    def is_disabled(self) -> bool:
        return not self.marks and (self.request.has_no_cache or self.prompt.asked.explicit_only)

    @property
    def written_marks(self) -> Marks:
        """The breakpoints that write. Those past the provider's limit are still looked up, but write nothing."""
        return self.marks[-self.request.rules.most_breakpoints :]

    def with_marks(self, marks: Marks) -> "Call":
        return self.with_prompt(self.prompt, marks)

    def with_prompt(self, prompt: Prompt, marks: Marks) -> "Call":
        return Call(
            self.request, prompt, marks, self.scheme, self.ready, self.complete, self.inferred_marks, self.assignments
        )


class Use(Value, frozen=True):
    """What a call did with the cache. Places are in estimated tokens."""

    reach: float  # where its read ended
    stored: float  # where what it left in the cache ends
    least: float  # the model's minimum
    scale: float  # provider tokens for each estimated token
    billed_sizes: Mapping[float, float] | None = None  # by place, the entry sizes that its bill gave


class Scheme:
    """How one kind of cache behaves. This base class is a model with no cache."""

    takes_breakpoints: ClassVar[bool] = False  # whether a request says where entries are written
    bills_writes: ClassVar[bool] = False
    looks_back_by_messages: ClassVar[bool] = False  # and not by blocks
    can_lose: ClassVar[bool] = False  # whether the order of a prompt bears on what is read

    def __init__(self, store: PassageStore) -> None:
        self._store = store

    @classmethod
    def breakpoints(cls, request: Request, prompt: Prompt) -> Marks:
        return ()

    @classmethod
    def with_unlogged_marks(cls, call: Call) -> Call:
        """Gives a call the breakpoints that the log leaves out, or that a gateway added."""
        return call

    @classmethod
    def as_billed(cls, call: Call, billed: Tokens, splits_writes: bool) -> tuple[Call, Tokens]:
        """Brings a call's TTLs and its bill's in line with each other."""
        return call, billed

    @classmethod
    def left_in_the_cache(cls, billed: Tokens) -> int:
        """How many tokens a request left in the cache, as far as its bill alone shows."""
        return billed.read + billed.write if billed.write and cls.bills_writes else billed.input

    @classmethod
    def fitted(cls, prompt: Prompt, marks: Marks, rules: Rules) -> Marks:
        """The breakpoints that a request can have, once a fix has changed its blocks or asked for these."""
        return marks

    @classmethod
    def can_mark(cls, request: Request, block: Block) -> bool:
        """Whether the API takes a breakpoint on this block."""
        return False

    @classmethod
    def readable_end(cls, call: Call, least: float, shared: float) -> float:
        """How much a later request can read of this call's prompt, if the two are the same up to `shared`."""
        return 0

    @classmethod
    def marker(cls, request: Request, ttl: Ttl | None = None) -> Json:
        """What a block carries to be a breakpoint."""
        return {}

    @classmethod
    def spelled(cls, call: Call, sent: Call) -> tuple[dict[int, Json], Json]:
        """The markers of an edited call by position, and by path the fields of its body that change with them."""
        return {}, {}

    @classmethod
    def asking_for(cls, request: Request, ttl: Ttl) -> Json:
        """What the body itself carries to get a TTL. Empty where each marker names its own."""
        return {}

    @classmethod
    def only_explicit(cls) -> Json:
        """What the body carries so that it gets no breakpoint that it did not ask for."""
        return {}

    @classmethod
    def ping(cls, request: Request) -> Json:
        """What its body carries to refresh its entries without an answer. Empty if the API refuses such a call."""
        return {}

    @classmethod
    def distance(cls, call: Call, entry_position: int, mark_position: int) -> int:
        """How many of the provider's lookback positions lie between an entry and a breakpoint."""
        return mark_position - entry_position

    @classmethod
    def rounded(cls, read: float, rules: Rules) -> int:
        """A read as the provider bills it."""
        return round(read)

    def look_up(self, call: Call, strict: bool) -> Lookup:
        return NOTHING_FOUND

    def expect(self, call: Call, hit: Candidate | None, least: float, scale: float) -> Use:
        """What the call would read and store by the rules alone, without a look at its bill."""
        return Use(hit.reach if hit else 0, 0, least, scale)

    def predict(self, call: Call, hit: Candidate | None, use: Use) -> Tokens:
        return Tokens(max(round(call.prompt.tokens * use.scale), 1))

    def observe(self, call: Call, hit: Candidate | None, billed: Tokens) -> Use:
        """Places a bill in the prompt."""
        scale = billed.input / call.prompt.tokens
        return Use(billed.read / scale, 0, math.inf, scale)

    def held_to(self, call: Call, reach: float) -> float:
        """The longest read that this call can make of a prefix that is known to be cached."""
        return reach

    def keep(self, call: Call, lookup: Lookup, use: Use) -> None:
        """Refreshes what the call read and stores what it wrote."""

    def kept(self, call: Call, lookup: Lookup, use: Use) -> Kept:
        """To be asked right after `keep`."""
        return ()
