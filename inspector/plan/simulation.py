"""Replays the traffic with some fixes applied, through the same caches as the diagnosis."""

import dataclasses
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from inspector.caches.breakpoints import BreakpointCache
from inspector.caches.entries import Cause, Found, forecast, valid_marks
from inspector.caches.prefix import PrefixCache, rounded_read
from inspector.costs.prices import Rates
from inspector.logs.exchange import Tokens
from inspector.plan.fixes import LIFETIME_FIXES, Action, Call, Fix
from inspector.plan.marking import with_breakpoints
from inspector.plan.mending import Mender
from inspector.prompts.model import Mark, Prompt, Request
from inspector.rules.model import Rules, Ttl
from inspector.tokens.passages import PassageStore

PING_AT = 0.9  # of the TTL
_LAYOUTS_KEPT = 2
# Where only an upper limit or nothing is known of an automatic cache's lifetime, a forecast counts on little.
_UNPUBLISHED_FROM_SECONDS = 86400
_CAUTIOUS_TTL = Ttl("assumed", 300, 300)
_TIMING_FIXES = (Fix.WARM_FIRST, *LIFETIME_FIXES)

Actions = frozenset[Action]


class Result(NamedTuple):
    """Only differences between results mean anything: the simulation's own error is in both."""

    cost: float
    input_tokens: int
    read_tokens: int


class Simulation:
    def __init__(self, store: PassageStore, calls: Sequence[Call], mender: Mender) -> None:
        self._store = store
        self._calls = calls
        self._mender = mender
        self._results: dict[Actions, Result] = {}
        self._layouts: dict[Actions, list[Prompt]] = {}
        if calls and all([call.verdict.is_predicted and call.verdict.request.rules.has_breakpoints for call in calls]):  # noqa: C419
            # With no bill to correct it, the diagnosis was this very replay.
            tokens = [call.verdict.reading.tokens for call in calls]
            cost = sum([call.rates.cost(used) for call, used in zip(calls, tokens, strict=True)])
            totals = sum([used.input for used in tokens]), sum([used.read for used in tokens])
            self._results[frozenset()] = Result(cost, *totals)

    def run(self, actions: Actions) -> Result:
        if actions not in self._results:
            self._results[actions] = self._replay(actions)
        return self._results[actions]

    def _layout(self, actions: Actions) -> list[Prompt]:
        """The prompts under the fixes that change them."""
        actions = frozenset(action for action in actions if action.fix not in _TIMING_FIXES)
        if not actions:
            return [call.prompt for call in self._calls]
        prompts = self._layouts.pop(actions, None)
        if prompts is None and (marking := Action(Fix.ADD_BREAKPOINT)) in actions:
            prompts = with_breakpoints(self._store, self._calls, self._layout(actions - {marking}))
        self._layouts[actions] = prompts = prompts or self._mender.mended(actions)
        while len(self._layouts) > _LAYOUTS_KEPT:
            del self._layouts[next(iter(self._layouts))]
        return prompts

    def _replay(self, actions: Actions) -> Result:
        lifetimes = {action.place: action for action in actions if action.fix in LIFETIME_FIXES}
        pinned_rates = self._pinned_rates() if Action(Fix.PIN_SETTING, "model") in actions else {}
        staggered = Action(Fix.WARM_FIRST) in actions
        breakpoints, prefixes, pings = BreakpointCache(), PrefixCache(self._store, lenient=False), _Pings()
        cost, input_tokens, read_tokens = 0.0, 0, 0
        for call, prompt in zip(self._calls, self._layout(actions), strict=True):
            verdict = call.verdict
            request = verdict.request
            if staggered and request.first_byte is not None:
                request = dataclasses.replace(request, first_byte=None)
            marks, fix = prompt.marks, None
            if lifetimes and (lifetime := lifetimes.get(request.rules.model)):
                fix = lifetime.fix
                marks = _retimed(marks, request.rules, fix, prompt.system_end if lifetime.opening_only else None)
            if request.rules.has_breakpoints:
                tokens = _at_breakpoints(
                    breakpoints, call, request, prompt, marks, pings if fix == Fix.KEEP_ALIVE else None
                )
            else:
                tokens = _by_prefix(prefixes, call, request, prompt, marks)
            if verdict.reading.measured and fix != Fix.DROP_BREAKPOINTS:
                tokens = _held_to_the_bill(call, tokens)
            cost += pinned_rates.get(call, call.rates).cost(tokens)
            input_tokens += tokens.input
            read_tokens += tokens.read
        last_start = max((call.verdict.request.start or 0 for call in self._calls[-1:]), default=0)
        return Result(cost + pings.total(last_start), input_tokens, read_tokens)

    def _pinned_rates(self) -> dict[Call, Rates]:
        """A conversation that stays on its first model pays that model's price, but gets no credit for a lower one."""
        rates: dict[Call, Rates] = {}
        for call in self._calls:
            earlier = rates[call.baseline] if call.baseline and call.verdict.continues else call.rates
            rates[call] = max(call.rates, earlier, key=lambda option: option.input)
        return rates


def can_keep_alive(rules: Rules) -> bool:
    return rules.has_breakpoints and rules.ttls[0].write_rate > 1


def keep_alive_calls(rules: Rules) -> int:
    """How many calls it takes before keeping an entry alive has cost as much as writing it again."""
    read_rate = rules.read_rate or 0.1
    return int((rules.ttls[0].write_rate - read_rate) / read_rate)


@lru_cache(maxsize=4096)
def _retimed(marks: tuple[Mark, ...], rules: Rules, fix: Fix, up_to: int | None) -> tuple[Mark, ...]:
    if fix == Fix.DROP_BREAKPOINTS:
        return ()
    ttl = rules.ttls[-1] if fix == Fix.LONGER_TTL else rules.ttls[0]
    if fix == Fix.KEEP_ALIVE:
        seconds = ttl.seconds * (1 + PING_AT * keep_alive_calls(rules))
        ttl = Ttl(ttl.name, seconds, seconds, ttl.write_rate)
    return tuple(mark._replace(ttl=ttl) if up_to is None or mark.position <= up_to else mark for mark in marks)


class _Pings:
    """The cost of calls that keep entries alive, also those whose conversation turns out to be over."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._waiting: dict[int, tuple[Request, float]] = {}

    def stop(self, key: int, now: float | None) -> None:
        if waiting := self._waiting.pop(key, None):
            request, cost_of_one = waiting
            idle = 0 if now is None or request.start is None else now - request.start
            calls = int(idle / (PING_AT * request.rules.ttls[0].seconds))
            self._spent += min(calls, keep_alive_calls(request.rules)) * cost_of_one

    def start(self, key: int, request: Request, cost_of_one: float) -> None:
        self.stop(key, request.start)
        self._waiting[key] = (request, cost_of_one)

    def total(self, end_of_log: float) -> float:
        for key in list(self._waiting):
            self.stop(key, end_of_log)
        return self._spent


def _at_breakpoints(
    cache: BreakpointCache, call: Call, request: Request, prompt: Prompt, marks: tuple[Mark, ...], pings: _Pings | None
) -> Tokens:
    keys = prompt.keys()
    hit, _ = cache.look_up(request, prompt, marks, keys)
    marks = valid_marks(prompt, marks, call.least)
    position, reach = (hit.position, hit.reach) if hit else (0, 0)
    if hit:
        cache.refresh(request, keys[position], hit.entry, 0, False)
    for mark in marks:
        if mark.position != position:
            cache.write(request, keys[mark.position], mark, 0, False, was_read=mark.position < position)
    if pings and marks:
        pings.stop(keys[position], request.start)
        last = marks[-1].position
        pings.start(keys[last], request, prompt.ends[last] * call.scale * call.rates.read)
    return forecast(prompt, marks, reach, reach * call.scale, call.scale)


def _by_prefix(cache: PrefixCache, call: Call, request: Request, prompt: Prompt, marks: tuple[Mark, ...]) -> Tokens:
    total = max(round(prompt.tokens * call.scale), 1)
    if not marks:
        return Tokens(total)
    keys = prompt.keys()
    found = cache.look_up(request, prompt, keys)
    hit: Found | None = found[0]
    if hit and request.rules.whole_units:
        hit = cache.whole_unit(request, prompt, keys, hit)
    ttl = marks[-1].ttl if marks[-1].ttl.seconds < _UNPUBLISHED_FROM_SECONDS else _CAUTIOUS_TTL
    cache.store(request, prompt, keys, ttl, found, call.scale)
    return Tokens(total, rounded_read(hit.reach * call.scale, request.rules) if hit else 0)


def _held_to_the_bill(call: Call, tokens: Tokens) -> Tokens:
    """No fix can claim a read that happened anyway, or mend a miss that nothing explains."""
    reading = call.verdict.reading
    billed = reading.tokens
    if Cause.UNEXPLAINED in call.verdict.causes:
        return billed
    extra = billed.read - tokens.read
    same_read = abs(tokens.read - reading.reach * call.scale) <= 1
    outlived = reading.source is not None and (call.verdict.request.start or 0) > reading.source.expires
    if not same_read and not (
        extra > 0 and (reading.source is None or outlived or not call.verdict.request.rules.has_breakpoints)
    ):
        return tokens
    write, long_write = (max(count - extra, 0) if count else 0 for count in (tokens.write, tokens.long_write))
    return Tokens(max(tokens.input, billed.read + write), billed.read, write, long_write)
