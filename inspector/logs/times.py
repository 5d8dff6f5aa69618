"""Times as seconds since the epoch. A time with no zone is UTC."""

import warnings
from datetime import UTC, datetime
from typing import Any

from inspector.logs.values import number

_LATEST = 1e11  # the year 5138 in seconds, and 1973 in milliseconds


def moment(value: Any) -> float | None:
    """None when the value is missing, unreadable or ambiguous. Loggers write 0 for a time that they lack."""
    if type(value) is str:
        try:
            parsed = datetime.fromisoformat(value) if not value.isdigit() else None
        except ValueError:
            parsed = None if number(value) is not None else _spelled_freely(value)
        if parsed is not None:
            seconds = (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
            return seconds if 0 < seconds < _LATEST else None
    epoch = number(value)
    if epoch is None or not 0 < epoch < _LATEST * 1e9:
        return None
    while epoch >= _LATEST:  # milliseconds, microseconds or nanoseconds
        epoch /= 1000
    return float(epoch)


def shifted(start: float | None, amount: Any, seconds_per_unit: float) -> float | None:
    """`start` moved by a logged duration."""
    size = number(amount)
    if start is None or size is None or size < 0:
        return None
    result = start + size * seconds_per_unit
    return result if 0 <= result < _LATEST else None


def _spelled_freely(text: str) -> datetime | None:
    from dateutil import parser

    # Two readings that disagree mean a missing date, or a day and month that could swap.
    year_first = text.lstrip()[:4].isdigit()
    try:
        with warnings.catch_warnings(action="error"):  # an unknown zone name is only a warning
            one = parser.parse(text, default=datetime(2000, 1, 1))
            other = parser.parse(text, default=datetime(2001, 2, 2), dayfirst=not year_first)
            return one if one == other else None
    except (ValueError, ArithmeticError, Warning):
        return None
