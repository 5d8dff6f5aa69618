"""The rows of a diff. Text is read only for rows that are shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

CharRange = tuple[int, int]


class RowKind(Enum):
    SAME = auto()
    CHANGED = auto()
    MOVED = auto()
    HEADING = auto()
    FOLD = auto()
    BREAKPOINT = auto()
    HEX = auto()


@dataclass(slots=True)
class Cell:
    text: str  # log text, not yet made safe
    reach: float | None = None  # estimated tokens in front of it, which tell how it was billed
    line: int | None = None
    spans: tuple[CharRange, ...] = ()  # what differs
    sent_from: int | None = None  # the character from which on this is the request's own text, as it was sent


class Hidden(NamedTuple):
    """What a fold stands for."""

    tokens: float  # estimated
    what: str


@dataclass(slots=True, eq=False)
class Row:
    kind: RowKind
    left: Cell | None
    right: Cell | None
    unfold: "Callable[[], Iterable[Row]] | None" = None
    hides: Hidden | None = None
    diverges_at: int | None = None  # the character, on the row of the first difference
    folded_from: "Row | None" = None
    wraps: dict[tuple[int, int], list[int]] | None = field(default=None, repr=False)

    @property
    def differs(self) -> bool:
        return self.kind in (RowKind.CHANGED, RowKind.MOVED)
