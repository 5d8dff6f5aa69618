"""Names the first difference between two texts. It looks at a bounded stretch, so it cannot stall."""

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

from inspector.text.words import words_of
from inspector.tokens.passages import Passage, PassageStore

_MOST_BYTES = 1 << 17
_MOST_LINE_CHARACTERS = 2000
_NEAR = 1000  # bytes
_DAYS = "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday|Mon|Tue|Wed|Thu|Fri|Sat|Sun"
_MONTHS = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_MONTH = rf"(?:{_MONTHS})(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M|Z|[+-]\d\d:?\d\d)?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|(?:(?:{_DAYS}),? )?(?:{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d? {_MONTH})(?:,? \d{{4}})?"
)
_VOLATILE = re.compile(
    rf"(?P<timestamp>(?:(?:{_DATE}),?(?:T| | at ))?{_TIME}|\b1\d{{9}}(?:\d{{3}}|\.\d+)?\b)"
    rf"|(?P<date>{_DATE}|\b(?:{_DAYS})\b)"
    r"|(?P<id>(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{6,}|\b\w*_[0-9a-f]{6,}\b|\b[0-9a-f]{8,}\b)"
    r"|(?P<number>\d+(?:[.,]\d+)*)",
    re.ASCII,
)
_LONGEST_LABEL = 40
_LABEL = re.compile(rf"[^\d:=]{{1,{_LONGEST_LABEL}}}[:=]")
_VERSION = re.compile(r"(?:[a-z.]|\b(?:version|release|revision|rev|build)\W{1,2})\Z", re.IGNORECASE)
_SPACING = re.compile(r"[\s\u200b-\u200d\u2060\ufeff]+")
_SUBJECTS = {"timestamp": "a timestamp", "date": "a date", "id": "an id", "number": "a number"}
_KEY = re.compile(r"""[^"\n]*\\?"\s*:""")
KEYS, ROWS = "JSON keys", "JSON rows"


PassageSlice = tuple[Passage, int, int]


class Change(StrEnum):
    VOLATILE_VALUE = "volatile_value"
    REORDERED = "reordered"
    WHITESPACE = "whitespace"
    INSERTED = "inserted"
    REMOVED = "removed"
    WINDOW_SLID = "window_slid"
    EDITED = "edited"


class Naming(NamedTuple):
    change: Change
    subject: str  # what changed, in the product's own words: "a timestamp", "tools", "JSON keys"
    before: str = ""  # log text
    after: str = ""


def name_difference(store: PassageStore, old: PassageSlice, new: PassageSlice) -> tuple[Naming, str, str]:
    """Names a change of text, and gives the line that differs on each side, with keys and passwords masked."""
    bounded = [(text, start, min(end, start + _MOST_BYTES)) for text, start, end in (old, new)]
    texts = [store.read_range(*side).decode(errors="ignore") for side in bounded]
    naming, at = name_text_change(*texts), Prefix.similarity(*texts)
    # Only the text around the difference is searched for keys, since that is slow.
    byte = len(texts[0][:at].encode())
    near = [(text, start + max(byte - _NEAR, 0), min(end, start + byte + _NEAR)) for text, start, end in bounded]
    shown = [store.quoted(*side).decode(errors="ignore") for side in near]
    if any(one not in whole for one, whole in zip(shown, texts, strict=True)):
        quotes = name_text_change(*shown)
        naming = naming._replace(before=quotes.before, after=quotes.after)
    at = len(store.read_range(near[0][0], near[0][1], bounded[0][1] + byte).decode(errors="ignore"))
    old_line, new_line = (_line_at(text, min(at, len(text.rstrip())))[0] for text in shown)
    return naming, old_line, new_line


def differing_spans(old: Passage, new: Passage) -> tuple[PassageSlice, PassageSlice]:
    """The two texts without the long stretches that they share at either end."""
    old_pieces, new_pieces = old.leaves(), new.leaves()
    shortest = min(len(old_pieces), len(new_pieces))
    front = next((i for i in range(shortest) if old_pieces[i] is not new_pieces[i]), shortest)
    back = next((i for i in range(shortest - front) if old_pieces[-1 - i] is not new_pieces[-1 - i]), shortest - front)
    start, behind = (sum([one.size for one in part]) for part in (old_pieces[:front], old_pieces[::-1][:back]))
    return (old, start, old.size - behind), (new, start, new.size - behind)


def name_text_change(old: str, new: str) -> Naming:
    at = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[at:], new[at:])
    removed, added = old[at : len(old) - tail], new[at : len(new) - tail]
    (old_line, column), (new_line, _) = _line_at(old, at), _line_at(new, at)
    if _only_spacing_differs(old, new, at):
        subject = "line ends" if "\r" in old[at : at + 1] + new[at : at + 1] else "whitespace"
        if old[at : at + 1].strip() and new[at : at + 1].strip():
            subject = "Unicode form"
        return Naming(Change.WHITESPACE, subject, old[max(at - 12, 0) : at + 6], new[max(at - 12, 0) : at + 6])
    if subject := what_was_reordered(old, new) or what_was_reordered(old_line, new_line):
        return Naming(Change.REORDERED, subject, old_line, new_line)
    old_rest, new_rest = old[at - column :].split("\n")[1:], new[at - column :].split("\n")[1:]
    old_returns = bool(old_line.strip()) and old_line in new_rest
    new_was_there = bool(new_line.strip()) and new_line in old_rest
    if old_returns and new_was_there:
        return Naming(Change.REORDERED, "lines", old_line, new_line)
    if new_was_there and removed:
        goes_on = len(new_rest) > 1 and new_rest[:2] == _after(old_rest, new_line)[:2]
        slid = goes_on and new_rest[-1] not in old_rest
        return Naming(Change.WINDOW_SLID if slid else Change.REMOVED, "text", old_line)
    if old_returns and added:
        return Naming(Change.INSERTED, "text", "", new_line)
    if volatile := _volatile_value(old_line, new_line, column):
        return volatile
    if not removed or not added:
        return Naming(Change.INSERTED if added else Change.REMOVED, "text", removed[:200], added[:200])
    start = old_line.rfind(" ", 0, column) + 1
    return Naming(Change.EDITED, "text", old_line[start:], new_line[start:])


def what_was_reordered(old: str, new: str) -> str:
    """Empty unless the two have the same words in another order."""
    old_words, new_words = words_of(old), words_of(new)
    if old_words == new_words or sorted(old_words) != sorted(new_words):
        return ""
    at = Prefix.similarity(old, new)
    if _KEY.match(old, at) and _KEY.match(new, at):
        return KEYS
    if re.search(r'[{\[]\s*\\?"', old[:at]):
        return ROWS
    return "lines" if "\n" in old.strip() and sorted(old.splitlines()) == sorted(new.splitlines()) else "items"


def is_clockwork(old: str, new: str) -> bool:
    """Whether the change is that of a date, a time or a counter."""
    naming = name_text_change(old, new)
    if naming.subject == _SUBJECTS["number"]:
        is_next = naming.before.isdigit() and naming.after.lstrip("0") == str(int(naming.before[:18]) + 1)
        return is_next and not _VERSION.search(new[: Prefix.similarity(old, new)].rstrip("0123456789"))
    return naming.subject in (_SUBJECTS["timestamp"], _SUBJECTS["date"])


@lru_cache(maxsize=1 << 13)
def line_label(text: str) -> str:
    """The words in front of a line's value, such as "Queue position:". Empty if it has none that are plain to see."""
    line = text.strip().partition("\n")[0]
    if found := _LABEL.match(line):
        return found[0].strip()
    value = _VOLATILE.search(line, 0, _LONGEST_LABEL + 40)
    return line[: value.start()].strip() if value and value.start() <= _LONGEST_LABEL else ""


def heading_in(text: str) -> str:
    """The last line of a text, if it introduces what follows."""
    line = text.strip().rpartition("\n")[2]
    is_heading = line.endswith(":") or line.startswith("#") or (line.startswith("<") and not line.startswith("</"))
    return line if is_heading and len(line) <= 2 * _LONGEST_LABEL else ""


def _line_at(text: str, at: int) -> tuple[str, int]:
    start = max(text.rfind("\n", 0, at) + 1, at - _MOST_LINE_CHARACTERS // 2)
    return text[start : start + _MOST_LINE_CHARACTERS].partition("\n")[0], at - start


def _after(lines: list[str], line: str) -> list[str]:
    return lines[lines.index(line) + 1 :]


def _only_spacing_differs(old: str, new: str, at: int) -> bool:
    """Whether the next few hundred characters differ only in spacing. A later difference is another change."""
    here = old[at : at + 2] + new[at : at + 2]
    if len(here) == 4 and here.isascii() and not (here[0].isspace() or here[2].isspace()):
        return False
    old_bare, new_bare = (
        _SPACING.sub("", unicodedata.normalize("NFKC", text[max(at - 1, 0) : at + 600])) for text in (old, new)
    )
    return old_bare == new_bare or Prefix.similarity(old_bare, new_bare) >= 100


def _volatile_value(old_line: str, new_line: str, column: int) -> Naming | None:
    old_value, new_value = _value_at(old_line, column), _value_at(new_line, column)
    if not old_value or not new_value or old_value.start() != new_value.start():
        return None
    # Two unrelated lines can both have a number in the same place.
    old_frame, new_frame = _VOLATILE.sub("#", old_line), _VOLATILE.sub("#", new_line)
    if old_value.start() < 8 and Indel.normalized_similarity(old_frame, new_frame) < 0.7:
        return None
    kind = "id" if old_value.lastgroup != new_value.lastgroup else new_value.lastgroup
    return Naming(Change.VOLATILE_VALUE, _SUBJECTS[kind or "id"], old_value[0], new_value[0])


def _value_at(line: str, column: int) -> re.Match[str] | None:
    for match in _VOLATILE.finditer(line, max(column - 80, 0), column + 120):
        if match.start() <= column <= match.end():
            return match
    return None
