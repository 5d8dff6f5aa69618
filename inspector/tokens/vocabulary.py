"""The ways of cutting a text into tokens."""

import re
from itertools import accumulate
from typing import Protocol

from tokenizers import Tokenizer

from inspector.basics.errors import InputError

ROUGH = "rough"
BYTES_PER_TOKEN = 4  # where a text is only measured
_INDENTATION = re.compile("   +")
_RAW_BYTE = re.compile(r"<0x[0-9A-F]{2}>")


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
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        try:
            tokenizer = Tokenizer.from_str(content.decode())
            tokenizer.truncation = tokenizer.padding = None
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # the library raises a bare Exception
            raise InputError(f"{name}: cannot be read as a tokenizer.json ({error})") from error

    @property
    def opening(self) -> str:
        """The token that a text begins with, if there is one."""
        return "".join(self._tokenizer.tokenize("", add_special_tokens=True)[:1])

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def boundaries(self, text: str) -> list[int]:
        tokens, size = self._tokenizer.tokenize(text, add_special_tokens=False), len(text.encode())
        ends = list(accumulate(map(len, tokens)))  # a byte-level vocabulary spells each byte as one character
        if ends[-1:] == [size]:
            return ends
        ends = list(
            accumulate(1 if _RAW_BYTE.fullmatch(one) else len(one.replace("▁", " ").encode()) for one in tokens)
        )
        if ends and (added := ends[-1] - size) in (0, 1):  # SentencePiece may put a space in front
            return [end - added for end in ends]
        return RoughVocabulary().boundaries(text)


class StandIn:
    """Another model's vocabulary. Providers' have one token for a run of spaces, where GPT-2's has one for each."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.name, self._vocabulary = vocabulary.name, vocabulary

    def boundaries(self, text: str) -> list[int]:
        return self._vocabulary.boundaries(text)

    def count(self, text: str) -> int:
        return self._vocabulary.count(_INDENTATION.sub("  ", text))


class BySize(RoughVocabulary):
    """For a text whose count no verdict depends on."""

    def count(self, text: str) -> int:
        return len(text) // BYTES_PER_TOKEN + 1
