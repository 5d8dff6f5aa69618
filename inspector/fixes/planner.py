"""Searches each family's fixes, and puts all that pay into one plan."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.basics.display import family_name
from inspector.caches.scheme import Call
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.patterns import Pattern, find_patterns
from inspector.diagnosis.totals import Totals
from inspector.fixes.case import Case
from inspector.fixes.findings import Finding, Remedy, judge, narrowed
from inspector.fixes.fix import Advice, Fix, mended
from inspector.fixes.registry import candidates
from inspector.fixes.search import FixSearch, Gain
from inspector.fixes.trials import Trials
from inspector.fixes.ttl_choices import TtlChoice, TtlChoices
from inspector.prompts.quoting import Quoting


@dataclass(frozen=True, slots=True)
class Step:
    gains: Sequence[Gain]  # in each family that it serves, the largest first
    earlier: tuple[Fix, ...]  # of the steps before it, in the first of those families
    findings: tuple[str, ...]  # their ids
    saves_usd: float | None
    hit_rate_after: float
    joint: bool  # it pays only with the next step, which carries the saving
    saves_tokens: int  # of prefill

    @property
    def fix(self) -> Fix:
        return self.gains[0].fix

    @property
    def families(self) -> tuple[int, ...]:
        return tuple(gain.fix.case.family.number for gain in self.gains)

    @property
    def saves_seconds(self) -> float | None:
        cases = [(gain.fix.case, gain.saved_tokens) for gain in self.gains]
        return self.fix.case.diagnosis.seconds_for([(case.calls[0].request, tokens) for case, tokens in cases])

    def told(self, quoting: Quoting) -> Advice:
        first, *others = [fix.told(quoting) for fix in self.gains[0].fixes]
        return first._replace(change=" ".join([first.change, *(other.change for other in others)]))

    def example(self) -> tuple[Call, Call] | None:
        """A request that it changes, before and after."""
        case = self.fix.case
        for number in self.fix.examples():
            before = mended(case, self.earlier, number)
            after = mended(case, (*self.earlier, *self.gains[0].fixes), number)
            if before and after and _as_sent(before) != _as_sent(after):
                return before, after
        return None


def _as_sent(call: Call) -> Hashable:
    return call.prompt.digests, call.marks, len(call.assignments)


@dataclass(frozen=True, slots=True)
class Plan:
    findings: tuple[Finding, ...]  # the faults in the order of their steps, then the others by their loss
    steps: tuple[Step, ...]
    ttl_choices: tuple[TtlChoice, ...]
    totals: Totals
    gains: Sequence[Sequence[Gain]]  # of each family

    def fixes_of(self, family: int) -> list[Fix]:
        gains = [gain for own in self.gains for gain in own if gain.fix.case.family.number == family]
        return [fix for gain in gains for fix in gain.fixes]

    @property
    def saves_usd(self) -> float | None:
        return None if self.totals.cost_usd is None else sum(step.saves_usd or 0 for step in self.steps)

    @property
    def cost_after_usd(self) -> float | None:
        return None if self.totals.cost_usd is None else self.totals.cost_usd - (self.saves_usd or 0)


class _Bundle(NamedTuple):
    """Steps that pay only together, each with its gain in every family that it serves."""

    rank: tuple[bool, float]  # no higher than that of any bundle which has to come before it
    steps: list[list[Gain]]


def make_plan(diagnosis: Diagnosis, totals: Totals) -> Plan:
    lenders = {
        lender
        for verdict in diagnosis.timeline
        if (source := verdict.reading.source) and (lender := diagnosis[source.writer].family) != verdict.family
    }
    patterns: list[Pattern] = []
    by_family, ttl_choices = [], TtlChoices()
    for family in diagnosis.families:
        with diagnosis.setbacks.around(f"the findings or fixes of family {family_name(family.number)}"):
            case = Case(diagnosis, family, find_patterns(diagnosis, family), family.number in lenders)
            patterns += case.patterns
            if case.calls:
                trials, fixes = Trials(case), candidates(case)
                by_family.append(FixSearch(trials, fixes).gains() if fixes else [])
                ttl_choices.add(case, trials, fixes)
    steps = _in_order(by_family)
    findings = judge(diagnosis, patterns, list(_remedies(steps)))
    planned = tuple(_steps(steps, findings, totals))
    return Plan(findings, planned, ttl_choices=ttl_choices.priced(totals), totals=totals, gains=by_family)


def narrow_plan(diagnosis: Diagnosis, whole: Plan, shown: Collection[int], totals: Totals) -> Plan:
    """The steps whose findings touch the requests shown, with what those requests gain from them."""
    by_family = [[gain.among(shown) for gain in _that_touch(gains, shown)] for gains in whole.gains]
    steps = _in_order(by_family)
    findings = narrowed(diagnosis, whole.findings, shown, list(_remedies(steps)))
    return Plan(findings, steps=tuple(_steps(steps, findings, totals)), ttl_choices=(), totals=totals, gains=by_family)


def _that_touch(gains: Sequence[Gain], shown: Collection[int]) -> Iterator[Gain]:
    together = []
    for gain in gains:
        together.append(gain)
        if not gain.joint:
            if any(number in shown for one in together for item in one.patterns for number in item.requests):
                yield from together
            together = []


def _in_order(by_family: Sequence[Sequence[Gain]]) -> list[list[Gain]]:
    bundles = sorted(_bundles(by_family), key=lambda bundle: bundle.rank, reverse=True)
    return [step for bundle in bundles for step in bundle.steps]


def _bundles(by_family: Sequence[Sequence[Gain]]) -> list[_Bundle]:
    bundles = []
    shared: defaultdict[Hashable, list[tuple[Gain, float]]] = defaultdict(list)
    for gains in by_family:
        waiting, ceiling = [], float("inf")
        for gain in gains:
            waiting.append([gain])
            if gain is gains[-1] and len(waiting) == 1 and gain.fix.shared_as:
                shared[gain.fix.shared_as, gain.fix.case.is_priced].append((gain, ceiling))
            elif not gain.joint:
                ceiling = min(ceiling, sum([_stake(step[0]) for step in waiting]))
                bundles.append(_Bundle((gain.fix.case.is_priced, ceiling), waiting))
                waiting = []
    for members in shared.values():
        gains = sorted([gain for gain, _ in members], key=lambda gain: -gain.saving)
        saving = min(sum(map(_stake, gains)), *(ceiling for _, ceiling in members))
        bundles.append(_Bundle((gains[0].fix.case.is_priced, saving), [gains]))
    return bundles


def _stake(gain: Gain) -> float:
    """What its cause loses. A fee that is paid for nothing loses no tokens, so there it is what the fix saves."""
    return max(sum([pattern.lost_usd or 0 for pattern in gain.patterns]), gain.saving)


def _remedies(steps: Sequence[Sequence[Gain]]) -> Iterator[Remedy]:
    for place, gains in enumerate(steps):
        follows_a_joint = place > 0 and steps[place - 1][0].joint
        for gain in gains:
            paid = next(later[0] for later in steps[place:] if not later[0].joint) if gain.joint else gain
            for pattern in gain.patterns:
                saves_usd = paid.saving if gain.fix.case.is_priced else None
                yield Remedy(
                    pattern=pattern,
                    step=place,
                    fixes=gain.fixes,
                    saves_usd=saves_usd,
                    joint=gain.joint,
                    saves_tokens=paid.saved_tokens,
                    needs_the_previous=follows_a_joint,
                )


def _steps(steps: Sequence[Sequence[Gain]], findings: Sequence[Finding], totals: Totals) -> Iterator[Step]:
    ids = {finding.key: finding.id for finding in findings}
    made: defaultdict[Case, list[Fix]] = defaultdict(list)
    read, total = totals.read_tokens, totals.input_tokens
    for gains in steps:
        read += sum(gain.after.read_tokens - gain.before.read_tokens for gain in gains)
        total += sum(gain.after.input_tokens - gain.before.input_tokens for gain in gains)
        named = tuple(ids[pattern.key] for gain in gains for pattern in gain.patterns if pattern.key in ids)
        saving = sum(gain.saving for gain in gains) if gains[0].fix.case.is_priced else None
        yield Step(
            gains=gains,
            earlier=tuple(made[gains[0].fix.case]),
            findings=named,
            saves_usd=saving,
            hit_rate_after=read / max(total, 1),
            joint=gains[0].joint,
            saves_tokens=sum(gain.saved_tokens for gain in gains),
        )
        for gain in gains:
            made[gain.fix.case] += gain.fixes
