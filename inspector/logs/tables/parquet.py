"""Parquet, through the optional pyarrow. A row's number stands in for its line."""

import io
import shutil
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from tempfile import TemporaryFile
from typing import Any

from inspector.logs.framing import NotJson, Record
from inspector.logs.tables.rows import record_of

OPENING = b"PAR1"
_ROWS_AT_ONCE = 64  # a row may hold a whole prompt
_NOT_INSTALLED = "this is a Parquet table, which needs the extra `parquet`, or pyarrow installed beside prompt-diff"


def rows_in(stream: io.BufferedReader) -> Iterator[Record | NotJson]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        yield NotJson(1, _NOT_INSTALLED)
        return
    number = 0
    with TemporaryFile() as copy:  # its index is at the end, which a pipe or a packed file cannot go back from
        shutil.copyfileobj(stream, copy)
        try:
            for batch in pyarrow.parquet.ParquetFile(copy).iter_batches(_ROWS_AT_ONCE):
                # Python has no times finer than a microsecond.
                columns = [
                    column.cast(pyarrow.string()) if pyarrow.types.is_timestamp(column.type) else column
                    for column in batch.columns
                ]
                for cells in zip(*(column.to_pylist() for column in columns), strict=True):
                    number += 1
                    yield record_of(number, zip(batch.schema.names, map(_as_json, cells), strict=True))
        except (pyarrow.ArrowException, OSError, ValueError):
            yield NotJson(number + 1, "the Parquet table is cut short or damaged from here on")


def _as_json(value: Any) -> Any:
    """A column of objects gives each of them the fields of all, with null where one had none."""
    if isinstance(value, list) and value and isinstance(value[0], tuple):  # a map
        value = {str(key): item for key, item in value}
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date) else value
