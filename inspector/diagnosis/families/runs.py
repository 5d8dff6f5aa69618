"""Cuts a family's text into the longest runs of lines that always stand together."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import accumulate, chain, compress, count, filterfalse, groupby, islice, pairwise

from xxhash import xxh3_64_intdigest

from inspector.caches.margins import LEAST_LOSS
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.tokens.lines import lines_of
from inspector.tokens.passages import Passage, PassageStore
from inspector.tokens.vocabulary import BYTES_PER_TOKEN
from inspector.value import Value

Form = tuple[Block, ...]  # a request's system prompt, and the messages with which its conversation opened
Units = tuple[list[int], list[int]]  # the digests of a block's lines, and their sizes

_EDGE = 0
_BLANK = xxh3_64_intdigest(b"")
_SHORT = 24  # bytes of a line such as "</doc>"
_RECORDS = 3  # a line of any length that one prompt has this often belongs to its records
_LEAST_PASSAGE = LEAST_LOSS * BYTES_PER_TOKEN
_SAMPLED = 8  # prompts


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
    if len(punctuation) > 1:
        units = {digest: _with_passages(own, punctuation) for digest, own in units.items()}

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


def _units(store: PassageStore, pieces: Iterable[Passage], everywhere: set[Passage]) -> Units:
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


def _punctuation(forms: Collection[Form], units: dict[int, Units]) -> set[int]:
    """Lines that every prompt has, and that recur within one, as "</doc>" does. They go with the line before them."""
    found: set[int] = set()
    for form in islice(forms, 0, None, len(forms) // _SAMPLED + 1):
        counts = Counter([unit for block in form for unit in zip(*units[block.digest], strict=True) if unit[1]])
        found |= {line for (line, size), times in counts.items() if times >= (2 if size < _SHORT else _RECORDS)}
    for form in forms if found else ():
        found.intersection_update(chain.from_iterable(units[block.digest][0] for block in form))
    return found


def _with_passages(units: Units, punctuation: set[int]) -> Units:
    """A long row of such lines is text in its own right, unless that row recurs too. It becomes one unit."""
    grouped = groupby(zip(*units, strict=True), lambda unit: unit[0] in punctuation)
    rows = [tuple(zip(*row, strict=True)) for _, row in grouped]
    counts = Counter([lines for lines, _ in rows])
    digests: list[int] = []
    sizes: list[int] = []
    for lines, lengths in rows:
        if lines[0] in punctuation and sum(lengths) >= _LEAST_PASSAGE and counts[lines] < _RECORDS:
            lines, lengths = (hash(lines),), (sum(lengths),)
        digests += lines
        sizes += lengths
    return digests, sizes


def _in_all(groups: Iterable[Iterable[Passage]]) -> set[Passage]:
    first, *others = groups
    return set(first).intersection(*others)
