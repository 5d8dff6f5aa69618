"""Finds a call in its source again, since no request body is kept."""

import mmap
from collections.abc import Iterable
from dataclasses import replace
from tempfile import TemporaryFile
from typing import cast

from inspector.logs.exchange import Exchange, Logged
from inspector.logs.reader import read
from inspector.logs.sources import Source


def keep_copies_of_pipes(sources: Iterable[Source]) -> None:
    """Each in a private file that has no name and ends with the process."""
    for source in sources:
        if source.is_a_pipe:
            source.copy = TemporaryFile(buffering=0)  # noqa: SIM115


def read_again(source: Source, input_format: str | None, file: str, nth: int) -> Exchange | None:
    again = replace(source, copy=None)
    if source.copy:
        kept = mmap.mmap(source.copy.fileno(), 0, access=mmap.ACCESS_READ)
        again = replace(again, path=None, content=cast(bytes, kept))
    for item in read(again, input_format):
        if isinstance(item, Logged) and item.file == file and not (nth := nth - 1):
            return item.exchange
    return None
