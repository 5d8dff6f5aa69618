"""What a prompt has in common with its baseline, and where the two differ."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count, takewhile
from operator import eq

from rapidfuzz.distance import Prefix

from inspector.basics.value import Value
from inspector.caches.margins import SAME_PLACE
from inspector.caches.scheme import Call
from inspector.diagnosis.verdict import Difference, Site, Spot
from inspector.families.family import Family
from inspector.families.sharing import Per
from inspector.families.template import HISTORY, Placed, Stretch
from inspector.families.turns import Turn
from inspector.prompts.compare import are_comparable, common_blocks, shared_opening
from inspector.prompts.model import Prompt, Section
from inspector.text.blocks import Edit, drops_plain_turns, edits_within, slides_the_window
from inspector.text.index import ByteRange
from inspector.text.likeness import shared_tokens
from inspector.text.limits import LEAST_COPY

_ARRANGEMENT = Site(Spot.ARRANGEMENT)


class Held(Value, frozen=True):
    """A span of the prompt that the baseline had too, in estimated tokens."""

    start: float
    end: float
    old_end: float


class PromptComparison(Value, frozen=True):
    """Both are in the prompt's order."""

    held: list[Held]
    differences: list[Difference]

    @property
    def tokens(self) -> float:
        return sum([span.end - span.start for span in self.held])


def same_opening(prompt: Prompt, baseline: Prompt, blocks: int) -> PromptComparison:
    """The comparison of a prompt that has nothing but its first blocks in common with the baseline."""
    return PromptComparison([Held(0, prompt.ends[blocks], baseline.ends[blocks])], [])


def compare_turns(family: Family, call: Call, previous: Call, turn: Turn) -> PromptComparison:
    """Compares a turn with the one before it, by their history alone.

    What the new turn repeats, such as a trailer or a file that is read again, counts as new text.
    """
    prompt, old = call.prompt, previous.prompt
    end, old_end = len(prompt.blocks) - turn.added, len(old.blocks) - turn.dropped
    if end == old_end and prompt.digests[:end] == old.digests[:end]:
        return same_opening(prompt, old, end)
    fronts = min(prompt.system_end, end), min(old.system_end, old_end)
    if turn.in_one_block:
        fronts = end, old_end
    elif call.request.number in family.openings:
        fronts = family.openings[call.request.number], family.openings[turn.previous]
    comparer = _Comparer(family, prompt, old)
    comparer.fronts(*fronts, family.transcripts[call.request.number].older if turn.in_one_block else None)
    comparer.histories(range(fronts[0], end), range(fronts[1], old_end))
    return comparer.found


def compare_starts(family: Family, prompt: Prompt, baseline: Prompt, fresh_from: int) -> PromptComparison:
    common = common_blocks(prompt, baseline)
    if common >= min(fresh_from, len(baseline.blocks)) and common >= prompt.tools_end:
        return same_opening(prompt, baseline, common)
    if common >= (end := family.template.front_end(prompt)):
        return same_opening(prompt, baseline, common)
    comparer = _Comparer(family, prompt, baseline)
    comparer.fronts(end, family.template.front_end(baseline), older_turns=None)
    return comparer.found


class _Comparer:
    def __init__(self, family: Family, prompt: Prompt, baseline: Prompt) -> None:
        self._family, self._prompt, self._baseline = family, prompt, baseline
        self.found = PromptComparison([], [])

    def fronts(self, end: int, old_end: int, older_turns: ByteRange | None) -> None:
        """The tools, and the blocks that the template describes. `older_turns` are those of a transcript there."""
        prompt, baseline, template = self._prompt, self._baseline, self._family.template
        self._tools()
        first, old_first = prompt.tools_end, baseline.tools_end
        if prompt.digests[first:end] == baseline.digests[old_first:old_end]:
            self._hold(prompt.ends[first], prompt.ends[end], baseline.ends[old_end])
            return
        if not template.describes(baseline, old_end):  # the conversation came from another family
            return
        new, old = template.placed(prompt, end), template.placed(baseline, old_end)
        transcripts = [next((one for one in side if one.stretch.filling is HISTORY), None) for side in (new, old)]
        if older_turns and transcripts[0] and transcripts[1]:
            new, old = new[: new.index(transcripts[0])], old[: old.index(transcripts[1])]
            differences = self._stretches(new, old, transcripts[0].start, (end - 1, old_end - 1))
            differences += self._transcript(transcripts[0], transcripts[1], older_turns)
        else:
            new, old = ([one for one in side if one.stretch.filling is not HISTORY] for side in (new, old))
            differences = self._stretches(new, old, prompt.ends[end], (end, old_end))
        if not prompt.tools_end and prompt.tool_digests != baseline.tool_digests:
            # The template takes tools that follow the system prompt for text, but they have fixes of their own.
            differences = [item for item in differences if not _is_in_the_tools(item, prompt, baseline)]
            if not baseline.tools_end:
                differences.append(_tool_difference(prompt, baseline))
        self.found.differences.extend(sorted(differences, key=lambda difference: difference.start))

    def histories(self, blocks: range, old_blocks: range) -> None:
        prompt, previous = self._prompt, self._baseline
        ends, old_ends = prompt.ends, previous.ends
        at, sites = blocks.start, set()
        for edit in self._edits(blocks, old_blocks):
            if at < edit.new.start:
                self._hold(ends[at], ends[edit.new.start], old_ends[edit.old.start])
            at, start = edit.new.stop, float(ends[edit.new.start])
            site = Site(_spot(prompt, previous, edit))
            if edit.moved:
                self._hold(start, ends[at], old_ends[edit.old.stop])
            elif site.spot == Spot.HISTORY:
                start += self._hold_edited(edit)
            if site not in sites:
                sites.add(site)
                self.found.differences.append(
                    Difference(site, start, end=ends[at], blocks=edit.new, old_blocks=edit.old)
                )
        if at < blocks.stop:
            self._hold(ends[at], ends[blocks.stop], old_ends[old_blocks.stop])

    def _hold(self, start: float, end: float, old_end: float) -> None:
        held = self.found.held
        if held and abs(held[-1].end - start) < SAME_PLACE and abs(old_end - held[-1].old_end - (end - start)) < 1:
            start = held.pop().start
        held.append(Held(start, end, old_end))

    def _tools(self) -> None:
        prompt, baseline = self._prompt, self._baseline
        size, old_size, ends = prompt.tools_end, baseline.tools_end, prompt.ends
        tools, old_tools = prompt.digests[:size], baseline.digests[:old_size]
        if tools != old_tools and prompt.tool_digests == baseline.tool_digests:  # two hosts put them in other places
            return
        if tools != old_tools:
            self.found.differences.append(_tool_difference(prompt, baseline))
        if sorted(tools) == sorted(old_tools):
            self._hold(0, ends[size], baseline.ends[old_size])
            return
        for index, digest in enumerate(tools):
            if digest in old_tools:
                self._hold(ends[index], ends[index + 1], baseline.ends[old_tools.index(digest) + 1])

    def _stretches(self, new: list[Placed], old: list[Placed], end: float, ends: tuple[int, int]) -> list[Difference]:
        """`end` is the place behind the new ones, and `ends` are the first blocks that are not wholly among them."""
        prompt, baseline = self._prompt, self._baseline
        theirs = {_value(item.stretch): item for item in old}
        differences = list(_slot_differences(new, old, end, ends))
        refilled = {difference.site.name for difference in differences}
        same = []
        for item in new:
            stretch, start = item.stretch, item.start
            was = theirs.get(_value(stretch))
            if was is None or (stretch.filling.by_chance and stretch.filling.slot in refilled):
                continue
            # A block's framing goes with its last stretch, and is held only with the whole block.
            framing = item.end - start - stretch.tokens
            if framing > 0.5 and prompt.digests[item.block] != baseline.digests[was.block]:
                start += round(framing)
            goes_on = item.end < prompt.ends[item.block + 1] and was.end == baseline.ends[was.block + 1]
            # A block that has grown no longer ends where the old one did, so an entry at that end is out of reach.
            self._hold(start, item.end, was.end - 1 if goes_on and item is new[-1] else was.end)
            same.append(item)
        kept = {_value(item.stretch) for item in same}
        for item, was in zip(same, [item for item in old if _value(item.stretch) in kept], strict=False):
            if item.stretch.spelling != was.stretch.spelling:
                filling = item.stretch.filling
                site = Site(Spot.SLOT, filling.slot) if filling.by_chance else _ARRANGEMENT
                (blocks, text), (old_blocks, old_text) = _extent([item]), _extent([was])
                start = item.start + self._common_tokens(item, text, was, old_text)
                return [*differences, Difference(site, start, item.end, blocks, old_blocks, text, old_text)]
        return differences + self._respaced(min(ends[0] - prompt.tools_end, ends[1] - baseline.tools_end), differences)

    def _common_tokens(self, item: Placed, span: ByteRange, was: Placed, old_span: ByteRange) -> float:
        """The estimated tokens in front of the first byte in which two spans differ."""
        if not span[1] or not old_span[1]:
            return 0
        store, field = self._family.store, self._prompt.blocks[item.block].fields[0]
        old = store.read_range(self._baseline.blocks[was.block].fields[0].passage, *old_span)
        return field.tokens * Prefix.similarity(store.read_range(field.passage, *span), old) / field.passage.size

    def _respaced(self, blocks: int, known: list[Difference]) -> list[Difference]:
        """A block that differs where no stretch does: in its line breaks, or in where it ends."""
        prompt, baseline = self._prompt, self._baseline
        first, old_first = prompt.tools_end, baseline.tools_end
        clear = min([blocks, *(min(item.blocks.start - first, item.old_blocks.start - old_first) for item in known)])
        for at, old_at in zip(range(first, first + clear), count(old_first)):
            if prompt.digests[at] != baseline.digests[old_at]:
                opening = shared_opening(self._family.store, prompt.blocks[at], baseline.blocks[old_at]).tokens
                places = range(at, at + 1), range(old_at, old_at + 1)
                return [Difference(_ARRANGEMENT, prompt.ends[at] + opening, prompt.ends[at + 1], *places)]
        return []

    def _transcript(self, item: Placed, was: Placed, older: ByteRange) -> list[Difference]:
        """`older` should be all of the transcript that `was` there before."""
        index, field = self._family.index, self._prompt.blocks[item.block].fields[0]
        old_text, old_span = self._baseline.blocks[was.block].fields[0].passage, (was.stretch.start, was.stretch.end)
        rate, blocks = field.tokens / field.passage.size, (_extent([item])[0], _extent([was])[0])
        start, end = (item.start + (byte - item.stretch.start) * rate for byte in older)
        shared = [
            (max(low, older[0]), min(high, older[1])) for low, high in index.shared(field.passage, old_text, old_span)
        ]
        size = sum([max(high - low, 0) for low, high in shared])
        # The previous block's end, where its entry stands, is no block's end here.
        self._hold(end - size * rate, end, was.end - 1)
        if older[0] > item.stretch.start:
            added = item.stretch.start, older[0]
            return [Difference(Site(Spot.GROWING_BLOCK), item.start, start, *blocks, text=added)]
        new, old = index.store.read_range(field.passage, *older), index.store.read_range(old_text, *old_span)
        if new.split() == old.split():
            return []
        same = Prefix.similarity(new, old)
        has_slid = len(old) - len(new) >= LEAST_COPY and old.endswith(new[same:]) and 2 * same < len(old)
        site, start = Site(Spot.WINDOW if has_slid else Spot.HISTORY), start + same * rate
        return [Difference(site, start, start, *blocks, text=older, old_text=old_span)]

    def _edits(self, blocks: range, old_blocks: range) -> Iterator[Edit]:
        """Messages are paired by likeness first, since new stamps on all of them would hide that some went."""
        if self._prompt.is_folded:
            return
        sides, likeness = (self._prompt, self._baseline), self._family.likeness
        at, old_at = blocks.start, old_blocks.start
        if not set(sides[1].digests).issuperset(sides[0].digests[at : blocks.stop]):
            alike = likeness.prompt(sides[0]), likeness.prompt(sides[1])
            for edit in edits_within(*alike, Section.MESSAGES, blocks, old_blocks):
                yield from edits_within(
                    *sides, Section.MESSAGES, range(at, edit.new.start), range(old_at, edit.old.start)
                )
                yield edit
                at, old_at = edit.new.stop, edit.old.stop
        yield from edits_within(*sides, Section.MESSAGES, range(at, blocks.stop), range(old_at, old_blocks.stop))

    def _hold_edited(self, edit: Edit) -> float:
        """Returns how many tokens into the edit the first difference lies."""
        prompt, previous, first = self._prompt, self._baseline, 0.0
        for index, old_index in zip(edit.new, edit.old, strict=False):
            block, other = prompt.blocks[index], previous.blocks[old_index]
            if are_comparable(block, other):
                opening = shared_opening(self._family.store, block, other).tokens
                rest = shared_tokens(self._family.index, block, other) - opening
                start, end = prompt.ends[index], prompt.ends[index + 1]
                old_start, old_end = previous.ends[old_index], previous.ends[old_index + 1]
                # Two spans, not to be joined: the entry at the old block's end lies behind the difference.
                opening = min(opening, end - start - 1)
                self.found.held.append(Held(start, start + opening, min(old_start + opening, old_end - 1)))
                self.found.held.append(Held(max(end - rest, start + opening), end, old_end))
                first = opening if index == edit.new.start else first
        return first


def _value(stretch: Stretch) -> int | tuple[int, int]:
    """A key for what a stretch says. In text that is new on each request, the order of the words counts too."""
    return (stretch.identity, stretch.spelling) if stretch.filling.per == Per.REQUEST else stretch.identity


def _tool_difference(prompt: Prompt, baseline: Prompt) -> Difference:
    site, same = _how_tools_differ(prompt.tool_digests, baseline.tool_digests)
    blocks, old_blocks = prompt.tools[same:], baseline.tools[same:]
    return Difference(
        site, start=prompt.ends[blocks.start], end=prompt.ends[blocks.stop], blocks=blocks, old_blocks=old_blocks
    )


@lru_cache(maxsize=256)
def _how_tools_differ(tools: tuple[int, ...], old_tools: tuple[int, ...]) -> tuple[Site, int]:
    """Whether the tools or only their order changed, and how many tools come before the first difference."""
    same = sum(takewhile(bool, map(eq, tools, old_tools)))
    return Site(Spot.TOOL_ORDER if sorted(tools) == sorted(old_tools) else Spot.TOOLS), same


def _is_in_the_tools(difference: Difference, prompt: Prompt, baseline: Prompt) -> bool:
    sides = (difference.blocks, prompt), (difference.old_blocks, baseline)
    return any(blocks and blocks.start in side.tools for blocks, side in sides)


def _slot_differences(new: list[Placed], old: list[Placed], end: float, ends: tuple[int, int]) -> Iterator[Difference]:
    """One difference for each slot that is filled differently."""
    came: dict[int, list[Placed]] = {}
    went: dict[int, list[Placed]] = {}
    for side, items, others in ((came, new, old), (went, old, new)):
        known = {_value(item.stretch) for item in others}
        for item in items:
            if item.stretch.filling.slot and _value(item.stretch) not in known:
                side.setdefault(item.stretch.filling.slot, []).append(item)
    for slot in came | went:
        now, before = came.get(slot, []), went.get(slot, [])
        while now[1:] and before[1:] and now[0].stretch.spelling == before[0].stretch.spelling:  # of a series
            now, before = now[1:], before[1:]
        is_release = all(item.stretch.filling.released for item in now + before)
        site = Site(Spot.RELEASE if is_release else Spot.SLOT, slot)
        blocks, text = _extent(now) if now else (_place_of(before[0], old, new, ends[0]), None)
        old_blocks, old_text = _extent(before) if before else (_place_of(now[0], new, old, ends[1]), None)
        start = now[0].start if now else next((item.start for item in _behind(before[0], old, new)), end)
        yield Difference(
            site=site,
            start=start,
            end=now[0].end if now else start,
            blocks=blocks,
            old_blocks=old_blocks,
            text=text,
            old_text=old_text,
        )


def _extent(items: list[Placed]) -> tuple[range, ByteRange]:
    """The block of the first item, and the bytes that it covers with the items that directly follow it."""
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


def _spot(prompt: Prompt, previous: Prompt, edit: Edit) -> Spot:
    was_thinking = edit.old and not edit.new and previous.blocks[edit.old.start].kind == "thinking"
    if was_thinking and any(part.lost_thinking for part in prompt.parts):
        return Spot.THINKING
    # Whether the client or the template left it out, sending it would win nothing.
    if was_thinking and prompt.may_drop_reasoning and _opens_a_turn(prompt, previous):
        return Spot.THINKING
    has_slid = slides_the_window(previous, edit) or drops_plain_turns(prompt, previous, edit)
    return Spot.WINDOW if has_slid and not edit.moved else Spot.HISTORY


def _opens_a_turn(prompt: Prompt, previous: Prompt) -> bool:
    turns = [sum([block.is_user_input for block in one.blocks]) for one in (prompt, previous)]
    return turns[0] > turns[1]
