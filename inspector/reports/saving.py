"""Writes a report to a file."""

from collections.abc import Iterable
from pathlib import Path

from inspector.errors import InputError
from inspector.logs.sources import Source, refuse_to_overwrite


def save(report: Iterable[str], target: Path, sources: Iterable[Source]) -> None:
    try:
        refuse_to_overwrite(target, sources)
        pieces = iter(report)
        first = next(pieces)  # nothing is emptied until there is something to write
        with target.open("w", encoding="utf-8") as file:
            file.write(first)
            file.writelines(pieces)
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}") from error
