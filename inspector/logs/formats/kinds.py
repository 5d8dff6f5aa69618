"""The ways in which a format can take a source."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from inspector.logs.exchange import Exchange, Json, RecordError
from inspector.logs.sources import Source

if TYPE_CHECKING:
    from sqlite3 import Connection

Found = tuple[int, Exchange | RecordError]  # with its line, or what stands in for one


class RecordReader(Protocol):
    def take(self, line: int, record: Json) -> Iterable[Found]: ...

    def finish(self) -> Iterable[Found]: ...


class LineReader(Protocol):
    def take(self, line: int, text: str) -> Iterable[Found]: ...

    def finish(self) -> Iterable[Found]: ...


@dataclass(frozen=True, eq=False)
class EachRecord:
    """JSON records that stand alone. `is_a_part` tells the files of a folder that are read through another."""

    recognises: Callable[[Json], bool]
    exchanges: Callable[[Json, Source], Iterable[Exchange | RecordError]]
    is_a_part: Callable[[Source], bool] | None = None


@dataclass(frozen=True, eq=False)
class RecordsInOrder:
    """JSON records that build on earlier ones. A source gets a reader at the first that is recognised.

    From there on, the reader also takes the records that only the last format would.
    """

    recognises: Callable[[Json], bool]
    reader: Callable[[Source], RecordReader]
    is_a_part: Callable[[Source], bool] | None = None
    renames_calls: bool = False  # a later record can give a title to earlier calls, so they wait for the file's end


@dataclass(frozen=True, eq=False)
class LinesInOrder:
    """Lines that are no JSON."""

    recognises: Callable[[str], bool]
    reader: Callable[[Source], LineReader]


@dataclass(frozen=True, eq=False)
class WholeSource:
    """A source that is not framed as JSON, known by its first bytes."""

    recognises: Callable[[bytes], bool]
    exchanges: Callable[[io.BufferedReader, Source], Iterable[Found]]


@dataclass(frozen=True, eq=False)
class Database:
    """An SQLite database, known by the names of its tables."""

    recognises: Callable[[set[str]], bool]
    exchanges: Callable[["Connection", set[str]], Iterable[Exchange | RecordError]]


Kind = EachRecord | RecordsInOrder | LinesInOrder | WholeSource | Database
Format = tuple[Kind, ...]  # a tool may save the same calls in several ways
