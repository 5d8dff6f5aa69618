"""Puts a path and a name to a blocker. This reads text, so it is done only for what is shown."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.basics.display import shorten
from inspector.caches.entries import Cause
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.differences import DROPPED_THINKING, Located, locate, name_edit, name_window
from inspector.diagnosis.verdict import Blocker, Difference, Site, Spot, Verdict
from inspector.families.family import Family
from inspector.families.sharing import LEAST_MOVE
from inspector.prompts.compare import text_of
from inspector.prompts.model import Prompt, Section
from inspector.prompts.quoting import Quoting
from inspector.text.blocks import Edit, edits_within
from inspector.text.changes import Change, Naming, differing_spans, heading_in, name_difference
from inspector.tokens.passages import Passage, PassageStore

_LONGEST_LINE = 1000
_MOST_IN_A_TITLE = 48  # characters of a line
_LONGEST_HEADING = 200
_SAMPLED = 12  # requests
_INDEX = re.compile(r"(\[\d+\])")


class Named(NamedTuple):
    place: Located
    naming: Naming
    old_line: str = ""  # log text: the line that differs, on each side
    new_line: str = ""
    heading: str = ""  # the line that introduces a slot of several lines
    places: int = 1  # at which its slot stands in the prompt
    tokens: int = 0  # of a slot that is too long to be named by a line of it

    @property
    def line(self) -> str:
        return (self.new_line or self.old_line or self.naming.after or self.naming.before).strip()

    def what_varies(self, quoting: Quoting) -> str:
        size = f"~{round(self.tokens, -1):,} tokens of " if self.tokens else ""
        if self.heading and not quoting.redact:
            return f"the {size}text under {quoting.quote(self.heading)}"
        if self.tokens:
            return f"a passage of ~{round(self.tokens, -1):,} tokens"
        if quoting.redact or not self.line:
            return "the text that varies"
        return quoting.quote(shorten(self.line, _MOST_IN_A_TITLE))


def name_of(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker) -> Named:
    """Says what changed and where, for a blocker whose cause is `changed`."""
    difference, store = blocker.difference, diagnosis.store
    assert difference is not None and verdict.baseline is not None
    prompt, earlier = verdict.reading.call.prompt, diagnosis[verdict.baseline].reading.call.prompt
    spot = difference.site.spot
    if (difference.text or difference.old_text) and _is_text(difference):
        named = _name_text(store, prompt, earlier, difference)
        if spot == Spot.SLOT and (family := diagnosis.family(verdict)):
            sides = [side for side, span in ((prompt, difference.text), (earlier, difference.old_text)) if span]
            places, tokens = family.template.extent(sides[0], int(difference.site.name))
            is_long = tokens >= LEAST_MOVE * places > 0
            named = named._replace(places=places, tokens=round(tokens * verdict.reading.use.scale) if is_long else 0)
            named = named._replace(heading=_heading(family, sides[0], int(difference.site.name)))
        change = named.naming.change
        if spot == Spot.ARRANGEMENT and change not in (Change.WHITESPACE, Change.REORDERED):
            is_whole = difference.text == (0, prompt.blocks[difference.blocks.start].fields[0].passage.size)
            naming = Naming(Change.REORDERED, "blocks" if is_whole else "lines", named.old_line, named.new_line)
        elif spot == Spot.WINDOW:
            naming = Naming(Change.WINDOW_SLID, "text", named.old_line)
        elif change == Change.WINDOW_SLID:
            naming = Naming(Change.EDITED, "text", named.old_line, named.new_line)
        else:
            return named
        return named._replace(naming=naming)
    if spot in (Spot.TOOLS, Spot.TOOL_ORDER):
        edit = next(edits_within(prompt, earlier, section=Section.TOOLS, blocks=prompt.tools, old_blocks=earlier.tools))
    else:
        section = prompt.section_of(min(difference.blocks.start, len(prompt.blocks) - 1))
        edit = Edit(difference.blocks, difference.old_blocks, section)
    if spot == Spot.THINKING:
        naming = Naming(Change.REMOVED, DROPPED_THINKING)
    elif spot == Spot.WINDOW:
        naming = name_window(store, earlier, edit)
    else:
        naming = name_edit(store, prompt, earlier, edit)
    place = locate(store, prompt, earlier, edit)
    if spot == Spot.HISTORY and edit.new and edit.old and place.byte is not None:
        old, new = text_of(earlier.blocks[edit.old.start]), text_of(prompt.blocks[edit.new.start])
        if old and new:
            old_line, new_line = name_difference(store, *differing_spans(old, new))[1:]
            return Named(place, naming, old_line, "" if naming.change == Change.REMOVED else new_line)
    return Named(place, naming)


def path_of(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker) -> str | None:
    prompt, call = verdict.reading.prompt, verdict.reading.call
    if blocker.setting:
        return blocker.setting.path
    if (
        prompt is None
        or blocker.cause in (Cause.UNEXPLAINED, Cause.DISABLED, Cause.EVICTED)
        or blocker.figure
        or (blocker.site.spot in (Spot.REPORTED, Spot.THINKING) and not blocker.difference)
    ):
        return None
    if blocker.difference:
        if blocker.site.spot == Spot.WINDOW and not blocker.difference.text:
            return prompt.messages_key
        path = name_of(diagnosis, verdict, blocker).place.path
        return path.partition("[")[0] if blocker.site.spot == Spot.TOOL_ORDER else path
    if blocker.cause == Cause.NO_BREAKPOINT and blocker.shared_end:
        return prompt.path(blocker.shared_end.block)
    if blocker.entry and call.scheme.takes_breakpoints:
        position = blocker.entry.position
    else:
        position = call.marks[-1].position if call.marks and blocker.cause != Cause.COMPACTED else len(prompt.blocks)
    return prompt.messages_key if position > prompt.system_end else prompt.path(max(position - 1, 0))


def usual_change(diagnosis: Diagnosis, numbers: Sequence[int], site: Site) -> Change | None:
    """What most of a sample of these requests show."""
    named = [
        name_of(diagnosis, *item) for item in sample(diagnosis, numbers, Cause.CHANGED, site) if item[1].difference
    ]
    return Counter([item.naming.change for item in named]).most_common(1)[0][0] if named else None


def usual_path(diagnosis: Diagnosis, numbers: Sequence[int], example: int, cause: Cause, site: Site) -> str | None:
    """The example's path, with `[*]` for each index that drifts."""
    verdict = diagnosis[example]
    path = path_of(diagnosis, verdict, verdict.blocker(cause, site) or Blocker(cause, site))
    if path is None:
        return None
    steps = _INDEX.split(path)
    for item in sample(diagnosis, numbers, cause, site):
        other = _INDEX.split(path_of(diagnosis, *item) or "")
        if other[::2] == steps[::2]:
            steps = [step if step == theirs else "[*]" for step, theirs in zip(steps, other, strict=True)]
    return "".join(steps)


def sample(diagnosis: Diagnosis, numbers: Sequence[int], cause: Cause, site: Site) -> list[tuple[Verdict, Blocker]]:
    verdicts = [diagnosis[number] for number in numbers[:: len(numbers) // _SAMPLED + 1]]
    return [(verdict, blocker) for verdict in verdicts if (blocker := verdict.blocker(cause, site))]


def _is_text(difference: Difference) -> bool:
    return all(span is None or span[1] > 0 for span in (difference.text, difference.old_text))


def _name_text(store: PassageStore, prompt: Prompt, earlier: Prompt, difference: Difference) -> Named:
    block = min(difference.blocks.start, len(prompt.blocks) - 1)
    new = old = None
    if difference.text:
        new = prompt.blocks[block].fields[0].passage, *difference.text
    if difference.old_text:
        old = earlier.blocks[difference.old_blocks.start].fields[0].passage, *difference.old_text
    if new is None:
        assert old is not None
        at, line = difference.old_blocks.start, _first_line(store, *old)
        place = Located(block, field=None, byte=0, path=earlier.path(at) + earlier.blocks[at].fields[0].path)
        return Named(place, Naming(Change.REMOVED, "text", line), line)
    byte = new[1] + (Prefix.similarity(store.read_range(*new), store.read_range(*old)) if old else 0)
    place = Located(block, 0, byte, prompt.path(block) + prompt.blocks[block].fields[0].path)
    if old:
        return Named(place, *name_difference(store, old, new))
    line = _first_line(store, *new)
    return Named(place, Naming(Change.INSERTED, "text", "", line), "", line)


def _heading(family: Family, prompt: Prompt, slot: int) -> str:
    """Empty where the slot has only one line, which names it better."""
    placed = family.template.placed(prompt, family.template.front_end(prompt))
    own = [one for one in placed if one.stretch.filling.slot == slot]
    if not own or (text := text_of(prompt.blocks[own[0].block])) is None:
        return ""
    start, end = own[0].stretch.start, own[0].stretch.end
    for one in own[1:]:
        if one.block == own[0].block and one.stretch.start == end:
            end = one.stretch.end
    if b"\n" not in family.store.read_range(text, start, min(end, start + _LONGEST_LINE)).strip():
        return ""
    return heading_in(family.store.quoted(text, max(start - _LONGEST_HEADING, 0), start).decode(errors="ignore"))


def _first_line(store: PassageStore, text: Passage, start: int, end: int) -> str:
    line = store.quoted(text, start, min(end, start + _LONGEST_LINE)).lstrip(b"\n").partition(b"\n")[0]
    return line.decode(errors="ignore")
