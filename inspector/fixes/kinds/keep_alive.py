"""An idle entry is read shortly before it would expire, until those reads have cost as much as writing it again."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache

from inspector.basics.display import duration
from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.diagnosis.blocker_names import path_of
from inspector.diagnosis.patterns import Pattern
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage, inline
from inspector.fixes.kinds.other_ttl import EVERYWHERE, LONGEST, SHORTEST, has_a_choice
from inspector.prompts.quoting import Quoting
from inspector.rules.client_settings import settings_of
from inspector.rules.clients import Client
from inspector.rules.model import Rules, Ttl

PING_AT = 0.9  # of the TTL
_USUAL_READ_RATE = 0.1


def propose(case: Case) -> Iterator[Fix]:
    expired = case.open_patterns((Cause.EXPIRED,))
    # A longer TTL that is lost on the way is there to be mended, not worked around.
    if not expired or any(mark.ttl.instead_of for call in case.calls for mark in call.marks):
        return
    if can_keep_alive(call := case.example_call(expired[0])):
        yield KeepAlive(case, expired, long=False)
        rules = call.request.rules
        gaps = [verdict.gap or 0 for verdict, _ in case.blockers(expired[0])]
        # Where a read extends an entry by less than the longer TTL, keeping that one alive is no cheaper.
        if has_a_choice(call) and not rules.read_extends_by and max(gaps) > rules.ttls[-1].seconds:
            yield KeepAlive(case, expired, long=True)


def can_keep_alive(call: Call) -> bool:
    return bool(call.scheme.ping(call.request)) and call.request.rules.ttls[0].write_rate > 1


class KeepAlive(Fix):
    name = "keep_alive"
    stage = Stage.LIFETIME
    eager = False
    has_fees = True
    wins_only = Cause.EXPIRED

    def __init__(self, case: Case, patterns: Sequence[Pattern], long: bool) -> None:
        super().__init__(case, patterns)
        self.choice = Stage.LIFETIME
        self.shared_as = (self.name, long, case.calls[0].request.rules.model)
        self._index = LONGEST if long else SHORTEST

    def edit(self, call: Call) -> Call:
        if not can_keep_alive(call):
            return call
        return edits.retime(call, _kept_alive(call.request.rules, self._index), EVERYWHERE)

    def fees(self, readings: Sequence[Reading]) -> float:
        return sum(
            (one.tokens.read + one.tokens.write) * self.case.rates[one.request.number].read * len(starts)
            for one, starts in self._pings(readings)
        )

    def added(self, readings: Sequence[Reading]) -> Iterator[Call]:
        for reading, starts in self._pings(readings):
            call = edits.assign_all(reading.call, reading.call.scheme.ping(reading.call.request))
            yield from (edits.schedule(call, start) for start in starts)

    def is_open_to(self, client: Client) -> bool:
        return bool(settings_of(client).keep_alive) and self._index == SHORTEST and not self.case.family.is_of_subagents

    def advice(self, quoting: Quoting) -> Advice:
        verdict, blocker = self.case.example(self.patterns[0])
        call, rules = verdict.reading.call, verdict.request.rules
        ttl = rules.ttls[self._index]
        every, most = ttl.seconds * PING_AT, _most_pings(rules, self._index)
        if setting := settings_of(self.case.family.client).keep_alive:
            change = setting.format(every=duration(every), duration=duration(every * most))
            return Advice("keep the cache alive", path=None, change=change)
        ping = {path: value for path, value in call.scheme.ping(call.request).items() if value is not None}
        change = (
            f"While a conversation is idle, repeat its last request with {inline(ping, quoting)} and without "
            f"streaming, every {duration(every)}, at most {most} times."
        )
        if ttl.long or any(mark.ttl is not ttl for mark in call.marks):
            change += f" Use the {quoting.name(ttl.name)} TTL."
        return Advice("keep the cache alive", path_of(self.case.diagnosis, verdict, blocker), change)

    def _pings(self, readings: Sequence[Reading]) -> Iterator[tuple[Reading, list[float]]]:
        """Each call that is repeated, and when. Code cannot know that a conversation is over, so it goes on then."""
        waiting: dict[int, Reading] = {}  # by the key of the entry that is kept alive
        for reading in readings:
            call, use = reading.call, reading.use
            if not use.stored or call.marks[-1].ttl is not _kept_alive(call.request.rules, self._index):
                continue
            keys, ends = call.prompt.keys, call.prompt.ends
            read, stored = keys[bisect_right(ends, use.reach) - 1], keys[call.marks[-1].position]
            for key in (read, stored):
                if earlier := waiting.pop(key, None):
                    yield earlier, self._starts(earlier, call.request.start)
            waiting[stored] = reading
        yield from ((reading, self._starts(reading, self.case.diagnosis.last_start)) for reading in waiting.values())

    def _starts(self, reading: Reading, until: float | None) -> list[float]:
        start, rules = reading.request.start, reading.request.rules
        if start is None or until is None:
            return []
        every = PING_AT * rules.ttls[self._index].seconds
        pings = min(int((until - start) / every), _most_pings(rules, self._index))
        return [start + every * count for count in range(1, pings + 1)]


@cache
def _most_pings(rules: Rules, index: int) -> int:
    read_rate = rules.read_rate or _USUAL_READ_RATE
    return int((rules.ttls[index].write_rate - read_rate) / read_rate + 1e-9)


@cache
def _kept_alive(rules: Rules, index: int) -> Ttl:
    ttl = rules.ttls[index]
    seconds = ttl.seconds * (1 + PING_AT * _most_pings(rules, index))
    return Ttl(ttl.name, seconds, at_most=seconds, write_rate=ttl.write_rate, long=ttl.long)
