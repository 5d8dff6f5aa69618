"""Replays one family with a set of fixes applied."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, islice, repeat
from operator import is_
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.replay import Precedent, precedent, replay, repriced
from inspector.caches.scheme import Call
from inspector.fixes.case import Case
from inspector.fixes.fix import Fix, Stage

_TRAFFICS_KEPT = 6

_MendedCalls = tuple[tuple[Fix, ...], Sequence[Call]]  # with the fixes that changed something


class Bills(NamedTuple):
    """Each has one number for each request."""

    costs: Sequence[float]
    inputs: Sequence[float]
    reads: Sequence[float]
    unrounded_reads: Sequence[float]


class Trial(NamedTuple):
    cost: float
    input_tokens: int
    read_tokens: int
    bills: Bills
    at_stake: Mapping[Cause, float]  # the most that the entries which each cause blocks are worth

    @property
    def reads(self) -> Sequence[float]:
        return self.bills.unrounded_reads

    def of(self, places: Sequence[int]) -> "Trial":
        """The totals of some of the requests. Fees, such as those of keep-alive calls, are shared out evenly."""
        costs, inputs, reads, _ = self.bills
        fees = (self.cost - sum(costs)) * len(places) / len(costs)
        return self._replace(
            cost=fees + sum([costs[at] for at in places]),
            input_tokens=round(sum([inputs[at] for at in places])),
            read_tokens=round(sum([reads[at] for at in places])),
        )


class _Stopped(NamedTuple):
    least_cost: float
    bills: Bills  # as far as its replay went


class Trials:
    """`fixes` are always in the order in which they are applied."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._traffics: dict[tuple[Fix, ...], _MendedCalls] = {}
        self._ending_idly: set[tuple[Fix, ...]] = set()  # the last of these fixes changes nothing
        self._trials: dict[tuple[Fix, ...], Trial] = {}
        self._stopped: dict[tuple[Fix, ...], _Stopped] = {}

    @property
    def as_sent(self) -> Trial:
        return self.run(())

    def run(self, fixes: tuple[Fix, ...]) -> Trial:
        trial = self.under(math.inf, fixes)
        assert trial is not None
        return trial

    def without_fees(self, trial: Trial) -> list[float]:
        """What each request would cost if its writes were billed as plain input."""
        rows = zip(self._case.rates.values(), trial.bills.inputs, trial.bills.reads, strict=True)
        return [read * rates.read + (total - read) * min(rates.input, rates.write) for rates, total, read in rows]

    def under(self, limit: float, fixes: tuple[Fix, ...], floors: Sequence[float] | None = None) -> Trial | None:
        """None unless it costs less than the limit. Its replay stops as soon as that is clear.

        `floors` is the least that each request can cost.
        """
        if fixes not in self._trials and (fixes not in self._stopped or self._stopped[fixes].least_cost < limit):
            effective, calls = self._traffic(fixes)
            readings = self.replayed(calls, effective) if effective else (one.reading for one in self._case.verdicts)
            limits = islice(accumulate(floors, initial=limit - sum(floors)), 1, None) if floors else repeat(limit)
            summed = self._trials.get(effective) or self._summed(readings, effective, limits)
            if isinstance(summed, Trial):
                self._trials[fixes] = self._trials[effective] = summed
            else:
                self._stopped[fixes] = _Stopped(limit, summed)
        trial = self._trials.get(fixes)
        return trial if trial and trial.cost < limit else None

    def reads_so_far(self, fixes: tuple[Fix, ...]) -> Sequence[float]:
        """What each request read in a replay that has been run, to its end or not."""
        return (self._trials.get(fixes) or self._stopped[fixes]).bills.unrounded_reads

    def replayed(self, calls: Sequence[Call], fixes: Collection[Fix]) -> Iterator[Reading]:
        precedents = self._precedents
        if fixes and all(map(self._changes_no_read, fixes)):
            return repriced(calls, precedents)
        for fix in [fix for fix in fixes if fix.reads]:
            precedents = precedents | {
                number: known.replace(least_read=least or min(known.least_read, most), most_read=most)
                for number, (least, most) in fix.reads.items()
                if (known := precedents.get(number))
            }
        return replay(self._case.diagnosis.store, calls, precedents)

    def _changes_no_read(self, fix: Fix) -> bool:
        """Where nothing expired, a longer life changes only the fees. Any obstacle but a race can hide an expiry."""
        return fix.wins_only == Cause.EXPIRED and self.as_sent.at_stake.keys() <= {Cause.RACED}

    @cached_property
    def _precedents(self) -> dict[int, Precedent]:
        case = self._case
        return {verdict.request.number: precedent(verdict.reading, case.rates.keys()) for verdict in case.verdicts}

    def _traffic(self, fixes: tuple[Fix, ...]) -> _MendedCalls:
        if not fixes:
            return (), self._case.calls
        if fixes in self._ending_idly:
            return self._traffic(fixes[:-1])
        traffic = self._traffics.pop(fixes, None)
        if traffic is None:
            effective, calls = traffic = self._traffic(fixes[:-1])
            mended = calls
            with self._case.diagnosis.setbacks.around(f"the fix {fixes[-1].name}"):
                mended = fixes[-1].apply(calls)
            if all(map(is_, mended, calls)):
                self._ending_idly.add(fixes)
                return traffic
            traffic = (*effective, fixes[-1]), mended
        if fixes[-1].stage < Stage.BREAKPOINTS:  # the later ones change no prompt, and are quick to apply again
            self._traffics[fixes] = traffic
        while len(self._traffics) > _TRAFFICS_KEPT:
            del self._traffics[next(iter(self._traffics))]
        return traffic

    def _summed(self, replayed: Iterable[Reading], fixes: tuple[Fix, ...], limits: Iterable[float]) -> Trial | Bills:
        """Adds up a replay. If the cost passes a request's limit, it stops and returns only the bills so far."""
        cost, readings = 0.0, []
        costs, inputs, reads, unrounded_reads = array("d"), array("d"), array("d"), array("d")
        bills = Bills(costs, inputs, reads, unrounded_reads)
        has_fees = any(fix.has_fees for fix in fixes)
        at_stake: dict[Cause, float] = defaultdict(float)
        for reading, rates, limit in zip(replayed, self._case.rates.values(), limits, strict=False):
            tokens, use, blocked = reading.tokens, reading.use, reading.blocked
            cost += (own_cost := rates.cost(tokens))
            if has_fees:
                readings.append(reading)
            elif cost > limit:
                return bills
            costs.append(own_cost)
            inputs.append(tokens.input)
            reads.append(tokens.read)
            unrounded_reads.append(use.reach * use.scale)
            if blocked:
                worth = (blocked.reach - use.reach) * use.scale * max(rates.long_write, rates.input)
                for cause in blocked.obstacles:
                    at_stake[cause] += worth
        cost += sum([fix.fees(readings) for fix in fixes])
        needless = {number for fix in fixes if fix.has_fees for number in fix.needless([one.call for one in readings])}
        spared = [self._case.diagnosis[number].reading.tokens for number in needless - self._case.rates.keys()]
        total = round(sum(inputs)) - sum([tokens.input for tokens in spared])
        read = round(sum(reads)) - sum([tokens.read for tokens in spared])
        return Trial(cost, input_tokens=total, read_tokens=read, bills=bills, at_stake=at_stake)
