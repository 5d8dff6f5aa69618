"""Letters for conversations, and the gaps inside them."""

from collections import Counter
from collections.abc import Sequence

from inspector.basics.value import Value
from inspector.caches.entries import Cause
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.verdict import Verdict


def conversation_labels(timeline: Sequence[Verdict]) -> dict[int, str]:
    """The letters of each request's conversation, by request number. A family's single calls share one label."""
    sizes = Counter([verdict.conversation for verdict in timeline])
    letters: dict[tuple[str, int | None], str] = {}
    labels = {}
    for verdict in timeline:
        is_single = sizes[verdict.conversation] == 1
        lane = ("family", verdict.family) if is_single else ("conversation", verdict.conversation)
        if lane not in letters and not verdict.request.failed:
            letters[lane] = _letters(len(letters))
        labels[verdict.number] = letters.get(lane, "")
    return labels


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


class Idle(Value, frozen=True):
    """How long the entry that a request needed had gone unused."""

    number: int
    previous: int  # the request that last used it
    seconds: float
    ttl_seconds: float
    expired: bool


def idle_before(diagnosis: Diagnosis, verdict: Verdict) -> Idle | None:
    start, baseline = verdict.request.start, verdict.baseline
    if start is None or baseline is None:
        return None
    blocker = verdict.blocker(Cause.EXPIRED) if verdict.blockers else None
    if blocker and blocker.entry and (entry := blocker.entry.entry).used_at is not None:
        lifetime = blocker.figure or entry.expires - entry.used_at  # the figure is what the host's bills show
        return Idle(
            verdict.number, previous=entry.user, seconds=start - entry.used_at, ttl_seconds=lifetime, expired=True
        )
    if verdict.gap is None:
        return None
    return Idle(
        verdict.number,
        previous=baseline,
        seconds=verdict.gap,
        ttl_seconds=seconds_held(diagnosis[baseline]),
        expired=blocker is not None,
    )


def seconds_held(verdict: Verdict) -> float:
    """The TTL of the longest entry that a request left."""
    marks = verdict.reading.call.marks
    return (marks[-1].ttl if marks else verdict.request.rules.ttl()).seconds
