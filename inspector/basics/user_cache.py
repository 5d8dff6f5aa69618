"""Files that only make the next run quicker. None of them holds prompt text."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def cache_file(name: str) -> Path:
    return user_cache_path("prompt-diff") / name


def remember(path: Path, content: bytes) -> None:
    with suppress(OSError):  # without a writable cache, the next run does the work again
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(content)
        os.replace(partial.name, path)  # another run may be reading it
