"""Compares the history of a turn with the previous turn's."""

from collections.abc import Iterator

from inspector.diagnosis.edits import Edit, edits_within, section_edits, slides_the_window
from inspector.diagnosis.families.family import Family
from inspector.diagnosis.held import Comparison, Held
from inspector.diagnosis.verdict import Difference, Site, Spot
from inspector.prompts.compare import are_comparable, shared_opening, shared_tokens
from inspector.prompts.model import Prompt, Section


def compare_histories(
    found: Comparison, family: Family, prompt: Prompt, previous: Prompt, end: int, old_end: int
) -> None:
    ends, old_ends = prompt.ends, previous.ends
    at, sites = prompt.system_end, set()
    if prompt.is_folded:
        found.hold(ends[at], ends[end], old_ends[old_end])
        return
    for edit in _history_edits(family, prompt, previous, end, old_end):
        if at < edit.new.start:
            found.hold(ends[at], ends[edit.new.start], old_ends[edit.old.start])
        at, start = edit.new.stop, float(ends[edit.new.start])
        site = Site(_spot(prompt, previous, edit))
        if edit.moved:
            found.hold(start, ends[at], old_ends[edit.old.stop])
        elif site.spot == Spot.HISTORY:
            start += _hold_edited(found, family, prompt, previous, edit)
        if site not in sites:
            sites.add(site)
            found.differences.append(Difference(site, start, ends[at], edit.new, edit.old))
    if at < end:
        found.hold(ends[at], ends[end], old_ends[old_end])


def _history_edits(family: Family, prompt: Prompt, previous: Prompt, end: int, old_end: int) -> Iterator[Edit]:
    """Messages are paired without their stamps first, since new stamps on all of them would hide that some went."""
    at, old_at = prompt.system_end, previous.system_end
    if set(previous.digests).issuperset(prompt.digests[at:end]):
        yield from section_edits(prompt, previous, Section.MESSAGES, end, old_end)
        return
    bare = family.stamps.without(prompt), family.stamps.without(previous)
    for edit in section_edits(*bare, Section.MESSAGES, end, old_end):
        paired = range(at, edit.new.start), range(old_at, edit.old.start)
        yield from edits_within(prompt, previous, Section.MESSAGES, *paired)
        yield edit
        at, old_at = edit.new.stop, edit.old.stop
    yield from edits_within(prompt, previous, Section.MESSAGES, range(at, end), range(old_at, old_end))


def _spot(prompt: Prompt, previous: Prompt, edit: Edit) -> Spot:
    was_thinking = edit.old and not edit.new and previous.blocks[edit.old.start].kind == "thinking"
    if was_thinking and any(part.lost_thinking for part in prompt.parts):
        return Spot.THINKING
    # Whether the client or the template left it out, sending it would win nothing.
    if was_thinking and prompt.may_drop_reasoning and _opens_a_turn(prompt, previous):
        return Spot.THINKING
    return Spot.WINDOW if not edit.moved and slides_the_window(previous, edit) else Spot.HISTORY


def _opens_a_turn(prompt: Prompt, previous: Prompt) -> bool:
    turns = [sum([block.is_user_input for block in one.blocks]) for one in (prompt, previous)]
    return turns[0] > turns[1]


def _hold_edited(found: Comparison, family: Family, prompt: Prompt, previous: Prompt, edit: Edit) -> float:
    """Returns how many tokens into the edit the first difference lies."""
    first = 0.0
    for index, old_index in zip(edit.new, edit.old, strict=False):
        block, other = prompt.blocks[index], previous.blocks[old_index]
        if are_comparable(block, other):
            opening = shared_opening(family.store, block, other).tokens
            rest = max(shared_tokens(family.store, block, other), family.stamps.shared_tokens(block, other)) - opening
            start, end = prompt.ends[index], prompt.ends[index + 1]
            old_start, old_end = previous.ends[old_index], previous.ends[old_index + 1]
            # Two spans, not to be joined: the entry at the old block's end lies behind the difference.
            opening = min(opening, end - start - 1)
            found.held.append(Held(start, start + opening, min(old_start + opening, old_end - 1)))
            found.held.append(Held(max(end - rest, start + opening), end, old_end))
            first = opening if index == edit.new.start else first
    return first
