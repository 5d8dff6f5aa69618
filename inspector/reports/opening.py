"""The top of the markdown report, for someone who only pays the bill."""

from collections.abc import Iterator

from inspector.analysis.result import Analysis
from inspector.basics.display import clock, counted, dollars, duration, listed
from inspector.breakdown.groups import periods, round_length
from inspector.diagnosis.totals import Totals
from inspector.fixes.findings import FindingKind
from inspector.prompts.quoting import Quoting
from inspector.reports import sentences, stories
from inspector.reports.markup import code, code_block, table
from inspector.wording.plain_words import PLAIN_WORDS

TITLE = "# Prompt cache report"
_MOST_ACTIONS = 3
_MOST_PERIODS, _LEAST_FOR_A_TREND = 13, 20  # the latter in requests
_MOST_GROUPS = 20
_MOST_FAMILIES = 8
_BAR, _SHARES_BAR = 10, 40  # characters
_FIGURES = ("Requests", "Hit rate", "Cost", "Lost")


def bill(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    totals, plan, month = analysis.totals, analysis.plan, analysis.projection
    yield TITLE
    scope = listed([code(name) for name in analysis.names], 3) + f": {counted(totals.requests, 'request')}"
    if totals.first_start is not None:
        scope += f" in {duration(totals.span)} from {clock(totals.first_start, '%Y-%m-%d %H:%M')} UTC"
    if analysis.selection:
        scope += f", only {quoting.quote(analysis.selection, 200)}"
    yield f"{scope}."
    headline = sentences.headline(analysis, quoting)
    opening = f"**{_savings(analysis)}** {headline}" if plan.steps else f"**{headline}**"
    yield f"{opening} {sentences.best_trade_off(analysis)}".rstrip()
    if not totals.requests:
        return
    yield from _shares(analysis, quoting)
    rows = [("Now", f"{totals.about}{totals.hit_rate:.0%}", totals.cost_usd, month.cost_usd if month else None)]
    if plan.steps:
        after = f"~{plan.steps[-1].hit_rate_after:.0%}"
        rows.append(("With the plan", after, plan.cost_after_usd, month.cost_usd - month.saves_usd if month else None))
    header = ["", "Read from the cache", "Input cost"]
    if month:
        header.append("In 30 days")
    yield table(
        header, [(name, rate, dollars(own), dollars(monthly))[: len(header)] for name, rate, own, monthly in rows]
    )
    yield " ".join(filter(None, [sentences.waiting(analysis), sentences.projection_basis(analysis)]))


def _shares(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    totals, families = analysis.totals, analysis.family_totals
    figures = "   ".join(f"{name} {share:.0%}" for name, share in sentences.shares(totals).items())
    yield code_block(["".join(sentences.share_cells(totals, _SHARES_BAR).values()) + f"   {figures}"], "shares")
    yield " ".join(filter(None, [sentences.ceiling(totals), sentences.largest_repeat(analysis, quoting)]))
    if len(families) > 1:
        largest = sorted(families, key=lambda one: (-(families[one].cost_usd or 0), -families[one].input_tokens))
        rows = [
            (
                code(analysis.family_title(number, quoting.redact)),
                f"{families[number].requests:,}",
                dollars(families[number].cost_usd),
                *(f"{share:.0%}" for share in sentences.shares(families[number]).values()),
            )
            for number in largest[:_MOST_FAMILIES]
        ]
        name = "Family" if len(families) <= _MOST_FAMILIES else f"The largest of {len(families):,} families"
        yield table((name, "Requests", "Input cost", *map(str.title, sentences.SHARES)), rows)


def _savings(analysis: Analysis) -> str:
    totals, plan, month = analysis.totals, analysis.plan, analysis.projection
    changes = counted(len(plan.steps), "change")
    if not totals.cost_usd or not plan.saves_usd:
        seconds = sum([step.saves_seconds or 0 for step in plan.steps])
        waiting = f"save {duration(seconds)} of waiting, and " if seconds else ""
        told = (
            f"{changes} would {waiting}raise the hit rate from {totals.hit_rate:.0%} to about "
            f"{plan.steps[-1].hit_rate_after:.0%}."
        )
    else:
        told = f"{changes} would save {dollars(plan.saves_usd)} of {dollars(totals.cost_usd)}"
        told += f", or {plan.saves_usd / totals.cost_usd:.0%}."
        told += f" That is {dollars(month.saves_usd)} a month." if month else ""
    return told


def actions(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    steps, month, findings = analysis.plan.steps, analysis.projection, {one.id: one for one in analysis.findings}
    if not steps:
        return
    yield "## What to do"
    items = []
    for rank, step in enumerate(steps[:_MOST_ACTIONS]):
        parts = [f"**{PLAIN_WORDS[step.fix.name]}**"]
        if step.fix.case.family.client:  # its user changes a setting, which is short enough to give here
            parts.append(step.told(quoting).change)
        if step.joint:
            parts.append("It pays only together with the next change.")
        else:
            monthly = f", or {dollars(month.step_savings[rank])} a month" if month and step.saves_usd else ""
            subject = "With the change before it, it" if rank and steps[rank - 1].joint else "It"
            parts.append(f"{subject} saves {sentences.saving(step)}{monthly}.")
        for finding in [findings[name] for name in step.findings[:1]]:
            parts.append(f"The fault: {sentences.title(analysis, finding, quoting)}.")
            is_one_family = len(step.families) == 1
            if is_one_family and analysis.story(finding).began_mid_log:
                parts.append(stories.when(analysis, finding))
            if is_one_family and (whom := stories.for_whom(analysis, finding, quoting)):
                parts.append(f"It hits {whom}.")
            if place := stories.where_in_the_code(analysis, finding, quoting):
                parts.append(place)
        items.append(f"{rank + 1}. {' '.join(parts)} {step.fix.doubt()}".rstrip())
    yield "\n".join(items)
    families = [family for step in steps[:_MOST_ACTIONS] for family in step.families]
    if len(set(families)) < len(families):
        yield "Each saving assumes that the changes above it have been made."
    if len(steps) > _MOST_ACTIONS:
        yield f"The fix plan below has {counted(len(steps) - _MOST_ACTIONS, 'more step')}."


def trend(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    totals = analysis.totals
    found = periods(analysis.timeline, length := round_length(totals.span, _MOST_PERIODS))
    if totals.requests < _LEAST_FOR_A_TREND or len(found) < 2:
        return
    onsets = [
        (finding.first_seen or 0, f"finding {rank} begins")
        for rank, finding in enumerate(analysis.findings, 1)
        if finding.kind != FindingKind.EXPECTED and analysis.story(finding).began_mid_log
    ]
    pattern = stories.time_pattern(analysis) + (":%S" if length < 60 else "")
    rows = [
        (clock(start, pattern), listed([note for at, note in onsets if start <= at < end], 2), *_figures(own))
        for start, end, own in found
    ]
    yield "## Over time"
    columns = [column for column in range(len(rows[0])) if any(row[column] for row in rows)]
    header = (f"{duration(length)} from (UTC)", "", *_FIGURES)
    yield table([header[at] for at in columns], [[row[at] for at in columns] for row in rows], left=len(columns) - 4)


def groups(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    labels = analysis.label_quoting(quoting.redact)
    for name in analysis.questions.by:
        found = analysis.groups(name)
        yield f"## By {code(name)}"
        rows = [
            (code(labels.value(name, value)) if value else "(none)", *_figures(totals))
            for _, value, totals in found[:_MOST_GROUPS]
        ]
        yield table((code(name), *_FIGURES), rows)
        if rest := found[_MOST_GROUPS:]:
            lost = sentences.loss(
                sum(one.totals.lost_usd or 0 for one in rest), sum(one.totals.lost_tokens for one in rest)
            )
            yield f"The JSON report has {len(rest):,} more, which lost {lost} in all."


def _figures(totals: Totals) -> tuple[str, str, str, str]:
    filled = round(totals.hit_rate * _BAR)
    return (
        f"{totals.requests:,}",
        f"{totals.about}{totals.hit_rate:.0%} {'█' * filled}{'░' * (_BAR - filled)}",
        dollars(totals.cost_usd),
        sentences.loss(totals.lost_usd, totals.lost_tokens) if totals.lost_tokens else "–",
    )
