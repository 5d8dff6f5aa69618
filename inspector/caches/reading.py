"""What one call did to the cache."""

from bisect import bisect_right
from typing import NamedTuple

from inspector.basics.value import Value
from inspector.caches import margins
from inspector.caches.entries import Candidate, Cause, Entry, Mark
from inspector.caches.scheme import Call, Kept, Use
from inspector.logs.exchange import Doubt, Tokens
from inspector.prompts.model import Accuracy, Prompt, Request


class Breakpoint(NamedTuple):
    mark: Mark
    state: str  # "read", "written", "too_short" or "over_limit"
    tokens: int
    entry: Entry | None
    denied: bool  # the rules say written, but the bill shows no such write


class Ruler(Value, frozen=True):
    """Turns an estimated place in a prompt into the provider's tokens, between places whose sizes are known."""

    places: tuple[float, ...]
    sizes: tuple[float, ...]
    scale: float  # behind the last

    def tokens_at(self, place: float) -> float:
        places, sizes = self.places, self.sizes
        if place >= places[-1]:
            return sizes[-1] + (place - places[-1]) * self.scale
        at = bisect_right(places, place)
        start, size = places[at - 1], sizes[at - 1]
        return size + (sizes[at] - size) * ((place - start) / (places[at] - start))


class Reading(Value, frozen=True):
    call: Call
    use: Use
    tokens: Tokens  # billed if the log has usage, else predicted
    predicted: Tokens
    hit: Candidate | None = None  # what the rules say that it could read
    blocked: Candidate | None = None  # a longer entry that the rules kept it from
    kept: Kept = ()  # only of a call as it was sent
    measured: bool = False  # `tokens` were billed for this prompt alone
    doubt: Doubt | None = None
    strict: bool = False  # its bill shows that a best-effort entry had its shortest life

    @property
    def request(self) -> Request:
        return self.call.request

    @property
    def prompt(self) -> Prompt | None:
        """The prompt as the model saw it. None if the log holds usage alone."""
        return self.call.prompt if self.call.request.prompt else None

    @property
    def source(self) -> Entry | None:
        """What was read, if the log holds its writer."""
        return self.hit.entry if self.hit and self.tokens.read and self.hit.reach == self.use.reach else None

    @property
    def unread(self) -> Candidate | None:
        """An entry that the rules would have read, and the bill denies."""
        hit, use = self.hit, self.use
        return hit if hit and use.billed_sizes is not None and use.reach < hit.reach >= use.least else None

    @property
    def was_evicted(self) -> bool:
        return self.blocked is not None and Cause.EVICTED in self.blocked.obstacles

    @property
    def is_exact(self) -> bool:
        """Whether its tokens were counted as the provider does. A bill has the last word on that."""
        prompt = self.call.prompt
        if prompt.accuracy <= Accuracy.SCALED:
            return False
        if (usage := self.request.reply.usage) is None:
            return prompt.accuracy == Accuracy.EXACT and self.use.scale == 1
        return usage.tokens.input == prompt.tokens

    @property
    def falls_short(self) -> bool:
        """Whether its bill denies a part of what the rules would have read."""
        unread = self.unread if self.measured else None
        return unread is not None and (unread.reach - self.use.reach) * self.use.scale >= margins.LEAST_LOSS

    @property
    def seems_cut(self) -> bool:
        """Billed for far more than the log shows, with no image or stored content to account for it."""
        prompt = self.prompt
        if not self.measured or prompt is None or not self.call.complete or self.request.uses_server_tools:
            return False
        if self.tokens.input < margins.most_billed(prompt.tokens) + self.request.rules.minimum:
            return False
        return all(field.form != "summary" for block in prompt.blocks for field in block.fields)

    @property
    def was_denied_a_write(self) -> bool:
        marks = self.call.marks
        is_short = bool(marks) and self.call.prompt.ends[marks[-1].position] > self.use.stored
        return is_short and any(point.denied for point in self.breakpoints())

    def breakpoints(self) -> list[Breakpoint]:
        if self.prompt is None or self.request.failed:
            return []
        found, use, entries = [], self.use, dict(self.kept)
        for mark in self.call.marks:
            end = self.prompt.ends[mark.position]
            if self.tokens.read and end <= use.reach + self.request.rules.step / use.scale:
                state = "read"
            else:
                state = (
                    "too_short" if end < use.least else "written" if mark in self.call.written_marks else "over_limit"
                )
            denied = state == "written" and end > use.stored
            found.append(
                Breakpoint(
                    mark, state, tokens=round(self.tokens_at(end)), entry=entries.get(mark.position), denied=denied
                )
            )
        return found

    def tokens_at(self, place: float) -> float:
        return self.ruler().tokens_at(place)

    def ruler(self) -> Ruler:
        """Pinned where the read, the write and the prompt end."""
        call, use, tokens = self.call, self.use, self.tokens
        total, read, write = tokens.input, tokens.read, tokens.write
        if not total or (self.doubt and not self.measured) or not call.complete or self.is_exact:
            return Ruler((0,), (0,), use.scale)
        # A read that the provider rounded down ends short of the prefix that it matched.
        matched: float = read
        if read and (rounding := min(call.request.rules.step - 1, total - read - write)):
            matched += rounding / 2 if self.measured else min(max(use.reach * use.scale - read, 0), rounding)
        beyond = margins.scale_of_the_rest(total - matched, call.prompt.tokens - use.reach, use.scale)
        if write and use.reach < use.stored:
            places = 0, use.reach, use.stored, call.prompt.tokens
            return Ruler(places, (0, matched, max(read + write, matched), total), beyond)
        return Ruler((0, use.reach, call.prompt.tokens), (0, matched, total), beyond)
