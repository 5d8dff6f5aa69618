"""Finds a call in its source again, since no request body is kept."""

import mmap
from collections import Counter
from collections.abc import Iterable, Iterator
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


def read_again(source: Source, input_format: str | None) -> Iterator[tuple[tuple[str, int], Exchange]]:
    """Each call, with its file and its place among that file's calls."""
    again, calls_in = replace(source, copy=None), Counter[str]()
    if source.copy:
        kept = mmap.mmap(source.copy.fileno(), 0, access=mmap.ACCESS_READ)
        again = replace(again, path=None, content=cast(bytes, kept))
    for item in read(again, input_format):
        if isinstance(item, Logged):
            calls_in[item.file] += 1
            yield (item.file, calls_in[item.file]), item.exchange
