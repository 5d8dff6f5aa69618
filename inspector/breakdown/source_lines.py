"""Finds the line of the user's code that writes a slot. A doubtful match is kept apart from a sure one."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import rignore

from inspector.diagnosis.variables import Variable

_LARGEST_FILE = 1 << 20
_OTHERS_CODE = ("node_modules", "site-packages")
_LEAST_LETTERS = 4
_TELLING_LETTERS = 12  # a line of the prompt with this many is no chance match
_MOST_DOUBTFUL = 3
_MOST_LINES_TRIED = 40
_PIECE = 40  # characters of a line of the prompt; a whole line may be wrapped in the code
# What follows the label where a value is filled in: a placeholder, or the end of a literal and an operator.
_FILLED_IN = r"""(?:\s|\\n)*(?:\\?["'`\[(#])?(?:\{|\$[\w{(]|%[\w(.]|<%|\\\()|(?:[ \t]|\\n)*["'`]{1,3}\s*[+.,)<&|]"""
_COMMENT = re.compile(r"\s*(?:#\s|//|/\*|\*\s|--\s)")
_NO_CODE = re.compile(
    r"(?:^|[/_.-])(?:tests?|specs?|fixtures?|snapshots?|docs?|examples?|readme|changelog)[/_.-]", re.I
)


class SourceLine(NamedTuple):
    file: str
    line: int


class SourceMatch(NamedTuple):
    """At most one of the two is given."""

    sure: SourceLine | None
    doubtful: tuple[SourceLine, ...]


class Sought(NamedTuple):
    variable: Variable
    constant_lines: Sequence[str]  # of its family


class _Match(NamedTuple):
    fills_in: bool  # and does not just have the label
    is_code: bool
    shared_lines: int
    place: SourceLine


def find_lines(folder: Path, sought: Sequence[Sought], logs: Collection[Path]) -> list[SourceMatch]:
    patterns = [_pattern(one.variable.label) for one in sought]
    matches: list[list[_Match]] = [[] for _ in sought]
    if not any(patterns):
        return list(map(_best_of, matches))
    for file in _files(folder, logs):
        try:
            text = file.read_text(encoding="utf-8", errors="replace")
        except OSError:
            continue
        for one, pattern, own in zip(sought, patterns, matches, strict=True):
            if pattern and (lines := list(_lines_with(text, pattern, one.variable.label))):
                is_code = not _NO_CODE.search(file.relative_to(folder).as_posix())
                shared = _shared_lines(text, one)
                own += [_Match(fills_in, is_code, shared, SourceLine(str(file), line)) for line, fills_in in lines]
    return list(map(_best_of, matches))


def _files(folder: Path, logs: Collection[Path]) -> Iterator[Path]:
    for file in rignore.walk(
        folder,
        ignore_hidden=True,
        require_git=False,
        max_filesize=_LARGEST_FILE,
        should_exclude_entry=lambda path: path.name in _OTHERS_CODE,
    ):
        if file.is_file() and file.resolve() not in logs:
            yield file


def _letters(label: str) -> int:
    return sum(map(str.isalpha, label))


def _pattern(label: str) -> re.Pattern[str] | None:
    if _letters(label) < _LEAST_LETTERS:
        return None
    spelled = re.sub(r"""["']""", lambda quote: rf"\\?{quote[0]}", re.escape(label.removeprefix("…")))
    return re.compile(f"{spelled}(?P<value>{_FILLED_IN})?")


def _lines_with(text: str, pattern: re.Pattern[str], label: str) -> Iterator[tuple[int, bool]]:
    """The numbers of the lines that hold the label, each with whether it fills in a value."""
    for match in pattern.finditer(text):
        in_front = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        ends_a_word = (
            label[0].isalnum() and in_front.removesuffix("\\n")[-1:].isalnum() and not in_front.endswith("\\n")
        )
        if not ends_a_word and not _COMMENT.match(in_front):
            yield text.count("\n", 0, match.start()) + 1, match["value"] is not None


def _shared_lines(text: str, sought: Sought) -> int:
    lines = [line for line in sought.constant_lines if sought.variable.label.removeprefix("…") not in line]
    return sum([line[:_PIECE] in text for line in lines[:_MOST_LINES_TRIED] if _letters(line) >= _TELLING_LETTERS])


def _best_of(matches: list[_Match]) -> SourceMatch:
    """Sure is the only line of code that fills it in, or the only one with more of the prompt in its file."""
    ranked = sorted(set(matches), key=lambda one: (not one.fills_in, not one.is_code, -one.shared_lines, one.place))
    likely = [one for one in ranked if one.fills_in and one.is_code]
    if len(likely) == 1 or (likely and likely[0].shared_lines and not likely[1].shared_lines):
        return SourceMatch(likely[0].place, ())
    return SourceMatch(sure=None, doubtful=tuple([one.place for one in (likely or ranked)[:_MOST_DOUBTFUL]]))
