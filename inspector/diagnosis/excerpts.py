"""A few words from each side of a difference."""

from typing import NamedTuple

from inspector.diagnosis.differences import label
from inspector.diagnosis.verdict import Change, Verdict
from inspector.display import spelled_out, visible
from inspector.tokens.passages import PassageStore

_BYTES_BEFORE, _BYTES_AFTER = 50, 40


class Excerpt(NamedTuple):
    before: str
    after: str


def excerpt(store: PassageStore, verdict: Verdict) -> Excerpt | None:
    difference, prompt = verdict.difference, verdict.reading.prompt
    earlier = verdict.baseline.reading.prompt if verdict.baseline else None
    if difference is None or prompt is None or earlier is None:
        return None
    texts = []
    for block in (earlier.blocks[difference.block], prompt.blocks[difference.block]):
        if difference.field is None or difference.field >= len(block.fields):
            text, byte = label(store, block).encode(), 0
        else:
            text, byte = store.read(block.fields[difference.field].passage), difference.byte or 0
        start, end = max(byte - _BYTES_BEFORE, 0), max(byte, _BYTES_BEFORE // 2) + _BYTES_AFTER
        shown = "…" * (start > 0) + text[start:end].decode(errors="ignore") + "…" * (end < len(text))
        texts.append(spelled_out(shown) if difference.naming.change == Change.WHITESPACE else visible(shown))
    return Excerpt(*texts)
