"""The request's own bytes around the first difference."""

from inspector.diagnosis.differences import first_difference
from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import PassageStore
from inspector.tui.diff.model import Cell, Row, RowKind
from inspector.tui.pair import Pair

_BEFORE, _AFTER = 5, 7


def hex_row(pair: Pair, earlier: Prompt, prompt: Prompt) -> Row:
    """The first byte that differs stands in brackets."""
    store, found = pair.analysis.store, pair.divergence
    if found and found.setting:
        return _note("A setting differs first, and it is no text of the prompt.")
    located = first_difference(store, prompt, earlier)
    if located is None or located.byte is None:
        return _note("Binary content differs first, and its bytes are not kept.")
    left, right = (
        _cell(store, side.blocks[located.block], located.field or 0, located.byte) for side in (earlier, prompt)
    )
    return Row(RowKind.HEX, left, right)


def _note(text: str) -> Row:
    return Row(RowKind.HEADING, left=None, right=Cell(text))


def _cell(store: PassageStore, block: Block, index: int, at: int) -> Cell:
    fields = [field for field in block.fields[index : index + 1] if field.form != "summary"]
    before, rest = (
        b"".join(store.read_range(field.passage, start, end) for field in fields)
        for start, end in ((max(at - _BEFORE, 0), at), (at, at + 1 + _AFTER))
    )
    opening, here = f"{before.hex(' ')} ", f"[{rest[:1].hex() or 'end'}]"
    return Cell(f"{opening}{here} {rest[1:].hex(' ')}", spans=((len(opening), len(opening) + len(here)),))
