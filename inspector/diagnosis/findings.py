"""Groups the requests that share a cause and a place."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.caches.entries import Cause
from inspector.diagnosis.causes import breakpoint_place
from inspector.diagnosis.verdict import Change, Verdict
from inspector.prompts.model import Prompt, Section

Key = tuple[Cause, Change | None, str | None]


@dataclass(frozen=True, slots=True, eq=False)
class Finding:
    key: Key  # the same in every snapshot of a growing log
    cause: Cause
    change: Change | None
    path: str | None
    verdicts: tuple[Verdict, ...]
    example: Verdict  # the costliest
    lost_tokens: int
    lost_usd: float | None


def find(verdicts: Sequence[Verdict]) -> list[Finding]:
    """Costliest first. A lost token counts in one finding only."""
    groups: defaultdict[Key, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        for cause in verdict.causes:
            if cause != Cause.COLD and (cause != Cause.TOO_SHORT or _meant_to_cache(verdict)):
                change = verdict.difference.naming.change if verdict.difference and cause == Cause.CHANGED else None
                groups[cause, change, _place(verdict, cause)].append(verdict)
    findings = [_finding(key, members) for key, members in groups.items()]
    return sorted(
        findings, key=lambda finding: (-(finding.lost_usd or 0), -finding.lost_tokens, -len(finding.verdicts))
    )


def general_place(prompt: Prompt, block: int, change: Change | None = None) -> str:
    """A block's path, without the indexes that differ from one request to the next for the same fault."""
    section = prompt.section_of(block)
    if section == Section.MESSAGES and (
        change not in (None, Change.VOLATILE_VALUE, Change.EDITED)
        or any(earlier.role == "assistant" for earlier in prompt.blocks[prompt.system_end : block + 1])
    ):
        return prompt.messages_key
    path = prompt.path(block)
    if section == Section.MESSAGES and change == Change.EDITED:
        return path.partition(".")[0]
    shifts = change in (Change.REORDERED, Change.INSERTED, Change.REMOVED)
    return path.partition("[")[0] if section == Section.TOOLS and shifts else path


def _finding(key: Key, members: list[Verdict]) -> Finding:
    cause, change, place = key
    shares = [verdict.loss.shares.get(cause, 0) for verdict in members]
    dollars = [
        verdict.lost_usd * share / max(verdict.lost_tokens, 1)
        for verdict, share in zip(members, shares, strict=True)
        if verdict.lost_usd is not None
    ]
    if change:
        paths = {verdict.difference.path for verdict in members if verdict.difference}
        general = {re.sub(r"\[\d+\]", "[*]", path) for path in paths}
        place = paths.pop() if len(paths) == 1 else general.pop() if len(general) == 1 else place
    example = max(members, key=lambda verdict: (verdict.loss.shares.get(cause, 0), -verdict.number))
    return Finding(key, cause, change, place, tuple(members), example, sum(shares), sum(dollars) if dollars else None)


def _place(verdict: Verdict, cause: Cause) -> str | None:
    prompt = verdict.reading.prompt
    if cause in (Cause.SETTING_CHANGED, Cause.REROUTED):
        return verdict.loss.setting and verdict.loss.setting.path
    if prompt is None or cause == Cause.UNEXPLAINED:
        return None
    if cause == Cause.CHANGED and verdict.difference:
        if verdict.difference.field is None and not verdict.difference.path.endswith("]"):
            return verdict.difference.path
        return general_place(prompt, verdict.difference.block, verdict.difference.naming.change)
    if cause == Cause.TOO_SHORT:
        position = prompt.marks[-1].position if prompt.marks else len(prompt.blocks)
    elif cause == Cause.NO_BREAKPOINT:
        position = breakpoint_place(verdict)[0] + 1
    else:
        found = verdict.loss.entry
        position = found.position if found and verdict.request.rules.has_breakpoints else len(prompt.blocks)
    if position > prompt.system_end and (cause != Cause.NO_BREAKPOINT or verdict.continues):
        return prompt.messages_key
    return general_place(prompt, position - 1) if position else None


def _meant_to_cache(verdict: Verdict) -> bool:
    """A small side call is no finding; a marker that is too early, or a short prompt that repeats, is."""
    prompt = verdict.reading.prompt
    return (
        prompt is not None and bool(prompt.marks) and (not prompt.marks[-1].automatic or verdict.baseline is not None)
    )
