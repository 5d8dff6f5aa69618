"""A small byte-level vocabulary, in which a few words are one token each."""

from itertools import count

from tokenizers import Tokenizer, models

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_SHIFTED = count(256)
_LETTERS = [chr(byte if byte in _PRINTABLE else next(_SHIFTED)) for byte in range(256)]
WORDS = (" the", " order", " checked", " have", " case", ". I", "\n\n", " and", " we")


def small_tokenizer():
    tokens, merges = dict(zip(_LETTERS, count())), []
    for word in WORDS:
        spelt = "".join(_LETTERS[byte] for byte in word.encode())
        for size in range(2, len(spelt) + 1):
            if spelt[:size] not in tokens:
                tokens[spelt[:size]] = len(tokens)
                merges.append((spelt[: size - 1], spelt[size - 1]))
    return Tokenizer(models.BPE(tokens, merges, byte_level=True))


def encode(text, tokenizer=small_tokenizer().compile()):  # noqa: B008
    return list(tokenizer.encode(text, add_special_tokens=False).ids)
