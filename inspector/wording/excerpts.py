"""A few words from each side of a difference."""

from typing import NamedTuple

from inspector.basics.display import spelled_out, visible
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.hurdle_names import name_of
from inspector.diagnosis.verdict import Hurdle, Verdict
from inspector.prompts.compare import shown_label
from inspector.text.changes import Change

_BYTES_BEFORE, _BYTES_AFTER = 50, 40


class Excerpt(NamedTuple):
    before: str
    after: str
    byte: int | None  # of the first difference, in its field
    column: int  # of that byte, in `after`


def excerpt(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle) -> Excerpt | None:
    baseline, difference = diagnosis.baseline(verdict), hurdle.difference
    if difference is None or baseline is None:
        return None
    store, named = diagnosis.store, name_of(diagnosis, verdict, hurdle)
    place, texts = named.place, []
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
        start, end = max(byte - _BYTES_BEFORE, 0), max(byte, _BYTES_BEFORE // 2) + _BYTES_AFTER
        shown = "…" * (start > 0) + text[start:end].decode(errors="ignore") + "…" * (end < len(text))
        texts.append(spelled_out(shown) if named.naming.change == Change.WHITESPACE else visible(shown))
    column = (start > 0) + len(text[start:byte].decode(errors="ignore"))
    return Excerpt(texts[0], texts[1], place.byte, column)
