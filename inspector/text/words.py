"""What stays the same when a text is written out anew, in another order or spacing."""

import re
import unicodedata

_WORD = re.compile(r"-?\w+(?:[-:./]\d+)*")  # a time or a date is one word, so 10:12 is not 12:10 in another order
_LITERALS = {"True": "true", "False": "false", "None": "null"}  # as Python and JSON spell them
_MOST_CHUNKS = 1 << 15
_BRACKETS_AS_SPACES = bytes.maketrans(b'{}[],"', b"      ")  # so that JSON without spaces has short chunks too


def words_of(text: str) -> list[str]:
    words = _WORD.findall(unicodedata.normalize("NFKC", text))
    return list(map(_LITERALS.get, words, words))


class _BagsOfChunks(dict[bytes, int]):
    """A lookup here takes half as long as one in an `lru_cache`, and there is one for each word."""

    def __missing__(self, chunk: bytes) -> int:
        if len(self) > _MOST_CHUNKS:
            self.clear()
        bag = self[chunk] = sum([hash(word) >> 16 for word in words_of(chunk.decode(errors="ignore"))])
        return bag


_bags = _BagsOfChunks()


def bag_of(text: bytes) -> int:
    """A hash that ignores word order, spacing and punctuation. The hashes of a text's parts add up to its own."""
    return sum(map(_bags.__getitem__, text.translate(_BRACKETS_AS_SPACES).split()))
