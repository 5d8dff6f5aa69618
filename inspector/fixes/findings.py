"""Decides what kind of finding each pattern is, by whether a fix for it won its replay."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.diagnosis.blocker_names import usual_change, usual_path
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.identities import finding_id
from inspector.diagnosis.patterns import Pattern, PatternKey, summed
from inspector.diagnosis.variables import Variable, variables
from inspector.families.sharing import LEAST_MOVE
from inspector.fixes.fix import Fix
from inspector.prompts.quoting import PLAIN
from inspector.rules.clients import Client
from inspector.text.changes import Change

_NO_LOSSES = (Cause.TOO_SHORT, Cause.COMPACTED, Cause.DISABLED)


class FindingKind(StrEnum):
    FAULT = "fault"
    UNEXPLAINED = "unexplained"
    EXPECTED = "expected"


class Remedy(NamedTuple):
    pattern: Pattern
    step: int  # its place in the plan, from 0
    fixes: tuple[Fix, ...]  # as a step has them
    saves_usd: float | None  # in this family, with the steps that it pays only together with
    joint: bool
    saves_tokens: int  # of prefill
    needs_the_previous: bool  # the step before it is a joint one
    is_repeated: bool = False  # an earlier finding has the same fix, and shows its saving

    @property
    def fix(self) -> Fix:
        return self.fixes[0]


@dataclass(frozen=True, slots=True)
class Finding:
    id: str  # the same for the same fault in another log
    key: PatternKey
    kind: FindingKind
    change: Change | None
    path: str | None
    requests: tuple[int, ...]
    example: int
    lost_tokens: int
    lost_usd: float | None
    first_seen: float | None
    last_seen: float | None
    varies: tuple[Variable, ...]
    is_meant: bool
    remedies: tuple[Remedy, ...]
    client: Client | None  # the coding agent that sent its requests

    @property
    def stands_out(self) -> bool:
        """An agent's user has no code to fix, and wants to see each loss."""
        return self.kind != FindingKind.EXPECTED or (self.client is not None and self.lost_tokens >= LEAST_MOVE)

    @property
    def cause(self) -> Cause:
        return self.key.cause

    @property
    def saves_usd(self) -> float | None:
        return self.remedies[0].saves_usd if self.remedies else None


def judge(diagnosis: Diagnosis, patterns: Sequence[Pattern], remedies: Sequence[Remedy]) -> tuple[Finding, ...]:
    by_key = _by_key(remedies)
    # A cause that only ever hides behind another, and has no fix, is no news.
    others = [
        item for item in patterns if item.key not in by_key and (item.lost_tokens or item.key.cause in _NO_LOSSES)
    ]
    taken: Counter[str] = Counter()
    faults = [_finding(diagnosis, own[0].pattern, tuple(own), taken) for own in by_key.values()]
    rest = [_finding(diagnosis, pattern, (), taken) for pattern in sorted(others, key=_by_loss)]
    return (*faults, *sorted(rest, key=_prominence))


def narrowed(
    diagnosis: Diagnosis, findings: Sequence[Finding], shown: Collection[int], remedies: Sequence[Remedy]
) -> tuple[Finding, ...]:
    """The findings of the whole log, with the losses of some of its requests and the remedies for those."""
    by_key, kept = _by_key(remedies), {}
    for finding in findings:
        if verdicts := [diagnosis[number] for number in finding.requests if number in shown]:
            part, own = summed(finding.key, verdicts), tuple(by_key.get(finding.key, ()))
            kept[finding.key] = replace(
                finding,
                requests=part.requests,
                example=part.example,
                lost_tokens=part.lost_tokens,
                lost_usd=own[0].saves_usd if finding.cause == Cause.NEVER_READ else part.lost_usd,
                remedies=own,
            )
    faults = [kept.pop(key) for key in by_key if key in kept]
    return (*faults, *sorted(kept.values(), key=_prominence))


def _by_key(remedies: Sequence[Remedy]) -> dict[PatternKey, list[Remedy]]:
    by_key: defaultdict[PatternKey, list[Remedy]] = defaultdict(list)
    shown: set[Fix] = set()
    for remedy in remedies:
        own = by_key[remedy.pattern.key]
        own.append(remedy._replace(is_repeated=remedy.fix in shown))
        shown.add(own[0].fix)
    return by_key


def _by_loss(item: Pattern | Finding) -> tuple[float, int]:
    return -(item.lost_usd or 0), -item.lost_tokens


def _prominence(finding: Finding) -> tuple[bool, tuple[float, int]]:
    return not finding.stands_out, _by_loss(finding)


def _finding(diagnosis: Diagnosis, pattern: Pattern, remedies: tuple[Remedy, ...], taken: Counter[str]) -> Finding:
    key, cause = pattern.key, pattern.key.cause
    without_a_fix = FindingKind.UNEXPLAINED if cause == Cause.UNEXPLAINED else FindingKind.EXPECTED
    kind = FindingKind.FAULT if remedies else without_a_fix
    path = usual_path(diagnosis, pattern.requests, example=pattern.example, cause=cause, site=key.site)
    lost_usd = pattern.lost_usd
    if cause == Cause.NEVER_READ:
        path, lost_usd = remedies[0].fix.told(PLAIN).path, remedies[0].saves_usd
    varies = variables(diagnosis, pattern)
    starts = [start for number in pattern.requests if (start := diagnosis[number].request.start) is not None]
    identity = finding_id(diagnosis, key, path, varies)
    taken[identity] += 1
    return Finding(
        id=f"{identity}-{taken[identity]}" if taken[identity] > 1 else identity,
        key=key,
        kind=kind,
        change=usual_change(diagnosis, pattern.requests, key.site) if cause == Cause.CHANGED else None,
        path=path,
        requests=tuple(sorted(pattern.requests)),
        example=pattern.example,
        lost_tokens=pattern.lost_tokens,
        lost_usd=lost_usd,
        first_seen=min(starts, default=None),
        last_seen=max(starts, default=None),
        varies=varies,
        is_meant=pattern.is_meant,
        remedies=remedies,
        client=diagnosis.families[key.family - 1].client,
    )
