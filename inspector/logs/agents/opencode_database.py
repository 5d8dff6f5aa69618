"""Reads opencode's SQLite database, in the shape of its exports, without writing to it or beside it."""

import io
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from inspector.logs.exchange import Json, NoCallError, RecordError
from inspector.logs.sources import Source
from inspector.logs.values import mapping

_SESSIONS = "SELECT id, parent_id, directory, version FROM session ORDER BY time_created"
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = """
    SELECT message_id, json_remove(data, '$.state.output', '$.state.input', '$.state.metadata') FROM part
    WHERE session_id = ? AND json_valid(data)
    AND (json_extract(data, '$.type') = 'step-finish' OR json_extract(data, '$.state.time.compacted')) ORDER BY id
"""
_JOURNAL_MODE = slice(18, 20)  # of the file's header; a database in memory can have no write-ahead log


def sessions(stream: io.BufferedReader, source: Source) -> Iterator[tuple[Json, list[Json]]]:
    try:
        with closing(_connect(stream, source.path)) as database:
            for name, parent, folder, version in database.execute(_SESSIONS).fetchall():
                parts: defaultdict[str, list[Json]] = defaultdict(list)
                for message, data in database.execute(_PARTS, [name]):
                    parts[message].append(mapping(data))
                rows = database.execute(_MESSAGES, [name])
                messages = [{"info": mapping(data) | {"id": one}, "parts": parts[one]} for one, data in rows]
                yield {"id": name, "parentID": parent, "directory": folder, "version": version}, messages
    except sqlite3.Error as error:
        is_other = str(error).startswith("no such")
        what = "it does not have opencode's tables" if is_other else "it is locked or damaged"
        raise (NoCallError if is_other else RecordError)(f"this seems to be an SQLite database, but {what}") from error


def _connect(stream: io.BufferedReader, path: Path | None) -> sqlite3.Connection:
    if path and path.is_file() and _is_unpacked(stream, path):
        # While opencode runs, its newest rows are in the -wal file. Otherwise a reader must not create that file.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)
    content, database = bytearray(stream.read()), sqlite3.connect(":memory:")
    content[_JOURNAL_MODE] = b"\1\1"
    database.deserialize(content)
    return database


def _is_unpacked(stream: io.BufferedReader, path: Path) -> bool:
    with path.open("rb") as file:
        return stream.peek(16).startswith(file.read(16))
