"""Puts a path and a name to a hurdle. This reads text, so it is done only for what is shown."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.caches.entries import Cause
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.differences import DROPPED_THINKING, Located, locate, name_edit
from inspector.diagnosis.edits import Edit, edits_within
from inspector.diagnosis.json_order import what_was_reordered
from inspector.diagnosis.text_changes import heading_in, name_text_change
from inspector.diagnosis.verdict import Change, Difference, Hurdle, Naming, Site, Spot, Verdict
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block, Prompt, Section
from inspector.tokens.passages import PassageStore

_MOST_BYTES = 1 << 16
_LONGEST_HEADING = 200
_SAMPLED = 12  # requests
_INDEX = re.compile(r"(\[\d+\])")


class Named(NamedTuple):
    place: Located
    naming: Naming
    old_line: str = ""  # log text: the line that differs, on each side
    new_line: str = ""
    heading: str = ""  # the line that introduces a slot of several lines

    @property
    def line(self) -> str:
        return (self.new_line or self.old_line or self.naming.after or self.naming.before).strip()


def name_of(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle) -> Named:
    """For a hurdle whose cause is `changed`."""
    difference, store = hurdle.difference, diagnosis.store
    assert difference is not None and verdict.baseline is not None
    prompt, earlier = verdict.reading.call.prompt, diagnosis[verdict.baseline].reading.call.prompt
    spot = difference.site.spot
    if spot in (Spot.SLOT, Spot.RELEASE, Spot.GROWING_BLOCK) and _is_text(difference):
        return _name_slot(store, prompt, earlier, difference)
    if spot == Spot.DATA_ORDER:
        blocks = prompt.blocks[difference.blocks.start], earlier.blocks[difference.old_blocks.start]
        place = _name_slot(store, prompt, earlier, difference).place
        return Named(place, Naming(Change.REORDERED, _what_was_reordered(diagnosis, verdict, blocks)))
    if spot == Spot.ARRANGEMENT and difference.text and _is_text(difference):
        named = _name_slot(store, prompt, earlier, difference)
        is_whole = difference.text == (0, prompt.blocks[difference.blocks.start].fields[0].passage.size)
        return Named(
            named.place, Naming(Change.REORDERED, "blocks" if is_whole else "lines", named.old_line, named.new_line)
        )
    if spot in (Spot.TOOLS, Spot.TOOL_ORDER):
        edit = next(edits_within(prompt, earlier, Section.TOOLS, prompt.tools, earlier.tools))
    else:
        section = prompt.section_of(min(difference.blocks.start, len(prompt.blocks) - 1))
        edit = Edit(difference.blocks, difference.old_blocks, section)
    naming = (
        Naming(Change.REMOVED, DROPPED_THINKING) if spot == Spot.THINKING else name_edit(store, prompt, earlier, edit)
    )
    place = locate(store, prompt, earlier, edit)
    if spot == Spot.HISTORY and edit.new and edit.old and place.byte is not None:
        texts = text_of(earlier.blocks[edit.old.start]), text_of(prompt.blocks[edit.new.start])
        return Named(place, naming, *(_line_at(store.read(text), place.byte) if text else "" for text in texts))
    return Named(place, naming)


def path_of(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle) -> str | None:
    prompt, call = verdict.reading.prompt, verdict.reading.call
    if hurdle.setting:
        return hurdle.setting.path
    if (
        prompt is None
        or hurdle.cause in (Cause.UNEXPLAINED, Cause.DISABLED, Cause.EVICTED)
        or hurdle.figure
        or (hurdle.site.spot in (Spot.REPORTED, Spot.THINKING) and not hurdle.difference)
    ):
        return None
    if hurdle.difference:
        if hurdle.site.spot == Spot.WINDOW:
            return prompt.messages_key
        path = name_of(diagnosis, verdict, hurdle).place.path
        return path.partition("[")[0] if hurdle.site.spot == Spot.TOOL_ORDER else path
    if hurdle.cause == Cause.NO_BREAKPOINT and hurdle.shared_end:
        return prompt.path(hurdle.shared_end.block)
    if hurdle.entry and call.scheme.takes_breakpoints:
        position = hurdle.entry.position
    else:
        position = call.marks[-1].position if call.marks and hurdle.cause != Cause.COMPACTED else len(prompt.blocks)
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
    path = path_of(diagnosis, verdict, verdict.hurdle(cause, site) or Hurdle(cause, site))
    if path is None:
        return None
    steps = _INDEX.split(path)
    for item in sample(diagnosis, numbers, cause, site):
        other = _INDEX.split(path_of(diagnosis, *item) or "")
        if other[::2] == steps[::2]:
            steps = [step if step == theirs else "[*]" for step, theirs in zip(steps, other, strict=True)]
    return "".join(steps)


def sample(diagnosis: Diagnosis, numbers: Sequence[int], cause: Cause, site: Site) -> list[tuple[Verdict, Hurdle]]:
    verdicts = [diagnosis[number] for number in numbers[:: len(numbers) // _SAMPLED + 1]]
    return [(verdict, hurdle) for verdict in verdicts if (hurdle := verdict.hurdle(cause, site))]


def _what_was_reordered(diagnosis: Diagnosis, verdict: Verdict, blocks: Sequence[Block]) -> str:
    family = diagnosis.family(verdict)
    assert family is not None
    block = next(block for block in blocks if block.digest in family.originals)
    texts = [diagnosis.store.text(one.fields[0].passage) for one in (family.originals[block.digest].block, block)]
    return what_was_reordered(*texts) or "items"


def _is_text(difference: Difference) -> bool:
    return all(span is None or span[1] > 0 for span in (difference.text, difference.old_text))


def _name_slot(store: PassageStore, prompt: Prompt, earlier: Prompt, difference: Difference) -> Named:
    def read(side: Prompt, blocks: range, span: tuple[int, int] | None) -> bytes:
        passage = text_of(side.blocks[blocks.start]) if span else None
        return store.read_range(passage, span[0], min(span[1], span[0] + _MOST_BYTES)) if span and passage else b""

    new, old = (
        read(prompt, difference.blocks, difference.text),
        read(earlier, difference.old_blocks, difference.old_text),
    )
    same = Prefix.similarity(new, old)
    block = min(difference.blocks.start, len(prompt.blocks) - 1)
    if difference.text:
        place = Located(block, 0, difference.text[0] + same, prompt.path(block) + prompt.blocks[block].fields[0].path)
    else:
        old_block = difference.old_blocks.start
        place = Located(block, None, 0, earlier.path(old_block) + earlier.blocks[old_block].fields[0].path)
    old_text, new_text = old.decode(errors="ignore"), new.decode(errors="ignore")
    old_line, new_line = (_line_at(text, same) for text in (old, new))
    if old and new:
        naming = name_text_change(old_text, new_text)
        if naming.change == Change.WINDOW_SLID:
            naming = Naming(Change.EDITED, "text", old_line, new_line)
    else:
        naming = Naming(Change.INSERTED if new else Change.REMOVED, "text", old_line, new_line)
    heading = ""
    if difference.text and b"\n" in new.strip():
        start = difference.text[0]
        heading = heading_in(
            read(prompt, difference.blocks, (max(start - _LONGEST_HEADING, 0), start)).decode(errors="ignore")
        )
    return Named(place, naming, old_line, new_line, heading)


def _line_at(text: bytes, byte: int) -> str:
    start = text.rfind(b"\n", 0, min(byte, len(text.rstrip()))) + 1
    return text[start:].lstrip(b"\n").partition(b"\n")[0].decode(errors="ignore")
