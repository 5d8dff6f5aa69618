"""Reads large logs on the other cores, while the main process takes in what they hand over."""

import gc
import os
import pickle
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_64_intdigest as digest_of

from inspector.logs.exchange import Json, Logged, Unreadable
from inspector.logs.reader import read
from inspector.logs.sources import Source
from inspector.logs.values import dumps

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

LEAST_BYTES = 64 << 20  # less is read before a worker has started
_MOST_WORKERS = 4  # more would only wait for the main process
_BATCH_BYTES = 8 << 20
_BATCHES_AHEAD = 8
_HISTORIES = ("messages", "input", "contents")
_BYTES_BESIDE_A_BODY = 1000

Items = list[Logged | Unreadable]
_Share = list[Source]  # what a worker reads in a row


def is_worth_workers(sources: Sequence[Source]) -> bool:
    if not all(source.path and source.size is not None for source in sources):
        return False
    return _cores() > 1 and sum([source.size or 0 for source in sources]) >= LEAST_BYTES


def read_ahead(sources: Sequence[Source], input_format: str | None) -> Iterator[Items]:
    """All that the sources hold, in order."""
    from multiprocessing import get_context  # slow to load

    context, shares, pipes = get_context("spawn"), _shares(sources), []
    count = min(_cores(), _MOST_WORKERS, len(shares))
    with ExitStack() as stack:
        for rank in range(count):
            pipe, far_end = context.Pipe()
            pipes.append(stack.enter_context(pipe))
            worker = context.Process(target=_work, args=(shares[rank::count], input_format, far_end), daemon=True)
            with far_end, suppress(OSError):  # one that cannot start is like one that has stopped
                worker.start()
                stack.callback(worker.join)
                stack.callback(worker.kill)
        for share, pipe in zip(shares, cycle(pipes)):
            yield from _received(share, input_format, pipe)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _shares(sources: Sequence[Source]) -> list[_Share]:
    shares: list[_Share] = []
    room = 0
    for source in sources:
        if room <= 0:
            shares.append([])
            room = _BATCH_BYTES
        shares[-1].append(source)
        room -= source.size or 0
    return shares


def _items(share: _Share, input_format: str | None) -> Iterator[Logged | Unreadable]:
    for source in share:
        source.bytes_read = 0
        yield from read(source, input_format)


def _received(share: _Share, input_format: str | None, pipe: "Connection") -> Iterator[Items]:
    """Where its worker has stopped, this process reads on. If the log was the reason, it meets the same error."""
    count, is_last = 0, False
    while not is_last:
        try:
            items, positions, is_last = pipe.recv()
        except (EOFError, OSError):
            yield from ([item] for item in islice(_items(share, input_format), count, None))
            return
        for source, position in zip(share, positions, strict=True):
            source.bytes_read = position
        count += len(items)
        yield items


def _work(shares: Sequence[_Share], input_format: str | None, pipe: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process answers Ctrl+C
    gc.set_threshold(100_000)
    on_their_way: deque[Future[None]] = deque()
    with suppress(Exception), ThreadPoolExecutor(1) as sender:  # after any error, the main process takes over
        for share in shares:
            for message in _messages(share, input_format):
                on_their_way.append(sender.submit(pipe.send_bytes, pickle.dumps(message)))
                if len(on_their_way) > _BATCHES_AHEAD:
                    on_their_way.popleft().result()


def _messages(share: _Share, input_format: str | None) -> Iterator[tuple[Items, list[int], bool]]:
    """Each has a batch, how far each source has been read, and whether it is the last."""
    batch = _Batch()
    for item in _items(share, input_format):
        batch.add(item)
        if batch.size >= _BATCH_BYTES:
            yield batch.items, [source.bytes_read for source in share], False
            batch = _Batch()
    yield batch.items, [source.bytes_read for source in share], True


class _Batch:
    """Equal parts of its bodies become one object, which is handed over once."""

    def __init__(self) -> None:
        self.items: Items = []
        self.size = 0
        self._parts: dict[int, Any] = {}

    def add(self, item: Logged | Unreadable) -> None:
        self.items.append(item)
        self.size += _BYTES_BESIDE_A_BODY
        if isinstance(item, Logged) and item.exchange.body:
            item.exchange.body = self._with_shared_parts(item.exchange.body)

    def _with_shared_parts(self, body: Json) -> Json:
        shared = {}
        for key, value in body.items():
            is_a_history = key in _HISTORIES and isinstance(value, list)
            shared[key] = list(map(self._shared, value)) if is_a_history else self._shared(value)
        return shared

    def _shared(self, value: Any) -> Any:
        text = dumps(value)
        self.size += len(text)
        return self._parts.setdefault(digest_of(text), value)
