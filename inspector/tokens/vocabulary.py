"""The stand-in vocabulary: providers do not publish theirs."""

import os
import re
import threading
import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Protocol

from tokenizers import Tokenizer

from inspector.errors import InputError
from inspector.user_cache import cache_file, remember

DEFAULT = "openai-community/gpt2"
ROUGH = "rough"
_DEFAULT_WAIT_SECONDS = 5
_CHOSEN_WAIT_SECONDS = 60
_RETRY_AFTER_SECONDS = 6 * 3600
_INDENTATION = re.compile("   +")


class Vocabulary(Protocol):
    name: str

    def count(self, text: str) -> int: ...

    def boundaries(self, text: str) -> list[int]:
        """The UTF-8 offset at which each token ends."""


class RoughVocabulary:
    """Needs no file: a token is a short word, a digit or a run of signs."""

    name = ROUGH
    _TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,9}| ?[A-Z]{1,3}| ?[!-/:-@\[-`{-~]{1,2}|\s{1,8}|.", re.DOTALL)

    def count(self, text: str) -> int:
        return len(self._TOKEN.findall(text))

    def boundaries(self, text: str) -> list[int]:
        return list(accumulate(len(token.encode()) for token in self._TOKEN.findall(text)))


class FileVocabulary:
    def __init__(self, name: str, tokenizer: Tokenizer) -> None:
        tokenizer.truncation = tokenizer.padding = None
        self.name = name
        self._tokenizer = tokenizer.compile()

    def count(self, text: str) -> int:
        # Providers' vocabularies have one token for a run of spaces, where GPT-2's has one for each space.
        if "   " in text:
            text = _INDENTATION.sub("  ", text)
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def boundaries(self, text: str) -> list[int]:
        # A byte-level vocabulary spells each byte as one character. Other kinds give no offsets.
        ends = list(accumulate(map(len, self._tokenizer.tokenize(text, add_special_tokens=False))))
        return ends if ends[-1:] == [len(text.encode())] else RoughVocabulary().boundaries(text)


def load_vocabulary(choice: str | None = None) -> Vocabulary:
    """`choice` is a tokenizer.json, a model on the Hugging Face hub, or "rough"."""
    if choice == ROUGH:
        return RoughVocabulary()
    name = choice or DEFAULT
    saved = cache_file(f"{name.replace('/', '--')}.json")
    if choice and (os.path.exists(choice) or choice.endswith(".json")):
        return _from_file(Path(choice).name, Path(choice))
    if os.path.exists(saved):
        return _from_file(name, saved)
    failure = saved.with_suffix(".unreachable")
    if not choice and _is_recent(failure):
        return RoughVocabulary()
    tokenizer = _download(name, _CHOSEN_WAIT_SECONDS if choice else _DEFAULT_WAIT_SECONDS, saved)
    if tokenizer is not None:
        return FileVocabulary(name, tokenizer)
    if choice:
        raise InputError(f"--tokenizer {choice}: not a file, and the Hugging Face hub gave no tokenizer by that name")
    remember(failure, b"")
    return RoughVocabulary()


def _is_recent(path: Path) -> bool:
    return os.path.exists(path) and abs(time.time() - os.path.getmtime(path)) < _RETRY_AFTER_SECONDS


def _from_file(name: str, path: Path) -> Vocabulary:
    try:
        return FileVocabulary(name, Tokenizer.from_file(path))
    except Exception as error:  # the library raises a bare Exception
        raise InputError(f"{path}: cannot be read as a tokenizer.json ({error})") from error


def _download(name: str, wait_seconds: float, saved: Path) -> Tokenizer | None:
    """Waits only so long, because the hub's client can hang for minutes without a network."""
    fetched: list[Tokenizer] = []

    def fetch() -> None:
        with suppress(Exception):  # offline, or an unknown name: the caller says what follows
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
            os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
            os.environ.setdefault("HF_HUB_VERBOSITY", "critical")
            tokenizer = Tokenizer.from_pretrained(name, token=False if name == DEFAULT else None)
            remember(saved, tokenizer.to_str().encode())
            fetched.append(tokenizer)

    thread = threading.Thread(target=fetch, daemon=True)
    thread.start()
    thread.join(wait_seconds)
    return fetched[0] if fetched else None
