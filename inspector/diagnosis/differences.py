"""The first difference between two prompts: where it is and what kind it is."""

from typing import NamedTuple

from inspector.caches.reading import Reading
from inspector.prompts.compare import are_comparable, block_label, common_blocks, shared_opening, shown_label
from inspector.prompts.model import Block, Field, Prompt, Section
from inspector.prompts.settings import IMAGES, SettingChange, changed_settings
from inspector.rules.model import Rules
from inspector.text.blocks import Edit, edits, slides_the_window
from inspector.text.changes import Change, Naming, differing_spans, name_difference
from inspector.tokens.media import HIDDEN_QUERY
from inspector.tokens.passages import PassageStore

DROPPED_THINKING = "thinking blocks"
SIGNED_URL = "a URL's query string"


class Divergence(NamedTuple):
    path: str
    byte: int | None
    token: int
    block: int  # for a setting, the first block that it invalidates
    setting: SettingChange | None = None
    is_exact: bool = False  # of the token


class Located(NamedTuple):
    block: int
    field: int | None  # None when the blocks are of different kinds, or one is missing
    byte: int | None  # None in binary content
    path: str
    trimmed: int = 0  # bytes in front of the field that a chat template takes away

    @property
    def logged_byte(self) -> int | None:
        return None if self.byte is None else self.byte + self.trimmed


def first_difference(store: PassageStore, prompt: Prompt, baseline: Prompt) -> Located | None:
    """None when one prompt is the start of the other."""
    index = common_blocks(prompt, baseline)
    if index in (len(prompt.blocks), len(baseline.blocks)) or (prompt.is_folded and index >= prompt.system_end):
        return None
    return locate(store, prompt, baseline, next(edits(prompt, baseline)))


def locate(store: PassageStore, prompt: Prompt, baseline: Prompt, edit: Edit) -> Located:
    """The first byte of an edit that differs."""
    index = min(edit.new.start, len(prompt.blocks) - 1)
    block, other = prompt.blocks[index], baseline.blocks[min(edit.old.start, len(baseline.blocks) - 1)]
    if edit.section == Section.TOOLS and not prompt.tools:
        return Located(index, field=None, byte=0, path=baseline.path(edit.old.start).partition("[")[0])
    if other.kind == "thinking" and not edit.new:
        return Located(index, field=None, byte=0, path=baseline.path(edit.old.start))
    if not are_comparable(block, other):
        ran_out = prompt.section_of(index) > edit.section and index > prompt.section_start(edit.section)
        path = prompt.path(index - 1).rpartition("[")[0] if ran_out else ""
        return Located(index, field=None, byte=0, path=path or prompt.path(index))
    field, byte, _ = shared_opening(store, block, other)
    if field == len(block.fields) or (field < len(other.fields) and _was_dropped(other.fields[field], block)):
        return Located(index, field=None, byte=0, path=prompt.path(index))
    is_binary = block.fields[field].form == "summary"
    path = prompt.path(index) + block.fields[field].path
    return Located(
        block=index, field=field, byte=None if is_binary else byte, path=path, trimmed=block.fields[field].trimmed
    )


def divergence(store: PassageStore, reading: Reading, baseline: Prompt) -> Divergence | None:
    """The first difference in the provider's order, be it in a setting or in content."""
    prompt = reading.prompt
    if prompt is None:
        return None
    difference = first_difference(store, prompt, baseline)
    settings = [] if prompt.settings is baseline.settings else changed_settings(baseline.settings, prompt.settings)
    if settings:
        start = prompt.section_start(settings[0].section)
        if difference is None or start <= difference.block:
            path = _image_path(prompt) if settings[0].name == IMAGES else settings[0].path
            return Divergence(
                path, byte=0, token=round(reading.tokens_at(prompt.ends[start])), block=start, setting=settings[0]
            )
    if difference is None:
        return None
    block = prompt.blocks[difference.block]
    reach = prompt.ends[difference.block] + _tokens_before(store, block, difference, reading.request.rules)
    is_exact = reading.is_exact and block.kind in ("text", "tool_result") and difference.field is not None
    token = round(reading.tokens_at(reach))
    return Divergence(difference.path, difference.logged_byte, token, difference.block, is_exact=is_exact)


def name_window(store: PassageStore, baseline: Prompt, edit: Edit) -> Naming:
    return Naming(Change.WINDOW_SLID, "messages", shown_label(store, baseline.blocks[edit.old.start]))


def name_edit(store: PassageStore, prompt: Prompt, baseline: Prompt, edit: Edit) -> Naming:
    new, old = prompt.blocks[edit.new.start : edit.new.stop], baseline.blocks[edit.old.start : edit.old.stop]
    plural = "tools" if edit.section == Section.TOOLS else "blocks"
    has_turns = any(block.role == "assistant" for block in old)
    if edit.moved or (not has_turns and _are_crossed(prompt, baseline, edit)):
        first, was_first = prompt.blocks[edit.new.start], baseline.blocks[edit.old.start]
        return Naming(Change.REORDERED, plural, shown_label(store, was_first), shown_label(store, first))
    if edit.section == Section.MESSAGES and slides_the_window(baseline, edit):
        return name_window(store, baseline, edit)
    single = "a tool" if edit.section == Section.TOOLS else "a block"
    if not old:
        return Naming(Change.INSERTED, single, "", shown_label(store, new[0]))
    if not new:
        return Naming(Change.REMOVED, "reasoning" if old[0].kind == "thinking" else single, shown_label(store, old[0]))
    if are_comparable(new[0], old[0]) and (
        edit.section != Section.TOOLS or block_label(store, new[0]) == block_label(store, old[0])
    ):
        return _name_field_change(store, new[0], old[0])
    return Naming(Change.EDITED, single, shown_label(store, old[0]), shown_label(store, new[0]))


def _name_field_change(store: PassageStore, new: Block, old: Block) -> Naming:
    for field, was in zip(new.fields, old.fields, strict=False):
        if field.name != was.name:
            return _name_missing_field(new, old)
        if field.passage is was.passage:
            continue
        if "summary" in (field.form, was.form):
            return _name_attachment_change(store.text(was.passage)[:200], store.text(field.passage)[:200])
        return name_difference(store, *differing_spans(was.passage, field.passage))[0]
    return _name_missing_field(new, old)


def _name_attachment_change(old: str, new: str) -> Naming:
    address, has_query, _ = new.partition(HIDDEN_QUERY)
    if has_query and old.startswith(address + HIDDEN_QUERY):
        return Naming(Change.VOLATILE_VALUE, SIGNED_URL, old, new)
    return Naming(Change.EDITED, "binary content" if " kB, #" in new else "an attachment", old, new)


def _name_missing_field(new: Block, old: Block) -> Naming:
    dropped = [field.name.lstrip(".") for field in old.fields if _was_dropped(field, new)]
    added = [field.name.lstrip(".") for field in new.fields if _was_dropped(field, old)]
    return (
        Naming(Change.REMOVED, "a field", dropped[0])
        if dropped
        else Naming(Change.INSERTED, "a field", "", "".join(added[:1]))
    )


def _was_dropped(field: Field, block: Block) -> bool:
    return all(field.name != kept.name for kept in block.fields)


def _are_crossed(prompt: Prompt, baseline: Prompt, edit: Edit) -> bool:
    """Each side's block comes later on the other side, within the same turn."""

    def later_in_turn(side: Prompt, start: int, digest: int) -> bool:
        for block in side.blocks[start:]:
            if block.role != side.blocks[start].role or block.digest == digest:
                return block.digest == digest
        return False

    i, j = edit.new.start, edit.old.start
    if i == len(prompt.blocks) or j == len(baseline.blocks):
        return False
    return later_in_turn(prompt, i, baseline.digests[j]) and later_in_turn(baseline, j, prompt.digests[i])


def _image_path(prompt: Prompt) -> str:
    for index, block in enumerate(prompt.blocks):
        if any(field.form == "summary" for field in block.fields) and block.kind != "thinking":
            return prompt.path(index)
    return prompt.messages_key


def _tokens_before(store: PassageStore, block: Block, difference: Located, rules: Rules) -> float:
    if difference.field is None:
        return 0
    field, counting = block.fields[difference.field], store.countings.of(rules)
    inside: float = store.tokens_before(field.passage, difference.byte or 0, counting.vocabulary)
    if not counting.is_own or field.form != "text":
        inside *= field.tokens / max(store.count(field.passage, counting.vocabulary), 1)
    return block.lead + sum(item.tokens for item in block.fields[: difference.field]) + min(inside, field.tokens)
