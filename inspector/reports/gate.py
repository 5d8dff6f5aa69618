"""Checks that make a CI job fail."""

from collections.abc import Collection, Iterator

from inspector.analysis.result import Analysis
from inspector.basics.display import counted, request_list, visible
from inspector.caches.entries import Cause
from inspector.diagnosis.patterns import example_of
from inspector.diagnosis.verdict import Blocker, Outcome
from inspector.fixes.findings import FindingKind
from inspector.prompts.quoting import Quoting
from inspector.reports.sentences import mostly_unread, nothing_to_judge, unread
from inspector.results.model import Summary
from inspector.wording import evidence

# Healthy traffic has these too, so they fail a gate only as faults.
_ONLY_AS_FAULTS = (Cause.CHANGED, Cause.SETTING_CHANGED, Cause.NO_BREAKPOINT, Cause.NEVER_READ)


def gate_failures(analysis: Analysis, min_hit_rate: float | None, fail_on: Collection[str], redact: bool) -> list[str]:
    """One message for each check that fails, naming the requests."""
    totals = analysis.totals
    if min_hit_rate is None and not fail_on:
        return []
    failures = analysis.setbacks.sentences
    if mostly_unread(analysis.unreadable_calls, analysis.logged_calls):
        failures.append(unread(analysis.unreadable_calls, analysis.logged_calls))
    if (fail_on and totals.unjudged == totals.requests) or (min_hit_rate is not None and not totals.requests):
        return [*failures, nothing_to_judge(totals)]
    if min_hit_rate is not None and totals.hit_rate < min_hit_rate:
        lost = [verdict.number for verdict in analysis.verdicts if verdict.lost_tokens]
        missed = [verdict.number for verdict in analysis.verdicts if verdict.outcome == Outcome.MISS]
        which = (
            f"requests that lost tokens: {request_list(lost)}" if lost else f"misses: {request_list(missed) or 'none'}"
        )
        kind = "predicted hit rate" if totals.predicted else "hit rate"
        failures.append(f"{kind} {totals.hit_rate:.1%} is under {min_hit_rate:.1%}; {which}")
    for cause in sorted(fail_on):
        failures += _with_cause(analysis, Cause(cause), Quoting(redact=redact))
    return failures


def what_was_not_read(summary: Summary) -> Iterator[str]:
    """Notes on unreadable lines for standard error, which a CI log shows even if the report goes to a file."""
    if calls := summary.unreadable_calls:
        yield f"{counted(calls, 'model call')} could not be read; the report's unreadable lines say why"
    if others := summary.unreadable - calls:
        yield f"skipped {counted(others, 'unreadable line')} with no sign of a model call"


def _with_cause(analysis: Analysis, cause: Cause, quoting: Quoting) -> Iterator[str]:
    diagnosis = analysis.diagnosis
    if cause in _ONLY_AS_FAULTS:
        faults = [
            finding for finding in analysis.findings if finding.cause == cause and finding.kind == FindingKind.FAULT
        ]
        groups = [
            (finding.requests, *example_of(diagnosis, finding.key, finding.example), finding.path) for finding in faults
        ]
    else:
        numbers = tuple(verdict.number for verdict in analysis.verdicts if cause in verdict.causes)
        groups = [(numbers, diagnosis[n], diagnosis[n].blocker(cause) or Blocker(cause), None) for n in numbers[:1]]
    for numbers, verdict, blocker, path in groups:
        yield (
            f"{cause} in {counted(len(numbers), 'request')}: {request_list(numbers)}. For example at "
            f"{visible(verdict.request.file)}:{verdict.request.line}: "
            + evidence.evidence(diagnosis, verdict, blocker, quoting, path)
        )
