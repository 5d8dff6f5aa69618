"""Replays one family with a set of fixes applied."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from operator import is_
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.replay import Precedent, precedent, replay
from inspector.caches.scheme import Call
from inspector.fixes.case import Case
from inspector.fixes.fix import Fix

_TRAFFICS_KEPT = 6

Traffic = tuple[tuple[Fix, ...], Sequence[Call]]  # with the fixes that changed something


class Trial(NamedTuple):
    cost: float
    input_tokens: int
    read_tokens: int
    reads: Sequence[float]  # of each request, before the provider's rounding
    bills: Sequence[float]  # the cost, the input and the read of each request in turn
    at_stake: Mapping[Cause, float]  # the most that the entries which each cause blocks are worth

    def of(self, places: Sequence[int]) -> "Trial":
        """For some of the requests. They bear the fees, such as those of keep-alive calls, by their number."""
        costs, inputs, reads = (self.bills[column::3] for column in range(3))
        fees = (self.cost - sum(costs)) * len(places) / len(costs)
        return self._replace(
            cost=fees + sum([costs[at] for at in places]),
            input_tokens=round(sum([inputs[at] for at in places])),
            read_tokens=round(sum([reads[at] for at in places])),
        )


class Trials:
    """`fixes` are always in the order in which they are applied."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._traffics: dict[tuple[Fix, ...], Traffic] = {}
        self._trials: dict[tuple[Fix, ...], Trial] = {}

    @property
    def as_sent(self) -> Trial:
        return self.run(())

    def run(self, fixes: tuple[Fix, ...]) -> Trial:
        if fixes not in self._trials:
            effective, calls = self._traffic(fixes)
            if effective not in self._trials:
                readings = (
                    self.replayed(calls, effective) if effective else [one.reading for one in self._case.verdicts]
                )
                self._trials[effective] = self._summed(readings, effective)
            self._trials[fixes] = self._trials[effective]
        return self._trials[fixes]

    def replayed(self, calls: Sequence[Call], fixes: Collection[Fix] = ()) -> list[Reading]:
        precedents = self._precedents
        if lifted := [number for fix in fixes for number in fix.lifts if number in precedents]:
            precedents = precedents | {number: precedents[number].replace(most_read=math.inf) for number in lifted}
        return list(replay(self._case.diagnosis.store, calls, precedents))

    @cached_property
    def _precedents(self) -> dict[int, Precedent]:
        case = self._case
        return {verdict.request.number: precedent(verdict.reading, case.rates.keys()) for verdict in case.verdicts}

    def _traffic(self, fixes: tuple[Fix, ...]) -> Traffic:
        if not fixes:
            return (), self._case.calls
        traffic = self._traffics.pop(fixes, None)
        if traffic is None:
            effective, calls = traffic = self._traffic(fixes[:-1])
            mended = fixes[-1].apply(calls)
            if not all(map(is_, mended, calls)):
                traffic = (*effective, fixes[-1]), mended
        self._traffics[fixes] = traffic
        while len(self._traffics) > _TRAFFICS_KEPT:
            del self._traffics[next(iter(self._traffics))]
        return traffic

    def _summed(self, readings: Sequence[Reading], fixes: tuple[Fix, ...]) -> Trial:
        cost, input_tokens, read_tokens, reads = sum([fix.fees(readings) for fix in fixes]), 0, 0, []
        bills = array("d")
        at_stake: dict[Cause, float] = defaultdict(float)
        for reading, rates in zip(readings, self._case.rates.values(), strict=True):
            tokens, use, blocked = reading.tokens, reading.use, reading.blocked
            cost += (own_cost := rates.cost(tokens))
            bills.extend((own_cost, tokens.input, tokens.read))
            input_tokens += tokens.input
            read_tokens += tokens.read
            reads.append(use.reach * use.scale)
            if blocked:
                worth = (blocked.reach - use.reach) * use.scale * max(rates.long_write, rates.input)
                for cause in blocked.obstacles:
                    at_stake[cause] += worth
        return Trial(cost, input_tokens, read_tokens, reads, bills, at_stake)
