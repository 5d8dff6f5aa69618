"""Finds the changes that were meant: new text or a new value replaced the old, and later requests kept it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from inspector.families.presence import Presence, TemplateGap
from inspector.text.changes import is_clockwork

_LEAST_KEPT = 2  # requests, the first with the new text included


class Changeover(NamedTuple):
    """The ranks between which a run came or went. Old and new can overlap while a release rolls out."""

    run: int
    arrives: bool
    start: int  # the first request that shows the change
    end: int  # the first from which on all show it


def replaced_for_good(values: Sequence[Hashable]) -> bool:
    """Whether the values, in order of time, are one that gave way to another."""
    if len(set(values)) != 2 or values[0] == values[-1]:
        return False
    return _is_kept(values.index(values[-1]), len(values) - values[::-1].index(values[0]), len(values))


def family_releases(presence: Presence, text: Callable[[int], str]) -> set[int]:
    """The runs that all of a family took up or gave up at one time."""
    by_gap: defaultdict[TemplateGap, list[Changeover]] = defaultdict(list)
    changing = presence.changing
    for change in _changeovers(presence):
        # One conversation after another, each with its own text, is no evidence.
        if change.run in changing or len(presence.conversations[change.run]) > 1:
            by_gap[presence.gaps[change.run]].append(change)
    settled = {change.run for changes in by_gap.values() for change in changes}
    restless = {presence.gaps[run] for run in changing - settled}
    found: set[int] = set()
    for gap, changes in by_gap.items():
        start, end = max(change.start for change in changes), min(change.end for change in changes)
        old, new = ([change.run for change in changes if change.arrives == side] for side in (False, True))
        if start > end:  # not one event
            continue
        if old and new:
            is_release = not is_clockwork("".join(map(text, old)), "".join(map(text, new)))
        else:
            # With no counterpart it has to be an addition, and not one more value of a slot.
            run = changes[0].run
            having, lacking = (presence.first[run], 0) if new else (presence.last[run], len(presence.requests) - 1)
            is_release = gap not in restless and len(presence.in_gap(having, gap)) > len(presence.in_gap(lacking, gap))
        if is_release:
            found.update(old, new)
    return found


def group_releases(presence: Presence, text: Callable[[int], str]) -> set[int]:
    """The runs that several conversations took up or gave up at one time, as when one tenant edits its policy."""
    requests = presence.requests
    found = set()
    for run in presence.came.keys() ^ presence.went.keys():
        conversations = presence.conversations[run]
        if turns := presence.came.get(run):
            began_earlier = all(requests[turn].conversation < presence.first[run] for turn in turns)
        else:
            turns = presence.went[run]
            began_earlier = max(conversations) < turns[0]
        if len(conversations) > 1 and began_earlier and run in presence.carried:
            previous, gap = requests[turns[0]].previous or 0, presence.gaps[run]
            if not is_clockwork(*("".join(map(text, presence.in_gap(rank, gap))) for rank in (previous, turns[0]))):
                found.add(run)
    restless = {presence.gaps[run] for run in presence.came.keys() & presence.went.keys()}
    return {run for run in found if presence.gaps[run] not in restless}


def _changeovers(presence: Presence) -> Iterable[Changeover]:
    count = len(presence.requests)
    for arrives, ranks in ((True, range(count - 1, -1, -1)), (False, range(count))):
        unbroken = {run for run in presence.runs(ranks[0]) if run in presence.first}
        for rank in ranks:
            for run in unbroken - (runs := presence.runs(rank)):
                start, end = (presence.first[run], rank + 1) if arrives else (rank, presence.last[run] + 1)
                # A text that only some early or late requests have by chance never was the family's state.
                if start and start >= end - start and _is_kept(start, end, count):
                    yield Changeover(run, arrives, start, end)
            if not (unbroken := unbroken & runs):
                break


def _is_kept(start: int, end: int, count: int) -> bool:
    """The new state has lasted for longer than the changeover took."""
    return count - end >= max(_LEAST_KEPT, end - start)
