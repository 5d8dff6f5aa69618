"""Which requests are shown and totalled."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, tzinfo
from fnmatch import fnmatchcase
from typing import NamedTuple

from inspector.basics.display import clock
from inspector.basics.errors import InputError
from inspector.breakdown.labels import LabelIndex, hint, some
from inspector.diagnosis.verdict import Verdict
from inspector.logs.times import moment

Moment = str | float | datetime
_CONDITION = re.compile(r"(.+?)(!?=)(.*)", re.DOTALL)
_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGO = re.compile(rf"(\d+(?:\.\d+)?) ?([{''.join(_UNITS)}])")
_ONE_DIGIT_HOUR = re.compile(r"(?<![\d:])(?=\d:\d\d)")


class Condition(NamedTuple):
    name: str
    sign: str  # = or !=
    value: str  # may hold * and ?; an empty one stands for a request without the label

    def fits(self, value: str | None) -> bool:
        return (value or "") == self.value or (value is not None and fnmatchcase(value, self.value.replace("[", "[[]")))


def condition(text: str) -> Condition:
    if not (match := _CONDITION.fullmatch(text)):
        raise InputError(f"{text!r} is no condition; write LABEL=VALUE or LABEL!=VALUE")
    return Condition(match[1].strip(), match[2], match[3].strip())


@dataclass(frozen=True)
class Scope:
    where: tuple[Condition, ...] = ()
    since: Moment | None = None
    until: Moment | None = None
    zone: tzinfo | None = UTC  # for a time that names none; None is the machine's
    now: float = field(default_factory=lambda: datetime.now(UTC).timestamp(), compare=False)

    def __post_init__(self) -> None:
        self._span(0)  # refuses a bad time before a long log is read

    def describe(self) -> str:
        """Empty if it leaves nothing out."""
        times = [f"{word} {at}" for word, at in (("since", self.since), ("until", self.until)) if at is not None]
        return ", ".join(["".join(one) for one in self.where] + times)

    def choose(self, timeline: Sequence[Verdict], labels: LabelIndex) -> list[Verdict]:
        """Values of one label are alternatives. All else has to hold."""
        chosen = list(timeline)
        by_name: defaultdict[tuple[str, str], list[Condition]] = defaultdict(list)
        for one in self.where:
            by_name[one.name, one.sign].append(one)
        for (name, sign), conditions in by_name.items():
            values = (None, *labels.counts.get(name, ()))
            kept = {value for value in values if any(one.fits(value) for one in conditions) == (sign == "=")}
            chosen = [verdict for verdict in chosen if labels.value(verdict, name) in kept]
        if self.since is None and self.until is None:
            return chosen
        since, until = self._span(min(_starts(timeline), default=0))
        return [verdict for verdict in chosen if (at := verdict.request.start) is not None and since <= at < until]

    def check(self, timeline: Sequence[Verdict], labels: LabelIndex, redact: bool) -> None:
        """A misspelt filter would show an empty log, or pass a gate."""
        for one in self.where:
            labels.require(one.name, redact)
            values = labels.counts[one.name]
            if one.sign == "=" and one.value and not any(map(one.fits, values)):
                known = "" if redact else f"{hint(one.value, values)}; the log has {some(values)}"
                raise InputError(f"no request has {''.join(one)}{known}")
        if not self.choose(timeline, labels):
            starts, pattern = _starts(timeline), "%Y-%m-%d %H:%M:%S"
            span = "the log has no times"
            if starts:
                first, last = clock(min(starts), pattern, self.zone), clock(max(starts), f"{pattern} %Z", self.zone)
                span = f"the log runs from {first} to {last}"
            problem = f"no request is left by {self.describe()}"
            if self.since is not None or self.until is not None:
                problem += f"; {span}"
            raise InputError(problem)

    def _span(self, first_start: float) -> tuple[float, float]:
        day = datetime.fromtimestamp(first_start, self.zone).date()
        return (
            -float("inf") if self.since is None else self._seconds(self.since, day),
            float("inf") if self.until is None else self._seconds(self.until, day),
        )

    def _seconds(self, given: Moment, first_day: date) -> float:
        if isinstance(given, str) and (ago := _AGO.fullmatch(given.strip())):
            return self.now - float(ago[1]) * _UNITS[ago[2]]
        if isinstance(given, str) and not given.replace(".", "", 1).isdigit():
            given = _parsed(given, first_day)
        if isinstance(given, datetime):
            return (given if given.tzinfo else given.replace(tzinfo=self.zone)).timestamp()
        if (seconds := moment(given)) is None or seconds < 1e9:
            raise _no_time(given)
        return seconds


def _parsed(given: str, first_day: date) -> datetime:
    text = _ONE_DIGIT_HOUR.sub("0", given.strip(), 1)
    try:
        if text[2:3] == ":":
            return datetime.combine(first_day, time.fromisoformat(text))
        return datetime.fromisoformat(text)
    except ValueError:
        raise _no_time(given) from None


def _no_time(given: object) -> InputError:
    return InputError(f"{given!r} is no time; write 7d, 13:00, 2026-12-02, 2026-12-02T13:00+01:00 or epoch seconds")


def _starts(timeline: Sequence[Verdict]) -> list[float]:
    return [start for verdict in timeline if (start := verdict.request.start) is not None]
