"""Opens an agent's SQLite database without writing to it or beside it."""

import io
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from inspector.logs.exchange import SHAPE_ERRORS, NoCallError, RecordError, reason_for
from inspector.logs.formats.kinds import Database, Found
from inspector.logs.sources import Source

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
_JOURNAL_MODE = slice(18, 20)  # of the file's header; a database in memory can have no write-ahead log
_SEEMS = "this seems to be an SQLite database, but"
_UNKNOWN = f"{_SEEMS} not that of a known coding agent; export its calls as CSV or JSON"


def calls_in(stream: io.BufferedReader, source: Source, kinds: Sequence[Database]) -> Iterator[Found]:
    """A call's number stands in for its line."""
    number = 0
    try:
        with closing(_connect(stream, source.path)) as database:
            database.row_factory = sqlite3.Row
            tables = {name for (name,) in database.execute(_TABLES)}
            kind = next((kind for kind in kinds if kind.recognises(tables)), None)
            if kind is None:
                yield 1, NoCallError(_UNKNOWN)
                return
            for found in kind.exchanges(database, tables):
                number += 1
                yield number, found
    except sqlite3.Error as error:
        is_other = str(error).startswith("no such")
        yield number + 1, NoCallError(_UNKNOWN) if is_other else RecordError(f"{_SEEMS} it is locked or damaged")
    except SHAPE_ERRORS as error:
        yield number + 1, RecordError(reason_for(error))


def _connect(stream: io.BufferedReader, path: Path | None) -> sqlite3.Connection:
    if path and path.is_file() and _is_unpacked(stream, path):
        # While the agent runs, its newest rows are in the -wal file. Otherwise a reader must not create that file.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)
    content, database = bytearray(stream.read()), sqlite3.connect(":memory:")
    content[_JOURNAL_MODE] = b"\1\1"
    database.deserialize(content)
    return database


def _is_unpacked(stream: io.BufferedReader, path: Path) -> bool:
    with path.open("rb") as file:
        return stream.peek(16).startswith(file.read(16))
