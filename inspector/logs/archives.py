"""Opens a zip or a tar as a folder. Nothing is unpacked under a name."""

import shutil
import sys
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any

from inspector.logs.foreign import ZIP_OPENINGS
from inspector.logs.sources import Archive, Source, in_natural_order, is_named_as_a_log
from inspector.logs.streams import DamagedError

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # Inspect AI packs its members with zstd


def logs_inside(stream: IO[bytes], opening: bytes, name: str) -> Iterator[Source]:
    """Each can be read until the next is asked for."""
    with TemporaryFile() as copy:  # members are read in any order, which a pipe or a packed tar does not allow
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        try:
            members = _of_a_zip(copy) if opening.startswith(ZIP_OPENINGS) else _of_a_tar(copy)
        except (zipfile.BadZipFile, tarfile.TarError, NotImplementedError, ValueError, OSError) as error:
            raise DamagedError from error
        archive = Archive(name, {str(PurePosixPath(path)): opener for path, opener in members.items()})
        for member in in_natural_order(archive.members):
            if is_named_as_a_log(PurePosixPath(member).name):
                yield archive.source(member)


def _of_a_zip(file: IO[bytes]) -> dict[str, Callable[[], Any]]:
    archive = zipfile.ZipFile(file)
    return {member.filename: partial(archive.open, member) for member in archive.infolist() if not member.is_dir()}


def _of_a_tar(file: IO[bytes]) -> dict[str, Callable[[], Any]]:
    archive = tarfile.TarFile(fileobj=file)
    return {member.name: partial(archive.extractfile, member) for member in archive if member.isfile()}
