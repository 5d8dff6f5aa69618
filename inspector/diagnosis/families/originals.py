"""Gives JSON the order that it first had. In ever new orders, it can leave no line of a text the same."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.diagnosis.json_order import sorted_values
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.prompts.parts import make_block
from inspector.tokens.passages import Passage, PassageStore
from inspector.tokens.vocabulary import BYTES_PER_TOKEN

_LEAST_BYTES = LEAST_LOSS * BYTES_PER_TOKEN
_OPENING_BLOCKS = 2  # of the messages
_NEXT_SIZE = 1.15  # times as long; a question or a name beside the JSON changes a text by less
_FEWEST_SAMPLED, _MOST_SAMPLED, _SAMPLED_BYTES = 4, 24, 1 << 17


class Original(NamedTuple):
    """Of a block whose JSON an earlier one had in another order."""

    block: Block  # with the earlier order, and of the same size
    order: int  # the same for blocks whose JSON differs from the earlier in the same way


Originals = Mapping[int, Original]  # by the digest of the block as it was sent


def find_originals(store: PassageStore, calls: Sequence[Call]) -> Originals:
    """All texts are parsed only if a sample shows the need: one of them all, or of those of about one size."""
    prompts = [call.prompt for call in calls]
    blocks = {
        block.digest: block for one in prompts for block in one.blocks[one.tools_end : one.system_end + _OPENING_BLOCKS]
    }
    texts = [block for block in blocks.values() if (text := text_of(block)) and text.size >= _LEAST_BYTES]
    by_size: defaultdict[int, list[Block]] = defaultdict(list)
    for block in texts:
        by_size[int(math.log(block.fields[0].passage.size, _NEXT_SIZE))].append(block)
    groups = [group for group in (texts, *by_size.values()) if len(group) > 1]
    if not any(any(_reordered(store, _sample(group))) for group in groups):
        return {}
    found = _reordered(store, texts)
    return {block.digest: Original(_with_text(block, store.add(text.encode())), order) for block, text, order in found}


def with_originals(calls: Sequence[Call], originals: Originals) -> Sequence[Call]:
    return [_with_originals(call, originals) for call in calls] if originals else calls


def orders_of(digests: Iterable[int], originals: Originals) -> tuple[int, ...]:
    return tuple([originals[digest].order for digest in digests if digest in originals])


def _sample(texts: list[Block]) -> list[Block]:
    count = min(max(_SAMPLED_BYTES // texts[0].fields[0].passage.size, _FEWEST_SAMPLED), _MOST_SAMPLED)
    return texts[:: len(texts) // count + 1]


def _reordered(store: PassageStore, blocks: Iterable[Block]) -> Iterator[tuple[Block, str, int]]:
    """Those with JSON that an earlier one had in another order, each with its original text and its `order`."""
    firsts: dict[int, tuple[Passage, int]] = {}  # where each value first stood
    read = lru_cache(store.text)
    for block in blocks:
        passage = block.fields[0].passage
        text, parts, done, order = read(passage), [], 0, 0
        for start, end, value in sorted_values(text):
            own = text[start:end]
            holder, at = firsts.setdefault(hash((value, len(own), len(own.encode()))), (passage, start))
            if (first := read(holder)[at : at + len(own)]) != own:
                parts += [text[done:start], first]
                done, order = end, hash((order, own))
        if parts:
            yield block, "".join([*parts, text[done:]]), order


def _with_text(block: Block, text: Passage) -> Block:
    fields = (block.fields[0].replace(passage=text),)
    return block.replace(digest=make_block(block.role, block.kind, fields).digest, fields=fields)


def _with_originals(call: Call, originals: Originals) -> Call:
    if originals.keys().isdisjoint(call.prompt.digests):
        return call
    blocks = tuple([found.block if (found := originals.get(one.digest)) else one for one in call.prompt.blocks])
    prompt = call.prompt.replace(blocks=blocks, digests=tuple([block.digest for block in blocks]), known_keys=None)
    return call.with_prompt(prompt, call.marks)
