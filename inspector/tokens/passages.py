"""Stores and counts each distinct stretch of text once, so that no request body has to be kept."""

import tempfile
import threading
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, compress, groupby, pairwise, repeat
from operator import and_, attrgetter, itemgetter, lt
from typing import IO

from xxhash import xxh3_64_intdigest as digest_of

from inspector.basics.errors import InputError
from inspector.basics.value import Thing
from inspector.logs.masking import CONTEXT_BYTES, masked
from inspector.tokens.counting import UNCOUNTED, Countings
from inspector.tokens.vocabulary import Vocabulary

_IN_MEMORY_BYTES = 32 << 20
_WRITTEN_AT_ONCE, _READ_AT_ONCE = 1 << 20, 1 << 15
_PIECE_BYTES = 2048  # the average; a power of two
_EDGE_BYTES = 96
_SEPARATORS = (b"\n", b". ", "。".encode(), b",", b" ")
_LONGEST_USUAL_LINE = 600  # bytes; a text with longer ones is cut at its phrases
_SEAM = 64  # characters, on either side of a cut, that can bear on the tokens there
_TOKENS, _SIZE = attrgetter("tokens"), attrgetter("size")


class Passage(Thing):
    """A text. A long one is a row of pieces, cut by content so that an edit changes only the piece it is in."""

    digest: int
    size: int
    tokens: int
    offset: int
    pieces: "tuple[Passage, ...]"
    counted_with: Vocabulary | None = None  # None if its pieces differ in that

    def leaves(self) -> "tuple[Passage, ...]":
        return self.pieces or (self,)


class PassageStore:
    """Past a size, the text moves to a private temporary file that has no name and ends with the process."""

    def __init__(self, countings: Countings) -> None:
        self.countings = countings
        self._recounted: dict[tuple[int, Vocabulary], int] = {}
        self._known: dict[int, Passage] = {}
        self._line_feeds: dict[int, int] = {}
        self._by_opening: dict[bytes, tuple[Passage, ...]] = {}
        self._by_closing: dict[bytes, tuple[Passage, ...]] = {}
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self._unwritten = bytearray()  # what is still to go to the file
        self._size = self._written = 0
        self._lock = threading.Lock()  # the screen reads while the loader writes

    def add(self, data: bytes, vocabulary: Vocabulary = UNCOUNTED.vocabulary) -> Passage:
        """A known text keeps its first count; `count` gives any other."""
        digest = digest_of(data)
        passage = self._known.get(digest)
        if passage is not None:
            return passage
        if len(data) <= _PIECE_BYTES:
            return self._add_leaf(digest, data, vocabulary)
        if len(pieces := self._pieces(data, vocabulary)) == 1:
            return pieces[0]
        passage = self._known[digest] = Passage(digest, len(data), 0, -1, pieces, vocabulary)
        for piece in pieces:
            passage.tokens += piece.tokens
            if piece.counted_with is not vocabulary:
                passage.counted_with = None
        return passage

    def count(self, passage: Passage, vocabulary: Vocabulary) -> int:
        """The sum of its pieces' counts."""
        if passage.counted_with is vocabulary:
            return passage.tokens
        if (tokens := self._recounted.get((passage.digest, vocabulary))) is None:
            parts = [self.count(piece, vocabulary) for piece in passage.pieces]
            tokens = sum(parts) if parts else vocabulary.count(self.read(passage).decode(errors="ignore"))
            self._recounted[passage.digest, vocabulary] = tokens
        return tokens

    def exact_count(self, pieces: Sequence[Passage], vocabulary: Vocabulary) -> int:
        """Of their text as one. A cut between two pieces can lie inside a token."""
        tokens = sum([self.count(piece, vocabulary) for piece in pieces])
        for left, right in pairwise(pieces):
            if (key := (hash((left.digest, right.digest)), vocabulary)) not in self._recounted:
                self._recounted[key] = seam(vocabulary, self.text(left), self.text(right))
            tokens += self._recounted[key]
        return tokens

    def tokens_before(self, passage: Passage, byte: int, vocabulary: Vocabulary) -> int:
        """The number of the token that holds this byte, from 0."""
        pieces, whole = passage.leaves(), 0
        while whole + 1 < len(pieces) and byte >= pieces[whole].size:
            byte, whole = byte - pieces[whole].size, whole + 1
        before = self.text(pieces[whole - 1])[-_SEAM:] if whole else ""
        text = before + self.read(pieces[whole])[: byte + _SEAM].decode(errors="ignore")
        inside = bisect_right(vocabulary.boundaries(text), len(before.encode()) + byte) - vocabulary.count(before)
        return self.exact_count(pieces[:whole], vocabulary) + inside

    def _pieces(self, data: bytes, vocabulary: Vocabulary) -> tuple[Passage, ...]:
        """Takes over the pieces at either end of the latest text that opened or closed the same way."""
        opening, closing = data[:_EDGE_BYTES], data[-_EDGE_BYTES:]
        start, end, front, back = 0, len(data), [], []
        for piece in self._by_opening.get(opening, ())[:-1]:
            if digest_of(data[start : start + piece.size]) != piece.digest:
                break
            front.append(piece)
            start += piece.size
        for piece in self._by_closing.get(closing, ())[:0:-1]:
            if end - piece.size < start or digest_of(data[end - piece.size : end]) != piece.digest:
                break
            back.append(piece)
            end -= piece.size
        middle = data[start:end]
        texts = _cut(middle) if len(middle) > _PIECE_BYTES else [middle]
        for text in filter(None, texts):
            front += (self._known.get(digest := digest_of(text)) or self._add_leaf(digest, text, vocabulary)).leaves()
        pieces = (*front, *reversed(back))
        self._by_opening[opening] = self._by_closing[closing] = pieces
        return pieces

    def read(self, passage: Passage) -> bytes:
        if passage.pieces:
            return b"".join(map(self.read, passage.pieces))
        offset = passage.offset
        if offset < len(self._memory):
            return bytes(self._memory[offset : offset + passage.size])
        with self._lock:
            if (start := offset - self._written) >= 0 or self._file is None:
                return bytes(self._unwritten[start : start + passage.size])
            self._file.seek(offset - len(self._memory))
            return self._file.read(passage.size)

    def read_range(self, passage: Passage, start: int, end: int) -> bytes:
        found = []
        for piece in passage.leaves():
            if end <= 0:
                break
            if start < piece.size:
                found.append(self.read(piece)[max(start, 0) : end])
            start, end = start - piece.size, end - piece.size
        return b"".join(found)

    def character_start(self, passage: Passage, byte: int) -> int:
        """Of the character that holds this byte. Two texts can agree on the first bytes of different characters."""
        while b"\x80" <= self.read_range(passage, byte, byte + 1) < b"\xc0":
            byte -= 1
        return byte

    def quoted(self, passage: Passage, start: int = 0, end: int | None = None) -> bytes:
        """For text that is shown. Keys and passwords are masked, also where the range cuts through one."""
        first, end = max(start - CONTEXT_BYTES, 0), passage.size if end is None else end
        return masked(self.read_range(passage, first, end + CONTEXT_BYTES))[start - first : end - first]

    def edges(self, passage: Passage, size: int) -> tuple[bytes, bytes]:
        """Its first bytes and its last."""
        if passage.pieces:
            return self.read_range(passage, 0, size), self.read_range(passage, passage.size - size, passage.size)
        text = self.read(passage)
        return text[:size], text[len(text) - size :]

    def text(self, passage: Passage) -> str:
        return self.read(passage).decode()

    def line_feeds(self, passage: Passage) -> int:
        if passage.digest not in self._line_feeds:
            self._line_feeds[passage.digest] = self.read(passage).count(b"\n")
        return self._line_feeds[passage.digest]

    def excerpt(self, ranges: Iterable[tuple[Passage, int, int]]) -> Passage:
        """The text made of these byte ranges. Nothing is stored or counted again."""
        pieces, texts = [], []
        for passage, own in groupby(ranges, itemgetter(0)):
            leaves = passage.leaves()
            starts = list(accumulate(map(_SIZE, leaves), initial=0))
            for _, start, end in own:
                for at in range(bisect_right(starts, start) - 1, bisect_left(starts, min(end, passage.size))):
                    piece = leaves[at]
                    low, high = max(start - starts[at], 0), min(end - starts[at], piece.size)
                    text = self.read(piece)[low:high]
                    if len(text) < piece.size:
                        tokens = round(piece.tokens * len(text) / piece.size)
                        piece = Passage(digest_of(text), len(text), tokens, piece.offset + low, ())
                    if text:
                        pieces.append(piece)
                        texts.append(text)
        data = b"".join(texts)
        digest, tokens = digest_of(data), sum(map(_TOKENS, pieces))
        return self._known.get(digest) or Passage(digest, len(data), tokens, -1, tuple(pieces))

    def _add_leaf(self, digest: int, data: bytes, vocabulary: Vocabulary) -> Passage:
        tokens = vocabulary.count(data.decode())
        passage = Passage(digest, len(data), tokens, self._size, (), vocabulary)
        if self._size < _IN_MEMORY_BYTES:
            self._memory += data
            self._written += len(data)
        else:
            self._unwritten += data
            if len(self._unwritten) >= _WRITTEN_AT_ONCE:
                self._spill()
        self._size += len(data)
        self._known[digest] = passage
        return passage

    def _spill(self) -> None:
        with self._lock:
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(buffering=_READ_AT_ONCE)  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                self._file.seek(self._written - len(self._memory))
                self._written += self._file.write(self._unwritten)
                self._unwritten.clear()
            except OSError as error:
                raise InputError(
                    f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a folder with room"
                ) from error


def seam(vocabulary: Vocabulary, left: str, right: str) -> int:
    """What joining two texts adds to the sum of their counts. It is mostly 0 or -1."""
    left, right = left[-_SEAM:], right[:_SEAM]
    return vocabulary.count(left + right) - vocabulary.count(left) - vocabulary.count(right)


def _cut(data: bytes) -> list[bytes]:
    """Cuts after lines that a hash picks, or after phrases where there are few lines."""
    for separator in (*_SEPARATORS, b"\n"):
        lines = data.split(separator)
        if len(lines) * _LONGEST_USUAL_LINE >= len(data):
            break
    sizes = list(map(len, lines))
    picked = map(lt, map(and_, map(digest_of, lines), repeat(_PIECE_BYTES - 1)), sizes)
    ends = [0]
    for count, size in compress(enumerate(accumulate(sizes), 1), picked):
        end = size + count * len(separator)
        if ends[-1] + _PIECE_BYTES // 8 <= end < len(data):
            ends.append(end)
    return [data[start:end] for start, end in pairwise([*ends, len(data)])]
