"""Checks that make a CI job fail."""

from collections.abc import Collection

from inspector.analysis import Analysis
from inspector.diagnosis import wording
from inspector.diagnosis.verdict import Outcome
from inspector.diagnosis.voice import Voice
from inspector.display import counted, request_list, visible
from inspector.reports.sentences import nothing_to_judge


def gate_failures(analysis: Analysis, min_hit_rate: float | None, fail_on: Collection[str], redact: bool) -> list[str]:
    """One message for each check that fails, naming the requests."""
    voice, totals, failures = Voice(redact=redact), analysis.totals, []
    if not totals.requests and (min_hit_rate is not None or fail_on):
        return [nothing_to_judge(totals)]
    if min_hit_rate is not None and totals.hit_rate < min_hit_rate:
        lost = [verdict.number for verdict in analysis.verdicts if verdict.lost_tokens]
        missed = [verdict.number for verdict in analysis.verdicts if verdict.outcome == Outcome.MISS]
        which = (
            f"requests that lost tokens: {request_list(lost)}" if lost else f"misses: {request_list(missed) or 'none'}"
        )
        kind = "predicted hit rate" if totals.predicted else "hit rate"
        failures.append(f"{kind} {totals.hit_rate:.1%} is under {min_hit_rate:.1%}; {which}")
    for cause in sorted(fail_on):
        if verdicts := [verdict for verdict in analysis.verdicts if cause in verdict.causes]:
            first = verdicts[0]
            evidence = next(item.evidence for item in wording.reasons(first, voice) if item.cause == cause)
            failures.append(
                f"{cause} in {counted(len(verdicts), 'request')}: {request_list([item.number for item in verdicts])}. "
                f"The first, at {visible(first.request.file)}:{first.request.line}: {evidence}"
            )
    return failures
