"""Opens a source as a stream of UTF-8, however it was saved."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from xopen import xopen

from inspector.logs.sources import Source

_BUFFER = 1 << 16  # the records of one read are parsed together, and have to fit in the processor's cache


class DamagedError(ValueError):
    """Packed data that cannot be read from here on."""


@contextmanager
def open_source(source: Source) -> Iterator[io.BufferedReader]:
    with open_unpacked(source) as stream:
        yield as_utf8(stream)


@contextmanager
def open_unpacked(source: Source) -> Iterator[io.BufferedReader]:
    with _Reading(source) as raw:
        stream = io.BufferedReader(cast(Any, raw), min(source.size + 1, _BUFFER) if source.size else _BUFFER)
        unpacked: Any = xopen(stream, "rb", threads=0)
        yield stream if unpacked is stream else _buffered(_unpacking(unpacked.read1))


def as_utf8(stream: io.BufferedReader) -> io.BufferedReader:
    encoding = json.detect_encoding(stream.peek(4)[:4].replace(bytes(4), b""))  # rotation can leave zeros in front
    if encoding == "utf-8":  # parsed as bytes, which is several times faster
        return stream
    text = io.TextIOWrapper(stream, encoding=encoding, newline="")
    return _buffered(lambda size: text.readline(size // 4 or 1).encode())


def is_as_saved(stream: io.BufferedReader) -> bool:
    """Whether it gives the source's own bytes, neither unpacked nor recoded."""
    return isinstance(stream.raw, _Reading)


def rereadable(source: Source) -> Source:
    """A pipe can be read only once, so its content is kept."""
    if source.path and source.size is not None:
        return source
    with _Reading(source) as stream:
        content = stream.readall()
    return Source(source.name, None, len(content), content=content)


def _unpacking(read: Callable[[int], bytes]) -> Callable[[int], bytes]:
    def unpack(size: int) -> bytes:
        try:
            return read(min(size, io.DEFAULT_BUFFER_SIZE))  # a read that meets damage loses what it had unpacked
        except Exception as error:  # each compression has error classes of its own
            raise DamagedError from error

    return unpack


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

    _file: Any = None

    def __init__(self, source: Source) -> None:
        self._source = source
        self._file = _opened(source)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto(buffer) or 0
        self._source.bytes_read += size
        if self._source.copy:
            with suppress(OSError):  # a full disk costs only the second reading
                self._source.copy.write(buffer[:size])
        return size


def _opened(source: Source) -> IO[bytes] | _Adapter:
    if source.member:
        archive, name = source.member
        try:
            return _Adapter(_unpacking(archive.members[name]().read))
        except Exception as error:  # as above; a member may also need a password
            raise DamagedError from error
    if source.content is not None:
        return io.BytesIO(source.content)
    file = io.FileIO(source.path or source.descriptor, closefd=source.path is not None)
    if source.offset:
        file.seek(source.offset)
    return file
