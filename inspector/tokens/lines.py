"""Cuts text into the units that prompts are compared by: lines, or the sentences and phrases of a very long one."""

import re

from xxhash import xxh3_64_intdigest as digest_of

from inspector.tokens.passages import LONGEST_USUAL_LINE, Lines, Passage, PassageStore, cut

_PHRASE_BYTES = 128
_SENTENCE_END = re.compile(rb"(?<=[.!?] )|(?<=\xe3\x80\x82)")
_DIGITS = re.compile(rb"(\d+)")
_EVER_FINER = (_SENTENCE_END.split, lambda text: cut(text, _PHRASE_BYTES), _DIGITS.split)


def lines_of(store: PassageStore, piece: Passage) -> Lines:
    """A line's digest leaves out the spacing at its end."""
    if piece.lines is None:
        *ended, last = store.read(piece).split(b"\n")
        lines = [line + b"\n" for line in ended] + [last] * bool(last)
        for split in _EVER_FINER:
            if piece.size <= LONGEST_USUAL_LINE or max(map(len, lines)) <= LONGEST_USUAL_LINE:
                break
            parts = [split(line) if len(line) > LONGEST_USUAL_LINE else [line] for line in lines]
            lines = [part for group in parts for part in group if part]
        digests = [digest_of(line.rstrip()) for line in lines]
        piece.lines = Lines(tuple(digests), tuple(map(len, lines)))
    return piece.lines


def line_sizes(store: PassageStore, passage: Passage) -> dict[int, int]:
    """The bytes that each distinct line takes up in all, in the order in which they first stand."""
    sizes: dict[int, int] = {}
    for piece in passage.leaves():
        for digest, size in zip(*lines_of(store, piece), strict=True):
            sizes[digest] = sizes.get(digest, 0) + size
    return sizes
