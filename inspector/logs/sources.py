"""Opens files, folders and pipes as streams of UTF-8, however they were saved."""

import gzip
import io
import json
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from inspector.errors import InputError

STDIN = "-"
_BUFFER = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"
_POLL_SECONDS = 0.1
_LOG_SUFFIXES = {".json", ".jsonl", ".ndjson", ".log", ".har", ".flow", ".flows", ".mitm", ".txt", ".gz"}


@dataclass(eq=False)
class Source:
    name: str
    path: Path | None  # None for standard input
    size: int | None  # None for a pipe
    in_folder: bool = False
    descriptor: int = 0
    content: bytes | None = None  # if it is in memory
    bytes_read: int = 0
    caught_up: bool = False  # following, and nothing more to read for now

    def beside(self, relative: str) -> "Source | None":
        """Another file in this one's folder, or below it. A log cannot name a file outside."""
        if self.path is None or Path(relative).is_absolute() or ".." in Path(relative).parts:
            return None
        path = self.path.parent / relative
        return Source(str(path), path, None, in_folder=True) if os.path.isfile(path) else None


def find_sources(arguments: Iterable[str], stdin_descriptor: int | None = None) -> list[Source]:
    sources: dict[Path | None, Source] = {}
    for argument in arguments:
        if argument == STDIN:
            descriptor = sys.stdin.fileno() if stdin_descriptor is None else stdin_descriptor
            sources[None] = Source("stdin", None, _size(os.fstat(descriptor)), descriptor=descriptor)
            continue
        path = Path(argument)
        try:
            files = _logs_in(path) if path.is_dir() else [path]
            for file in files:
                source = Source(str(file), file, _size(file.stat()), in_folder=file is not path)
                sources.setdefault(file.resolve(), source)
        except OSError as error:
            raise InputError(f"{error.filename or path}: {error.strerror}; expected a log, a folder or -") from error
        if not files:
            raise InputError(f"{path}: no log files in this folder; expected {', '.join(sorted(_LOG_SUFFIXES))}")
    return list(sources.values())


def refuse_to_overwrite(target: Path, sources: Iterable[Source]) -> None:
    if not os.path.isfile(target):
        return
    for source in sources:
        if source.content is not None or (source.path and not source.path.exists()):
            continue
        if os.path.samestat(target.stat(), source.path.stat() if source.path else os.fstat(source.descriptor)):
            raise InputError(f"{target}: this is one of the logs; choose another name for the report")


def rereadable(source: Source) -> Source:
    """A pipe can be read only once, so its content is kept."""
    if source.path and source.size is not None:
        return source
    with _Reading(source) as stream:
        content = stream.readall()
    return Source(source.name, None, len(content), content=content)


@contextmanager
def open_source(source: Source, follow: bool = False) -> Iterator[io.BufferedReader]:
    following = follow and source.path is not None and source.size is not None
    with _Following(source) if following else _Reading(source) as raw:
        stream = io.BufferedReader(cast(Any, raw), _BUFFER)
        if stream.peek(2).startswith(_GZIP_MAGIC):
            stream = _buffered(gzip.GzipFile(fileobj=stream).read1)
        encoding = json.detect_encoding(stream.peek(4)[:4].replace(bytes(4), b""))  # rotation can leave zeros in front
        if encoding != "utf-8":  # UTF-8 is parsed as bytes, which is several times faster
            text = io.TextIOWrapper(stream, encoding=encoding, newline="")
            stream = _buffered(lambda size: text.readline(size // 4 or 1).encode())
        yield stream


def _size(status: os.stat_result) -> int | None:
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _logs_in(folder: Path) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if _LOG_SUFFIXES.intersection(file.suffixes)
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    # req2 comes before req10.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def _buffered(read: Callable[[int], bytes]) -> io.BufferedReader:
    return io.BufferedReader(cast(Any, _Adapter(read)), _BUFFER)


class _Adapter(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._left = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._left or self._read(len(buffer))
        size = min(len(data), len(buffer))
        buffer[:size], self._left = data[:size], data[size:]
        return size


class _Reading(io.RawIOBase):
    """Reads a source to its end and counts the bytes."""

    _file: io.FileIO | io.BytesIO | None = None

    def __init__(self, source: Source) -> None:
        self._source = source
        self._reopen()

    def _reopen(self) -> None:
        if self._file:
            self._file.close()
        source = self._source
        if source.content is None:
            self._file = io.FileIO(source.path or source.descriptor, closefd=source.path is not None)
        else:
            self._file = io.BytesIO(source.content)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = (self._file and self._file.readinto(buffer)) or 0
        self._source.bytes_read += size
        return size


class _Following(_Reading):
    """Never ends: waits for more, and starts again when the file is replaced or emptied."""

    def readinto(self, buffer: Any) -> int:
        while True:
            rotated = self._rotated()  # asked first, so that the old file's last lines are still read
            if size := super().readinto(buffer):
                self._source.caught_up = False
                return size
            if rotated:
                self._reopen()
                buffer[:1] = b"\n"  # ends a line that the old file left unfinished
                return 1
            self._source.caught_up = True
            time.sleep(_POLL_SECONDS)

    def _rotated(self) -> bool:
        assert self._file is not None
        try:
            current = os.stat(self._source.name)
        except FileNotFoundError:
            return False
        return not os.path.samestat(current, os.fstat(self._file.fileno())) or current.st_size < self._file.tell()
