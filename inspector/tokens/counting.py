"""Chooses the vocabulary and the chat template for each model, and loads them when they are first needed."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from inspector.basics.errors import InputError
from inspector.rules.model import Rules
from inspector.tokens.chat_template import ChatTemplate, special_tokens_in, template_in
from inspector.tokens.hub import Parsed, fetched
from inspector.tokens.vocabulary import ROUGH, BySize, FileVocabulary, RoughVocabulary, StandIn, Vocabulary

STAND_IN = "openai-community/gpt2"
_TOKENIZER = "tokenizer.json"
_TEMPLATE, _CONFIG = "chat_template.jinja", "tokenizer_config.json"


@dataclass(frozen=True, slots=True, eq=False)
class Counting:
    vocabulary: Vocabulary
    is_own: bool = False  # the model's own vocabulary, so its counts are not scaled
    template: ChatTemplate | None = None
    missing: str = ""  # the own vocabulary, if it could not be had


UNCOUNTED = Counting(BySize())


class Countings:
    """`tokenizer` and `chat_template` are the user's choices for all models."""

    def __init__(self, tokenizer: str | None = None, chat_template: Path | None = None) -> None:
        self.used: dict[Rules, Counting] = {}
        self._tokenizer, self._chat_template = tokenizer, chat_template
        self._vocabularies: dict[str, FileVocabulary | None] = {}
        self._templates: dict[tuple[str, str], ChatTemplate | None] = {}
        self._stand_in: Vocabulary | None = None
        self._lock = threading.Lock()  # the screen asks while the loader does
        # A bad choice is refused before a long log is read.
        if tokenizer not in (None, ROUGH):
            self._vocabulary(tokenizer, is_chosen=True)
        if chat_template:
            self._template(str(chat_template), "")

    def of(self, rules: Rules) -> Counting:
        if (counting := self.used.get(rules)) is None:
            with self._lock:
                counting = self.used[rules] = self._choose(rules)
        return counting

    def _choose(self, rules: Rules) -> Counting:
        chosen = rules.tokenizer or self._tokenizer or ""
        is_real = chosen not in ("", ROUGH, STAND_IN)
        if not chosen:
            name = rules.vocabulary
        elif is_real and (rules.is_open or rules.vocabulary):
            name = chosen
        else:
            name = ""
        own = self._vocabulary(name, is_real) if name else None
        template = None
        if rules.is_open and (file := rules.chat_template or self._chat_template):
            template = self._template(str(file), name if own else "")
        elif own and is_real and rules.evicts:
            template = self._template("", name)
        return Counting(own or self._another(), own is not None, template, name if own is None else "")

    def _another(self) -> Vocabulary:
        if self._stand_in is None:
            name = self._tokenizer or STAND_IN
            found = None if name == ROUGH else self._vocabulary(name, is_chosen=bool(self._tokenizer))
            self._stand_in = StandIn(found) if found else RoughVocabulary()
        return self._stand_in

    def _vocabulary(self, name: str, is_chosen: bool) -> FileVocabulary | None:
        if name not in self._vocabularies:
            found: FileVocabulary | None
            if is_chosen and _is_local(name) and not os.path.isdir(name):
                found = FileVocabulary(Path(name).name, _read(Path(name)))
            else:
                found = _parsed(name, _TOKENIZER, partial(FileVocabulary, name), is_chosen)
            if found is None and is_chosen:
                raise InputError(
                    f"--tokenizer {name}: not a file, and the Hugging Face hub gave no tokenizer by that name"
                )
            self._vocabularies[name] = found
        return self._vocabularies[name]

    def _template(self, file: str, tokenizer: str) -> ChatTemplate | None:
        """With no `file`, the one that comes with the tokenizer."""
        if (file, tokenizer) not in self._templates:
            vocabulary = self._vocabularies.get(tokenizer)
            special = {"bos_token": vocabulary.opening if vocabulary else "", "eos_token": ""}
            found = template_in(Path(file).name, _read(Path(file)), special) if file else _its_own(tokenizer, special)
            if file and found is None:
                raise InputError(f"{file}: it holds no chat_template")
            self._templates[file, tokenizer] = found
        return self._templates[file, tokenizer]


def _its_own(tokenizer: str, special: dict[str, str]) -> ChatTemplate | None:
    home = os.path.dirname(tokenizer) or "." if os.path.isfile(tokenizer) else tokenizer
    special = special | (_parsed(home, _CONFIG, partial(special_tokens_in, _CONFIG), is_chosen=True) or {})
    for file in (_TEMPLATE, _CONFIG):
        if found := _parsed(home, file, partial(template_in, file, special_tokens=special), is_chosen=True):
            return found
    return None


def _is_local(name: str) -> bool:
    return os.path.exists(name) or name.endswith(".json")


def _parsed(home: str, file: str, parse: Callable[[bytes], Parsed], is_chosen: bool) -> Parsed | None:
    """`home` is a folder, or a repository on the hub."""
    if is_chosen and os.path.isdir(home):
        return parse(_read(Path(home, file))) if os.path.exists(Path(home, file)) else None
    return fetched(home, file, parse, is_chosen)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
