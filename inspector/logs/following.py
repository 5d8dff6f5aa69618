"""Watches folders for logs that appear or change."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from inspector.logs.exchange import Logged, Unreadable
from inspector.logs.sources import LINE_SUFFIXES, Source, logs_in

_SETTLED_SECONDS = 0.5  # a younger document may be half written

Items = Iterator[Logged | Unreadable]


def grows(source: Source) -> bool:
    """Whether it is followed from its end. Any other file in a folder is read anew when it changes."""
    return not source.in_folder or source.name.endswith(LINE_SUFFIXES)


class Folders:
    def __init__(self, names: Iterable[str], known: Iterable[Source], read: Callable[[Source], Items]) -> None:
        self.folders = [Path(name) for name in names if os.path.isdir(name)]
        self._read = read
        self._sources = {source.name: source for source in known}
        self._followed: set[tuple[int, int] | None] = set()
        self._note_followed()
        self._versions: dict[str, tuple[float, int]] = {}
        self._calls: dict[str, int] = {}
        self._reported: set[Unreadable] = set()

    def new_sources(self) -> list[Source]:
        """A followed log that rotation gave another name is not new."""
        self._note_followed()
        names = [name for folder in self.folders for name in logs_in(folder) if name not in self._sources]
        found = [Source(name, Path(name), 0, in_folder=True) for name in names if _identity(name) not in self._followed]
        self._sources.update((source.name, source) for source in found)
        self._note_followed()
        return found

    def _note_followed(self) -> None:
        self._followed.update(_identity(name) for name, source in self._sources.items() if grows(source))

    def new_in_documents(self) -> Items:
        for source in self._sources.values():
            if not grows(source) and self._has_changed(source):
                yield from self._unseen(source)
                source.caught_up = True

    def _has_changed(self, source: Source) -> bool:
        with suppress(OSError):
            status = os.stat(source.name)
            version = status.st_mtime, status.st_size
            if self._versions.get(source.name) != version and abs(time.time() - status.st_mtime) > _SETTLED_SECONDS:
                self._versions[source.name] = version
                return True
        return False

    def _unseen(self, source: Source) -> Items:
        """A tool that saves a document again adds its new calls at the end."""
        calls = 0
        for item in self._read(source):
            if isinstance(item, Unreadable):
                if item not in self._reported:
                    self._reported.add(item)
                    yield item
            elif (calls := calls + 1) > self._calls.get(source.name, 0):
                self._calls[source.name] = calls
                yield item


def _identity(name: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(name)
        return status.st_dev, status.st_ino
    return None
