"""Cuts text into the units that prompts are compared by: lines, or the sentences and phrases of a very long one."""

import re
from io import BytesIO

from xxhash import xxh3_64_intdigest as digest_of

from inspector.tokens.passages import LONGEST_USUAL_LINE, Lines, Passage, PassageStore, cut

_PHRASE_BYTES = 128
_LONGEST_SENTENCE = 2000
_LEAST_BYTES_PER_VALUE = 24
_SENTENCE_ENDS = (b". ", b"! ", b"? ", "。".encode(), b'",', b"\\n")  # the last two end a line in JSON
_VALUE = re.compile(rb"((?<![\w.:+-])(?=[A-Za-z_.:+-]*+\d)[\w.:+-]++)")  # a word with a digit in it


def has_a_digit(text: bytes) -> bool:
    return len(text.translate(None, b"0123456789")) < len(text)


def _sentences(line: bytes) -> list[bytes]:
    cut_up = line.removesuffix(b"\n")
    for end in _SENTENCE_ENDS:
        if end[0] in cut_up:  # far quicker than looking for two bytes
            cut_up = cut_up.replace(end, end + b"\n")
    if b"\n" not in cut_up:
        return [line]
    *sentences, last = cut_up.split(b"\n")
    return [*sentences, last + b"\n" * line.endswith(b"\n")]


def _around_its_values(line: bytes) -> list[bytes]:
    """A line that is mostly values is data, and is cut into phrases."""
    parts = _VALUE.split(line, len(line) // _LEAST_BYTES_PER_VALUE) if has_a_digit(line) else [line]
    return parts if len(parts) <= 2 * (len(line) // _LEAST_BYTES_PER_VALUE) else cut(line, _PHRASE_BYTES)


# Each way of cutting, with the size of line from which on it is used.
_EVER_FINER = (
    (_sentences, LONGEST_USUAL_LINE),
    (lambda text: cut(text, _PHRASE_BYTES), _LONGEST_SENTENCE),
    (_around_its_values, LONGEST_USUAL_LINE),
)


def lines_of(store: PassageStore, piece: Passage) -> Lines:
    """A line's digest leaves out the spacing at its end."""
    if piece.lines is None:
        lines = BytesIO(store.read(piece)).readlines()  # `splitlines` would cut at a lone carriage return too
        sizes = tuple(map(len, lines))
        if piece.size > LONGEST_USUAL_LINE and max(sizes) > LONGEST_USUAL_LINE:
            for split, most in _EVER_FINER:
                if max(sizes) > most:
                    lines = [part for line in lines for part in (split(line) if len(line) > most else (line,)) if part]
                    sizes = tuple(map(len, lines))
        piece.lines = Lines(tuple(map(digest_of, map(bytes.rstrip, lines))), sizes)
    return piece.lines


def line_sizes(store: PassageStore, passage: Passage) -> dict[int, int]:
    """The bytes that each distinct line takes up in all, in the order in which they first stand."""
    sizes: dict[int, int] = {}
    for piece in passage.leaves():
        for digest, size in lines_of(store, piece).each():
            sizes[digest] = sizes.get(digest, 0) + size
    return sizes
