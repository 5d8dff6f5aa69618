"""What a prompt has in common with its baseline, and where the two differ."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count, takewhile
from operator import eq

from rapidfuzz.distance import Prefix

from inspector.diagnosis.families.family import Family
from inspector.diagnosis.families.originals import orders_of
from inspector.diagnosis.families.template import NO_SLOT, Placed
from inspector.diagnosis.families.turns import Turn
from inspector.diagnosis.held import Comparison, Held
from inspector.diagnosis.history_comparison import compare_histories
from inspector.diagnosis.verdict import Difference, Site, Spot
from inspector.prompts.compare import common_blocks, shared_opening
from inspector.prompts.model import Block, Prompt

DATA_ORDER = Site(Spot.DATA_ORDER)

Span = tuple[int, int]  # of bytes


def same_opening(prompt: Prompt, baseline: Prompt, blocks: int) -> Comparison:
    """For a prompt that has nothing but its first blocks in common with the baseline."""
    return Comparison([Held(0, prompt.ends[blocks], baseline.ends[blocks])], [])


def compare_turns(family: Family, prompt: Prompt, previous: Prompt, turn: Turn) -> Comparison:
    """Only the history counts. What the new turn repeats, such as a trailer or a file read again, is new text."""
    growth = turn.growth
    end, old_end = len(prompt.blocks) - turn.added - bool(growth), len(previous.blocks) - turn.dropped - bool(growth)
    if end == old_end and prompt.digests[:end] == previous.digests[:end]:
        found = same_opening(prompt, previous, end)
    else:
        found = Comparison([], [])
        _compare_tools(found, prompt, previous)
        _compare_fronts(found, family, prompt, previous, min(prompt.system_end, end), min(previous.system_end, old_end))
        compare_histories(found, family, prompt, previous, end, old_end)
    if growth:
        field = prompt.blocks[end].fields[0]
        kept = field.tokens * growth.at / field.passage.size
        # The previous block's end, where its entry stands, is no block's end here.
        old_kept = min(previous.ends[old_end] + kept, previous.ends[old_end + 1] - 1)
        found.hold(prompt.ends[end], start := prompt.ends[end] + kept, old_kept)
        blocks, text = (range(end, end + 1), range(old_end, old_end + 1)), (0, growth.at)
        if (into := _reordered_data(family, prompt.blocks[end], previous.blocks[old_end], text, text)) is not None:
            found.differences.append(Difference(DATA_ORDER, prompt.ends[end] + into, start, *blocks, text, text))
        if growth.newest_first:
            stop, text = start + field.tokens * growth.size / field.passage.size, (growth.at, growth.at + growth.size)
            found.differences.append(Difference(Site(Spot.GROWING_BLOCK), start, stop, *blocks, text))
            found.held.append(Held(stop, prompt.ends[end + 1], previous.ends[old_end + 1]))
    return found


def compare_starts(family: Family, prompt: Prompt, baseline: Prompt, fresh_from: int) -> Comparison:
    common = common_blocks(prompt, baseline)
    if common >= min(fresh_from, len(baseline.blocks)) and common >= prompt.tools_end:
        return same_opening(prompt, baseline, common)
    end, old_end = family.template.front_end(prompt), family.template.front_end(baseline)
    if common >= end:
        return same_opening(prompt, baseline, common)
    found = Comparison([], [])
    _compare_tools(found, prompt, baseline)
    _compare_fronts(found, family, prompt, baseline, end, old_end)
    return found


def _compare_tools(found: Comparison, prompt: Prompt, baseline: Prompt) -> None:
    size, old_size, ends = prompt.tools_end, baseline.tools_end, prompt.ends
    tools, old_tools = prompt.digests[:size], baseline.digests[:old_size]
    if tools == old_tools:
        found.hold(0, ends[size], baseline.ends[old_size])
        return
    if prompt.tool_digests == baseline.tool_digests:  # two hosts put them in different places
        return
    found.differences.append(difference := _tool_difference(prompt, baseline))
    if difference.site.spot == Spot.TOOL_ORDER:
        found.hold(0, ends[size], baseline.ends[old_size])
        return
    for index, digest in enumerate(tools):
        if digest in old_tools:
            found.hold(ends[index], ends[index + 1], baseline.ends[old_tools.index(digest) + 1])


def _tool_difference(prompt: Prompt, baseline: Prompt) -> Difference:
    site, same = _how_tools_differ(prompt.tool_digests, baseline.tool_digests)
    blocks, old_blocks = prompt.tools[same:], baseline.tools[same:]
    return Difference(site, prompt.ends[blocks.start], prompt.ends[blocks.stop], blocks, old_blocks)


@lru_cache(maxsize=256)
def _how_tools_differ(tools: tuple[int, ...], old_tools: tuple[int, ...]) -> tuple[Site, int]:
    """With the number of tools in front of the first difference."""
    same = sum(takewhile(bool, map(eq, tools, old_tools)))
    return Site(Spot.TOOL_ORDER if sorted(tools) == sorted(old_tools) else Spot.TOOLS), same


def _compare_fronts(
    found: Comparison, family: Family, prompt: Prompt, baseline: Prompt, end: int, old_end: int
) -> None:
    first, old_first = prompt.tools_end, baseline.tools_end
    if prompt.digests[first:end] == baseline.digests[old_first:old_end]:
        found.hold(prompt.ends[first], prompt.ends[end], baseline.ends[old_end])
        return
    template = family.template
    if not template.describes(baseline, old_end):  # the conversation came from another family
        return
    new, old = template.placed(prompt, end), template.placed(baseline, old_end)
    theirs = {item.stretch.identity: item for item in old}
    ours = {item.stretch.identity for item in new}
    differences = list(_slot_differences(new, old, ours, theirs, prompt.ends[end], (end, old_end)))
    refilled = {difference.site.name for difference in differences}
    same, kept = [], set()
    for item in new:
        stretch, start = item.stretch, item.start
        was = theirs.get(stretch.identity)
        if was is None or (stretch.filling.by_chance and stretch.filling.slot in refilled):
            continue
        # A block's framing goes with its last stretch, and is held only with the whole block.
        framing = item.end - start - stretch.tokens
        if framing > 0.5 and prompt.digests[item.block] != baseline.digests[was.block]:
            start += round(framing)
        found.hold(start, item.end, was.end)
        same.append(item)
        kept.add(stretch.identity)

    for item in same if family.originals else ():
        was = theirs[item.stretch.identity]
        (blocks, text), (old_blocks, old_text) = _extent([item]), _extent([was])
        into = _reordered_data(family, prompt.blocks[item.block], baseline.blocks[was.block], text, old_text)
        if into is not None:
            differences.append(Difference(DATA_ORDER, item.start + into, item.end, blocks, old_blocks, text, old_text))
            break
    pairs = zip(same, [item for item in old if item.stretch.identity in kept], strict=False)
    moved = next(((item, was) for item, was in pairs if item.stretch.identity != was.stretch.identity), None)
    if moved:
        item, was = moved
        filling = item.stretch.filling
        site = Site(Spot.SLOT, filling.slot) if filling.by_chance else Site(Spot.ARRANGEMENT)
        (blocks, text), (old_blocks, old_text) = _extent([item]), _extent([was])
        differences.append(Difference(site, item.start, item.end, blocks, old_blocks, text, old_text))
    else:
        differences += _respaced(family, prompt, baseline, min(end - first, old_end - old_first), differences)
    if not prompt.tools_end and prompt.tool_digests != baseline.tool_digests:
        # The template takes tools that follow the system prompt for text, but they have fixes of their own.
        differences = [item for item in differences if not _is_in_the_tools(item, prompt, baseline)]
        differences += [_tool_difference(prompt, baseline)] * (not baseline.tools_end)
    found.differences.extend(sorted(differences, key=lambda difference: difference.start))


def _reordered_data(family: Family, block: Block, other: Block, place: Span, old_place: Span) -> float | None:
    """How many tokens into these bytes they differ, if their data was sent in different orders."""
    if orders_of([block.digest], family.originals) == orders_of([other.digest], family.originals):
        return None
    field = block.fields[0]
    text = family.store.read_range(field.passage, *place).rstrip()
    old_text = family.store.read_range(other.fields[0].passage, *old_place).rstrip()
    return None if text == old_text else field.tokens * Prefix.similarity(text, old_text) / field.passage.size


def _respaced(
    family: Family, prompt: Prompt, baseline: Prompt, blocks: int, known: list[Difference]
) -> list[Difference]:
    """A block that differs where no slot does. Spacing, and where one block ends, are in no stretch's identity."""
    first, old_first = prompt.tools_end, baseline.tools_end
    clear = min([blocks, *(min(item.blocks.start - first, item.old_blocks.start - old_first) for item in known)])
    for at, old_at in zip(range(first, first + clear), count(old_first)):
        if prompt.digests[at] != baseline.digests[old_at]:
            opening = shared_opening(family.store, prompt.blocks[at], baseline.blocks[old_at]).tokens
            places = range(at, at + 1), range(old_at, old_at + 1)
            return [Difference(Site(Spot.ARRANGEMENT), prompt.ends[at] + opening, prompt.ends[at + 1], *places)]
    return []


def _is_in_the_tools(difference: Difference, prompt: Prompt, baseline: Prompt) -> bool:
    sides = (difference.blocks, prompt), (difference.old_blocks, baseline)
    return any(blocks and blocks.start in side.tools for blocks, side in sides)


def _slot_differences(
    new: list[Placed], old: list[Placed], ours: set[int], theirs: dict[int, Placed], end: float, ends: tuple[int, int]
) -> Iterator[Difference]:
    """One for each slot that is filled differently."""
    came: dict[int, list[Placed]] = {}
    went: dict[int, list[Placed]] = {}
    for side, items, known in ((came, new, theirs.keys()), (went, old, ours)):
        for item in items:
            if item.stretch.identity not in known and item.stretch.filling.slot != NO_SLOT:
                side.setdefault(item.stretch.filling.slot, []).append(item)
    for slot in came | went:
        now, before = came.get(slot, []), went.get(slot, [])
        is_release = all(item.stretch.filling.released for item in now + before)
        site = Site(Spot.RELEASE if is_release else Spot.SLOT, slot)
        blocks, text = _extent(now) if now else (_place_of(before[0], old, new, ends[0]), None)
        old_blocks, old_text = _extent(before) if before else (_place_of(now[0], new, old, ends[1]), None)
        start = now[0].start if now else next((item.start for item in _behind(before[0], old, new)), end)
        yield Difference(site, start, now[0].end if now else start, blocks, old_blocks, text, old_text)


def _extent(items: list[Placed]) -> tuple[range, tuple[int, int]]:
    """Of the first few that stand side by side."""
    first, end = items[0], items[0].stretch.end
    for item in items[1:]:
        if item.block == first.block and item.stretch.start == end:
            end = item.stretch.end
    return range(first.block, first.block + 1), (first.stretch.start, end)


def _behind(item: Placed, own: list[Placed], other: list[Placed]) -> Iterator[Placed]:
    """The other side's stretches that follow `item` on its own side."""
    later = {one.stretch.identity for one in own if one.start > item.start}
    return (one for one in other if one.stretch.identity in later)


def _place_of(item: Placed, own: list[Placed], other: list[Placed], end: int) -> range:
    block = next((one.block for one in _behind(item, own, other)), end)
    return range(block, block)
