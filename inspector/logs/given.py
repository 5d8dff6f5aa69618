"""Makes sources of what a program passes: paths, and records that it holds in memory."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from inspector.basics.errors import InputError
from inspector.logs.sources import STDIN, Source, find_sources

Log = str | os.PathLike[str] | Mapping[str, Any] | Source
Logs = Log | Iterable[Log]
RECORDS = "records"


def sources_of(
    logs: Logs, stdin_descriptor: int | None = None, may_fill: bool = False
) -> tuple[list[str], list[Source]]:
    """The names as given, and the sources. A record is copied as it comes, since its owner may change it later."""
    paths, ready, lines = [], [], bytearray()
    if isinstance(logs, str | os.PathLike | Mapping | Source):
        logs = [logs]
    for log in logs:
        if isinstance(log, Source):
            ready.append(log)
        elif isinstance(log, str | os.PathLike):
            paths.append(os.fspath(log))
        else:
            lines += _line(log)
    if lines:
        ready.append(Source(RECORDS, None, len(lines), content=bytes(lines)))
    if not paths and not ready:
        raise InputError("no log was given")
    names = ["stdin" if path == STDIN else path for path in paths] + [source.name for source in ready]
    return names, find_sources(paths, stdin_descriptor, may_fill) + ready


def _line(record: object) -> bytes:
    try:
        return orjson.dumps(record, _plain, orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InputError(f"a record cannot be written as JSON: {error.__cause__ or error}") from None


def _plain(value: Any) -> Any:
    """An SDK sends the objects of an earlier reply as this."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ in ("NotGiven", "Omit"):
        return None
    raise TypeError(f"it holds a {type(value).__name__}")
