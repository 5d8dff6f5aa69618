"""Cuts a sent prompt where the plan cuts it, so that a block that is only split does not look rewritten."""

import re
from array import array
from collections.abc import Mapping
from typing import NamedTuple

from inspector.prompts.compare import text_of
from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import PassageStore

_LEAST_PART = 200  # bytes; a diff of the lines shows better how something shorter is taken out of a block
_SPACE = re.compile(rb"\s*")


class Cut(NamedTuple):
    prompt: Prompt
    paths: list[str]
    positions: list[int]  # in the cut prompt, for each position of the sent one
    counts: dict[str, int]  # of parts, by the path of a block that was cut


def cut_like(store: PassageStore, sent: Prompt, mended: Prompt) -> Cut:
    old, new = set(sent.digests), set(mended.digests)
    made = {
        block: store.read(text).strip()
        for block in mended.blocks
        if block.digest not in old and (text := text_of(block))
    }
    blocks: list[Block] = []
    paths, positions, counts, ends = [], [0], {}, array("Q", [0])
    for index, (block, path) in enumerate(zip(sent.blocks, sent.paths(), strict=True)):
        text = None if block.digest in new else text_of(block)
        parts = _parts(store.read(text), made) if text else []
        if sum(len(made[part]) >= _LEAST_PART for part in parts) < 2:
            parts = [block]
        else:
            counts[path] = len(parts)
        for part in parts[:-1]:
            ends.append(min(ends[-1] + part.tokens, sent.ends[index + 1]))
        ends.append(sent.ends[index + 1])
        blocks += parts
        paths += [f"{path} part {number}" for number in range(1, len(parts) + 1)] if path in counts else [path]
        positions.append(len(blocks))
    prompt = sent.replace(
        blocks=tuple(blocks),
        digests=tuple(block.digest for block in blocks),
        ends=ends,
        tools_end=positions[sent.tools_end],
        system_end=positions[sent.system_end],
    )
    return Cut(prompt, paths, positions, counts)


def _parts(text: bytes, made: Mapping[Block, bytes]) -> list[Block]:
    """The blocks that make up all of the text but the space between them, or none."""
    parts, at = [], len(text) - len(text.lstrip())
    while at < len(text):
        fitting = [block for block, own in made.items() if own and text.startswith(own, at)]
        if not fitting:
            return []
        parts.append(part := max(fitting, key=lambda block: len(made[block])))
        space = _SPACE.match(text, at + len(made[part]))
        at = space.end() if space else len(text)
    return parts
