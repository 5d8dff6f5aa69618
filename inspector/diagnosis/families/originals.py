"""Recognises a text whose JSON comes in ever new orders, which can leave no line of it the same."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.diagnosis.json_order import in_one_order
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block
from inspector.tokens.passages import PassageStore

_OPENING_BLOCKS = 2  # of the messages
_SAMPLED = 12  # blocks of one size

Originals = Mapping[int, Block]  # by a block's digest, the first block that differs from it in that order alone


def find_originals(store: PassageStore, calls: Sequence[Call]) -> Originals:
    prompts = [call.prompt for call in calls]
    blocks = {
        block.digest: block for one in prompts for block in one.blocks[one.tools_end : one.system_end + _OPENING_BLOCKS]
    }
    by_size: defaultdict[int, list[Block]] = defaultdict(list)
    for block in blocks.values():
        if block.tokens >= LEAST_LOSS and (text := text_of(block)):
            by_size[text.size].append(block)
    originals: dict[int, Block] = {}
    for alike in by_size.values():
        # A timestamp also makes many texts of one size, and those need not all be parsed.
        if len(alike) > 1 and any(_reordered(store, alike[:: len(alike) // _SAMPLED + 1])):
            originals.update(_reordered(store, alike))
    return originals


def with_originals(calls: Sequence[Call], originals: Originals) -> Sequence[Call]:
    """For comparing only."""
    return [_with_originals(call, originals) for call in calls] if originals else calls


def _with_originals(call: Call, originals: Originals) -> Call:
    if originals.keys().isdisjoint(call.prompt.digests):
        return call
    blocks = tuple([originals.get(block.digest, block) for block in call.prompt.blocks])
    prompt = call.prompt.replace(blocks=blocks, digests=tuple([block.digest for block in blocks]), known_keys=None)
    return call.with_prompt(prompt, call.marks)


def _reordered(store: PassageStore, blocks: Sequence[Block]) -> Iterator[tuple[int, Block]]:
    firsts: dict[int, Block] = {}
    for block in blocks:
        meaning = hash((block.role, in_one_order(store.text(block.fields[0].passage))))
        if (first := firsts.setdefault(meaning, block)) is not block:
            yield block.digest, first
