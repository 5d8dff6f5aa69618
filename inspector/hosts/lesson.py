"""Something that the bills showed, for the report to say."""

from typing import NamedTuple


class Lesson(NamedTuple):
    model: str  # log text
    finding: str  # completes "The bills for MODEL show that"
