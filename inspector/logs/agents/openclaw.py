"""OpenClaw's database. Its entries are pi's, and so pi.py reads the session files of older versions."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from inspector.logs.agents.pi import OPENCLAW, Session
from inspector.logs.entries import from_each
from inspector.logs.exchange import Exchange, Json, RecordError
from inspector.logs.formats.kinds import Database, RecordsInOrder
from inspector.logs.values import mapping

if TYPE_CHECKING:
    from sqlite3 import Connection

_SESSIONS = "SELECT session_id FROM transcript_events GROUP BY session_id ORDER BY min(created_at)"
_EVENTS = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"


def in_database(database: "Connection", tables: set[str]) -> Iterator[Exchange | RecordError]:
    for (name,) in database.execute(_SESSIONS).fetchall():
        yield from _calls(database, name)


def _calls(database: "Connection", name: str) -> list[Exchange | RecordError]:
    session = Session(name, OPENCLAW)

    def in_row(row: Any) -> list[Exchange | RecordError]:
        return [found for _, found in session.take(row["seq"], _entry(dict(row)))]

    return list(from_each(database.execute(_EVENTS, [name]), in_row))


def _entry(row: Json) -> Json:
    if entry := mapping(row["event_json"] or _unpacked(row.get("event_zstd") or b"")):
        return entry
    raise RecordError("an entry of the transcript is damaged")


def _unpacked(frame: bytes) -> str:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        return zstd.decompress(frame).decode()
    except zstd.ZstdError:
        return ""


FORMAT = (
    Database(lambda tables: "transcript_events" in tables, in_database),
    # Only for a user who names this format.
    RecordsInOrder(lambda record: False, lambda source: Session(source.name, OPENCLAW), renames_calls=True),
)
