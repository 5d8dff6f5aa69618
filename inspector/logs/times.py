"""Times as seconds since the epoch. A time with no zone is UTC."""

import re
from datetime import UTC, datetime
from typing import Any

from inspector.logs.values import number

_LATEST = 7e9  # in the year 2191
_MOST_SECONDS = 1e11  # 1973 in milliseconds
# An epoch number of the present has 10, 13, 16 or 19 digits, and none of these has.
_WITHOUT_SEPARATORS = re.compile(r"(20\d{6})(?:(\d{4})|(\d{6})(?:\.(\d+)|(\d{3}|\d{6}))?)?")
_TIME_IN_PREFIX = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")


def moment(value: Any) -> float | None:
    """None when the value is missing, unreadable or ambiguous. Loggers write 0 for a time that they lack."""
    if value is None:
        return None
    if type(value) is str and value[4:5] == "-":
        return _from_text(value)
    epoch = number(value)
    if epoch is not None and (digits := _WITHOUT_SEPARATORS.fullmatch(str(value))):
        day, minute, second, fraction, glued_fraction = digits.groups("")
        return _from_text(f"{day}T{second or minute.ljust(6, '0')}.{fraction or glued_fraction or 0}")
    if epoch is None and type(value) is str:
        return _from_text(value)
    if epoch is None or not 0 < epoch < _LATEST * 1e9:
        return None
    while epoch >= _MOST_SECONDS:  # milliseconds, microseconds or nanoseconds
        epoch /= 1000
    return float(epoch) if epoch < _LATEST else None


def moment_in(prefix: str) -> float | None:
    """The time in what a logger puts in front of a line."""
    match = _TIME_IN_PREFIX.search(prefix)
    return moment(match[0]) if match else None


def shifted(start: float | None, amount: Any, seconds_per_unit: float) -> float | None:
    """`start` moved by a logged duration."""
    size = number(amount)
    if start is None or size is None or size < 0:
        return None
    result = start + size * seconds_per_unit
    return result if 0 <= result < _LATEST else None


def _from_text(text: str) -> float | None:
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        if (freely := _spelled_freely(text)) is None:
            return None
        parsed = freely
    seconds = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    return seconds if 0 < seconds < _LATEST else None


def _spelled_freely(text: str) -> datetime | None:
    from dateutil import parser

    # Two readings that disagree mean a missing date, or a day and month that could swap.
    year_first = text.lstrip()[:4].isdigit()
    try:
        one = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_stated_offset)
        other = parser.parse(text, default=datetime(2001, 2, 2), dayfirst=not year_first, tzinfos=_stated_offset)
        return one if one == other else None
    except (ValueError, ArithmeticError):
        return None


def _stated_offset(name: str | None, offset: int | None) -> Any:
    if name and offset is None:
        raise ValueError("a zone's abbreviation can stand for several offsets")
    return offset


def written(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
