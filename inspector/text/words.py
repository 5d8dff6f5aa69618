"""What stays the same when a text is written out anew, in another order or spacing."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"-?\w+(?:[-:./]\d+)*")  # a time or a date is one word, so 10:12 is not 12:10 in another order
_LITERALS = {"True": "true", "False": "false", "None": "null"}  # as Python and JSON spell them
_BRACKETS_AS_SPACES = bytes.maketrans(b'{}[],"', b"      ")  # so that JSON without spaces has short chunks too


def words_of(text: str) -> list[str]:
    words = _WORD.findall(unicodedata.normalize("NFKC", text))
    return list(map(_LITERALS.get, words, words))


def bag_of(text: bytes) -> int:
    """A hash that ignores word order, spacing and punctuation. The hashes of a text's parts add up to its own."""
    return sum(map(_bag_of_a_chunk, text.translate(_BRACKETS_AS_SPACES).split()))


@lru_cache(maxsize=1 << 15)
def _bag_of_a_chunk(chunk: bytes) -> int:
    return sum(map(hash, words_of(chunk.decode(errors="ignore"))))
