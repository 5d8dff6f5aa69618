"""Decides what kind of finding each pattern is, by whether a fix for it won its replay."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from inspector.caches.entries import Cause
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.hurdle_names import usual_change, usual_path
from inspector.diagnosis.patterns import Key, Pattern, summed
from inspector.diagnosis.slots import Variable, variables
from inspector.diagnosis.verdict import Change, Spot
from inspector.diagnosis.voice import PLAIN
from inspector.fixes.fix import Fix
from inspector.prompts.compare import block_label

_NO_LOSSES = (Cause.TOO_SHORT, Cause.COMPACTED, Cause.DISABLED)


class Kind(StrEnum):
    FAULT = "fault"
    UNEXPLAINED = "unexplained"
    EXPECTED = "expected"


class Remedy(NamedTuple):
    pattern: Pattern
    step: int  # its place in the plan, from 0
    fix: Fix
    saves_usd: float | None  # in this family, with the steps that it pays only together with
    joint: bool


@dataclass(frozen=True, slots=True)
class Finding:
    id: str  # the same for the same fault in another log
    key: Key
    kind: Kind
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

    @property
    def cause(self) -> Cause:
        return self.key.cause

    @property
    def saves_usd(self) -> float | None:
        return self.remedies[0].saves_usd if self.remedies else None


def judge(diagnosis: Diagnosis, patterns: Sequence[Pattern], remedies: Sequence[Remedy]) -> tuple[Finding, ...]:
    by_key: defaultdict[Key, list[Remedy]] = defaultdict(list)
    for remedy in remedies:
        by_key[remedy.pattern.key].append(remedy)
    # A cause that only ever hides behind another, and has no fix, is no news.
    others = [
        item for item in patterns if item.key not in by_key and (item.lost_tokens or item.key.cause in _NO_LOSSES)
    ]
    others.sort(key=lambda item: (item.key.cause != Cause.UNEXPLAINED, -(item.lost_usd or 0), -item.lost_tokens))
    findings = []
    taken: Counter[str] = Counter()
    for pattern in [own[0].pattern for own in by_key.values()] + others:
        findings.append(_finding(diagnosis, pattern, tuple(by_key.get(pattern.key, ())), taken))
    return tuple(findings)


def narrowed(diagnosis: Diagnosis, findings: Sequence[Finding], shown: Collection[int]) -> tuple[Finding, ...]:
    """The findings of the whole log, with the losses of some of its requests."""
    kept = []
    for finding in findings:
        if verdicts := [diagnosis[number] for number in finding.requests if number in shown]:
            part = summed(finding.key, verdicts)
            kept.append(
                replace(
                    finding,
                    requests=part.requests,
                    example=part.example,
                    lost_tokens=part.lost_tokens,
                    lost_usd=part.lost_usd,
                )
            )
    return tuple(kept)


def _finding(diagnosis: Diagnosis, pattern: Pattern, remedies: tuple[Remedy, ...], taken: Counter[str]) -> Finding:
    key, cause = pattern.key, pattern.key.cause
    kind = Kind.FAULT if remedies else Kind.UNEXPLAINED if cause == Cause.UNEXPLAINED else Kind.EXPECTED
    path, lost_usd = usual_path(diagnosis, pattern.requests, pattern.example, cause, key.site), pattern.lost_usd
    if cause == Cause.NEVER_READ:
        path, lost_usd = remedies[0].fix.advice(PLAIN).path, remedies[0].saves_usd
    varies = variables(diagnosis, pattern)
    starts = [start for number in pattern.requests if (start := diagnosis[number].request.start) is not None]
    identity = _identity(diagnosis, key, path)
    taken[identity] += 1
    return Finding(
        identity + f"-{taken[identity]}" * (taken[identity] > 1),
        key,
        kind,
        usual_change(diagnosis, pattern.requests, key.site) if cause == Cause.CHANGED else None,
        path,
        tuple(sorted(pattern.requests)),
        pattern.example,
        pattern.lost_tokens,
        lost_usd,
        min(starts, default=None),
        max(starts, default=None),
        varies,
        pattern.is_meant,
        remedies,
    )


def _identity(diagnosis: Diagnosis, key: Key, path: str | None) -> str:
    """From constant text and kinds of place alone, since a hash of a value could be guessed."""
    family, (spot, name) = diagnosis.families[key.family - 1], key.site
    if spot in (Spot.SLOT, Spot.RELEASE):
        name = f"{re.split(r'[.[]', path or '')[0]} {family.template.slots[int(name)].name}"
    prompt = family.calls[0].prompt
    tools = sorted(block_label(diagnosis.store, tool) for tool in map(prompt.blocks.__getitem__, prompt.tools))
    fingerprint = max(family.constant_lines, key=len, default=" ".join(tools))
    return xxh3_64_hexdigest(f"{fingerprint}\n{key.cause} {spot} {name}".encode())[:10]
