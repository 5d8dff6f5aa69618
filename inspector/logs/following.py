"""Reads files again as they change, and finds new ones in folders. An idle file costs one `stat` for each look."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from inspector.basics.errors import InputError
from inspector.logs.exchange import Logged, Unreadable
from inspector.logs.sources import Source, is_named_as_a_document, logs_in

_EDGE_BYTES = 256  # at each end of a file, by which it is known again

Read = Callable[[Source], Iterator[Logged | Unreadable]]


class Revision(NamedTuple):
    """What a log now holds at one place, which replaces whatever was read there before."""

    place: tuple[object, int]  # the log, and the number of items in front
    item: Logged | Unreadable | None


class _Bookmark(NamedTuple):
    """The start of a line, with the numbers of lines and of items in front of it."""

    offset: int = 0
    lines: int = 0
    items: int = 0


@dataclass(eq=False)
class _Log:
    """It stays the same log when rotation gives its file another name."""

    inode: int = 0
    size: int = 0
    edges: bytes = b""
    items: int = 0
    bookmark: _Bookmark = _Bookmark()  # noqa: RUF009

    def goes_on_in(self, path: Path) -> bool:
        return _edges(path, self.size) == self.edges


class Follower:
    """Adds the files that it finds to `sources`."""

    def __init__(self, names: Iterable[str], sources: list[Source], read: Read) -> None:
        self._names, self._sources, self._read = names, sources, read
        self._logs: dict[str, _Log] = {}
        self._by_inode: dict[int, _Log] = {}
        self._versions: dict[str, object] = {}

    def revisions(self) -> Iterator[Revision]:
        """Since the last look."""
        known = {source.name for source in self._sources}
        found = [file for name in self._names if os.path.isdir(name) for file in logs_in(Path(name))]
        self._sources += [Source(file, Path(file), 0, in_folder=True) for file in found if file not in known]
        for source in self._sources:
            if source.path and not source.is_a_pipe and os.path.isfile(source.path):
                try:
                    yield from self._in_file(source, source.path)
                except (OSError, InputError):
                    if os.path.isfile(source.path):  # otherwise rotation took it away just now
                        raise

    def _in_file(self, source: Source, path: Path) -> Iterator[Revision]:
        status = path.stat()
        version = status.st_ino, status.st_mtime_ns, status.st_size, _journal_time(path)
        if self._versions.get(source.name) == version:
            return
        self._versions[source.name] = version
        log = self._logs.get(source.name) or _Log()
        if not log.goes_on_in(path):
            if is_named_as_a_document(path.name):
                log.bookmark = _Bookmark()
            else:
                yield from self._last_lines(log, source, path)
                log = _Log()
        renamed = self._by_inode.get(status.st_ino)
        if not log.size and renamed and renamed.goes_on_in(path):
            log = renamed
        self._logs[source.name] = self._by_inode[status.st_ino] = log
        yield from self._from_the_bookmark(log, source, path)

    def _last_lines(self, log: _Log, source: Source, path: Path) -> Iterator[Revision]:
        """Those that were written to a log just before it was rotated."""
        for name in os.listdir(path.parent):
            with suppress(OSError):
                if (renamed := path.parent / name).stat().st_ino == log.inode and log.goes_on_in(renamed):
                    yield from self._from_the_bookmark(log, source, renamed)

    def _from_the_bookmark(self, log: _Log, source: Source, path: Path) -> Iterator[Revision]:
        status, start = path.stat(), log.bookmark
        log.inode, log.size, log.edges = status.st_ino, status.st_size, _edges(path, status.st_size)
        rest = replace(source, path=path, size=log.size, offset=start.offset, bytes_read=start.offset)
        count = items_in_front = start.items
        line = start.lines + 1
        for item in self._read(rest):
            if isinstance(item, Logged):
                item = item.replace(line=item.line + start.lines)
                if item.line > line:
                    line, items_in_front = item.line, count
            else:
                item = item._replace(line=item.line + start.lines)
            source.size, source.bytes_read = log.size, rest.bytes_read
            yield Revision((log, count), item)
            count += 1
        yield from (Revision((log, gone), None) for gone in range(count, log.items))
        log.items = count
        log.bookmark = _moved_on(start, path, line, items_in_front) if rest.lines_stand_alone else _Bookmark()


def _moved_on(bookmark: _Bookmark, path: Path, line: int, items: int) -> _Bookmark:
    """To the line of the latest call. An indented line is part of a larger record, so reading cannot start there."""
    with path.open("rb") as file:
        file.seek(bookmark.offset)
        offset = bookmark.offset + sum(map(len, islice(file, line - 1 - bookmark.lines)))
        return bookmark if file.read(1).isspace() else _Bookmark(offset, line - 1, items)


def _edges(path: Path, size: int) -> bytes:
    """Of the file's first `size` bytes."""
    length = min(size, _EDGE_BYTES)
    with path.open("rb") as file:
        opening = file.read(length)
        file.seek(size - length)
        return opening + file.read(length)


def _journal_time(path: Path) -> float:
    """SQLite keeps its newest rows in a file beside the database."""
    journal = f"{path}-wal"
    return os.path.getmtime(journal) if os.path.exists(journal) else 0
