"""Writes a report to a file or to standard output."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from inspector.basics.errors import InputError
from inspector.logs.exchange import Logged
from inspector.logs.reader import read
from inspector.logs.sources import Source

_OWN_HEADINGS = (b"# Prompt cache ", b"<!doctype html>\n<!-- prompt-diff -->")


def save(report: Iterable[str], target: Path, sources: Iterable[Source]) -> None:
    refuse_to_overwrite(target, sources)
    replace_file((piece.encode() for piece in report), target)


def replace_file(pieces: Iterable[bytes], target: Path, mode: int | None = None) -> None:
    """An earlier file stays as it is until the new one is whole, and gives it its mode unless one is named."""
    try:
        if target.exists() and not target.is_file():  # a device or a pipe
            _write(pieces, target)
            return
        real = target.resolve()
        if real.exists() and not os.access(real, os.W_OK):
            raise InputError(f"{target}: this file is read-only")
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=".prompt-diff-") as folder:
            _write(pieces, draft := Path(folder, "draft"))
            if mode:
                draft.chmod(mode)
            elif real.exists():
                shutil.copymode(real, draft)
            os.replace(draft, real)
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}") from error


def _is_a_report(path: Path) -> bool:
    """It quotes pieces of requests, so it can read as a log."""
    with path.open("rb") as file:
        return file.read(max(map(len, _OWN_HEADINGS))).startswith(_OWN_HEADINGS)


def refuse_to_overwrite(
    target: Path, sources: Iterable[Source], is_own: Callable[[Path], bool] = _is_a_report, what: str = "report"
) -> None:
    if not os.path.isfile(target):
        return
    for source in sources:
        if source.content is not None or (source.path and not source.path.exists()):
            continue
        if os.path.samestat(target.stat(), source.path.stat() if source.path else os.fstat(source.descriptor)):
            raise InputError(f"{target}: this is one of the logs; choose another name for the {what}")
    items = () if is_own(target) else read(Source(str(target), target, target.stat().st_size))
    if any(isinstance(item, Logged) or item.is_a_call for item in items):
        raise InputError(f"{target}: this is a log, so it is not replaced; choose another name for the {what}")


def print_report(report: Iterable[str]) -> None:
    try:
        sys.stdout.buffer.writelines(piece.encode() for piece in report)
        sys.stdout.flush()
    except OSError as error:
        raise InputError(f"standard output: {error.strerror}") from error


def _write(pieces: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)
