"""Loads logs in the background, and offers the latest analysis to whoever asks."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, repeat
from queue import Empty, Full, Queue

from inspector.analysis.loading import Loader
from inspector.analysis.result import Analysis
from inspector.costs.listed import load_prices_meanwhile
from inspector.logs.exchange import Logged, Unreadable
from inspector.logs.following import Follower, Revision
from inspector.text.indexing import GrowingLog

FOLLOWING = "following"
_FIRST_SLICE_SECONDS = 0.08
_LEAST_PAUSE_SECONDS = 0.25
_BURST_SECONDS = 0.02
_PAUSE_FACTOR = 3  # a snapshot may take a quarter of the loading time
_QUEUED_RECORDS = 32
_PLANNED_AT_ONCE = 200  # requests; a larger log is shown while its plan is worked out
_WATCH_SECONDS = 0.25
_END = None


class _ClosedError(BaseException):
    """It is no fault, so nothing that catches faults may stop it."""


@dataclass(frozen=True)
class Snapshot:
    analysis: Analysis
    loading: bool = False  # its verdicts are provisional
    planned: bool = True  # its plan is ready, so asking for it does not block

    @property
    def settled(self) -> bool:
        return self.planned and not self.loading


class Feed:
    """The threads are daemons, so that quitting never waits for a pipe."""

    def __init__(self, loader: Loader) -> None:
        self.loader = loader
        self.latest: Snapshot | None = None
        self.error: Exception | None = None
        self._queue: Queue[Logged | Unreadable | Revision | None] = Queue(_QUEUED_RECORDS)
        self._published = threading.Event()
        self._resumed = threading.Event()
        self._is_closed = False
        self._has_ended = False
        self._has_caught_up = False
        self._growing = GrowingLog(loader.store)
        load_prices_meanwhile()
        self._start(self._follow if loader.is_following else self._read_all)
        self._start(self._work)

    @property
    def status(self) -> str:
        """How far loading has come. Empty once the figures are final."""
        if self.latest and not self.latest.loading:
            return "" if self.latest.planned else "trying fixes"
        if self._has_caught_up:
            missing = [one.name for one in self.loader.sources if one.path and not one.size and not one.path.exists()]
            return f"waiting for {missing[0]}" if missing else FOLLOWING
        fraction = self.loader.fraction_read
        return (
            "reading; verdicts are provisional"
            if fraction is None
            else f"loading {min(fraction, 0.99):.0%}; provisional"
        )

    def wait_for_first(self, seconds: float) -> None:
        self._published.wait(seconds)

    def resume(self) -> None:
        """After its first snapshot the feed waits for this, so that the screen can start at full speed."""
        self._resumed.set()

    def close(self) -> None:
        """Ends the threads, except one that waits for a pipe."""
        self._is_closed = True
        self.resume()

    def _start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except _ClosedError:
                pass
            except Exception as error:  # handed to the thread that can show it
                self.error = error
                self._published.set()
                self.close()

        threading.Thread(target=run, daemon=True).start()

    def _stop_if_closed(self) -> None:
        if self._is_closed:
            raise _ClosedError

    def _pass_on(self, items: Iterable[Logged | Unreadable | Revision | None]) -> None:
        for item in items:
            while True:
                self._stop_if_closed()
                with suppress(Full):
                    self._queue.put(item, timeout=_WATCH_SECONDS)
                    break

    def _read_all(self) -> None:
        for source in self.loader.sources:
            self._pass_on(self.loader.items(source))
        self._pass_on([_END])

    def _follow(self) -> None:
        loader = self.loader
        for pipe in [source for source in loader.sources if source.is_a_pipe]:
            revisions = map(Revision, zip(repeat(pipe), count()), loader.items(pipe))
            self._start(partial(self._pass_on, revisions))
        follower = Follower(loader.names, loader.sources, loader.items)
        while not self._is_closed:
            self._pass_on(follower.revisions())
            self._has_caught_up = True
            time.sleep(_WATCH_SECONDS)

    def _work(self) -> None:
        due, unpublished = time.monotonic() + _FIRST_SLICE_SECONDS, False
        # A pause in reading a file is only a slow record, and no time to make a plan for a part of the log.
        may_rest = self.loader.is_following or self.loader.fraction_read is None
        while True:
            self._stop_if_closed()
            try:
                item = self._queue.get(timeout=_FIRST_SLICE_SECONDS)
            except Empty:
                if may_rest and (unpublished or (self.latest and not self.latest.planned)):
                    self._publish(idle=True, changed=unpublished)
                    unpublished = False
                continue
            if item is None:
                break
            if isinstance(item, Revision):
                self.loader.revise(item)
            else:
                self.loader.add(item)
            if not unpublished:  # records come in bursts, and one snapshot will do for all of a burst
                due = max(due, time.monotonic() + _BURST_SECONDS)
            unpublished = True
            if (began := time.monotonic()) >= due:
                self._publish(idle=False, changed=True)
                unpublished = False
                due = time.monotonic() + max(_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR * (time.monotonic() - began))
                self._resumed.wait()
        self._has_ended = True
        self.loader.require_calls()
        self._publish(idle=True, changed=True)

    def _publish(self, idle: bool, changed: bool) -> None:
        ended = self._has_ended
        if changed or self.latest is None:
            analysis = self.loader.analyse(self._stop_if_closed, self._growing)
        else:
            analysis = self.latest.analysis
        if ended:
            analysis.check_questions()
        analysis.prepare()
        snapshot = Snapshot(analysis, loading=not ended, planned=False)
        if idle and len(analysis.timeline) > _PLANNED_AT_ONCE:
            self._offer(snapshot)
        if idle:
            analysis.prepare_plan()
            analysis.prepare_shapes()
        self._offer(replace(snapshot, planned=idle))

    def _offer(self, snapshot: Snapshot) -> None:
        self.latest = snapshot
        self._published.set()
