"""A few words from each side of a difference."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from inspector.basics.display import spelled_out, visible
from inspector.diagnosis.blocker_names import name_of
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.differences import first_difference
from inspector.diagnosis.verdict import Blocker, Verdict
from inspector.prompts.compare import shown_label
from inspector.prompts.model import Prompt
from inspector.text.changes import Change
from inspector.tokens.passages import PassageStore

_BYTES_BEFORE, _BYTES_AFTER = 50, 40
_ROOMY_BYTES = 320  # on each side of the difference


class Excerpt(NamedTuple):
    before: str
    after: str
    byte: int | None  # of the first difference, in its field
    column: int  # of that byte, in `after`

    def lines(self) -> list[str]:
        """The excerpt as the lines of a diff."""
        return [line for line in difflib.ndiff(self.before.split("↵"), self.after.split("↵")) if line[0] != "?"]


def excerpt(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, is_roomy: bool = False) -> Excerpt | None:
    baseline, difference = diagnosis.baseline(verdict), blocker.difference
    if difference is None or baseline is None:
        return None
    store, named = diagnosis.store, name_of(diagnosis, verdict, blocker)
    place, sides = named.place, []
    into_slot = (place.byte or 0) - (difference.text[0] if difference.text else 0)
    is_one_sided = (difference.text is None) != (difference.old_text is None)
    for side, blocks, span in (
        (baseline, difference.old_blocks, difference.old_text),
        (verdict, difference.blocks, difference.text),
    ):
        block = side.reading.call.prompt.blocks[min(blocks.start, len(side.reading.call.prompt.blocks) - 1)]
        if span is None and is_one_sided:
            text, byte = b"", 0
        elif span and span[1] and is_one_sided:  # context would look inserted too
            text, byte = store.quoted(block.fields[0].passage, *span).strip(), 0
        elif span and span[1]:
            text, byte = store.quoted(block.fields[0].passage), span[0] + into_slot
        elif place.field is None or place.field >= len(block.fields):
            text, byte = shown_label(store, block).encode(), 0
        else:
            text, byte = store.quoted(block.fields[place.field].passage), place.byte or 0
        sides.append((text, byte))
    return _cut(sides, place.byte, is_roomy, named.naming.change == Change.WHITESPACE)


def first_excerpt(store: PassageStore, prompt: Prompt, other: Prompt) -> Excerpt | None:
    """Around the first byte in which two prompts differ, whether or not that cost anything."""
    if (place := first_difference(store, prompt, other)) is None:
        return None
    sides = []
    for block in (other.blocks[min(place.block, len(other.blocks) - 1)], prompt.blocks[place.block]):
        if place.field is None or place.field >= len(block.fields):
            sides.append((shown_label(store, block).encode(), 0))
        else:
            sides.append((store.quoted(block.fields[place.field].passage), place.byte or 0))
    return _cut(sides, place.byte, is_roomy=True, shows_spaces=False)


def _cut(sides: Sequence[tuple[bytes, int]], first_byte: int | None, is_roomy: bool, shows_spaces: bool) -> Excerpt:
    """Each side is a text, and the byte at which it differs."""
    before, after = (_ROOMY_BYTES, _ROOMY_BYTES) if is_roomy else (_BYTES_BEFORE, _BYTES_AFTER)
    texts = []
    for text, byte in sides:
        start, end = max(byte - before, 0), max(byte, _BYTES_BEFORE // 2) + after
        if is_roomy and (line_end := text.rfind(b"\n", byte + 1, end)) > 0:
            end = line_end  # or the two sides would differ in where their last line is cut
        shown = text[start:end].decode(errors="ignore")
        shown = ("…" if start else "") + shown + ("…" if end < len(text) and not text.startswith(b"\n", end) else "")
        texts.append(spelled_out(shown) if shows_spaces else visible(shown))
    column = min(start, 1) + len(text[start:byte].decode(errors="ignore"))
    return Excerpt(texts[0], texts[1], first_byte, column)
