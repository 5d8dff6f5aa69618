"""Decides how widely each varying run is shared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from enum import IntEnum

from inspector.diagnosis.families.presence import Gap, Presence

LEAST_MOVE = 100  # tokens that moving text has to win; a shorter text is a label, not a passage


class Per(IntEnum):
    """From the most widely shared to the least."""

    CONSTANT = 0
    PERIOD = 1
    GROUP = 2
    CONVERSATION = 3
    REQUEST = 4


def restless_runs(presence: Presence, changing: set[int], labels: Mapping[int, str]) -> set[int]:
    """Those that change within conversations, and the other values of a line that mostly does."""
    observed = Counter([label for run, label in labels.items() if run in changing or run in presence.carried])
    changed = Counter([labels[run] for run in changing if run in labels])
    restless = {label for label, count in changed.items() if count > 1 and 2 * count >= observed[label]}
    return changing | {run for run, label in labels.items() if label in restless}


def grouped_runs(presence: Presence, left_out: set[int], tokens: Mapping[int, float]) -> set[int]:
    """The runs that fill a place for a group of conversations, such as a tenant's policy.

    A group's text always stands in the same place, and most conversations have some. Retrieved documents that two
    queries share by chance do neither.
    """
    holders = presence.conversations
    rows: defaultdict[Gap, list[list[int]]] = defaultdict(list)
    for rank, sighting in enumerate(presence.sightings):
        if sighting.conversation == rank:
            own: defaultdict[Gap, list[int]] = defaultdict(list)
            for run in sighting.order:
                if run in holders and run not in left_out and (tokens[run] >= LEAST_MOVE or len(holders[run]) > 2):
                    own[presence.gaps[run]].append(run)
            for gap, row in own.items():
                rows[gap].append(row)
    found: set[int] = set()
    for gap_rows in rows.values():
        found |= _leading(gap_rows, holders) or _leading([row[::-1] for row in gap_rows], holders)
        found |= _leading([[run for run in reversed(row) if run not in found] for row in gap_rows], holders)
    return found


def per_of_the_rest(presence: Presence, restless: set[int], labels: Mapping[int, str]) -> Callable[[int], Per]:
    """For a run that is neither restless nor a group's. One that no second turn shows goes by its surroundings."""
    if not any(sighting.previous is not None for sighting in presence.sightings):
        return lambda run: Per.REQUEST
    steady_labels = {labels[run] for run in presence.carried - restless if run in labels}
    restless_gaps = {presence.gaps[run] for run in restless}

    def per(run: int) -> Per:
        is_steady = run in presence.carried or labels.get(run) in steady_labels
        return Per.CONVERSATION if is_steady or presence.gaps[run] not in restless_gaps else Per.REQUEST

    return per


def _leading(rows: list[list[int]], holders: Mapping[int, set[int]]) -> set[int]:
    elsewhere = {run for row in rows for run in row[1:]}
    leads = {row[0] for row in rows if row and row[0] not in elsewhere}
    if 2 * sum([row[0] in leads and len(holders[row[0]]) > 1 for row in rows if row]) <= len(rows):
        return set()
    found = set(leads)
    for row in {tuple(row) for row in rows if row and row[0] in leads}:
        group = holders[row[0]]
        for run in row[1:]:
            if len(holders[run]) < 2 or not (holders[run] <= group or group <= holders[run]):
                break
            found.add(run)
    return found
