"""Repeated text that no cause of a miss takes is lost all the same, if a fix wins it back."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.caches.entries import Cause
from inspector.caches.margins import LEAST_LOSS
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.verdict import EXPLICIT_CACHE, Blocker, Outcome, Verdict
from inspector.families.family import Family
from inspector.fixes.case import Case
from inspector.fixes.kinds import explicit_cache, pad_prefix
from inspector.fixes.search import LEAST_SAVING
from inspector.fixes.trials import Trials

_CLAIMANTS = (
    (pad_prefix.candidate, Blocker(Cause.TOO_SHORT)),
    (explicit_cache.to_leave, Blocker(Cause.DISABLED, EXPLICIT_CACHE)),
    (explicit_cache.to_use, Blocker(Cause.UNEXPLAINED)),
)


def with_claims(diagnosis: Diagnosis) -> Diagnosis:
    changed: dict[int, Verdict] = {}
    for family in [family for family in diagnosis.families if len(family.calls) > 1 and not family.client]:
        with diagnosis.setbacks.around("the search for text that a fix wins back"):
            changed |= {verdict.number: verdict for verdict in _claimed(diagnosis, family)}
    if not changed:
        return diagnosis
    verdicts, timeline = (
        [changed.get(one.number, one) for one in own] for own in (diagnosis.verdicts, diagnosis.timeline)
    )
    return replace(diagnosis, verdicts=verdicts, timeline=timeline)


def _claimed(diagnosis: Diagnosis, family: Family) -> Iterator[Verdict]:
    case = Case(diagnosis, family, (), lends=False)
    trials = Trials(case)
    for candidate, blocker in _CLAIMANTS:
        fix = candidate(case) if case.calls else None
        if fix and (won := trials.under((1 - LEAST_SAVING) * trials.as_sent.cost, (fix,))):
            for verdict, before, after in zip(case.verdicts, trials.as_sent.reads, won.reads, strict=True):
                if (tokens := min(round(after - before), verdict.repeated_tokens)) >= LEAST_LOSS:
                    yield _with_a_loss(verdict, blocker.replace(tokens=tokens))


def _with_a_loss(verdict: Verdict, blocker: Blocker) -> Verdict:
    tokens, lost = verdict.reading.tokens, verdict.lost_tokens + blocker.tokens
    return verdict.replace(
        outcome=Outcome.PARTIAL if tokens.read else Outcome.MISS,
        causes=tuple([cause for cause in Cause if cause != Cause.COLD and cause in (*verdict.causes, blocker.cause)]),
        blockers=(*verdict.blockers, blocker),
        lost_tokens=lost,
        lost_usd=verdict.rates.premium(tokens, lost) if verdict.rates else None,
    )
