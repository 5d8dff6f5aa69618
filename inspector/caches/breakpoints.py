"""A cache that writes entries only at breakpoints: Claude's markers, and GPT-5.6's message ends."""

from collections.abc import Sequence

from inspector.caches.entries import Cause, Entry, Found, Lookup, expiry, readiness
from inspector.prompts.builder import is_message_end
from inspector.prompts.model import Mark, Prompt, Request
from inspector.rules.model import Rules

_RUNS = ("tool_use", "tool_result")


class BreakpointCache:
    def __init__(self, entries: dict[int, Entry] | None = None) -> None:
        self.entries = entries or {}

    def copy(self) -> "BreakpointCache":
        return BreakpointCache(self.entries.copy())

    def look_up(self, request: Request, prompt: Prompt, marks: tuple[Mark, ...], keys: list[int]) -> Lookup:
        blocked = None
        find = self.entries.get
        for position in range(len(keys) - 1, 0, -1):
            entry = find(keys[position])
            if entry is None:
                continue
            obstacles = entry.obstacles(request.start, lenient=False)
            if obstacles and blocked:
                continue
            if not marks or marks[-1].position != position:
                obstacles = _out_of_reach(prompt, marks, request.rules, position) + obstacles
            if not obstacles:
                return Found(position, prompt.ends[position], entry), blocked
            blocked = blocked or Found(position, prompt.ends[position], entry, obstacles)
        return None, blocked

    def refresh(self, request: Request, key: int, entry: Entry, size: float, exact: bool) -> None:
        seconds = request.rules.read_extends_by or entry.ttl.seconds
        expires = expiry(request, seconds)
        if request.rules.read_extends_by and entry.user.start is not None:
            expires = max(expires, entry.expires)
        self.entries[key] = Entry(size, exact, entry.writer, request, entry.ttl, expires, 0)

    def write(self, request: Request, key: int, mark: Mark, size: float, exact: bool, was_read: bool) -> None:
        """`was_read` is for a breakpoint inside the prefix that was read, which keeps its entry alive."""
        old = self.entries.get(key)
        if old is not None and was_read:
            self.refresh(request, key, old, old.size, old.exact)
            return
        ready = 0 if was_read else readiness(request)
        if old is not None and old.obstacles(request.start, lenient=False) == (Cause.RACED,):
            ready = min(ready, old.ready)
        self.entries[key] = Entry(size, exact, request, request, mark.ttl, expiry(request, mark.ttl.seconds), ready)


def _out_of_reach(prompt: Prompt, marks: Sequence[Mark], rules: Rules, position: int) -> tuple[Cause, ...]:
    for mark in marks:
        if mark.position == position:
            return ()
        if mark.position > position and (rules.scheme == "markers" or mark.automatic):
            if rules.scheme == "message_ends":
                return _out_of_reach_of_message_ends(prompt, rules, position, mark)
            return (
                () if lookback_distance(prompt, rules, position, mark.position) < rules.lookback else (Cause.LOOKBACK,)
            )
    return (Cause.NO_BREAKPOINT,)


def _out_of_reach_of_message_ends(prompt: Prompt, rules: Rules, position: int, implicit: Mark) -> tuple[Cause, ...]:
    if not is_message_end(prompt.blocks, position):
        return (Cause.NO_BREAKPOINT,)
    near = lookback_distance(prompt, rules, position, implicit.position) <= rules.lookback
    return () if near or position == prompt.system_end else (Cause.LOOKBACK,)


def lookback_distance(prompt: Prompt, rules: Rules, entry_position: int, mark_position: int) -> int:
    """How many of the provider's lookback positions lie between an entry and a breakpoint."""
    blocks, between = prompt.blocks, range(entry_position, mark_position)
    if rules.scheme == "message_ends":
        return sum(is_message_end(blocks, index + 1) for index in between)
    if not rules.merges_tool_runs:
        return len(between)
    return sum(
        [not (blocks[index].kind in _RUNS and blocks[index - 1].kind == blocks[index].kind) for index in between]
    )
