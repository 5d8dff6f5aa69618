"""Groups the requests of a family that share a cause and a place."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.diagnosis.blocker_names import name_of
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.reported import subject_of
from inspector.diagnosis.verdict import ANYWHERE, Blocker, Site, Spot, Verdict
from inspector.families.arrivals import overlap_by_chance
from inspector.families.family import Family
from inspector.families.releases import replaced_for_good
from inspector.families.template import CONSTANT
from inspector.prompts.model import Prompt
from inspector.prompts.settings import IMAGES, MODEL, PLATFORM
from inspector.text.changes import is_clockwork


class PatternKey(NamedTuple):
    family: int
    cause: Cause
    site: Site = ANYWHERE


@dataclass(frozen=True, eq=False)
class Pattern:
    """A finding whose kind is not yet known."""

    key: PatternKey
    requests: tuple[int, ...]  # in order of start
    example: int  # the one that lost the most to it
    lost_tokens: int
    lost_usd: float | None
    is_meant: bool = False  # or mere chance; so it gets no fix, whatever one would win


def find_patterns(diagnosis: Diagnosis, family: Family) -> list[Pattern]:
    groups: defaultdict[tuple[Cause, Site], list[Verdict]] = defaultdict(list)
    for verdict in diagnosis.members(family):
        for blocker in verdict.blockers:
            groups[blocker.cause, blocker.site].append(verdict)
        if Cause.DISABLED in verdict.causes and verdict.baseline and not verdict.blockers:
            groups[Cause.DISABLED, ANYWHERE].append(verdict)
        if Cause.TOO_SHORT in verdict.causes and not verdict.blocker(Cause.TOO_SHORT) and _was_meant_to_cache(verdict):
            groups[Cause.TOO_SHORT, ANYWHERE].append(verdict)
    patterns = [summed(PatternKey(family.number, *place), verdicts) for place, verdicts in groups.items()]
    return [replace(pattern, is_meant=_is_meant(diagnosis, family, pattern)) for pattern in patterns]


def summed(key: PatternKey, verdicts: Sequence[Verdict]) -> Pattern:
    _, cause, site = key
    shares = [0] * len(verdicts)
    for at, verdict in enumerate(verdicts):
        for blocker in verdict.blockers:
            if blocker.cause == cause and blocker.site == site:
                shares[at] += blocker.tokens
    dollars = [
        verdict.lost_usd * share / max(verdict.lost_tokens, 1)
        for verdict, share in zip(verdicts, shares, strict=True)
        if verdict.lost_usd is not None
    ]
    numbers = tuple([verdict.number for verdict in verdicts])
    return Pattern(
        key,
        requests=numbers,
        example=numbers[shares.index(max(shares))],
        lost_tokens=sum(shares),
        lost_usd=sum(dollars) if dollars else None,
    )


def example_of(diagnosis: Diagnosis, key: PatternKey, number: int) -> tuple[Verdict, Blocker]:
    return diagnosis[number], diagnosis[number].blocker(key.cause, key.site) or Blocker(key.cause, key.site)


def setting_value(prompt: Prompt, name: str) -> str | None:
    setting = prompt.settings.by_name.get(name)
    return setting.value if setting else None


def comes_back(values: Sequence[str | None]) -> bool:
    """Whether a value does, after another."""
    return len(list(groupby(values))) > len(set(values))


def _was_meant_to_cache(verdict: Verdict) -> bool:
    """A small side call is no finding; a marker that is too early, or a short prompt that repeats, is."""
    marks = verdict.reading.call.marks
    return verdict.request.prompt is not None and bool(marks) and (not marks[-1].automatic or bool(verdict.baseline))


def _is_meant(diagnosis: Diagnosis, family: Family, pattern: Pattern) -> bool:
    key = pattern.key
    spot, name = key.site
    if key.cause == Cause.COMPACTED or spot in (Spot.RELEASE, Spot.THINKING, Spot.RECORDED) or name == IMAGES:
        return True
    if key.cause == Cause.RACED:
        return overlap_by_chance(family.calls)
    prompts = (call.prompt for call in family.calls)
    if spot == Spot.TOOLS:
        naming = name_of(diagnosis, *example_of(diagnosis, key, pattern.example)).naming
        toolsets = [frozenset(prompt.tool_digests) for prompt in prompts]
        return replaced_for_good(toolsets) and not is_clockwork(naming.before, naming.after)
    if spot == Spot.ARRANGEMENT:
        template = family.template
        fronts = [prompt.digests[prompt.tools_end : template.front_end(prompt)] for prompt in prompts]
        orders = {
            front: tuple([one.spelling for at in front for one in template.cuts[at] if one.filling is CONSTANT])
            for front in set(fronts)
        }
        systems = [call.prompt.digests[call.prompt.tools_end : call.prompt.system_end] for call in family.calls]
        return replaced_for_good(systems) or replaced_for_good([orders[front] for front in fronts])
    if spot == Spot.REPORTED:
        return subject_of(str(name)) == MODEL
    change = example_of(diagnosis, key, pattern.example)[1].setting
    if change is None or ((row := change.setting.row) and (row.remedy or row.per_conversation)):
        return False
    if name in (MODEL, PLATFORM):
        return not any(comes_back(values) for values in _by_conversation(diagnosis, family, str(name)))
    return replaced_for_good([setting_value(prompt, str(name)) for prompt in prompts])


def _by_conversation(diagnosis: Diagnosis, family: Family, name: str) -> Iterator[list[str | None]]:
    """The values that a setting had in each conversation.

    A call that fell back to another value after the same prompt had failed is left out.
    """
    values: defaultdict[int, list[str | None]] = defaultdict(list)
    for verdict in diagnosis.members(family):
        prompt = verdict.reading.call.prompt
        value, failed = setting_value(prompt, name), diagnosis.failed_prompts.get(prompt.digests)
        if failed is None or setting_value(failed, name) == value:
            values[verdict.conversation].append(value)
    return iter(values.values())
