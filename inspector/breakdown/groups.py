"""Totals for each value of a label, and for each stretch of time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from inspector.breakdown.labels import LabelIndex
from inspector.diagnosis.totals import Totals, add_up
from inspector.diagnosis.verdict import Verdict

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_ROUND_LENGTHS = (
    *(1, 2, 5, 10, 15, 30),
    *(count * _MINUTE for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
    *(count * _DAY for count in (1, 2, 7, 14, 28, 91, 364, 3640, 36400)),
)


class Group(NamedTuple):
    by: str
    value: str | None  # None for the requests without the label
    totals: Totals


class Period(NamedTuple):
    start: float
    end: float
    totals: Totals


def groups(timeline: Sequence[Verdict], labels: LabelIndex, name: str) -> list[Group]:
    """The requests grouped by the values of one label. The groups that lost most come first."""
    members: defaultdict[str | None, list[Verdict]] = defaultdict(list)
    for verdict in timeline:
        if not verdict.request.failed:
            members[labels.value(verdict, name)].append(verdict)
    found = [Group(name, value, add_up(verdicts)) for value, verdicts in members.items()]
    return sorted(
        found, key=lambda one: (-(one.totals.lost_usd or 0), -one.totals.lost_tokens, -one.totals.input_tokens)
    )


def round_length(span: float, most: int) -> int:
    """The shortest round length of time of which `most` cover the span, wherever it starts."""
    return next(length for length in _ROUND_LENGTHS if length * (most - 1) >= span)


def periods(timeline: Sequence[Verdict], length: int, offset: float = 0) -> list[Period]:
    """The periods that have requests. They start at round times of the zone `offset` seconds ahead of UTC."""
    members: defaultdict[float, list[Verdict]] = defaultdict(list)
    for verdict in timeline:
        if (start := verdict.request.start) is not None and not verdict.request.failed:
            members[(start + offset) // length * length - offset].append(verdict)
    return [Period(start, start + length, add_up(members[start])) for start in sorted(members)]
