"""Finds the set of fixes that saves the most, and puts it in order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.diagnosis.totals import Totals
from inspector.diagnosis.verdict import Verdict
from inspector.plan.fixes import Action, Call, Fix
from inspector.plan.mending import Mender
from inspector.plan.simulation import Actions, Simulation, can_keep_alive
from inspector.plan.traffic import replayable
from inspector.rules.model import Rules
from inspector.tokens.passages import PassageStore

LEAST_SAVING = 0.01  # of the cost
LEAST_SPAN_TO_PROJECT = 3600
LEAST_REQUESTS_TO_PROJECT = 20
_MOST_CONTENT_FIXES = 6
_MOST_MODELS = 3
_LEAST_REQUESTS_TO_STOP_CACHING = 3
_MOST_UNEXPLAINED = 0.1
_THIRTY_DAYS = 30 * 86400


@dataclass(frozen=True, slots=True)
class Step:
    action: Action
    verdicts: tuple[Verdict, ...]  # the requests that show the fault
    saves_usd: float | None
    hit_rate_after: float
    joint: bool  # it pays only with the next step, which carries the saving


class TtlChoice(NamedTuple):
    name: str
    cost_usd: float


@dataclass(frozen=True, slots=True)
class Plan:
    steps: tuple[Step, ...]
    ttl_choices: tuple[TtlChoice, ...]
    totals: Totals

    @property
    def saves_usd(self) -> float | None:
        return None if self.totals.cost_usd is None else sum(step.saves_usd or 0 for step in self.steps)

    def over_thirty_days(self, amount: float | None) -> float | None:
        """None when the log is too short to project."""
        if (
            amount is None
            or self.totals.span < LEAST_SPAN_TO_PROJECT
            or self.totals.requests < LEAST_REQUESTS_TO_PROJECT
        ):
            return None
        return amount * _THIRTY_DAYS / self.totals.span


def make_plan(store: PassageStore, timeline: Sequence[Verdict], totals: Totals) -> Plan:
    planner = _Planner(store, replayable(timeline), totals)
    return Plan(planner.steps(), planner.ttl_choices(), totals)


class _Planner:
    def __init__(self, store: PassageStore, calls: list[Call], totals: Totals) -> None:
        mender = Mender(store, calls)
        self._totals = totals
        self._simulation = Simulation(store, calls, mender)
        self._examples = dict(mender.examples)
        self._rates = {call.verdict: call.rates for call in calls if call.verdict.lost_tokens}
        self._by_model: defaultdict[str, list[Call]] = defaultdict(list)
        self._by_cause: defaultdict[Cause, list[Verdict]] = defaultdict(list)
        for call in calls:
            self._by_model[call.verdict.request.rules.model].append(call)
            for cause in call.verdict.causes:
                self._by_cause[cause].append(call.verdict)
        self._spent = {
            model: sum([call.rates.cost(call.verdict.reading.tokens) for call in own])
            for model, own in self._by_model.items()
        }
        self._least = LEAST_SAVING * (totals.cost_usd or sum(self._spent.values()))

    def steps(self) -> tuple[Step, ...]:
        chosen = frozenset(self._content_actions())
        for model in sorted(self._spent, key=lambda model: -self._spent[model])[:_MOST_MODELS]:
            options = [chosen | {action} for action in self._lifetime_actions(model)]
            best = min(options, key=self._cost, default=chosen)
            if options and self._cost(chosen) - self._cost(best) >= self._least:
                chosen = best
        # Taking steps out of the whole set, not adding them one by one, keeps faults that hide each other.
        while chosen:
            weakest = min(sorted(chosen), key=lambda action: self._cost(chosen - {action}))
            if self._cost(chosen - {weakest}) - self._cost(chosen) >= self._least:
                break
            chosen -= {weakest}
        return self._in_order(chosen)

    def ttl_choices(self) -> tuple[TtlChoice, ...]:
        """The cost of the traffic as logged under each lifetime, where there is a choice and the log has times."""
        cost, uncached = self._totals.cost_usd, self._totals.uncached_usd
        offered = [
            calls
            for calls in self._by_model.values()
            if len(_rules(calls).ttls) > 1 and any(call.prompt.marks for call in calls)
        ]
        if cost is None or uncached is None or not offered or not self._totals.span:
            return ()

        def choice(fix: Fix, name: str, groups: list[list[Call]]) -> TtlChoice:
            changed = [calls for calls in groups if _would_change(calls, fix)]
            actions = frozenset(Action(fix, _rules(calls).model) for calls in changed)
            return TtlChoice(name, cost + (self._cost(actions) - self._cost(frozenset()) if actions else 0))

        choices = [TtlChoice("no caching", uncached)]
        for fix, index in ((Fix.SHORTER_TTL, 0), (Fix.LONGER_TTL, -1)):
            names = sorted({_rules(calls).ttls[index].name for calls in offered})
            choices.append(choice(fix, f"{' or '.join(names)} TTL", offered))
        if pingable := [calls for calls in offered if can_keep_alive(_rules(calls))]:
            choices.append(choice(Fix.KEEP_ALIVE, f"{choices[1].name} with keep-alive", pingable))
        return tuple(choices)

    def _cost(self, actions: Actions) -> float:
        return self._simulation.run(actions).cost

    def _content_actions(self) -> list[Action]:
        def at_stake(action: Action) -> float:
            verdicts = self._examples[action]
            return sum(
                [self._rates[verdict].premium(verdict.reading.tokens, verdict.lost_tokens) for verdict in verdicts]
            )

        ranked = sorted(((at_stake(action), action) for action in self._examples), reverse=True)
        # A fix can also spare write fees on what was not counted as lost, hence the margin.
        actions = [action for stake, action in ranked[:_MOST_CONTENT_FIXES] if stake >= self._least / 2]
        for action, causes in (
            (Action(Fix.ADD_BREAKPOINT), (Cause.NO_BREAKPOINT, Cause.LOOKBACK)),
            (Action(Fix.WARM_FIRST), (Cause.RACED,)),
        ):
            if verdicts := [verdict for cause in causes for verdict in self._by_cause[cause]]:
                self._examples[action] = verdicts
                actions.append(action)
        return actions

    def _lifetime_actions(self, model: str) -> list[Action]:
        calls = self._by_model[model]
        rules = _rules(calls)
        starts = [call.verdict.request.start for call in calls if call.verdict.request.start is not None]
        span = starts[-1] - starts[0] if starts else 0
        expired = [verdict for verdict in self._by_cause[Cause.EXPIRED] if verdict.request.rules.model == model]
        marked = [call.verdict for call in calls if call.prompt.marks]
        fixes = {}
        if expired:
            if len(rules.ttls) > 1 and (len(marked) < len(calls) or _would_change(calls, Fix.LONGER_TTL)):
                fixes[Fix.LONGER_TTL] = expired
            if can_keep_alive(rules):
                fixes[Fix.KEEP_ALIVE] = expired
        # A log shorter than the TTL cannot show the gaps that the TTL is there for.
        dearer = rules.ttls[-1].write_rate > rules.ttls[0].write_rate
        if dearer and span > rules.ttls[-1].seconds and _would_change(calls, Fix.SHORTER_TTL):
            fixes[Fix.SHORTER_TTL] = marked
        if self._caching_is_a_loss(model, span) and len(marked) >= _LEAST_REQUESTS_TO_STOP_CACHING:
            fixes[Fix.DROP_BREAKPOINTS] = marked
        for fix, verdicts in fixes.items():
            self._examples[Action(fix, model)] = verdicts or [call.verdict for call in calls]
        actions = [Action(fix, model) for fix in fixes]
        mixed = any(
            len(marks := call.prompt.marks) > 1 and marks[0].position <= call.prompt.system_end < marks[-1].position
            for call in calls
        )
        if Fix.LONGER_TTL in fixes and rules.has_breakpoints and mixed:
            actions.append(Action(Fix.LONGER_TTL, model, opening_only=True))
            self._examples[actions[-1]] = self._examples[Action(Fix.LONGER_TTL, model)]
        return actions

    def _caching_is_a_loss(self, model: str, span: float) -> bool:
        """Only a log that outlasts its entries can show that they are not read."""
        unexplained = [verdict for verdict in self._by_cause[Cause.UNEXPLAINED] if verdict.request.rules.model == model]
        calls = self._by_model[model]
        if len(unexplained) > _MOST_UNEXPLAINED * len(calls):  # they may have a cheaper cure
            return False
        uncached = sum([call.rates.input * call.verdict.reading.tokens.input for call in calls])
        if not can_keep_alive(_rules(calls)) or self._spent[model] <= uncached:
            return False
        return all(span > mark.ttl.seconds for call in calls for mark in call.prompt.marks)

    def _in_order(self, chosen: Actions) -> tuple[Step, ...]:
        steps = []
        done: Actions = frozenset()
        counted_to = done
        while remaining := sorted(chosen - done, key=lambda action: (list(Fix).index(action.fix), action)):
            action = min(remaining, key=lambda action: self._cost(done | {action}))
            if self._cost(counted_to) - self._cost(done | {action}) < self._least:
                action = remaining[0]
            done |= {action}
            saving = self._cost(counted_to) - self._cost(done)
            joint = saving < self._least and len(remaining) > 1
            counted_to = counted_to if joint else done
            saves_usd = None if self._totals.cost_usd is None else 0.0 if joint else saving
            steps.append(Step(action, tuple(self._examples[action]), saves_usd, self._hit_rate(done), joint))
        return tuple(steps)

    def _hit_rate(self, actions: Actions) -> float:
        before, after = self._simulation.run(frozenset()), self._simulation.run(actions)
        read = self._totals.read_tokens + after.read_tokens - before.read_tokens
        total = self._totals.input_tokens + after.input_tokens - before.input_tokens
        return min(max(read / max(total, 1), 0), 1)


def _rules(calls: list[Call]) -> Rules:
    return calls[0].verdict.request.rules


def _would_change(calls: list[Call], fix: Fix) -> bool:
    if fix == Fix.KEEP_ALIVE:
        return True
    return any(mark.ttl.long != (fix == Fix.LONGER_TTL) for call in calls for mark in call.prompt.marks)
