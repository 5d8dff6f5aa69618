"""What one request did to the cache."""

from dataclasses import dataclass
from typing import NamedTuple

from inspector.caches.entries import Entry, Found
from inspector.logs.exchange import Doubt, Tokens
from inspector.prompts.model import Mark, Prompt, Request


class Breakpoint(NamedTuple):
    mark: Mark
    state: str  # "read", "written" or "too_short"
    tokens: int
    entry: Entry | None
    denied: bool  # the rules say written, but the bill shows no such write


@dataclass(slots=True, eq=False)
class Reading:
    request: Request
    prompt: Prompt | None  # as the model saw it
    predicted: Tokens
    tokens: Tokens  # billed if the log has usage, else predicted
    scale: float = 1.0  # provider tokens for each estimated token
    reach: float = 0  # estimated tokens read
    source: Entry | None = None  # what was read, if the log holds its writer
    unread: Found | None = None  # readable by the rules, yet billed as not read
    blocked: Found | None = None  # a longer entry that the rules kept it from
    kept: tuple[tuple[int, Entry], ...] = ()  # by position, the entries at its breakpoints once it had run
    cacheable_from: int = 0  # breakpoints in front of this position are too short
    stored_to: int = 0  # entries stand up to this position
    measured: bool = False  # `tokens` were billed for this prompt alone
    doubt: Doubt | None = None
    complete: bool = True  # the log holds all that the model saw
    inferred_marks: bool = False
    first_sighting: bool = False  # of a common prefix, which DeepSeek stores only now

    @property
    def seems_cut(self) -> bool:
        """Billed for far more than the log shows, with no image or stored content to account for it."""
        if not self.measured or self.prompt is None or not self.complete or self.request.uses_server_tools:
            return False
        if self.tokens.input < 2 * self.prompt.tokens + 1000:
            return False
        return all(field.form != "summary" for block in self.prompt.blocks for field in block.fields)

    def breakpoints(self) -> list[Breakpoint]:
        if self.prompt is None or self.request.failed:
            return []
        found = []
        for mark in self.prompt.marks:
            end = self.prompt.ends[mark.position]
            slack = self.request.rules.step / self.scale
            if self.tokens.read and end <= self.reach + slack:
                state = "read"
            else:
                state = "too_short" if mark.position < self.cacheable_from else "written"
            denied = state == "written" and mark.position > self.stored_to
            found.append(Breakpoint(mark, state, self.tokens_at(end), dict(self.kept).get(mark.position), denied))
        return found

    def tokens_at(self, estimate: float) -> int:
        """An estimated place in the prompt, in the provider's tokens. Exact at the end of what was read."""
        total, read = self.tokens.input, self.tokens.read
        if self.prompt is None or not total or (self.doubt and not self.measured) or not self.complete:
            return round(estimate * self.scale)
        if estimate <= self.reach:
            return round(read * estimate / max(self.reach, 1))
        return round(read + (total - read) * (estimate - self.reach) / max(self.prompt.tokens - self.reach, 1))
