"""Loads logs in the background, and offers the latest analysis to whoever asks."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from queue import Empty, Queue

from inspector.analysis import Analysis
from inspector.loading import Loader
from inspector.logs.exchange import Logged, Unreadable
from inspector.logs.sources import Source

_FIRST_SLICE_SECONDS = 0.08
_LEAST_PAUSE_SECONDS = 0.25
_PAUSE_FACTOR = 3  # a snapshot may take a quarter of the loading time
_QUEUED_RECORDS = 32
_PLANNED_AT_ONCE = 200  # requests; a larger log is shown while its plan is worked out
_END = None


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
        self._queue: Queue[Logged | Unreadable | Exception | None] = Queue(_QUEUED_RECORDS)
        self._published = threading.Event()
        self._resumed = threading.Event()
        groups = [[source] for source in loader.sources] if loader.options.follow else [loader.sources]
        self._readers = len(groups)
        for group in groups:
            threading.Thread(target=self._read, args=(group,), daemon=True).start()
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def status(self) -> str:
        """How far loading has come. Empty once it is over."""
        if self.latest and not self.latest.loading:
            return ""
        sources, fraction = self.loader.sources, self.loader.fraction_read
        if self.loader.options.follow and all(source.caught_up for source in sources):
            return "following"
        return "reading; verdicts are provisional" if fraction is None else f"loading {fraction:.0%}; provisional"

    def wait_for_first(self, seconds: float) -> None:
        self._published.wait(seconds)

    def resume(self) -> None:
        """After its first snapshot the feed waits for this, so that the screen can start at full speed."""
        self._resumed.set()

    def _read(self, sources: Sequence[Source]) -> None:
        try:
            for source in sources:
                for item in self.loader.items(source):
                    self._queue.put(item)
        except Exception as error:  # handed to the thread that can show it
            self._queue.put(error)
        self._queue.put(_END)

    def _work(self) -> None:
        try:
            self._load()
        except Exception as error:  # as above
            self.error = error
        self._published.set()

    def _load(self) -> None:
        due, unpublished = time.monotonic() + _FIRST_SLICE_SECONDS, False
        while self._readers:
            try:
                item = self._queue.get(timeout=_FIRST_SLICE_SECONDS)
            except Empty:
                if unpublished or (self.latest and not self.latest.planned):
                    self._publish(idle=True, changed=unpublished)
                    unpublished = False
                continue
            if isinstance(item, Exception):
                raise item
            if item is _END:
                self._readers -= 1
                continue
            self.loader.add(item)
            unpublished = True
            if (began := time.monotonic()) >= due:
                self._publish(idle=False, changed=True)
                unpublished = False
                due = time.monotonic() + max(_LEAST_PAUSE_SECONDS, _PAUSE_FACTOR * (time.monotonic() - began))
                self._resumed.wait()
        self.loader.require_calls()
        self._publish(idle=True, changed=True)

    def _publish(self, idle: bool, changed: bool) -> None:
        ended = not self._readers
        analysis = self.loader.analyse() if changed or self.latest is None else self.latest.analysis
        if ended:
            analysis.check_questions()
        analysis.prepare()
        snapshot = Snapshot(analysis, loading=not ended, planned=False)
        if idle and len(analysis.timeline) > _PLANNED_AT_ONCE:
            self._offer(snapshot)
        if idle:
            analysis.prepare_plan()
        self._offer(replace(snapshot, planned=idle))

    def _offer(self, snapshot: Snapshot) -> None:
        self.latest = snapshot
        self._published.set()
