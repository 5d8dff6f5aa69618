"""Stores and counts each distinct stretch of text once, so that no request body has to be kept."""

import tempfile
import threading
import weakref
from dataclasses import dataclass

from xxhash import xxh3_64_intdigest as digest_of

from inspector.tokens.vocabulary import Vocabulary

_IN_MEMORY_BYTES = 32 << 20
_PIECE_BYTES = 2048  # the average; a power of two
_LEAST_PIECE_BYTES = 256
_EDGE_BYTES = 48
_SEPARATORS = (b"\n", b". ", b",")
_LONGEST_USUAL_LINE = 600


@dataclass(slots=True, eq=False)
class Passage:
    """A text. A long one is a row of pieces, cut by content so that an edit changes only the piece it is in."""

    digest: int
    size: int
    tokens: int
    newlines: int
    offset: int
    pieces: "tuple[Passage, ...]"
    # Digests of its opening, its longest line and its closing, by which similar text is found.
    features: tuple[int, ...]

    def leaves(self) -> "tuple[Passage, ...]":
        return self.pieces or (self,)


class PassageStore:
    """Past a size, the text moves to a private temporary file that has no name and ends with the process."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._known: dict[int, Passage] = {}
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._stored = 0
        self._pending = bytearray()
        self._lock = threading.Lock()  # the screen reads while the loader writes

    def add(self, data: bytes) -> Passage:
        digest = digest_of(data)
        passage = self._known.get(digest)
        if passage is None:
            cuts = _cut(data) if len(data) > _PIECE_BYTES else ()
            if len(cuts) < 2:
                return self._add_leaf(digest, data)
            known = self._known.get
            pieces = tuple([known(key := digest_of(cut)) or self._add_leaf(key, cut) for cut in cuts])
            tokens = sum([piece.tokens for piece in pieces])
            newlines = sum([piece.newlines for piece in pieces])
            passage = self._known[digest] = Passage(digest, len(data), tokens, newlines, -1, pieces, ())
        return passage

    def read(self, passage: Passage) -> bytes:
        if passage.pieces:
            return b"".join([self.read(piece) for piece in passage.leaves()])
        with self._lock:
            start = passage.offset - self._stored
            if start >= 0:
                return bytes(self._pending[start : start + passage.size])
            self._file.seek(passage.offset)
            return self._file.read(passage.size)

    def text(self, passage: Passage) -> str:
        return self.read(passage).decode()

    def _add_leaf(self, digest: int, data: bytes) -> Passage:
        features: tuple[int, ...] = ()
        if len(data) > 2 * _EDGE_BYTES:
            longest_line = max(data.split(b"\n"), key=len).strip()
            features = (digest_of(data[:_EDGE_BYTES]), digest_of(longest_line), digest_of(data[-_EDGE_BYTES:]))
        with self._lock:
            offset = self._stored + len(self._pending)
            self._pending += data
            if len(self._pending) > 1 << 20:
                self._file.seek(self._stored)
                self._stored += self._file.write(self._pending)
                self._pending = bytearray()
        tokens = self.vocabulary.count(data.decode())
        passage = self._known[digest] = Passage(digest, len(data), tokens, data.count(b"\n"), offset, (), features)
        return passage


def _cut(data: bytes) -> list[bytes]:
    """Cuts after lines that a hash picks, or after phrases where the text has few lines."""
    for separator in _SEPARATORS:
        lines = data.split(separator)
        if len(lines) * _LONGEST_USUAL_LINE >= len(data):
            break
    else:
        separator, lines = b"\n", data.split(b"\n")
    cuts, start, end, gap = [], 0, 0, len(separator)
    for size, digest in zip(map(len, lines), map(digest_of, lines), strict=True):
        end += size + gap
        if digest % _PIECE_BYTES < size and end - start >= _LEAST_PIECE_BYTES:
            cuts.append(data[start:end])
            start = end
    return [*cuts, data[start:]] if start < len(data) else cuts
