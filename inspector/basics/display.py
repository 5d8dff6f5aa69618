"""Numbers and log text as people read them."""

import json
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

# Characters that act on a terminal, reorder text or take no room.
_HIDDEN = re.compile(
    "[\x00-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)
_ODD_SPACES = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")
_SYMBOLS = {"\n": "↵", "\t": "→", "\x7f": "␡"}


def visible(text: str) -> str:
    """Log text made safe to show, one character for one. All log text passes here on its way out."""
    return _HIDDEN.sub(_symbol, text)


def spelled_out(text: str) -> str:
    """Like `visible`, for text that differs only in ways the eye would miss."""
    return _ODD_SPACES.sub("⍽", visible(text)).replace(" ", "·")


def _symbol(match: re.Match[str]) -> str:
    character = match.group()
    return _SYMBOLS.get(character) or (chr(0x2400 + ord(character)) if character < " " else "⌷")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def compact_json(value: object) -> str:
    return visible(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def family_name(number: int) -> str:
    return f"F{number}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "no price"
    sign, size = "-" if amount < 0 else "", abs(amount)
    if 0 < size < 0.001:
        return f"{sign}<$0.001"
    return f"{sign}${size:.3f}" if 0 < size < 0.1 else f"{sign}${size:,.2f}"


def duration(seconds: float) -> str:
    if math.isinf(seconds):
        return "unknown"  # as the lifetime of an entry, where the host publishes none
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    whole = round(seconds)
    for size, unit, smaller_size, smaller_unit in ((86400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")):
        if whole >= size:
            rest = whole % size // smaller_size
            return f"{whole // size}{unit} {rest}{smaller_unit}" if rest else f"{whole // size}{unit}"
    return f"{whole}s"


def clock(moment: float | None, pattern: str = "%H:%M:%S", zone: tzinfo | None = UTC) -> str:
    """A `zone` of None is the machine's."""
    return "–" if moment is None else datetime.fromtimestamp(moment, UTC).astimezone(zone).strftime(pattern)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def short_count(count: int) -> str:
    return f"{count:,}" if count < 10_000 else f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:,.1f}M"


def listed(items: Sequence[str], most: int) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    shown = list(items) if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def request_list(numbers: Sequence[int], most: int = 8) -> str:
    """Request numbers as ranges, such as "2–9, 12 and 40 more"."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and number == runs[-1][1] + 1:
            runs[-1][1] = number
        elif len(runs) == most:
            break
        else:
            runs.append([number, number])
    shown = ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in runs)
    left = len(numbers) - sum(last - first + 1 for first, last in runs)
    return f"{shown} and {left:,} more" if left else shown
