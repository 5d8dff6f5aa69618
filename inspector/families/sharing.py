"""Decides how widely each varying run is shared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from enum import IntEnum
from functools import cache
from itertools import chain, filterfalse, pairwise

from inspector.families.presence import Presence, TemplateGap

LEAST_MOVE = 100  # tokens that moving text has to win; a shorter text is a label, not a passage
_NEARLY_ALL = 0.8  # of a family's conversations; text that so many have is no chance, wherever it stands

GapRuns = tuple[int, ...]  # the runs that one conversation has in one gap


class Per(IntEnum):
    """From the most widely shared to the least."""

    CONSTANT = 0
    PERIOD = 1
    GROUP = 2
    CONVERSATION = 3
    REQUEST = 4


def restless_runs(presence: Presence, changing: set[int], lines: Mapping[int, str]) -> set[int]:
    """The runs that change within conversations, and all values of a labelled line that mostly does."""
    labels = {run: (label, presence.gaps[run]) for run, label in lines.items()}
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

    @cache
    def row_parts(block: int) -> dict[TemplateGap, GapRuns]:
        parts: defaultdict[TemplateGap, list[int]] = defaultdict(list)
        for run in presence.orders[block]:
            if run in holders and run not in left_out and (tokens[run] >= LEAST_MOVE or len(holders[run]) > 2):
                parts[presence.gaps[run]].append(run)
        return {gap: tuple(runs) for gap, runs in parts.items()}

    filled: defaultdict[TemplateGap, set[int]] = defaultdict(set)  # the conversations with any varying text there
    for run, gap in presence.gaps.items():
        filled[gap] |= holders[run]
    rows: defaultdict[TemplateGap, Counter[GapRuns]] = defaultdict(Counter)
    for rank, request in enumerate(presence.requests):
        if request.conversation == rank:
            own: dict[TemplateGap, GapRuns] = {}
            for block in request.blocks:
                for gap, part in row_parts(block).items():
                    own[gap] = own.get(gap, ()) + part
            for gap, row in own.items():
                rows[gap][row] += 1
    everyone = len({request.conversation for request in presence.requests})
    found: set[int] = set()
    for gap, counts in rows.items():
        usual = {run for row in counts for run in row if len(holders[run]) >= max(_NEARLY_ALL * everyone, 4)}
        own_runs = _peeled(counts, holders, usual)
        # Questions often open with the same few words, and that makes no group.
        is_usual = 2 * len(set[int]().union(*[holders[run] for run in own_runs])) > len(filled[gap])
        found |= {run for run in own_runs if is_usual or tokens[run] >= LEAST_MOVE}
    return found


def _peeled(rows: Counter[GapRuns], holders: Mapping[int, set[int]], found: set[int]) -> set[int]:
    """Takes groups' texts off either end of the rows, for as long as most rows have one there."""
    while True:
        left = [(tuple(filterfalse(found.__contains__, row)), times) for row, times in rows.items()]
        left = [(row, times) for row, times in left if row]
        more = _leading(left, holders) or _leading([(row[::-1], times) for row, times in left], holders)
        if not more:
            return found
        found |= more


def per_of_the_rest(
    presence: Presence, restless: set[int], grouped: set[int], labels: Mapping[int, str], tokens: Mapping[int, float]
) -> Callable[[int], Per]:
    """A function that tells how widely a run is shared, if it is neither restless nor a group's.

    A run that no second turn shows is judged by its surroundings.
    """
    if not any(request.previous is not None for request in presence.requests):
        one_value = _gaps_with_one_value(presence, grouped)
        return lambda run: Per.CONVERSATION if presence.gaps[run] in one_value else Per.REQUEST
    steady_labels = {labels[run] for run in presence.carried - restless if run in labels}
    restless_gaps = {presence.gaps[run] for run in restless}

    shared = {run for run in grouped if len(presence.conversations[run]) > 1}  # a group of one keeps its own text
    by_chance = _kept_by_chance(presence, presence.carried - restless - shared, tokens)

    def per(run: int) -> Per:
        gap = presence.gaps[run]
        is_steady = (run in presence.carried or labels.get(run) in steady_labels) and gap not in by_chance
        return Per.CONVERSATION if is_steady or gap not in restless_gaps else Per.REQUEST

    return per


def _kept_by_chance(presence: Presence, steady: set[int], tokens: Mapping[int, float]) -> set[TemplateGap]:
    """The gaps in which some conversations keep much text from turn to turn, and others next to none.

    That is chance, as when two turns retrieve the same document.
    """
    talks = {request.conversation for request in presence.requests if request.previous is not None}
    kept: defaultdict[TemplateGap, dict[int, float]] = defaultdict(lambda: dict.fromkeys(talks, 0))
    for run in steady:
        for conversation in presence.conversations[run] & talks:
            kept[presence.gaps[run]][conversation] += tokens[run]
    sizes = {gap: sorted(own.values()) for gap, own in kept.items()}
    return {gap for gap, own in sizes.items() if 4 * own[len(own) // 5] + LEAST_MOVE < own[-1 - len(own) // 5]}


def _gaps_with_one_value(presence: Presence, grouped: set[int]) -> set[TemplateGap]:
    """The gaps in which other text only ever takes the place of a group's, as a one-time user's name does."""
    gaps, holders = presence.gaps, presence.conversations
    found = {gaps[run] for run in grouped}
    for rank in range(len(presence.requests)):
        if not found:
            break
        runs = presence.runs(rank) & gaps.keys()
        narrowest = {gaps[run]: holders[run] for run in sorted(runs & grouped, key=lambda run: -len(holders[run]))}
        found -= {gaps[run] for run in runs - grouped if not narrowest.get(gaps[run], set()) <= holders[run]}
    return found


def _leading(rows: Collection[tuple[GapRuns, int]], holders: Mapping[int, set[int]]) -> set[int]:
    """Each row comes with the number of conversations that have it."""
    elsewhere = set(chain.from_iterable(row[1:] for row, _ in rows))
    leads = {row[0] for row, _ in rows if row and row[0] not in elsewhere}
    led = sum([times for row, times in rows if row and row[0] in leads and len(holders[row[0]]) > 1])
    if 2 * led <= sum([times for _, times in rows]):
        return set()
    found = set(leads)
    in_front: defaultdict[int, set[int]] = defaultdict(set)
    for row, _ in rows:
        for before, run in pairwise((0, *row)):
            in_front[run].add(before)
    for row in {row for row, _ in rows if row[0] in leads}:
        for before, run in pairwise(row):
            is_a_subgroup = len(holders[run]) > 2 and in_front[run] == {before}
            if len(holders[run]) < 2 or not (holders[run] == holders[before] or is_a_subgroup):
                break
            found.add(run)
    return found
