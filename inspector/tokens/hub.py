"""Fetches a file from the Hugging Face hub once. Only the rules and the user's options name what is asked for."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from inspector.user_cache import cache_file, remember

_ANSWER_SECONDS = 5
_DOWNLOAD_SECONDS = 180
_RETRY_AFTER_SECONDS = 6 * 3600
_QUIET = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_VERBOSITY": "critical"}


def fetched(repository: str, file: str, is_chosen: bool = False) -> bytes | None:
    """Unless the user chose it, no token is sent, and what failed lately is not tried again."""
    saved, silence = cache_file(f"{repository.replace('/', '--')}--{file}"), cache_file("hub.unreachable")
    failure = saved.with_name(f"{saved.name}.missing")
    if os.path.exists(saved):
        return saved.read_bytes()
    if not is_chosen and (_is_recent(failure) or _is_recent(silence)):
        return None
    answered, found = threading.Event(), list[bytes]()

    def fetch() -> None:
        with suppress(Exception):  # offline, or no such file: the caller says what follows
            found.append(_download(repository, file, is_chosen, answered))
            remember(saved, found[0])
        answered.set()

    # The hub's client can hang for minutes without a network.
    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    if answered.wait(_DOWNLOAD_SECONDS if is_chosen else _ANSWER_SECONDS):
        thread.join(_DOWNLOAD_SECONDS)
    if not found:
        remember(failure if answered.is_set() else silence, b"")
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
