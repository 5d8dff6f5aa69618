"""Sentences about the whole log, for both the markdown and the screen."""

from inspector.analysis import Analysis
from inspector.diagnosis.findings import Finding
from inspector.diagnosis.totals import AGREEMENT, Totals
from inspector.diagnosis.voice import Voice
from inspector.diagnosis.wording import finding_headline
from inspector.display import counted, dollars, duration
from inspector.plan.planner import LEAST_REQUESTS_TO_PROJECT, LEAST_SAVING, LEAST_SPAN_TO_PROJECT, Plan, Step
from inspector.plan.repeats import NEARLY_IDENTICAL, Repeats

EMPTY_PLAN = "No fix would save 1% of the cost or more."


def loss(lost_usd: float | None, lost_tokens: int) -> str:
    return dollars(lost_usd) if lost_usd else f"~{lost_tokens:,} tokens"


def biggest_loss(analysis: Analysis, voice: Voice) -> str:
    if not analysis.totals.requests:
        return nothing_to_judge(analysis.totals)
    top = analysis.findings[0] if analysis.findings else None
    if top is None:
        return "No losses: every request read what the cache could hold for it."
    what = f"{finding_headline(top, voice)}, {counted(len(top.verdicts), 'request')}"
    if not top.lost_tokens:
        return f"No losses. Not cached: {what}."
    return f"Biggest loss: {what}, {loss(top.lost_usd, top.lost_tokens)}."


def nothing_to_judge(totals: Totals) -> str:
    return f"Nothing to judge: {'every call failed' if totals.failed else 'there is no request'}."


def unadvised_choice(plan: Plan) -> list[str]:
    """A sentence, if a TTL choice looks cheaper than the plan."""
    planned = (plan.totals.cost_usd or 0) - (plan.saves_usd or 0)
    if any(choice.cost_usd < planned * (1 - LEAST_SAVING) for choice in plan.ttl_choices):
        return ["The cheaper choice is not advised: this log is too short or too unclear to show that it would hold."]
    return []


def finding_loss(finding: Finding) -> str:
    if finding.lost_tokens:
        return loss(finding.lost_usd, finding.lost_tokens)
    return "hidden behind another cause" if finding.example.lost_tokens else "not counted as a loss"


def trust(totals: Totals) -> str:
    if not totals.checked:
        return "No request has both a prompt and billed usage, so no prediction could be checked."
    return (
        f"The replay's prediction matched the bill on {totals.matched:,} of {counted(totals.checked, 'request')}"
        f" (to within {AGREEMENT:.0%} of the input)."
    )


def saving(step: Step) -> str:
    return "pays with the next step" if step.joint else dollars(step.saves_usd)


def projection(plan: Plan) -> str:
    totals = plan.totals
    cost = plan.over_thirty_days(totals.cost_usd)
    if cost is None:
        needs = f"prices, {duration(LEAST_SPAN_TO_PROJECT)} of traffic and {LEAST_REQUESTS_TO_PROJECT} requests"
        return f"No 30-day projection: that takes {needs}."
    saved = f", of which the plan saves {dollars(plan.over_thirty_days(plan.saves_usd))}" if plan.steps else ""
    return f"If the traffic of this log's {duration(totals.span)} went on for 30 days: {dollars(cost)}{saved}."


def repeats(found: Repeats) -> list[str]:
    sentences = []
    if found.identical:
        sentences.append(
            f"{counted(found.identical, 'request')} repeated an earlier one exactly. "
            f"The most a response cache could have saved on their input: {dollars(found.identical_usd)}."
        )
    if found.similar:
        sentences.append(
            f"{counted(found.similar, 'request')} differed only in a last text that is {NEARLY_IDENTICAL:.0%} alike. "
            f"The most a semantic cache could have saved on their input: {dollars(found.similar_usd)}."
        )
    return sentences
