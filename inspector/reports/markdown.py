"""The miss report. Its length follows the findings, not the number of requests."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from inspector.analysis.result import Analysis
from inspector.basics.display import counted, dollars, duration, family_name, request_list
from inspector.breakdown.shape import Portion
from inspector.diagnosis.patterns import example_of
from inspector.diagnosis.variables import Variable
from inspector.fixes.findings import Finding
from inspector.prompts.quoting import Quoting
from inspector.reports import opening, sentences, stories
from inspector.reports.markup import bullets, code, code_block, table
from inspector.wording import evidence, trade_offs
from inspector.wording.advice import finding_advice, finding_evidence, finding_headline
from inspector.wording.excerpts import excerpt
from inspector.wording.snippets import snippet

_MOST_FINDINGS = 12
_MOST_ROWS = 8
_PLACES = ("tools", "system", "user", "assistant", "tool", "history", "transcript")  # any other role is log text
_MOST_LAYOUTS, _MOST_PORTIONS = 3, 12

SectionWriter = Callable[[Analysis, Quoting], Iterator[str]]


def markdown_report(analysis: Analysis, redact: bool = False, is_roomy: bool = False) -> Iterator[str]:
    """`is_roomy` quotes more of the text around each difference."""
    quoting = Quoting(code, code, redact)
    sections: dict[str, SectionWriter] = {
        "actions": opening.actions,
        "other models": _other_models,
        "trade-offs": _trade_offs,
        "trend": opening.trend,
        "groups": opening.groups,
        "findings": partial(_findings, is_roomy=is_roomy),
        "layouts": _layouts,
        "plan": _plan,
        "totals": _totals,
        "gaps": _gaps,
        "repeats": _repeats,
        "provider diagnoses": _provider_diagnoses,
        "unreadable": _unreadable,
        "assumptions": _assumptions,
    }
    blocks = [
        block for name, section in sections.items() for block in _unless_it_fails(name, section, analysis, quoting)
    ]
    # The top is written last, so that it can tell of a section that is missing.
    top = _unless_it_fails("bill", opening.bill, analysis, quoting) or [opening.TITLE, *analysis.setbacks.sentences]
    yield "\n\n".join([*top, *blocks]) + "\n"


def _unless_it_fails(name: str, section: SectionWriter, analysis: Analysis, quoting: Quoting) -> list[str]:
    with analysis.setbacks.around(f"the report's section on {name}"):
        return list(section(analysis, quoting))
    return []


def _other_models(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    if analysis.what_ifs:
        yield "## On another model"
        yield table(*sentences.other_models(analysis, quoting))
        yield bullets(sentences.about_other_models(analysis, quoting))


def _trade_offs(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    if analysis.trade_offs:
        yield "## Trade-offs"
        yield trade_offs.BASIS
        told = [(trade_offs.told(one), dollars(one.saves_usd)) for one in analysis.trade_offs]
        yield bullets(
            f"**{one.name.capitalize()}** saves {saving}. {one.change} {one.gives_up}" for one, saving in told
        )


def _layouts(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    families = list(dict.fromkeys([finding.key.family for finding in analysis.findings if finding.remedies]))
    for family in families[:_MOST_LAYOUTS]:
        if (shape := analysis.shape(family)) and shape.best:
            yield f"## Layout of {code(analysis.family_title(family, quoting.redact))}"
            yield f"A cache reads from the top until the first change. This is #{shape.example}; ◆ is a breakpoint."
            for title, portions in (("Now", shape.now), ("With the plan", shape.best)):
                rows = [_portion(one, quoting) for one in portions[:_MOST_PORTIONS]]
                if len(portions) > _MOST_PORTIONS:
                    rows.append((f"{len(portions) - _MOST_PORTIONS:,} more parts", "", "", ""))
                yield table((title, "Changes", "", "Tokens"), rows, left=3)


def _portion(portion: Portion, quoting: Quoting) -> tuple[str, str, str, str]:
    opening = "" if quoting.redact or not portion.opening else f" {quoting.quote(portion.opening, 48)}"
    breakpoint = f"◆ {quoting.name(portion.breakpoint)}" if portion.breakpoint else ""
    place = portion.place if portion.place in _PLACES else quoting.quote(portion.place)
    return place + opening, portion.how_often, breakpoint, f"~{portion.tokens:,}"


def _totals(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    totals, about = analysis.totals, analysis.totals.about
    yield "## Totals"
    cells = {
        "Requests": f"{totals.requests:,}" + (f" (+{totals.failed:,} failed)" if totals.failed else ""),
        ("Hit rate (predicted)" if totals.predicted else "Hit rate"): f"{about}{totals.hit_rate:.1%}",
        "Input tokens": f"{about}{totals.input_tokens:,}",
        "Read": f"{about}{totals.read_tokens:,}",
        "Written": f"{about}{totals.write_tokens:,}",
        "Input cost": dollars(totals.cost_usd),
        "Without caching": dollars(totals.uncached_usd),
        "Lost": dollars(totals.lost_usd),
    }
    yield table(list(cells), [list(cells.values())], left=0)
    yield sentences.trust(totals)


def _findings(analysis: Analysis, quoting: Quoting, is_roomy: bool) -> Iterator[str]:
    findings = [finding for finding in analysis.findings if finding.stands_out]
    if analysis.findings:
        yield "## Findings"
    for rank, finding in enumerate(findings[:_MOST_FINDINGS], 1):
        with analysis.setbacks.around(f"the words for finding {rank}"):
            yield from _finding(analysis, rank, finding, quoting, is_roomy)
    yield from _the_rest(findings[_MOST_FINDINGS:])
    if expected := analysis.findings[len(findings) :]:
        yield f"{sentences.expected(expected)}. Each was meant, or no fix for it pays."
        if not findings:  # then they are all that there is to say
            yield from _expected(analysis, expected, quoting)


def _finding(analysis: Analysis, rank: int, finding: Finding, quoting: Quoting, is_roomy: bool) -> Iterator[str]:
    diagnosis = analysis.diagnosis
    example, blocker = example_of(diagnosis, finding.key, finding.example)
    title = finding_headline(diagnosis, finding, quoting)
    yield f"### {rank}. {title[0].upper()}{title[1:]}: {sentences.stake(finding)}"
    cause = f"{finding.cause} ({finding.change})" if finding.change else str(finding.cause)
    if example.is_predicted:
        cause += ", predicted"
    requests = request_list(finding.requests)
    if finding.lost_tokens:
        requests += f"; ~{finding.lost_tokens:,} tokens lost"
        if finding.lost_usd:
            requests += f" ({dollars(finding.lost_usd)})"
    lines = {
        "Cause": cause,
        "Place": (f"{quoting.path(finding.path)} in " if finding.path else "") + _family(analysis, finding, quoting),
        "Source": stories.where_in_the_code(analysis, finding, quoting),
        "When": stories.when(analysis, finding),
        "Conversations": stories.conversations(analysis, finding, quoting),
        "For whom": stories.for_whom(analysis, finding, quoting),
        f"Requests ({len(finding.requests):,})": requests,
        "Varies": "; ".join(_variable(variable, quoting) for variable in finding.varies[:_MOST_ROWS]),
        "Evidence": " ".join([finding_evidence(diagnosis, finding, quoting), *evidence.caveats(example, quoting)]),
        "Advice": finding_advice(diagnosis, finding, quoting),
    }
    yield bullets(f"**{name}:** {text}" for name, text in lines.items() if text)
    if not quoting.redact and (texts := excerpt(diagnosis, example, blocker, is_roomy)):
        yield code_block(texts.lines() if is_roomy else [f"- {texts.before}", f"+ {texts.after}"], "diff")


def _family(analysis: Analysis, finding: Finding, quoting: Quoting) -> str:
    family = analysis.diagnosis.families[finding.key.family - 1]
    if family.client:
        return f"{family.client.name}, family {family_name(family.number)}"
    first_line = "" if quoting.redact else family.first_line
    return f"family {family_name(family.number)}" + (f" ({quoting.quote(first_line)})" if first_line else "")


def _variable(variable: Variable, quoting: Quoting) -> str:
    per = f"per {variable.per.name.lower()}"
    if quoting.redact:
        return f"a value in {quoting.path(variable.path)}, {per}"
    examples = ", ".join(quoting.quote(example.partition("\n")[0]) for example in variable.examples)
    return f"{quoting.quote(variable.label) if variable.label else 'text'} {per}, such as {examples}"


def _expected(analysis: Analysis, findings: Sequence[Finding], quoting: Quoting) -> Iterator[str]:
    yield bullets(
        f"{finding_headline(analysis.diagnosis, finding, quoting)} ({family_name(finding.key.family)}; "
        f"{counted(len(finding.requests), 'request')}, {sentences.stake(finding)}). "
        + finding_evidence(analysis.diagnosis, finding, quoting, counted_too=False)
        for finding in findings[:_MOST_ROWS]
    )
    yield from _the_rest(findings[_MOST_ROWS:])


def _the_rest(findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        lost = sentences.loss(sum(item.lost_usd or 0 for item in findings), sum(item.lost_tokens for item in findings))
        yield f"{counted(len(findings), 'smaller finding')}, {lost} in all, can be read in the JSON report."


def _plan(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    plan = analysis.plan
    yield "## Fix plan"
    told = [step.told(quoting) for step in plan.steps]
    if plan.steps:
        yield "Each step was replayed over this log. Its saving is net of its own cost, given the steps before it."
        rows = [
            (f"{rank}. {item.title}", code(step.fix.name), sentences.saving(step), f"~{step.hit_rate_after:.0%}")
            for rank, (step, item) in enumerate(zip(plan.steps, told, strict=True), 1)
        ]
        yield table(("Step", "Fix", "Saves", "Hit rate after"), rows, left=2)
    else:
        yield sentences.EMPTY_PLAN
    for rank, item in enumerate(told, 1):
        yield f"**Step {rank}.** {item.change}{sentences.reach(plan.steps[rank - 1])}"
        if shown := snippet(plan.steps[rank - 1], quoting):
            yield code_block(shown.lines(), "diff")
        if recipe := analysis.recipe(plan.steps[rank - 1]):
            yield f"In {recipe.framework.title}:"
            yield code_block(recipe.text.splitlines(), recipe.framework.language)


def _gaps(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    idles, diagnosis = analysis.idles, analysis.diagnosis
    if not idles:
        return
    yield "## TTL gaps"
    expired = sorted((idle for idle in idles if idle.expired), key=lambda idle: -diagnosis[idle.number].lost_tokens)
    seconds = [idle.seconds for idle in idles]
    yield (
        f"{len(expired):,} of {counted(len(idles), 'gap')} between related requests let the cache expire. "
        f"The median gap is {duration(median(seconds))} and the longest {duration(max(seconds))}."
    )
    if expired:
        rows = [
            (
                f"{idle.previous} → {idle.number}",
                duration(idle.seconds),
                duration(idle.ttl_seconds),
                sentences.loss(diagnosis[idle.number].lost_usd, diagnosis[idle.number].lost_tokens),
            )
            for idle in expired[:_MOST_ROWS]
        ]
        yield table(("Costliest gaps" if len(expired) > _MOST_ROWS else "Requests", "Gap", "TTL", "Lost"), rows)
    if choices := sentences.ttl_rows(analysis.plan):
        yield table(("These prompts with", "Input cost"), [(name, dollars(cost)) for name, cost in choices])
        yield from sentences.ttl_notes(analysis.plan)


def _repeats(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    if found := sentences.repeats(analysis.repeats):
        yield "## Repeats"
        yield "These figures are apart from the plan and overlap with it."
        yield bullets(found)


def _provider_diagnoses(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    pairs = Counter(
        (quoting.term(verdict.request.reply.miss_reason), ", ".join(verdict.causes) or str(verdict.outcome))
        for verdict in analysis.timeline
        if verdict.request.reply.miss_reason
    )
    if pairs:
        yield "## The provider's own diagnoses"
        rows = [(*pair, f"{count:,}") for pair, count in pairs.most_common(_MOST_ROWS)]
        yield table(("The provider says", "This report says", "Requests"), rows, left=2)


def _unreadable(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    if unreadable := analysis.unreadable:
        yield f"## {counted(len(unreadable), 'unreadable line')}"
        lines = [f"{code(file)} line {line}: {reason}" for file, line, reason, _ in unreadable[:_MOST_ROWS]]
        if len(unreadable) > _MOST_ROWS:
            lines.append(f"{len(unreadable) - _MOST_ROWS:,} more in the JSON report")
        yield bullets(lines)


def _assumptions(analysis: Analysis, quoting: Quoting) -> Iterator[str]:
    yield "## What was assumed"
    yield bullets(analysis.assumptions(quoting))
