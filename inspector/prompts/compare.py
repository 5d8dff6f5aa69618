"""How far two prompts, or two blocks, start out the same."""

import re
from itertools import compress, count, filterfalse
from operator import ne
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.prompts.model import Block, Prompt
from inspector.tokens.lines import line_sizes
from inspector.tokens.passages import Passage, PassageStore

_WORD = re.compile(rb"[\w\x80-\xff]+")
_LITERALS = frozenset((b"true", b"false", b"null", b"True", b"False", b"None"))  # as JSON and Python spell them
_MOST_RESPELLED = 2  # times as many tokens, as with indented JSON against compact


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
    """A tool's name, or how a block begins. It is log text."""
    named = [field for field in block.fields if field.name.endswith(".name")] or block.fields[-1:]
    return store.read(named[0].passage.leaves()[0])[:200].decode(errors="ignore") if named else block.kind


def text_of(block: Block) -> Passage | None:
    """The text of a block that is nothing but text, and so can be cut."""
    is_text = block.kind == "text" and len(block.fields) == 1 and block.fields[0].form == "text"
    return block.fields[0].passage if is_text else None


def shared_tokens(store: PassageStore, block: Block, other: Block) -> float:
    """How much of a block stands in the other too: as whole lines, as the opening of both, or word for word."""
    if not are_comparable(block, other):
        return 0
    tokens = _in_lines_or_opening(store, block, other)
    return min(block.tokens, other.tokens) if _is_written_anew(store, block, other, tokens) else tokens


def shares_only_its_words(store: PassageStore, block: Block, other: Block) -> bool:
    return are_comparable(block, other) and _is_written_anew(
        store, block, other, _in_lines_or_opening(store, block, other)
    )


def _in_lines_or_opening(store: PassageStore, block: Block, other: Block) -> float:
    theirs = {line for field in other.fields for line in line_sizes(store, field.passage)}
    tokens = 0.0
    for field in block.fields:
        same = sum([size for line, size in line_sizes(store, field.passage).items() if line in theirs])
        tokens += field.tokens * same / max(field.passage.size, 1)
    return max(tokens, shared_opening(store, block, other).tokens)


def _is_written_anew(store: PassageStore, block: Block, other: Block, shared: float) -> bool:
    """Data that was parsed and written again can keep all its words, and few of its lines."""
    smaller, larger = sorted((block.tokens, other.tokens))
    if 2 * shared >= smaller or larger > _MOST_RESPELLED * smaller:
        return False
    return bool(words := _words(store, block)) and words == _words(store, other)


def _words(store: PassageStore, block: Block) -> list[bytes]:
    text = b" ".join([store.read(field.passage) for field in block.fields])
    return sorted(filterfalse(_LITERALS.__contains__, _WORD.findall(text)))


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
        byte = shared_bytes(store, field.passage, counterpart.passage)
        if field.vocabulary:
            inside = store.tokens_before(field.passage, byte, field.vocabulary)
            return SharedOpening(index, byte, tokens + min(inside, field.tokens))
        return SharedOpening(index, byte, tokens + byte * field.tokens / max(field.passage.size, 1))
    return SharedOpening(min(len(block.fields), len(other.fields)), 0, tokens)


def shared_bytes(store: PassageStore, passage: Passage, other: Passage) -> int:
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
