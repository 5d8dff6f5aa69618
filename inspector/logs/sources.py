"""Finds the sources that a command names: files, the files in folders, and standard input."""

import os
import re
import stat
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from inspector.basics.errors import InputError

STDIN = "-"
_LINE_SUFFIXES = ("jsonl", "ndjson", "log", "txt", "flow", "flows", "mitm", "http")
_DOCUMENT_SUFFIXES = ("json", "har", "yaml", "yml", "db", "sqlite", "csv", "tsv", "parquet")
_PACKED_SUFFIXES = ("gz", "bz2", "xz", "zst", "zip", "eval", "tar", "tgz")
_LOG_SUFFIXES = frozenset((*_LINE_SUFFIXES, *_DOCUMENT_SUFFIXES, *_PACKED_SUFFIXES))
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Archive:
    name: str
    members: Mapping[str, Callable[[], IO[bytes]]]

    def source(self, member: str) -> "Source":
        return Source(f"{self.name}/{member}", None, None, in_folder=True, member=(self, member))


@dataclass(eq=False)
class Source:
    name: str
    path: Path | None  # None unless it is a file of its own
    size: int | None  # None for a pipe
    in_folder: bool = False  # or in an archive
    descriptor: int = 0
    content: bytes | None = None  # if it is in memory
    member: tuple[Archive, str] | None = None
    copy: IO[bytes] | None = None  # takes what is read from a pipe, so that it can be read again
    bytes_read: int = 0
    offset: int = 0  # where reading starts
    lines_stand_alone: bool = False  # reading it has shown that it can also be read from a later line

    @property
    def is_a_pipe(self) -> bool:
        """Or anything else that can be read only once."""
        return self.content is None and (self.path is None or self.size is None)

    def beside(self, relative: str) -> "Source | None":
        """Another file in this one's folder, or below it. A log cannot name a file outside."""
        if Path(relative).is_absolute() or ".." in Path(relative).parts:
            return None
        if self.member:
            archive, own = self.member
            other = str(PurePosixPath(own).parent / relative)
            return archive.source(other) if other in archive.members else None
        path = self.path and self.path.parent / relative
        return Source(str(path), path, None, in_folder=True) if path and os.path.isfile(path) else None

    def neighbours(self) -> list[str]:
        """The names of the files in its folder."""
        if self.member:
            archive, own = self.member
            paths = map(PurePosixPath, archive.members)
            return [path.name for path in paths if path.parent == PurePosixPath(own).parent]
        return os.listdir(self.path.parent) if self.path else []

    def holds(self, file: str) -> bool:
        """Whether `file` is this source or, if that is an archive, one of its members."""
        return file == self.name or file.startswith(f"{self.name}/")


def find_sources(arguments: Iterable[str], stdin_descriptor: int | None = None, may_fill: bool = False) -> list[Source]:
    """A missing file, or a folder without logs, is an error unless it `may_fill`."""
    sources: dict[Hashable, Source] = {}
    for argument in arguments:
        if argument == STDIN:
            descriptor = sys.stdin.fileno() if stdin_descriptor is None else stdin_descriptor
            sources[None] = Source("stdin", None, _size(os.fstat(descriptor)), descriptor=descriptor)
            continue
        is_folder = (path := Path(argument)).is_dir()
        if may_fill and not path.exists():
            sources[argument] = Source(argument, path, 0)
            continue
        try:
            files = logs_in(path) if is_folder else [str(path)]
            for file in files:
                status = os.stat(file)
                source = Source(file, Path(file), _size(status), in_folder=is_folder)
                sources.setdefault((status.st_dev, status.st_ino or file), source)
        except OSError as error:
            raise InputError(f"{error.filename or path}: {error.strerror}; expected a log, a folder or -") from error
        if not files and not may_fill:
            expected = ", ".join(f".{suffix}" for suffix in sorted(_LOG_SUFFIXES))
            raise InputError(f"{path}: no log files in this folder; expected {expected}")
    return list(sources.values())


def logs_in(folder: Path) -> list[str]:
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        start = os.path.join(parent, "").removeprefix(f".{os.sep}")
        files += [start + name for name in names if is_named_as_a_log(name)]
    return in_natural_order(filter(os.path.isfile, files))


def is_named_as_a_log(name: str) -> bool:
    return not name.startswith(".") and not _LOG_SUFFIXES.isdisjoint(name.lower().split(".")[1:])


def is_named_as_a_document(name: str) -> bool:
    """A document is saved anew as a whole, where a log of lines grows or is rotated."""
    return name.lower().rpartition(".")[2] in (*_DOCUMENT_SUFFIXES, *_PACKED_SUFFIXES)


def in_natural_order(names: Iterable[str]) -> list[str]:
    """req2 comes before req10."""
    return sorted(names, key=lambda name: _DIGITS.sub(lambda digits: digits[0].zfill(20), name))


def _size(status: os.stat_result) -> int | None:
    return status.st_size if stat.S_ISREG(status.st_mode) else None
