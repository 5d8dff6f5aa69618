"""How far two prompts, or two blocks, start out the same."""

from itertools import compress, count
from operator import ne
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import Passage, PassageStore

_LABEL_BYTES = 200


class SharedOpening(NamedTuple):
    field: int  # the first field that differs
    byte: int  # the first byte in it that differs
    tokens: float  # in front of that byte, from the start of the block


NOTHING_SHARED = SharedOpening(0, 0, 0)


def common_blocks(one: Prompt, other: Prompt) -> int:
    digests, others = one.digests, other.digests
    if digests[: len(others)] == others:
        return len(others)
    if digests[: len(others) - 1] == others[:-1]:  # as with two questions to the same instructions
        return len(others) - 1
    return next(compress(count(), map(ne, digests, others)), len(digests))


def are_comparable(one: Block, other: Block) -> bool:
    return one.role == other.role and one.kind == other.kind


def block_label(store: PassageStore, block: Block) -> str:
    """A tool's name, or how a block begins."""
    text = _naming_text(block)
    return store.read_range(text, 0, _LABEL_BYTES).decode(errors="ignore") if text else block.kind


def shown_label(store: PassageStore, block: Block) -> str:
    """A block's label with its secrets masked, so that it can be quoted."""
    text = _naming_text(block)
    return store.quoted(text, 0, _LABEL_BYTES).decode(errors="ignore") if text else block.kind


def _naming_text(block: Block) -> Passage | None:
    named = [field for field in block.fields if field.name.endswith(".name")] or block.fields[-1:]
    return named[0].passage if named else None


def text_of(block: Block) -> Passage | None:
    """The text of a block that is nothing but text, and so can be cut."""
    is_text = block.kind == "text" and len(block.fields) == 1 and block.fields[0].form == "text"
    return block.fields[0].passage if is_text else None


def shared_opening(store: PassageStore, block: Block, other: Block) -> SharedOpening:
    if not are_comparable(block, other):
        return NOTHING_SHARED
    tokens = block.lead
    for index, (field, counterpart) in enumerate(zip(block.fields, other.fields, strict=False)):
        if field.name != counterpart.name:
            return SharedOpening(index, 0, tokens)
        if field.passage.digest == counterpart.passage.digest:
            tokens += field.tokens
            continue
        if field.form == "summary":
            return SharedOpening(index, 0, tokens)
        byte = common_bytes(store, field.passage, counterpart.passage)
        if field.vocabulary:
            inside = store.tokens_before(field.passage, byte, field.vocabulary)
            return SharedOpening(index, byte, tokens + min(inside, field.tokens))
        return SharedOpening(index, byte, tokens + byte * field.tokens / max(field.passage.size, 1))
    return SharedOpening(min(len(block.fields), len(other.fields)), 0, tokens)


def common_bytes(store: PassageStore, passage: Passage, other: Passage) -> int:
    pieces, other_pieces = passage.leaves(), other.leaves()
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
            return start + shared
        ahead *= 4
