"""Fetches a file from the Hugging Face hub once. Only the rules and the user's options name what is asked for."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from inspector.basics.errors import InputError
from inspector.basics.user_cache import cache_file, remember

Parsed = TypeVar("Parsed")
_ANSWER_SECONDS = 5
_DOWNLOAD_SECONDS = 180
_RETRY_AFTER_SECONDS = 6 * 3600
_REFUSALS = (401, 403, 404)
_QUIET = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_VERBOSITY": "critical"}
_was_silent = threading.Event()  # a run waits for a hub that hangs only once


def fetched(repository: str, file: str, parse: Callable[[bytes], Parsed], is_chosen: bool) -> Parsed | None:
    """`parse` raises InputError for a bad file.

    Unless the user chose the file, no token is sent, and what the hub refused lately is not asked for again.
    """
    saved = cache_file(f"{repository.replace('/', '--')}--{file}")
    refusal = saved.with_name(f"{saved.name}.refused")
    with suppress(OSError, InputError):
        return parse(saved.read_bytes())
    if not is_chosen and (_was_silent.is_set() or _is_recent(refusal)):
        return None
    answered, found, damage = threading.Event(), list[Parsed](), list[InputError]()

    def fetch() -> None:
        try:
            content = _download(repository, file, is_chosen, answered)
            found.append(parse(content))
            remember(saved, content)
        except InputError as error:
            damage.append(error)
        except Exception as error:  # offline, or no such file: the caller says what follows
            if getattr(getattr(error, "response", None), "status_code", None) in _REFUSALS:
                remember(refusal, b"")
        answered.set()

    # The hub's client can hang for minutes without a network.
    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    if answered.wait(_DOWNLOAD_SECONDS if is_chosen else _ANSWER_SECONDS):
        thread.join(_DOWNLOAD_SECONDS)
    else:
        _was_silent.set()
    if damage and is_chosen:
        raise damage[0]
    return found[0] if found else None


def _download(repository: str, file: str, is_chosen: bool, answered: threading.Event) -> bytes:
    os.environ.update(_QUIET | {name: os.environ[name] for name in _QUIET if name in os.environ})
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    token = None if is_chosen else False
    get_hf_file_metadata(hf_hub_url(repository, file), token=token)
    answered.set()
    with TemporaryDirectory() as folder:
        return Path(hf_hub_download(repository, file, token=token, cache_dir=folder)).read_bytes()


def _is_recent(path: Path) -> bool:
    return os.path.exists(path) and abs(time.time() - os.path.getmtime(path)) < _RETRY_AFTER_SECONDS
