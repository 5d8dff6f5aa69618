"""Stores and counts each distinct stretch of text once, so that no request body has to be kept."""

import tempfile
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise, repeat
from operator import and_, attrgetter, lt
from typing import IO, NamedTuple

from xxhash import xxh3_64_intdigest as digest_of

from inspector.errors import InputError
from inspector.tokens.vocabulary import Vocabulary

_IN_MEMORY_BYTES = 32 << 20
_PIECE_BYTES = 2048  # the average; a power of two
_EDGE_BYTES = 96
_SEPARATORS = (b"\n", b". ", "。".encode(), b",", b" ")
LONGEST_USUAL_LINE = 600
_TOKENS, _NEWLINES = attrgetter("tokens"), attrgetter("newlines")


class Lines(NamedTuple):
    digests: tuple[int, ...]
    sizes: tuple[int, ...]  # in bytes, with the line feed


@dataclass(slots=True, eq=False)
class Passage:
    """A text. A long one is a row of pieces, cut by content so that an edit changes only the piece it is in."""

    digest: int
    size: int
    tokens: int
    newlines: int
    offset: int
    pieces: "tuple[Passage, ...]"
    lines: Lines | None = None  # of a piece, once they have been asked for

    def leaves(self) -> "tuple[Passage, ...]":
        return self.pieces or (self,)


class PassageStore:
    """Past a size, the text moves to a private temporary file that has no name and ends with the process."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._known: dict[int, Passage] = {}
        self._by_opening: dict[bytes, tuple[Passage, ...]] = {}
        self._by_closing: dict[bytes, tuple[Passage, ...]] = {}
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self._size = 0
        self._lock = threading.Lock()  # the screen reads while the loader writes

    def add(self, data: bytes) -> Passage:
        digest = digest_of(data)
        passage = self._known.get(digest)
        if passage is not None:
            return passage
        pieces = self._pieces(data) if len(data) > _PIECE_BYTES else ()
        if len(pieces) < 2:
            return pieces[0] if pieces else self._add_leaf(digest, data)
        tokens, newlines = sum(map(_TOKENS, pieces)), sum(map(_NEWLINES, pieces))
        passage = self._known[digest] = Passage(digest, len(data), tokens, newlines, -1, pieces)
        return passage

    def _pieces(self, data: bytes) -> tuple[Passage, ...]:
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
        cuts = cut(data[start:end], _PIECE_BYTES) if start < end else []
        middle = [self._known.get(digest := digest_of(text)) or self._add_leaf(digest, text) for text in cuts]
        pieces = (*front, *[leaf for piece in middle for leaf in piece.leaves()], *reversed(back))
        self._by_opening[opening] = self._by_closing[closing] = pieces
        return pieces

    def read(self, passage: Passage) -> bytes:
        if passage.pieces:
            return b"".join(map(self.read, passage.pieces))
        offset = passage.offset
        if offset < len(self._memory) or self._file is None:
            return bytes(self._memory[offset : offset + passage.size])
        with self._lock:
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

    def text(self, passage: Passage) -> str:
        return self.read(passage).decode()

    def excerpt(self, ranges: Iterable[tuple[Passage, int, int]]) -> Passage:
        """The text made of these byte ranges. Nothing is stored or counted again."""
        pieces = []
        for passage, start, end in ranges:
            for piece in passage.leaves():
                low, high = max(start, 0), min(end, piece.size)
                if high - low == piece.size:
                    pieces.append(piece)
                elif low < high:
                    text, tokens = self.read(piece)[low:high], round(piece.tokens * (high - low) / piece.size)
                    pieces.append(
                        Passage(digest_of(text), len(text), tokens, text.count(b"\n"), piece.offset + low, ())
                    )
                start, end = start - piece.size, end - piece.size
        data = b"".join(map(self.read, pieces))
        digest, tokens, newlines = digest_of(data), sum(map(_TOKENS, pieces)), sum(map(_NEWLINES, pieces))
        return self._known.get(digest) or Passage(digest, len(data), tokens, newlines, -1, tuple(pieces))

    def _add_leaf(self, digest: int, data: bytes) -> Passage:
        passage = Passage(digest, len(data), self.vocabulary.count(data.decode()), data.count(b"\n"), self._size, ())
        if self._size < _IN_MEMORY_BYTES:
            self._memory += data
        else:
            self._spill(data)
        self._size += len(data)
        self._known[digest] = passage
        return passage

    def _spill(self, data: bytes) -> None:
        with self._lock:
            try:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                if self._file.tell() != self._size - len(self._memory):
                    self._file.seek(self._size - len(self._memory))
                self._file.write(data)
            except OSError as error:
                raise InputError(
                    f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a folder with room"
                ) from error


def cut(data: bytes, average: int) -> list[bytes]:
    """Cuts after lines that a hash picks, or after phrases where there are few lines. `average` is a power of two."""
    for separator in (*_SEPARATORS, b"\n"):
        lines = data.split(separator)
        if len(lines) * LONGEST_USUAL_LINE >= len(data):
            break
    sizes = list(map(len, lines))
    picked = map(lt, map(and_, map(digest_of, lines), repeat(average - 1)), sizes)
    ends = [0]
    for count, size in compress(enumerate(accumulate(sizes), 1), picked):
        end = size + count * len(separator)
        if ends[-1] + average // 8 <= end < len(data):
            ends.append(end)
    return [data[start:end] for start, end in pairwise([*ends, len(data)])]
