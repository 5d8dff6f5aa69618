"""How much of a prompt its baseline already held: as whole blocks, whole lines or long runs inside a line."""

from collections import Counter
from dataclasses import dataclass

from rapidfuzz.distance import Postfix, Prefix

from inspector.prompts.compare import common_blocks, shared_opening
from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import LEAST_RUN_BYTES, LONG_LINE_BIT, Passage, PassageStore

# Unrelated texts share braces, blank lines and stock phrases, so matching lines count only in stretches this long.
_LEAST_STRETCH_BYTES = 100
_PROBE_BYTES = LEAST_RUN_BYTES // 2  # every run holds a whole probe
_MOST_BYTES_SEARCHED = 1 << 26  # for each comparison; past it the probes spread out


@dataclass(slots=True)
class Overlap:
    """In estimated tokens. Each token of the baseline is matched once, the intact prefix first."""

    common: int  # leading blocks that are the same
    intact: float  # the same prefix, which can end inside the next block
    held: dict[int, float]  # by block, what is the same behind the first difference
    total: float


def measure_overlap(store: PassageStore, prompt: Prompt, baseline: Prompt) -> Overlap:
    common = common_blocks(prompt, baseline)
    intact: float = prompt.ends[common]
    if common == len(baseline.blocks) or common == len(prompt.blocks):
        return Overlap(common, intact, {}, intact)

    if common + 1 == len(prompt.blocks) == len(baseline.blocks) and not _may_share(
        store, prompt.blocks[-1], baseline.blocks[-1]
    ):
        return Overlap(common, intact, {}, intact)  # the commonest case by far: another question

    held: dict[int, float] = {}
    unmatched: list[int] = []
    spare = Counter(baseline.digests[common:])
    for index in range(common, len(prompt.blocks)):
        if spare.get(digest := prompt.digests[index]):
            spare[digest] -= 1
            held[index] = prompt.ends[index + 1] - prompt.ends[index]
        else:
            unmatched.append(index)
    left_over = []
    for block in baseline.blocks[common:]:
        if spare[block.digest]:
            spare[block.digest] -= 1
            left_over.append(block)
    if unmatched and left_over:
        pool = _Pool(store, left_over)
        for index in unmatched:
            pool.take_pieces(index, prompt.blocks[index], held)
        pool.take_lines_and_runs(held)
        if common in held and unmatched[0] == common:
            opening = shared_opening(store, prompt.blocks[common], baseline.blocks[common]).line_tokens
            opening = min(opening, held[common])
            intact += opening
            held[common] -= opening
    return Overlap(common, intact, held, intact + sum(held.values()))


def _may_share(store: PassageStore, block: Block, other: Block) -> bool:
    if len(block.fields) != 1 or len(other.fields) != 1:
        return True
    passage, counterpart = block.fields[0].passage, other.fields[0].passage
    shared_bits = passage.line_bits & counterpart.line_bits
    if shared_bits != LONG_LINE_BIT or passage.size * counterpart.size > _MOST_BYTES_SEARCHED:
        return bool(shared_bits)
    text, other_text = store.read(passage), store.read(counterpart)
    stride = LEAST_RUN_BYTES // 4
    length = LEAST_RUN_BYTES - stride  # every run holds a whole probe of this length
    return any(text[start : start + length] in other_text for start in range(0, len(text) - length + 1, stride))


class _Pool:
    """The baseline's text that no whole block has matched."""

    def __init__(self, store: PassageStore, blocks: list[Block]) -> None:
        self._store = store
        self._pieces = Counter(
            [piece for block in blocks for field in block.fields for piece in field.passage.leaves()]
        )
        self._waiting: list[tuple[int, Passage, float]] = []

    def take_pieces(self, index: int, block: Block, held: dict[int, float]) -> None:
        for field in block.fields:
            is_binary = field.form == "summary"
            if field.passage.size < _LEAST_STRETCH_BYTES and not is_binary:
                continue
            per_byte = field.tokens / field.passage.size
            same, spare = 0, self._pieces
            for piece in field.passage.leaves():
                if spare.get(piece):
                    spare[piece] -= 1
                    same += piece.size
                elif not is_binary:
                    self._waiting.append((index, piece, per_byte))
            if same:
                held[index] = held.get(index, 0) + same * per_byte

    def take_lines_and_runs(self, held: dict[int, float]) -> None:
        if not self._waiting:
            return
        read = self._store.read
        other_lines = b"\n".join([read(piece) for piece, count in self._pieces.items() if count for _ in range(count)])
        spare = Counter(map(bytes.strip, other_lines.split(b"\n")))
        long_lines: list[tuple[int, bytes, float]] = []
        for index, piece, per_byte in self._waiting:
            same = stretch = 0
            for line in read(piece).split(b"\n"):
                if spare.get(bare := line.strip()):
                    spare[bare] -= 1
                    stretch += len(line) + 1
                elif bare:
                    same += stretch if stretch >= _LEAST_STRETCH_BYTES else 0
                    stretch = 0
                    if len(bare) >= LEAST_RUN_BYTES:
                        long_lines.append((index, bare, per_byte))
            if same := min(same + (stretch if stretch >= _LEAST_STRETCH_BYTES else 0), piece.size):
                held[index] = held.get(index, 0) + same * per_byte
        if not long_lines:
            return
        others = bytearray(
            b"\n".join([line for line, count in spare.items() if count and len(line) >= LEAST_RUN_BYTES])
        )
        if others:
            work = len(others) * sum([len(line) for _, line, _ in long_lines])
            stride = max(_PROBE_BYTES, work // _MOST_BYTES_SEARCHED)
            skip = 0
            for index, line, per_byte in long_lines:
                same, skip = _take_runs(line, others, skip, stride)
                if same:
                    held[index] = held.get(index, 0) + same * per_byte


def _take_runs(line: bytes, others: bytearray, probe: int, stride: int) -> tuple[int, int]:
    """The bytes of `line` in long runs that `others` has too, which are blanked there, and where to probe next."""
    same = taken_to = 0
    while probe + _PROBE_BYTES <= len(line):
        at = others.find(line[probe : probe + _PROBE_BYTES])
        if at >= 0:
            ahead = Prefix.similarity(line[probe:], bytes(others[at : at + len(line) - probe]))
            back = Postfix.similarity(line[taken_to:probe], bytes(others[max(at - probe + taken_to, 0) : at]))
            if back + ahead >= LEAST_RUN_BYTES:
                others[at - back : at + ahead] = bytes(back + ahead)
                same += back + ahead
                probe = taken_to = probe + ahead
                continue
        probe += stride
    return same, max(probe - len(line), 0) if stride > _PROBE_BYTES else 0
