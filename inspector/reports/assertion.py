"""What a failed test says: for each fault the two lines that differ, with the byte marked."""

from rich.cells import cell_len

from inspector.analysis.result import Analysis
from inspector.basics.display import counted
from inspector.caches.entries import Cause
from inspector.diagnosis.patterns import example_of
from inspector.diagnosis.verdict import Blocker
from inspector.fixes.findings import Finding, FindingKind
from inspector.prompts.quoting import Quoting
from inspector.reports import sentences, stories
from inspector.wording import evidence
from inspector.wording.advice import finding_advice, finding_evidence
from inspector.wording.excerpts import excerpt

_NEVER_CACHED = (Cause.DISABLED, Cause.TOO_SHORT)


def why_not_cacheable(analysis: Analysis, redact: bool) -> list[str]:
    quoting, totals = Quoting(redact=redact), analysis.totals
    if totals.unjudged == totals.requests:
        return [sentences.nothing_to_judge(totals)]
    if unreadable := analysis.unreadable:
        first = unreadable[0]
        return [f"{counted(len(unreadable), 'record')} could not be read. Number {first.line}: {first.reason}."]
    problems = [
        _fault(analysis, finding, quoting) for finding in analysis.findings if finding.kind == FindingKind.FAULT
    ]
    problems += analysis.setbacks.sentences
    if problems or totals.read_tokens:
        return problems
    last = [verdict for verdict in analysis.timeline if verdict.causes][-1]
    cause = next((cause for cause in _NEVER_CACHED if cause in last.causes), last.causes[0])
    shown = evidence.evidence(analysis.diagnosis, last, last.blocker(cause) or Blocker(cause), quoting)
    more = " Pass at least three requests that your code built." if totals.requests < 3 else ""
    return [f"No request would read from the cache. In #{last.number}: {shown}{more}"]


def _fault(analysis: Analysis, finding: Finding, quoting: Quoting) -> str:
    diagnosis = analysis.diagnosis
    verdict, blocker = example_of(diagnosis, finding.key, finding.example)
    lines = [f"{finding.cause}: {finding_evidence(diagnosis, finding, quoting)}"]
    if not quoting.redact and (texts := excerpt(diagnosis, verdict, blocker)):
        width = len(str(max(verdict.number, verdict.baseline or 0))) + 1
        lines += [
            f"  {f'#{verdict.baseline}':>{width}}  {texts.before}",
            f"  {f'#{verdict.number}':>{width}}  {texts.after}",
        ]
        if texts.byte is not None:
            lines.append(f"{' ' * (width + 4 + cell_len(texts.after[: texts.column]))}^ byte {texts.byte:,}")
    lines.append(finding_advice(diagnosis, finding, quoting))
    if place := stories.where_in_the_code(analysis, finding, quoting):
        lines.append(place)
    return "\n".join(lines)
