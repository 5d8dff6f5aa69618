"""Writes a report to a file or to standard output."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from inspector.errors import InputError
from inspector.logs.exchange import Logged
from inspector.logs.reader import read
from inspector.logs.sources import Source

_OWN_HEADING = b"# Prompt cache "


def save(report: Iterable[str], target: Path, sources: Iterable[Source]) -> None:
    """An earlier report stays as it is until the new one is whole."""
    refuse_to_overwrite(target, sources)
    try:
        if target.exists() and not target.is_file():  # a device or a pipe
            _write(report, target)
            return
        real = target.resolve()
        if real.exists() and not os.access(real, os.W_OK):
            raise InputError(f"{target}: this file is read-only")
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=".prompt-diff-") as folder:
            _write(report, draft := Path(folder, "report"))
            if real.exists():
                shutil.copymode(real, draft)
            os.replace(draft, real)
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}") from error


def refuse_to_overwrite(target: Path, sources: Iterable[Source]) -> None:
    if not os.path.isfile(target):
        return
    for source in sources:
        if source.content is not None or (source.path and not source.path.exists()):
            continue
        if os.path.samestat(target.stat(), source.path.stat() if source.path else os.fstat(source.descriptor)):
            raise InputError(f"{target}: this is one of the logs; choose another name for the report")
    if _reads_as_a_log(target):
        raise InputError(f"{target}: this is a log, so it is not replaced; choose another name for the report")


def _reads_as_a_log(path: Path) -> bool:
    """An earlier report does not, though it quotes pieces of requests."""
    with path.open("rb") as file:
        if file.read(len(_OWN_HEADING)) == _OWN_HEADING:
            return False
    items = read(Source(str(path), path, path.stat().st_size))
    return any(isinstance(item, Logged) or item.is_a_call for item in items)


def print_report(report: Iterable[str]) -> None:
    try:
        sys.stdout.buffer.writelines(piece.encode() for piece in report)
        sys.stdout.flush()
    except OSError as error:
        raise InputError(f"standard output: {error.strerror}") from error


def _write(report: Iterable[str], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(report)
