"""What the traffic would cost over thirty days."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from inspector.breakdown.story import Story
from inspector.caches.entries import Cause
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.findings import Finding
from inspector.fixes.planner import Plan
from inspector.fixes.search import Gain
from inspector.fixes.trials import Trial

LEAST_SPAN = 3600
LEAST_REQUESTS = 20
_DAY = 86400
_THIRTY_DAYS = 30 * _DAY
_WITH_THE_LOAD = (Cause.EXPIRED, Cause.RACED, Cause.EVICTED)  # these come and go with the time of day


class Projection(NamedTuple):
    cost_usd: float
    step_savings: tuple[float, ...]
    from_onset: bool = False  # some step counts only the time since its fault began
    requests_per_day: int = 0  # if it is scaled to a volume, and not by the log's own time
    stays_warm: bool = True  # at that volume, calls come closer together than an entry lives

    @property
    def saves_usd(self) -> float:
        return sum(self.step_savings)


def project(plan: Plan, timeline: Sequence[Verdict], story_of: Callable[[Finding], Story]) -> Projection | None:
    """None if the log is too short, or has no price."""
    totals = plan.totals
    if totals.cost_usd is None or totals.span < LEAST_SPAN or totals.requests < LEAST_REQUESTS:
        return None
    findings = {finding.id: finding for finding in plan.findings}

    def active_span(own: Sequence[Finding]) -> float:
        lasting = all(
            finding.cause not in _WITH_THE_LOAD
            and story_of(finding).began_mid_log
            and not story_of(finding).has_stopped
            for finding in own
        )
        began = min([finding.first_seen or 0 for finding in own], default=0)
        if lasting and began > (totals.first_start or 0):
            since = sum([(verdict.request.start or 0) >= began for verdict in timeline])
            if since >= LEAST_REQUESTS and began < (totals.last_start or 0):
                return (totals.last_start or 0) - began
        return totals.span

    spans = [active_span([findings[name] for name in step.findings]) for step in plan.steps]
    savings = [(step.saves_usd or 0) * _THIRTY_DAYS / span for step, span in zip(plan.steps, spans, strict=True)]
    mended = (totals.cost_usd - (plan.saves_usd or 0)) * _THIRTY_DAYS / totals.span
    return Projection(mended + sum(savings), tuple(savings), min(spans, default=totals.span) < totals.span)


def at_volume(plan: Plan, timeline: Sequence[Verdict], requests_per_day: int) -> Projection | None:
    """The log's mix of requests, so many times a day. None if it has no price."""
    totals = plan.totals
    if totals.cost_usd is None:
        return None
    times = 30 * requests_per_day / totals.requests
    families: defaultdict[int | None, list[Verdict]] = defaultdict(list)
    for verdict in [verdict for verdict in timeline if verdict.cost_usd]:
        families[verdict.family].append(verdict)
    warm = {
        own[0].number: own
        for own in families.values()
        if _DAY * totals.requests / (requests_per_day * len(own)) < own[0].request.rules.ttl().seconds
    }
    cold_starts = sum(
        [
            _cold_start([(one.cost_usd or 0, one.reading.tokens.input) for one in own if not one.continues])
            for own in warm.values()
        ]
    )

    def saving(gain: Gain) -> float:
        if gain.joint or gain.fix.case.verdicts[0].number not in warm:
            return gain.saving
        return max(gain.saving - _cold_start_in(gain.unpaid, gain) + _cold_start_in(gain.after, gain), 0)

    savings = tuple([times * sum(map(saving, step.gains)) if step.saves_usd else 0 for step in plan.steps])
    return Projection(
        cost_usd=times * (totals.cost_usd - cold_starts),
        step_savings=savings,
        from_onset=False,
        requests_per_day=requests_per_day,
        stays_warm=len(warm) == len(families),
    )


def _cold_start_in(trial: Trial, gain: Gain) -> float:
    bills = zip(gain.fix.case.verdicts, trial.bills.costs, trial.bills.inputs, strict=True)
    return _cold_start([(cost, tokens) for verdict, cost, tokens in bills if not verdict.continues])


def _cold_start(starts: Sequence[tuple[float, float]]) -> float:
    """What a family's first request cost above the others that begin a conversation. Each has a cost and a size."""
    if len(starts) < 2:
        return 0
    (cost, tokens), *others = starts
    return max(cost - tokens * sum([one for one, _ in others]) / sum([size for _, size in others]), 0)
