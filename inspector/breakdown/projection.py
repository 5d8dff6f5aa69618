"""What the traffic would cost over thirty days."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from inspector.breakdown.story import Story
from inspector.caches.entries import Cause
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.findings import Finding
from inspector.fixes.planner import Plan

LEAST_SPAN = 3600
LEAST_REQUESTS = 20
_THIRTY_DAYS = 30 * 86400
_WITH_THE_LOAD = (Cause.EXPIRED, Cause.RACED, Cause.EVICTED)  # these come and go with the time of day


class Projection(NamedTuple):
    cost_usd: float
    step_savings: tuple[float, ...]
    from_onset: bool  # some step counts only the time since its fault began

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
