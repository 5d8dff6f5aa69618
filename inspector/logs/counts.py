"""Usage from token counts that stand under a logger's own names, such as the columns of a table."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from inspector.logs.exchange import Json, Usage
from inspector.logs.usage import usage_of_counts
from inspector.logs.values import number

NO_INPUT_COUNT = "the count of input tokens is missing or is not a plain number, so this call is not counted"
# Matched against a name in lower case, without its separators and the words that any count may have.
_KINDS = {
    "input": re.compile(r"input|prompt|in"),
    "read": re.compile(r"(input|prompt)?(cached|cachereads?|cachehit|cachedread)(input|prompt|content)?"),
    "write": re.compile(r"(input|prompt)?cache(writes?|creation)(input)?"),
    "output": re.compile(r"output|completion|out"),
    "total": re.compile(r"total"),
}
_FILLING = re.compile(r"[^a-z]|^usage|^num|tokens?|count|details")
_IN_THOUSANDS = re.compile(r"\d{1,3}(?:[.,'\s]\d{3})+")  # as a spreadsheet shows them; a count has no fraction


class Counts(NamedTuple):
    input: int | None = None
    read: int | None = None
    write: int | None = None
    output: int | None = None
    total: int | None = None

    def usage(self, apart: bool = False) -> Usage | None:
        """`apart` says that the input leaves out the cache, where the figures allow both."""
        return usage_of_counts(self.input, self.read, self.write, output=self.output, total=self.total, apart=apart)


def counts_in(fields: Json) -> Counts:
    found: dict[str, int] = {}
    for name, kind in names_of_counts(tuple(fields)).items():
        if (count := _count(fields[name])) is not None:
            found[kind] = max(count, found.get(kind, 0))
    return Counts(**found)


@lru_cache(maxsize=1024)
def names_of_counts(names: tuple[str, ...]) -> dict[str, str]:
    """Each with its field of `Counts`."""
    return {
        name: kind
        for name in names
        if "token" in name.lower()
        for kind, pattern in _KINDS.items()
        if pattern.fullmatch(_FILLING.sub("", name.lower()))
    }


def lacks_its_input(fields: Json) -> bool:
    """Whether these are a call's counts, of which that of the input is missing or is no number."""
    given = {kind for name, kind in names_of_counts(tuple(fields)).items() if fields[name]}
    is_a_calls = "read" in given or "input" in names_of_counts(tuple(fields)).values()
    return bool(given) and is_a_calls and counts_in(fields).input is None


def usages_of_one_run(calls: Sequence[Counts]) -> Iterator[Usage | None]:
    """An input count may leave out the writes, or the reads too. What one call's figures show holds for all."""
    without_reads = any((call.read or 0) > call.input for call in calls if call.input is not None)
    without_writes = any((call.read or 0) + (call.write or 0) > call.input for call in calls if call.input is not None)
    for call in calls:
        if call.input is not None and without_writes and not without_reads:
            call = call._replace(input=call.input + (call.write or 0))
        yield call._replace(total=None).usage(apart=without_reads)


def _count(value: Any) -> int | None:
    if type(value) is str and _IN_THOUSANDS.fullmatch(value):
        return int(re.sub(r"\D", "", value))
    return None if (count := number(value)) is None else int(count)
