"""The miss report. Its length follows the findings, not the number of requests."""

from collections import Counter
from collections.abc import Iterator
from statistics import median

from inspector.analysis import Analysis
from inspector.caches.entries import Cause
from inspector.diagnosis import wording
from inspector.diagnosis.excerpts import excerpt
from inspector.diagnosis.findings import Finding
from inspector.diagnosis.voice import Voice
from inspector.display import clock, counted, dollars, duration, request_list
from inspector.plan.wording import advice
from inspector.reports import sentences
from inspector.reports.markup import bullets, code, code_block, table

_MOST_FINDINGS = 12
_MOST_ROWS = 8


def markdown_report(analysis: Analysis, redact: bool = False) -> Iterator[str]:
    voice = Voice(code, code, redact)
    sections = (_totals, _findings, _plan, _gaps, _repeats, _provider_diagnoses, _unreadable, _assumptions)
    yield "\n\n".join(block for section in sections for block in section(analysis, voice)) + "\n"


def _totals(analysis: Analysis, voice: Voice) -> Iterator[str]:
    totals, about = analysis.totals, analysis.totals.about
    yield "# Prompt cache report"
    scope = ", ".join(map(code, analysis.names[:3])) + (
        f" and {len(analysis.names) - 3} more" * (len(analysis.names) > 3)
    )
    if totals.first_start is not None:
        scope += f": {duration(totals.span)} from {clock(totals.first_start, '%Y-%m-%d %H:%M')} UTC"
    if analysis.selection:
        scope += f", only {voice.quote(analysis.selection)}"
    yield f"{scope}. {sentences.biggest_loss(analysis, voice)}"
    cells = {
        "Requests": f"{totals.requests:,}" + (f" (+{totals.failed:,} failed)" if totals.failed else ""),
        "Hit rate" + " (predicted)" * bool(totals.predicted): f"{about}{totals.hit_rate:.1%}",
        "Input tokens": f"{about}{totals.input_tokens:,}",
        "Read": f"{about}{totals.read_tokens:,}",
        "Written": f"{about}{totals.write_tokens:,}",
        "Input cost": dollars(totals.cost_usd),
        "Without caching": dollars(totals.uncached_usd),
        "Lost": dollars(totals.lost_usd),
    }
    yield table(list(cells), [list(cells.values())], left=0)
    yield sentences.trust(totals)


def _findings(analysis: Analysis, voice: Voice) -> Iterator[str]:
    if analysis.findings:
        yield "## Findings"
    for rank, finding in enumerate(analysis.findings[:_MOST_FINDINGS], 1):
        yield from _finding(analysis, rank, finding, voice)
    if rest := analysis.findings[_MOST_FINDINGS:]:
        lost = sentences.loss(sum(item.lost_usd or 0 for item in rest), sum(item.lost_tokens for item in rest))
        yield f"{counted(len(rest), 'smaller finding')}, {lost} in all, can be read in the JSON report."


def _finding(analysis: Analysis, rank: int, finding: Finding, voice: Voice) -> Iterator[str]:
    example = finding.example
    title = wording.finding_headline(finding, voice)
    yield f"### {rank}. {title[0].upper()}{title[1:]}: {sentences.finding_loss(finding)}"
    reason = wording.reason(example, finding.cause, voice)
    place = voice.name(finding.path) if finding.path else "none"
    found = analysis.divergence(example) if finding.cause == Cause.CHANGED else None
    if found and not found.setting:
        place += f", token ~{found.token:,} in request {example.number}"
    numbers = [verdict.number for verdict in finding.verdicts]
    predicted = ", predicted" * example.is_predicted
    lines = [
        f"**Cause:** {finding.cause}" + f" ({finding.change})" * bool(finding.change) + predicted,
        f"**Place:** {place}",
        f"**Requests ({len(numbers):,}):** {request_list(numbers)}"
        + f"; ~{finding.lost_tokens:,} tokens lost" * bool(finding.lost_tokens),
        f"**In request {example.number}:** {' '.join([reason.evidence, *wording.caveats(example, voice)])}",
        f"**Advice:** {reason.advice}",
    ]
    yield bullets(line for line in lines if line != "**Place:** none")
    if finding.cause == Cause.CHANGED and not voice.redact and (texts := excerpt(analysis.store, example)):
        yield code_block([f"- {texts.before}", f"+ {texts.after}"], "diff")


def _plan(analysis: Analysis, voice: Voice) -> Iterator[str]:
    if analysis.selection:
        return
    plan = analysis.plan
    yield "## Fix plan"
    told = [advice(step, voice) for step in plan.steps]
    if plan.steps:
        yield "Each step was replayed over this log. Its saving is net of its own cost, given the steps before it."
        rows = [
            (f"{rank}. {item.title}", code(step.action.fix), sentences.saving(step), f"~{step.hit_rate_after:.0%}")
            for rank, (step, item) in enumerate(zip(plan.steps, told, strict=True), 1)
        ]
        yield table(("Step", "Fix", "Saves", "Hit rate after"), rows, left=2)
    else:
        yield sentences.EMPTY_PLAN
    for rank, item in enumerate(told, 1):
        yield f"**Step {rank}.** {item.change}"
        if item.before:
            yield code_block([f"- {item.before}", f"+ {item.after}"], "diff")
    yield sentences.projection(plan)


def _gaps(analysis: Analysis, voice: Voice) -> Iterator[str]:
    idles = analysis.idles
    if not idles:
        return
    yield "## TTL gaps"
    expired = sorted((idle for idle in idles if idle.expired), key=lambda idle: -idle.verdict.lost_tokens)
    seconds = [idle.seconds for idle in idles]
    yield (
        f"{len(expired):,} of {counted(len(idles), 'gap')} between related requests let the cache expire. "
        f"The median gap is {duration(median(seconds))} and the longest {duration(max(seconds))}."
    )
    if expired:
        rows = [
            (
                f"{idle.previous} → {idle.verdict.number}",
                duration(idle.seconds),
                duration(idle.ttl_seconds),
                sentences.loss(idle.verdict.lost_usd, idle.verdict.lost_tokens),
            )
            for idle in expired[:_MOST_ROWS]
        ]
        yield table(("Costliest gaps" if len(expired) > _MOST_ROWS else "Requests", "Gap", "TTL", "Lost"), rows)
    if choices := analysis.plan.ttl_choices:
        yield table(
            ("These prompts with", "Input cost"), [(choice.name, dollars(choice.cost_usd)) for choice in choices]
        )
        yield from sentences.unadvised_choice(analysis.plan)


def _repeats(analysis: Analysis, voice: Voice) -> Iterator[str]:
    if found := sentences.repeats(analysis.repeats):
        yield "## Repeats"
        yield "These figures are apart from the plan and overlap with it."
        yield bullets(found)


def _provider_diagnoses(analysis: Analysis, voice: Voice) -> Iterator[str]:
    pairs = Counter(
        (voice.name(verdict.request.reply.miss_reason), ", ".join(verdict.causes) or str(verdict.outcome))
        for verdict in analysis.timeline
        if verdict.request.reply.miss_reason
    )
    if pairs:
        yield "## The provider's own diagnoses"
        rows = [(*pair, f"{count:,}") for pair, count in pairs.most_common(_MOST_ROWS)]
        yield table(("The provider says", "This report says", "Requests"), rows, left=2)


def _unreadable(analysis: Analysis, voice: Voice) -> Iterator[str]:
    if unreadable := analysis.unreadable:
        yield f"## {counted(len(unreadable), 'unreadable line')}"
        lines = [f"{code(file)} line {line}: {reason}" for file, line, reason in unreadable[:_MOST_ROWS]]
        yield bullets(
            lines + [f"{len(unreadable) - _MOST_ROWS:,} more in the JSON report"] * (len(unreadable) > _MOST_ROWS)
        )


def _assumptions(analysis: Analysis, voice: Voice) -> Iterator[str]:
    yield "## What was assumed"
    yield bullets(analysis.assumptions(voice))
