"""Sentences about the whole log, for both the markdown and the screen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from inspector.analysis.result import Analysis
from inspector.basics.display import counted, dollars, duration, family_name, listed
from inspector.breakdown.projection import LEAST_REQUESTS, LEAST_SPAN
from inspector.caches.entries import Cause
from inspector.diagnosis.totals import AGREEMENT, Totals
from inspector.diagnosis.verdict import Spot
from inspector.fixes.findings import Finding, FindingKind
from inspector.fixes.fix import marker_name
from inspector.fixes.planner import Plan, Step
from inspector.fixes.repeats import NEARLY_IDENTICAL, Repeats
from inspector.fixes.search import LEAST_SAVING
from inspector.prompts.quoting import Quoting
from inspector.tokens.passages import Passage
from inspector.wording import trade_offs
from inspector.wording.advice import finding_headline

_MOST_NAMED = 8
_MOST_QUOTED = 200  # bytes
SHARES = {"read": "█", "lost": "▒", "repeated": "░", "new": "·"}
EMPTY_PLAN = f"No fix would save {LEAST_SAVING:.0%} of what its requests cost."


def loss(lost_usd: float | None, lost_tokens: int) -> str:
    return dollars(lost_usd) if lost_usd else f"~{lost_tokens:,} tokens"


def gain(saves_usd: float | None, saves_tokens: int) -> str:
    return f"~{saves_tokens:,} tokens of prefill" if saves_usd is None else dollars(saves_usd)


def headline(analysis: Analysis, quoting: Quoting) -> str:
    """The fault whose fix saves most, or else what can be said for the log."""
    totals, top = analysis.totals, next(iter(analysis.findings), None)
    if totals.unjudged == totals.requests:
        return nothing_to_judge(totals)
    aside = reservations(analysis)
    if analysis.setbacks.sentences and (top is None or top.kind != FindingKind.FAULT):
        return f"This diagnosis is not complete.{aside}"
    if mostly_unread(analysis.unreadable_calls, analysis.logged_calls) and (
        top is None or top.kind != FindingKind.FAULT
    ):
        return f"Too little of this log could be read to judge it.{aside}"
    if totals.has_much_repeated:
        share = totals.repeated_tokens / totals.input_tokens
        aside += f" {'Another ' if totals.lost_tokens else ''}{share:.0%} of the input was sent before and not read"
        aside += ", and no fix is known for that."
    all_clear = "No fault found" if totals.read_tokens else "Nothing was read from the cache"
    if top is None and totals.read_tokens:
        return f"{all_clear}.{aside}" if aside else "No losses: the cache read about all that it could."
    if top is None:
        return f"{all_clear}.{aside or _why_nothing_was_read(analysis, quoting)}"
    what = title(analysis, top, quoting)
    if top.kind == FindingKind.FAULT:
        step = analysis.plan.steps[top.remedies[0].step]
        in_all = f", and {saving(step)} in all {len(step.families):,} families" if step.families[1:] else ""
        return f"Biggest fault: {what}; {stake(top)}{in_all}.{aside}"
    if top.client and top.stands_out:
        return f"Biggest loss: {what}; {stake(top)}.{aside}"
    if top.kind == FindingKind.UNEXPLAINED:
        requests, but = counted(len(top.requests), "request"), "but" if totals.read_tokens else "and"
        return f"{all_clear}, {but} the misses of {requests} are unexplained: {stake(top)}.{aside}"
    if not totals.lost_tokens or not totals.read_tokens:
        return f"{all_clear}. Noted: {what}.{aside}"
    return f"{all_clear}; expected losses come to {loss(totals.lost_usd, totals.lost_tokens)}.{aside}"


def _why_nothing_was_read(analysis: Analysis, quoting: Quoting) -> str:
    if analysis.totals.requests > 1:
        return " These requests share too little for that."
    reading = next(verdict.reading for verdict in analysis.timeline if not verdict.request.failed)
    call = reading.call
    if call.scheme.takes_breakpoints and not call.marks and reading.tokens.input >= call.request.rules.minimum:
        return f" This request has no {marker_name(call, quoting)}, so nothing of it will be cached."
    return " It takes a second request to show what is read."


def waiting(analysis: Analysis) -> str:
    """Empty unless the log's times show what a miss costs."""
    if not (seconds := analysis.lost_seconds):
        return ""
    count = sum([verdict.lost_tokens > 0 for verdict in analysis.timeline])
    each = f"{duration(seconds / count)} to each of {counted(count, 'request')}"
    return f"Misses added {duration(seconds)} of waiting, or {each}."


def best_trade_off(analysis: Analysis) -> str:
    best = max(analysis.trade_offs, key=lambda one: one.saves_usd, default=None)
    return f"A trade-off would save {dollars(best.saves_usd)}: {trade_offs.told(best).name}." if best else ""


def other_models(analysis: Analysis, quoting: Quoting) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """A table's header and rows."""
    plans = [
        ("as logged", analysis.plan),
        *[(quoting.name(one.rules.logged_model), one.plan) for one in analysis.what_ifs],
    ]
    rows = [
        (name, f"~{plan.totals.hit_rate:.0%}", dollars(plan.totals.cost_usd), dollars(plan.cost_after_usd))
        for name, plan in plans
    ]
    return ("Model", "Hit rate", "Input cost", "With its plan"), [*rows]


def about_other_models(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    for one in analysis.what_ifs:
        told = (
            f"{quoting.name(one.rules.logged_model)} is taken to count {one.token_ratio:.0%} of the tokens in the log."
        )
        titles = [step.told(quoting).title for step in one.plan.steps]
        yield f"{told} Its plan: {listed(titles, _MOST_NAMED)}." if titles else told
    yield "Each is priced at its maker's own API, with the requests' markers as they are. Output is left out."
    if not all(verdict.request.prompt for verdict in analysis.timeline):
        yield "A request without its prompt is taken to hit and miss as it did."


def shares(totals: Totals) -> dict[str, float]:
    """The parts of the input that were read, lost, repeated and new."""
    tokens = (totals.read_tokens, totals.lost_tokens, totals.repeated_tokens, totals.new_tokens)
    return {name: count / max(totals.input_tokens, 1) for name, count in zip(SHARES, tokens, strict=True)}


def share_cells(totals: Totals, width: int) -> dict[str, str]:
    """For each share, its part of a bar."""
    ends = [round(width * end) for end in accumulate(shares(totals).values(), initial=0.0)]
    return {
        name: glyph * (end - start) for (name, glyph), (start, end) in zip(SHARES.items(), pairwise(ends), strict=True)
    }


def ceiling(totals: Totals) -> str:
    return (
        "Lost text has a known cause. Repeated text was sent before and not read, with no cause found. "
        f"New text cannot be read, so no change takes the hit rate over {totals.ceiling:.0%}."
    )


def largest_repeat(analysis: Analysis, quoting: Quoting) -> str:
    """Empty unless much is repeated."""
    if (found := analysis.largest_repeat) is None:
        return ""
    prompt = analysis.diagnosis[found.number].reading.call.prompt

    def shown(block: int, text: Passage, byte: int) -> str:
        opening = analysis.store.quoted(text, byte, byte + _MOST_QUOTED).decode(errors="ignore").strip()
        return f"{quoting.quote(opening)} in {quoting.path(prompt.path(block))}"

    told = (
        f"The largest repeated text is in #{found.number}: ~{found.tokens:,} tokens from {shown(*found.start)}, "
        f"which #{found.sender} sent first."
    )
    if found.in_front:
        told += f" In front of it stands new text, {shown(*found.in_front)}, and a cache reads only up to a change."
        return f"{told} If most requests have it, it can be cached in front of all that varies."
    if found.tokens < (minimum := analysis.diagnosis[found.number].request.rules.minimum):
        told += f" This model caches nothing under {minimum:,} tokens."
    return told


def title(analysis: Analysis, finding: Finding, quoting: Quoting) -> str:
    return f"{finding_headline(analysis.diagnosis, finding, quoting)}, {counted(len(finding.requests), 'request')}"


def reservations(analysis: Analysis) -> str:
    """Sentences to follow a verdict on the log, each with a space in front."""
    totals, told = analysis.totals, []
    if analysis.unreadable_calls:
        told.append(f"{unread(analysis.unreadable_calls, analysis.logged_calls)}.")
    if totals.unjudged:
        unjudged = f"{totals.unjudged:,} of {counted(totals.requests, 'request')}"
        told.append(f"{unjudged} could not be judged, so the share of new text is an upper bound.")
    if totals.refused_caches:
        told.append(f"The provider refused {counted(totals.refused_caches, 'call')} to create a cache.")
    return "".join(f" {sentence}" for sentence in (*analysis.setbacks.sentences, *told))


def unread(unreadable_calls: int, logged_calls: int) -> str:
    return f"{unreadable_calls:,} of {counted(logged_calls, 'model call')} could not be read"


def mostly_unread(unreadable_calls: int, logged_calls: int) -> bool:
    return 2 * unreadable_calls > logged_calls


def expected(findings: Sequence[Finding]) -> str:
    """All expected findings in one line."""
    kinds = Counter(
        "release"
        if one.is_meant and one.cause == Cause.CHANGED and one.key.site.spot != Spot.THINKING
        else one.cause.replace("_", " ")
        for one in findings
    )
    lost = loss(sum(one.lost_usd or 0 for one in findings), sum(one.lost_tokens for one in findings))
    named = ", ".join(f"{kind} ({count:,})" if count > 1 else kind for kind, count in kinds.most_common())
    return f"{counted(len(findings), 'expected finding')}, {lost} lost: {named}"


def nothing_to_judge(totals: Totals) -> str:
    if totals.requests:
        return f"Nothing could be judged: the log shows too little of its {counted(totals.requests, 'request')}."
    return f"Nothing to judge: {'every call failed' if totals.failed else 'there is no request'}."


def ttl_rows(plan: Plan) -> list[tuple[str, float]]:
    """The plan stands last, so that no row seems to be its rival."""
    rows = [(choice.name, choice.cost_usd) for choice in plan.ttl_choices]
    return [*rows, ("the plan", plan.cost_after_usd or 0)] if rows and plan.steps else rows


def ttl_notes(plan: Plan) -> Iterator[str]:
    """Why the rows may point another way than the plan does."""
    if plan.ttl_choices and plan.steps:
        yield (
            "Every row but the last gives all breakpoints one lifetime and mends nothing. "
            "A lifetime that is dearer there can still pay in the plan, on mended prompts or on some breakpoints."
        )
    if any(choice.cost_usd < (plan.cost_after_usd or 0) * (1 - LEAST_SAVING) for choice in plan.ttl_choices):
        yield "The cheaper choice is not advised: this log is too short or too unclear to show that it would hold."


def stake(finding: Finding) -> str:
    """What its fix saves, or else what it lost."""
    for remedy in finding.remedies[:1]:
        if remedy.is_repeated:
            return "the fix for an earlier finding mends it too"
        together = ""
        if remedy.joint:
            together = " and the next"
        elif remedy.needs_the_previous:
            together = " and the one before"
        return f"its fix{together} {'save' if together else 'saves'} {gain(remedy.saves_usd, remedy.saves_tokens)}"
    return f"{loss(finding.lost_usd, finding.lost_tokens)} lost" if finding.lost_tokens else "no tokens lost"


def trust(totals: Totals) -> str:
    if not totals.checked:
        return "No request has both a prompt and billed usage, so no prediction could be checked."
    return (
        f"The replay's prediction matched the bill on {totals.matched:,} of {counted(totals.checked, 'request')}"
        f" (to within {AGREEMENT:.0%} of the input)."
    )


def saving(step: Step) -> str:
    if step.joint:
        return "pays with the next step"
    seconds = step.saves_seconds
    return gain(step.saves_usd, step.saves_tokens) + (f" and {duration(seconds)}" if seconds else "")


def reach(step: Step) -> str:
    """A sentence that names a step's families, if it serves more than one."""
    if len(step.families) <= 1:
        return ""
    names = ", ".join(map(family_name, step.families[:_MOST_NAMED]))
    if len(step.families) > _MOST_NAMED:
        names += "…"
    return f" This goes for {len(step.families):,} families: {names}."


def projection(analysis: Analysis) -> str:
    month = analysis.projection
    if month is None:
        return projection_basis(analysis)
    saved = f", of which the plan saves {dollars(month.saves_usd)}" if analysis.plan.steps else ""
    return f"In 30 days: {dollars(month.cost_usd)}{saved}. {projection_basis(analysis)}"


def projection_basis(analysis: Analysis) -> str:
    """What the monthly figure assumes, or what it lacks."""
    totals = analysis.totals
    if (month := analysis.projection) and month.requests_per_day:
        told = f"The monthly figures are for {month.requests_per_day:,} requests a day, mixed and paced as in this log"
        if month.stays_warm:
            return f"{told}, with no cold start."
        return f"{told}. So few calls can come further apart than the cache lasts, and would then cost more."
    if month := analysis.projection:
        onset = ", and that a fault which began during it stays" if month.from_onset else ""
        return (
            f"The monthly figures assume that the traffic of these {duration(totals.span)} goes on day and "
            f"night{onset}."
        )
    lacking = {
        "no model in it has a price": totals.cost_usd is None,
        "it has no times": totals.first_start is None,
        f"it spans {duration(totals.span)} of the {duration(LEAST_SPAN)} needed": (
            totals.first_start is not None and totals.span < LEAST_SPAN
        ),
        f"it has {totals.requests} of the {LEAST_REQUESTS} requests needed": totals.requests < LEAST_REQUESTS,
    }
    told = f"No 30-day projection for this log: {', and '.join(why for why, holds in lacking.items() if holds)}."
    return told if totals.cost_usd is None else f"{told} --requests-per-day gives one."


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
