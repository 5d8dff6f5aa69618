"""How far two prompts, or two blocks, start out the same."""

from itertools import compress, count
from operator import ne
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.prompts.model import Block, Field, Prompt
from inspector.tokens.passages import LEAST_RUN_BYTES, PassageStore


class SharedOpening(NamedTuple):
    field: int  # the first field that differs
    byte: int  # the first byte in it that differs
    tokens: float  # in front of that byte, from the start of the block
    line_tokens: float  # the same, counting whole lines and long runs only


NOTHING_SHARED = SharedOpening(0, 0, 0, 0)


def common_blocks(one: Prompt, other: Prompt) -> int:
    digests, others = one.digests, other.digests
    if digests[: len(others)] == others:
        return len(others)
    return next(compress(count(), map(ne, digests, others)), len(digests))


def are_comparable(one: Block, other: Block) -> bool:
    return one.role == other.role and one.kind == other.kind


def shared_opening(store: PassageStore, block: Block, other: Block) -> SharedOpening:
    if not are_comparable(block, other):
        return NOTHING_SHARED
    tokens = 0
    for index, (field, counterpart) in enumerate(zip(block.fields, other.fields, strict=False)):
        if field.name != counterpart.name:
            return SharedOpening(index, 0, tokens, tokens)
        if field.passage is counterpart.passage:
            tokens += field.tokens
            continue
        if field.form == "summary":
            return SharedOpening(index, 0, tokens, tokens)
        byte, whole_lines = _shared_bytes(store, field, counterpart)
        per_byte = field.tokens / max(field.passage.size, 1)
        return SharedOpening(index, byte, tokens + byte * per_byte, tokens + whole_lines * per_byte)
    return SharedOpening(min(len(block.fields), len(other.fields)), 0, tokens, tokens)


def _shared_bytes(store: PassageStore, field: Field, other: Field) -> tuple[int, int]:
    pieces, other_pieces = field.passage.leaves(), other.passage.leaves()
    same = 0
    while same < min(len(pieces), len(other_pieces)) and pieces[same] is other_pieces[same]:
        same += 1
    start = sum([piece.size for piece in pieces[:same]])
    # The two may be cut in different places from here on, so read ahead until they differ.
    ahead = 1
    while True:
        text = b"".join(map(store.read, pieces[same : same + ahead]))
        other_text = b"".join(map(store.read, other_pieces[same : same + ahead]))
        shared = Prefix.similarity(text, other_text)
        if shared < min(len(text), len(other_text)) or same + ahead >= max(len(pieces), len(other_pieces)):
            break
        ahead *= 4
    line_start = text.rfind(b"\n", 0, shared) + 1
    return start + shared, start + (shared if shared - line_start >= LEAST_RUN_BYTES else line_start)
