"""Aligns two prompts block by block, in time that grows with their length and not its square."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.prompts.model import Prompt, Section

LEAST_ANCHOR_TOKENS = 20  # a shorter block, such as "ok", may recur by chance


class Edit(NamedTuple):
    """The baseline's blocks `old` became this prompt's blocks `new`."""

    new: range
    old: range
    section: Section
    moved: bool = False  # the same blocks in another order


def edits(prompt: Prompt, baseline: Prompt) -> Iterator[Edit]:
    """The edits that turn the baseline into the prompt, in prefix order. The blocks between two edits are equal."""
    for section in Section:
        new_end, old_end = prompt.section_start(section + 1), baseline.section_start(section + 1)
        yield from section_edits(prompt, baseline, section, new_end, old_end)


def section_edits(prompt: Prompt, baseline: Prompt, section: Section, new_end: int, old_end: int) -> Iterator[Edit]:
    """From the start of a section up to a block on each side."""
    blocks = range(prompt.section_start(section), new_end), range(baseline.section_start(section), old_end)
    return edits_within(prompt, baseline, section, *blocks)


def edits_within(
    prompt: Prompt, baseline: Prompt, section: Section, blocks: range, old_blocks: range
) -> Iterator[Edit]:
    i, j, new, old = blocks.start, old_blocks.start, prompt.digests, baseline.digests
    new_end, old_end = blocks.stop, old_blocks.stop
    if new[i:new_end] == old[j:old_end]:
        return
    new_digests, old_digests = set(new[i:new_end]), set(old[j:old_end])
    while i < new_end or j < old_end:
        both = i < new_end and j < old_end
        if both and new[i] == old[j]:
            i, j = i + 1, j + 1
            continue
        crossed = both and new[i] in old_digests and old[j] in new_digests
        length = _permutation_length(new[i:new_end], old[j:old_end]) if crossed else 0
        next_i, next_j = (i + length, j + length) if length else _rejoin(prompt, baseline, i, j, new_end, old_end)
        yield Edit(range(i, next_i), range(j, next_j), section, moved=bool(length))
        i, j = next_i, next_j


def slides_the_window(baseline: Prompt, edit: Edit) -> bool:
    """Whether the edit drops the oldest turns, or those right behind an opening that is kept."""
    if len(edit.old) <= max(len(edit.new), 1) or edit.old.stop == len(baseline.blocks):
        return False
    roles = [block.role for block in baseline.blocks[baseline.system_end : edit.old.stop]]
    kept = edit.old.start - baseline.system_end
    return kept >= 0 and "assistant" not in roles[:kept] and "assistant" in roles[kept:]


def drops_plain_turns(prompt: Prompt, previous: Prompt, edit: Edit) -> bool:
    """The same for a turn whose history is plain text, in blocks that all have one role."""
    is_plain = all(block.role != "assistant" for block in (*previous.blocks, *prompt.blocks))
    return is_plain and len(edit.old) > max(len(edit.new), 1) and edit.old.stop < len(previous.blocks)


def _permutation_length(new: Sequence[int], old: Sequence[int]) -> int:
    balance = 0
    for length, (one, other) in enumerate(zip(new, old, strict=False), 1):
        balance += one - other
        if not balance:
            return length
    return 0


def _rejoin(prompt: Prompt, baseline: Prompt, i: int, j: int, new_end: int, old_end: int) -> tuple[int, int]:
    """The nearest pair of places from which the two are the same again."""
    new, old = prompt.digests, baseline.digests

    def holds(at_new: int, at_old: int) -> bool:
        last = at_new + 1 == new_end or at_old + 1 == old_end
        return last or prompt.blocks[at_new].tokens >= LEAST_ANCHOR_TOKENS or new[at_new + 1] == old[at_old + 1]

    seen_new: dict[int, int] = {}
    seen_old: dict[int, int] = {}
    for step in range(max(new_end - i, old_end - j) if i < new_end and j < old_end else 0):
        if i + step < new_end:
            seen_new.setdefault(new[i + step], i + step)
        if j + step < old_end:
            seen_old.setdefault(old[j + step], j + step)
            if (at_new := seen_new.get(old[j + step])) is not None and holds(at_new, j + step):
                return at_new, j + step
        if i + step < new_end and (at_old := seen_old.get(new[i + step])) is not None and holds(i + step, at_old):
            return i + step, at_old
    return new_end, old_end
