"""Writes a report to a file or to standard output."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from inspector.errors import InputError
from inspector.logs.sources import Source, refuse_to_overwrite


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


def print_report(report: Iterable[str]) -> None:
    try:
        sys.stdout.buffer.writelines(piece.encode() for piece in report)
        sys.stdout.flush()
    except OSError as error:
        raise InputError(f"standard output: {error.strerror}") from error


def _write(report: Iterable[str], path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(report)
