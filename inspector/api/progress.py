"""A progress bar on standard error, for runs that take more than a moment."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from inspector.analysis.loading import Loader

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_LAST_SHOWN = 0.95  # the fixes are still to be tried
_READING_SHARE = 0.5  # of the bar; the replay takes the rest


@contextmanager
def progress_bar(loader: Loader) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each record read and each request replayed."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), console=Console(stderr=True), transient=True
    )
    task = bar.add_task("", total=None)
    due = time.monotonic() + _QUIET_SECONDS

    def advance() -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        due = time.monotonic() + _REDRAW_SECONDS
        if not bar.live.is_started:
            shown.enter_context(bar)
        if loader.replayed:
            done = _READING_SHARE + (1 - _READING_SHARE) * loader.replayed / loader.requests
            bar.update(
                task, description=f"Replaying {loader.requests:,} requests", total=1, completed=min(done, _LAST_SHOWN)
            )
        elif (read := loader.fraction_read) is not None:
            bar.update(task, description=f"Read {loader.requests:,} requests", total=1, completed=read * _READING_SHARE)
        else:
            bar.update(task, description=f"Read {loader.requests:,} requests")

    with ExitStack() as shown:
        yield advance
