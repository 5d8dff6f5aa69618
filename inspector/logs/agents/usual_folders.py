"""Finds the transcripts that coding agents keep in the user's home folder."""

import glob
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector.rules.clients import clients


class Transcript(NamedTuple):
    client: str
    path: Path
    modified: float

    @property
    def logs(self) -> list[str]:
        """With its subagents, if they have files of their own."""
        if self.client == "Gemini CLI":  # the file's name ends as its session's id begins
            folders = list(self.path.parent.glob(glob.escape(self.path.stem.rpartition("-")[2]) + "*/"))
        else:
            folders = [self.path.with_suffix("") / "subagents"]
        return [str(self.path), *(str(folder) for folder in folders if any(folder.glob("**/*.json*")))]

    @property
    def holds_many(self) -> bool:
        return self.path.suffix in (".db", ".sqlite")


def find_transcripts() -> list[Transcript]:
    """The newest first."""
    found: dict[Path, Transcript] = {}
    for client in clients():
        for path in [path for place in client.transcripts for path in _files(place)]:
            with suppress(OSError):  # a client may delete a file at any moment
                found.setdefault(path.resolve(), Transcript(client.name, path, path.stat().st_mtime))
    return sorted(found.values(), key=lambda transcript: -transcript.modified)


def _files(place: str) -> list[Path]:
    start, _, pattern = place.partition("/")
    folder = os.path.expanduser(start) if start == "~" else os.environ.get(start.removeprefix("$"))
    return [Path(folder, name) for name in glob.glob(pattern, root_dir=folder)] if folder else []
