"""What to do about a finding or a request. Advice comes from the replay, so it never asks for what costs more."""

from collections.abc import Mapping

from inspector.basics.display import counted, duration
from inspector.caches.entries import Cause
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.patterns import PatternKey, example_of
from inspector.diagnosis.usage_alone import SPEED
from inspector.diagnosis.verdict import Blocker, Spot, Verdict
from inspector.fixes.findings import Finding, FindingKind
from inspector.fixes.search import LEAST_SAVING
from inspector.prompts.quoting import Quoting
from inspector.prompts.settings import IMAGES, MODEL, PLATFORM
from inspector.wording import evidence, host_evidence
from inspector.wording.client_advice import advice_for_a_user

NOTHING_PAYS = f"Nothing to change for this: no further fix would save {LEAST_SAVING:.0%} of what such requests cost."
_NOT_ALL_TRIED = "No fix was found for this, but a part of the search failed, so there may be one."
_RECURRING_SHARE, _LEAST_RECURRING = 0.25, 3
_OF_A_SERVER = (Spot.IDLE, Spot.CROWDED, Spot.TRUNCATION)
_LIES_WITH_THE_HOST = (
    "This lies with the host, and no change to a request mends it. "
    "If the server is your own, name its software under [hosts] in a rules file to get a remedy."
)
_COLD = "Nothing to change: this is not a loss."


def finding_headline(diagnosis: Diagnosis, finding: Finding, quoting: Quoting) -> str:
    if finding.client and finding.cause == Cause.EXPIRED:
        gaps = [gap for number in finding.requests if diagnosis[number].continues and (gap := diagnosis[number].gap)]
        if gaps and duration(min(gaps)) != duration(max(gaps)):
            return f"resumed after pauses of {duration(min(gaps))} to {duration(max(gaps))}"
    return evidence.headline(diagnosis, *example_of(diagnosis, finding.key, finding.example), quoting, finding.path)


def finding_evidence(diagnosis: Diagnosis, finding: Finding, quoting: Quoting, counted_too: bool = True) -> str:
    """How often it happened, and what its example shows."""
    verdict, blocker = example_of(diagnosis, finding.key, finding.example)
    count, family = len(finding.requests), diagnosis.families[finding.key.family - 1]
    if finding.cause in (Cause.NEVER_READ, Cause.TOO_SHORT):
        chances = len(family.calls)
    else:
        chances = max(evidence.chances(diagnosis, family, finding.key.site), count)
    # A change that the cache read through is not counted, so there may have been many more.
    verb = "It blocked a read" if finding.cause in (Cause.CHANGED, Cause.SETTING_CHANGED) else "It happened"
    often = f"{verb} on {count:,} of {counted(chances, 'request')}. "
    shown = evidence.evidence(diagnosis, verdict, blocker, quoting, finding.path)
    return f"{often if counted_too else ''}In #{verdict.number}: {shown}"


def finding_advice(diagnosis: Diagnosis, finding: Finding, quoting: Quoting) -> str:
    if finding.kind == FindingKind.FAULT:
        return " ".join(dict.fromkeys(fix.told(quoting).change for one in finding.remedies for fix in one.fixes))
    verdict, blocker = example_of(diagnosis, finding.key, finding.example)
    if blocker.site.spot == Spot.ADDED:
        return "Ask the host how it writes such a block into the prompt, or try these calls without it."
    if blocker.site.spot in _OF_A_SERVER and not verdict.request.may_be_self_hosted:
        return _LIES_WITH_THE_HOST
    if finding.kind == FindingKind.UNEXPLAINED:
        return host_evidence.what_to_check(diagnosis, verdict, quoting, _recurs(diagnosis, finding))
    if finding.client and (told := advice_for_a_user(finding.client, verdict, blocker)):
        return told
    if finding.cause == Cause.DISABLED and not finding.lost_tokens:
        return _disabled(verdict)
    if finding.cause == Cause.TOO_SHORT:
        return _too_short(verdict)
    if finding.is_meant:
        return _why_it_was_meant(verdict, blocker)
    if (change := blocker.setting) and (row := change.setting.row) and (row.per_conversation or row.per_group):
        path = quoting.path(change.path)
        return (
            f"Nothing to change if these conversations are meant to be kept apart by {path}. "
            "If they may share a cache, send the same value on all of them."
        )
    return _NOT_ALL_TRIED if diagnosis.setbacks.sentences else NOTHING_PAYS


class Adviser:
    """For requests. Each finding's advice is worked out once."""

    def __init__(self, diagnosis: Diagnosis, findings: Mapping[PatternKey, Finding], quoting: Quoting) -> None:
        self._diagnosis, self._findings, self._quoting = diagnosis, findings, quoting
        self._advice: dict[PatternKey, str] = {}

    def advice(self, verdict: Verdict, blocker: Blocker) -> str:
        if blocker.cause == Cause.COLD:
            return host_evidence.CAPTURE_ADVICE if verdict.unjudged else _COLD
        if blocker.cause == Cause.DISABLED and not blocker.tokens:
            return _disabled(verdict)
        key = PatternKey(verdict.family or 0, blocker.cause, blocker.site)
        if blocker.cause == Cause.TOO_SHORT and not (key in self._findings and self._findings[key].remedies):
            return _too_short(verdict)
        if blocker.cause == Cause.UNEXPLAINED and blocker.site.spot != Spot.ADDED:
            finding = self._findings.get(key)
            recurs = finding is not None and _recurs(self._diagnosis, finding)
            return host_evidence.what_to_check(self._diagnosis, verdict, self._quoting, recurs)
        if key not in self._advice:
            finding = self._findings.get(key)
            self._advice[key] = finding_advice(self._diagnosis, finding, self._quoting) if finding else NOTHING_PAYS
        return self._advice[key]


def _recurs(diagnosis: Diagnosis, finding: Finding) -> bool:
    calls = len(diagnosis.families[finding.key.family - 1].calls)
    return len(finding.requests) >= max(_RECURRING_SHARE * calls, _LEAST_RECURRING)


def _too_short(verdict: Verdict) -> str:
    if not verdict.reading.call.marks or verdict.reading.call.marks[-1].automatic:
        return "Nothing to change: a prompt this short cannot be cached."
    return "This breakpoint does nothing and costs nothing, until more stable text stands in front of it."


def _disabled(verdict: Verdict) -> str:
    if verdict.reading.call.is_disabled:
        return verdict.request.rules.disabled or NOTHING_PAYS
    return "Use a model that caches prompts."


def _why_it_was_meant(verdict: Verdict, blocker: Blocker) -> str:
    spot, name = blocker.site
    if blocker.cause == Cause.COMPACTED:
        return "Nothing to change: a compaction is meant to replace history, and its summary is new text."
    if blocker.cause == Cause.RACED:
        return (
            "Nothing to change: such requests overlap no more often than chance would have it, so this is no fan-out."
        )
    if name == SPEED and spot == Spot.RECORDED:
        return "Keep one speed throughout a conversation."
    if spot == Spot.THINKING:
        return verdict.request.rules.thinking_remedy
    if name == IMAGES:
        return "Once a conversation has an image, keep one in it; adding the first costs one rewrite."
    if spot == Spot.RECORDED:
        return "Each model has a cache of its own, so a conversation that moves to another is read again in full."
    if name in (MODEL, PLATFORM) or spot == Spot.REPORTED:
        return (
            "Nothing to change: each model has a cache of its own, and no conversation went to and fro "
            "unless a call had failed."
        )
    return "Nothing to change: this is a release. The new version replaced the old, and later requests kept it."
