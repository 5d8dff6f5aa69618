"""Reads the entries of a document one by one, so that a damaged one is listed and does not cost the others."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from inspector.logs.exchange import SHAPE_ERRORS, Exchange, RecordError, reason_for


def from_each(
    entries: Iterable[Any], read: Callable[[Any], Iterable[Exchange | RecordError]]
) -> Iterator[Exchange | RecordError]:
    for entry in entries:
        try:
            yield from read(entry)
        except SHAPE_ERRORS as error:
            yield RecordError(reason_for(error))
