"""Tells a saved JSON report from a log."""

import re
from typing import Any

from inspector.basics.errors import InputError
from inspector.logs.exchange import Json
from inspector.logs.framing import Record, records
from inspector.logs.sources import Source
from inspector.logs.streams import open_source

_OPENING = re.compile(rb'\s*\{\s*"(?:version|assumptions)"\s*:')  # the second, if a tool has sorted its keys
_SURE_OPENING = re.compile(rb'\s*\{\s*"version"\s*:\s*\d+,\s*"(?:summary|selection)"\s*:')


def is_a_report(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and "version" in record
        and all(key in record for key in ("summary", "findings", "plan"))
    )


def saved_report(source: Source) -> Json | None:
    """The source must be one that can be read again."""
    with open_source(source) as stream:
        opening = stream.read(256)
    with open_source(source) as stream:
        first = next(records(stream), None) if _OPENING.match(opening) else None
    source.bytes_read = 0
    if isinstance(first, Record) and is_a_report(first.value):
        return dict(first.value)
    if _SURE_OPENING.match(opening) and not isinstance(first, Record):
        raise InputError(f"{source.name}: this report is cut short or damaged; save it again")
    return None
