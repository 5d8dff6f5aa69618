"""When a finding began, for whom, and what that did to the hit rate. These are facts about the whole log."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from inspector.breakdown.concentration import Concentration, concentration, having, log_comb
from inspector.breakdown.labels import LabelIndex
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.findings import Finding

_UNLIKELY = 0.01
_RANK = attrgetter("rank")


class Story(NamedTuple):
    """The hit rates are those of the finding's family, as far as it has the labels that it had before too."""

    concentrated_in: Concentration
    first: int  # a request's number
    began_mid_log: bool
    has_stopped: bool
    hit_rate_before: float | None
    hit_rate_since: float | None


def story_of(diagnosis: Diagnosis, labels: LabelIndex, finding: Finding, rivals: int) -> Story:
    """`rivals` is the number of findings with its cause. Among a hundred, one would look striking by chance."""
    unlikely = math.log(_UNLIKELY / rivals)
    own = sorted(map(diagnosis.__getitem__, finding.requests), key=_RANK)
    peers = diagnosis.members(family := diagnosis.families[finding.key.family - 1])
    concentrated = concentration(labels, own, family=peers, everything=len(diagnosis.timeline), unlikely=unlikely)
    for name, values in concentrated.items():
        alike = having(labels, peers, name, values)
        # A label that came with the finding, as a release does, leaves no time before it.
        if _share_before(alike, own[0]) >= _share_before(peers, own[0]) / 2:
            peers = alike
    places = [bisect_left(peers, verdict.rank, key=_RANK) for verdict in own]
    start, end = places[0], bisect_right(peers, own[-1].rank, key=_RANK)
    longest_lull = max((later - earlier - 1 for earlier, later in pairwise(places)), default=0)
    # A log can open with first turns alone, which say nothing of what goes wrong in later ones, or the reverse.
    turns = [family.turns_before.get(number, 0) for number in finding.requests]
    earliest_turn, latest_turn = min(turns), math.inf if any(turns) else 0

    def is_free(verdicts: Sequence[Verdict]) -> bool:
        """Traffic comes in bursts, so a spell without it must also be longer than any while it lasted."""
        late_enough = [
            one for one in verdicts if earliest_turn <= family.turns_before.get(one.number, 0) <= latest_turn
        ]
        chances = sum([verdict.baseline is not None for verdict in late_enough])
        # How likely it is that all its other requests lie this near to the farthest, if they fall at random.
        others, near = len(own) - 1, end - start - 1
        return chances > longest_lull and log_comb(near, others) - log_comb(near + chances, others) <= unlikely

    before, has_stopped = peers[:start], is_free(peers[end:])
    since = peers[start:end] if has_stopped else peers[start:]
    return Story(
        concentrated_in=concentrated,
        first=own[0].number,
        began_mid_log=is_free(before),
        has_stopped=has_stopped,
        hit_rate_before=_hit_rate(before),
        hit_rate_since=_hit_rate(since),
    )


def _share_before(verdicts: Sequence[Verdict], first: Verdict) -> float:
    return bisect_left(verdicts, first.rank, key=_RANK) / len(verdicts)


def _hit_rate(verdicts: Sequence[Verdict]) -> float | None:
    total = read = 0
    for verdict in verdicts:
        tokens = verdict.reading.tokens
        total, read = total + tokens.input, read + tokens.read
    return read / total if total else None
