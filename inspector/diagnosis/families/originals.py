"""Gives data the order that it first had. In ever new orders, it can leave no line of a text the same."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.diagnosis.json_order import FirstOrders
from inspector.prompts.compare import shares_only_its_words
from inspector.prompts.model import Block
from inspector.prompts.parts import make_block
from inspector.tokens.passages import Passage, PassageStore

_NEXT_SIZE = 1.15  # times as long; a question or a name beside the data changes a text by less
_SAMPLED_CALLS = 1000
_FEWEST_SAMPLED, _MOST_SAMPLED, _SAMPLED_BYTES = 4, 24, 1 << 17


class Original(NamedTuple):
    """Of a block whose data an earlier one had in another order."""

    block: Block  # with the earlier order, and of the same size
    order: int  # the same for blocks whose data differs from the earlier in the same way


Originals = Mapping[int, Original]  # by the digest of the block as it was sent


def find_originals(store: PassageStore, calls: Sequence[Call]) -> Originals:
    found = _reordered(store, _texts(calls)) if _a_sample_shows_some(store, calls) else ()
    return {block.digest: Original(_with_text(block, store.add(text.encode())), order) for block, text, order in found}


def with_originals(calls: Sequence[Call], originals: Originals) -> Sequence[Call]:
    return [_with_originals(call, originals) for call in calls] if originals else calls


def orders_of(digests: Iterable[int], originals: Originals) -> tuple[int, ...]:
    return tuple([originals[digest].order for digest in digests if digest in originals])


def _a_sample_shows_some(store: PassageStore, calls: Sequence[Call]) -> bool:
    """One of all texts, or of those of about one size. It spares most logs the parsing of all their JSON."""
    texts = _texts(calls[:: len(calls) // _SAMPLED_CALLS + 1])
    by_size: defaultdict[int, list[Block]] = defaultdict(list)
    for block in texts:
        by_size[int(math.log(block.fields[-1].passage.size + 1, _NEXT_SIZE))].append(block)
    return any(any(_reordered(store, _sample(group))) for group in (texts, *by_size.values()) if len(group) > 1)


def _texts(calls: Sequence[Call]) -> list[Block]:
    """Each distinct one once. The text of a tool result is its last field."""
    parts = dict.fromkeys(chain.from_iterable(call.prompt.parts for call in calls))
    blocks = {block.digest: block for part in parts for block in part.blocks if block.kind in ("text", "tool_result")}
    return [one for one in blocks.values() if one.tokens >= LEAST_LOSS and one.fields and one.fields[-1].form == "text"]


def _sample(texts: list[Block]) -> list[Block]:
    count = min(max(_SAMPLED_BYTES // (texts[0].fields[-1].passage.size + 1), _FEWEST_SAMPLED), _MOST_SAMPLED)
    return texts[:: len(texts) // count + 1]


def _reordered(store: PassageStore, blocks: Iterable[Block]) -> Iterator[tuple[Block, str, int]]:
    """Those with data that an earlier one had in another order, each with its original text and its `order`."""
    first_orders = FirstOrders(store)
    instructions: dict[int, Block] = {}  # the first of each size
    for block in blocks:
        passage = block.fields[-1].passage
        text, changed = first_orders.restored(passage)
        first = instructions.setdefault(passage.size, block) if block.role == "system" else block
        if changed:
            yield block, text, hash(tuple(changed))
        elif first is not block and shares_only_its_words(store, block, first):  # data that is not JSON
            yield block, store.text(first.fields[-1].passage), passage.digest


def _with_text(block: Block, text: Passage) -> Block:
    fields = (*block.fields[:-1], block.fields[-1].replace(passage=text))
    return block.replace(digest=make_block(block.role, block.kind, fields).digest, fields=fields)


def _with_originals(call: Call, originals: Originals) -> Call:
    if originals.keys().isdisjoint(call.prompt.digests):
        return call
    blocks = tuple([found.block if (found := originals.get(one.digest)) else one for one in call.prompt.blocks])
    prompt = call.prompt.replace(blocks=blocks, digests=tuple([block.digest for block in blocks]), known_keys=None)
    return call.with_prompt(prompt, call.marks)
