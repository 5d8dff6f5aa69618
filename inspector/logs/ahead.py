"""Reads a large heap of transcripts on the other cores. Their calls have no bodies, so they are cheap to hand over."""

import gc
import os
import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

from inspector.logs.exchange import Logged, Unreadable
from inspector.logs.reader import read
from inspector.logs.sources import Source

LEAST_BYTES = 64 << 20  # less is read before a worker has started
_MOST_WORKERS = 8
_FILES_AT_ONCE = 2

Items = list[Logged | Unreadable]


def is_worth_workers(sources: Sequence[Source], input_format: str | None) -> bool:
    """The first file stands for all, since a worker's look at a request log is wasted."""
    if len(sources) < 2 or not all(source.path and source.size is not None for source in sources):
        return False
    if _cores() == 1 or sum([source.size or 0 for source in sources]) < LEAST_BYTES:
        return False
    return _without_bodies(replace(sources[0]), input_format) is not None


def read_ahead(sources: Sequence[Source], input_format: str | None) -> Iterator[Items | None]:
    """For each source in turn, all that it holds, or None for one that the caller has to read."""
    from concurrent.futures import ProcessPoolExecutor  # slow to load
    from multiprocessing import get_context

    workers = min(_cores(), _MOST_WORKERS, len(sources))
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
    try:
        yield from pool.map(_without_bodies, sources, repeat(input_format), chunksize=_FILES_AT_ONCE)
    finally:
        pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process answers Ctrl+C
    gc.set_threshold(100_000)


def _without_bodies(source: Source, input_format: str | None) -> Items | None:
    items: Items = []
    for item in read(source, input_format):
        if isinstance(item, Logged) and item.exchange.body is not None:
            return None
        items.append(item)
    return items
