"""Letters for conversations, and the gaps inside them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.diagnosis.losses import seconds_held
from inspector.diagnosis.verdict import Verdict


def conversation_labels(timeline: Sequence[Verdict]) -> dict[int, str]:
    """By request number. Single calls that share their instructions count as one conversation."""
    sizes = Counter(verdict.conversation for verdict in timeline)
    lanes: dict[int, int] = {}
    letters: dict[int, str] = {}
    labels = {}
    for verdict in timeline:
        if verdict.request.failed:
            labels[verdict.number] = ""
            continue
        baseline = verdict.baseline
        lane = verdict.conversation
        if baseline and sizes[lane] == sizes[baseline.conversation] == 1 and not verdict.loss.another_agent:
            lane = lanes[baseline.number]
        lanes[verdict.number] = lane
        if lane not in letters:
            letters[lane] = _letters(len(letters))
        labels[verdict.number] = letters[lane]
    return labels


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


class Idle(NamedTuple):
    """How long the entry that a request needed had gone unused."""

    verdict: Verdict
    previous: int  # the request that last used it
    seconds: float
    ttl_seconds: float

    @property
    def expired(self) -> bool:
        return Cause.EXPIRED in self.verdict.causes


def idle_before(verdict: Verdict) -> Idle | None:
    start, baseline, found = verdict.request.start, verdict.baseline, verdict.loss.entry
    if start is None or baseline is None or verdict.loss.another_agent:
        return None
    if found and found.entry.user.start is not None and start > found.entry.expires:
        last_use = found.entry.user.start
        return Idle(verdict, found.entry.user.number, start - last_use, found.entry.expires - last_use)
    if baseline.request.start is None:
        return None
    return Idle(verdict, baseline.number, start - baseline.request.start, seconds_held(baseline))
