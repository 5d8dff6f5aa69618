"""One request's explanation and diff, short enough for a pull request."""

from collections.abc import Iterator

from inspector.analysis.result import Analysis
from inspector.basics.display import dollars, duration
from inspector.diagnosis.verdict import Verdict
from inspector.prompts.quoting import Quoting
from inspector.reports.markup import bullets, code, code_block, table
from inspector.reports.sentences import loss
from inspector.wording import evidence
from inspector.wording.excerpts import excerpt, first_excerpt


def request_report(analysis: Analysis, verdict: Verdict, redact: bool = False) -> str:
    return "\n\n".join(_blocks(analysis, verdict, Quoting(code, code, redact))) + "\n"


def difference(analysis: Analysis, verdict: Verdict, other: Verdict, quoting: Quoting) -> Iterator[str]:
    """Says where a request's prompt first differs from another's."""
    prompt, old = verdict.reading.prompt, other.reading.prompt
    if prompt is None or old is None:
        return
    if (found := analysis.divergence(verdict, other)) is None:
        yield "Neither prompt differs from the other, as far as the shorter one goes."
        return
    byte = f", byte {found.byte:,}" if found.byte is not None and not found.setting else ""
    yield f"The first difference is in {quoting.path(found.path)}{byte}, ~{found.token:,} tokens into the prompt."
    if quoting.redact:
        return
    if change := found.setting:
        sides = (("-", change.before), ("+", change.after))
        yield code_block([f"{sign} {quoting.sample(value or 'not set', 300)}" for sign, value in sides], "diff")
    elif texts := first_excerpt(analysis.store, prompt, old):
        yield code_block(texts.lines(), "diff")


def _blocks(analysis: Analysis, verdict: Verdict, quoting: Quoting) -> Iterator[str]:
    diagnosis, request = analysis.diagnosis, verdict.request
    baseline, adviser = diagnosis.baseline(verdict), (analysis.whole or analysis).adviser(quoting)
    yield f"# Prompt cache report on #{verdict.number}: {verdict.outcome}"
    facts = [
        f"{quoting.term(request.rules.model)}, {code(request.file)} line {request.line}.",
        evidence.summary(verdict),
    ]
    if verdict.cost_usd is not None:
        facts.append(f"Its input cost {dollars(verdict.cost_usd)}.")
    if verdict.lost_tokens:
        facts.append(f"It lost {loss(verdict.lost_usd, verdict.lost_tokens)}.")
    if baseline:
        gap = "" if verdict.gap is None else f", which started {duration(verdict.gap)} earlier"
        facts.append(f"It is compared with #{baseline.number}{gap}.")
    yield " ".join([*facts, *analysis.setbacks.sentences])
    has_a_diff = False
    for blocker in sorted(evidence.reasons(verdict), key=lambda blocker: -blocker.tokens):
        shown = evidence.evidence(diagnosis, verdict, blocker, quoting)
        yield f"**{blocker.cause}:** {shown} {adviser.advice(verdict, blocker)}"
        if not quoting.redact and (texts := excerpt(diagnosis, verdict, blocker, is_roomy=True)):
            has_a_diff = True
            yield code_block(texts.lines(), "diff")
    if baseline and not has_a_diff:
        yield from difference(analysis, verdict, baseline, quoting)
    if (prompt := verdict.reading.prompt) and verdict.reading.call.scheme.takes_breakpoints:
        rows = [
            (quoting.path(prompt.path(one.mark.position - 1)), one.state, one.mark.ttl.name, f"~{one.tokens:,}")
            for one in verdict.reading.breakpoints()
        ]
        yield table(("Breakpoint", "State", "TTL", "Tokens"), rows, left=3) if rows else "It has no breakpoint."
    if caveats := evidence.caveats(verdict, quoting):
        yield bullets(caveats)
