"""Cuts a family's text into the longest runs of lines that always stand together."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import accumulate, chain, compress, count, filterfalse, pairwise

from xxhash import xxh3_64_intdigest

from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.tokens.lines import lines_of
from inspector.tokens.passages import Passage, PassageStore
from inspector.value import Value

Form = tuple[Block, ...]  # a request's system prompt, and the messages with which its conversation opened

_EDGE = 0
_BLANK = xxh3_64_intdigest(b"")
_LONGEST_PUNCTUATION = 24  # bytes of a line such as "</doc>"
_MOST_PUNCTUATION = 200  # times in one prompt; more of one line is the prompt's substance


class Run(Value, frozen=True):
    identity: int  # the same wherever the same run stands
    start: int  # bytes into its block's text. A block that is not text is one run, from 0 to 0
    end: int


def cut_into_runs(store: PassageStore, forms: Collection[Form]) -> dict[int, tuple[Run, ...]]:
    """By block digest."""
    blocks = {block.digest: block for form in forms for block in form}
    pieces = {digest: text.leaves() if (text := text_of(block)) else () for digest, block in blocks.items()}
    everywhere = _in_all(chain.from_iterable(pieces[block.digest] for block in form) for form in forms)
    units = {digest: _units(store, own, everywhere) if own else ([digest], [0]) for digest, own in pieces.items()}
    punctuation = {_BLANK} | _punctuation(forms, units)

    in_a_row = chain.from_iterable([part for lines, _ in units.values() for part in ((_EDGE,), lines)])
    steps = set(pairwise(chain(filterfalse(punctuation.__contains__, in_a_row), (_EDGE,))))
    ways_out, ways_in = Counter([step[0] for step in steps]), Counter([step[1] for step in steps])
    openers = {line for before, line in steps if before == _EDGE or ways_out[before] > 1 or ways_in[line] > 1}

    runs = {}
    for digest, (lines, sizes) in units.items():
        starts = list(compress(count(), map(openers.__contains__, lines)))
        offsets = [0, *accumulate(sizes)]
        ends = [*(offsets[at] for at in starts[1:]), offsets[-1]]
        identities = [lines[at] for at in starts] or [digest]
        runs[digest] = tuple(map(Run, identities, [0, *ends], ends))
    return runs


def _units(store: PassageStore, pieces: Iterable[Passage], everywhere: set[Passage]) -> tuple[list[int], list[int]]:
    """A piece that every request has needs no cutting into lines."""
    digests: list[int] = []
    sizes: list[int] = []
    for piece in pieces:
        if piece in everywhere:
            digests.append(piece.digest)
            sizes.append(piece.size)
        else:
            lines = lines_of(store, piece)
            digests += lines.digests
            sizes += lines.sizes
    return digests, sizes


def _punctuation(forms: Collection[Form], units: dict[int, tuple[list[int], list[int]]]) -> set[int]:
    """Short lines that recur within every prompt. They go with the line before them."""
    first = [unit for block in next(iter(forms)) for unit in zip(*units[block.digest], strict=True)]
    counts = Counter([line for line, size in first if 0 < size < _LONGEST_PUNCTUATION])
    found = {line for line, times in counts.items() if 1 < times <= _MOST_PUNCTUATION}
    for form in forms if found else ():
        found.intersection_update(chain.from_iterable(units[block.digest][0] for block in form))
    return found


def _in_all(groups: Iterable[Iterable[Passage]]) -> set[Passage]:
    first, *others = groups
    return set(first).intersection(*others)
