"""The part of a real request that a step changes, before and after, with its long texts cut short."""

import difflib
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import orjson
from rapidfuzz.distance import LCSseq

from inspector.caches.scheme import Call
from inspector.fixes.layouts import Layouts
from inspector.fixes.planner import Step
from inspector.logs.exchange import Json
from inspector.logs.values import unwrap
from inspector.prompts.compare import shown_label, text_of
from inspector.prompts.model import Block, Prompt
from inspector.prompts.parts import KINDS
from inspector.prompts.quoting import Quoting
from inspector.prompts.spelling import SampleBlock
from inspector.tokens.passages import PassageStore

_MORE = "…"
_MOST_BLOCKS, _MOST_PARTS, _MOST_TOOLS = 4, 4, 6  # parts are those of one block
_OPENING = 44  # characters


class Snippet(NamedTuple):
    before: Json
    after: Json

    def lines(self) -> list[str]:
        """An indented diff."""
        old, new = (orjson.dumps(side, option=orjson.OPT_INDENT_2).decode().splitlines() for side in self)
        return list(difflib.unified_diff(old, new, lineterm="", n=len(old) + len(new)))[3:]


def snippet(step: Step, quoting: Quoting) -> Snippet | None:
    diagnosis, family = step.fix.case.diagnosis, step.fix.case.family
    if family.client and family.calls[0].request.prompt is None:
        return None
    with diagnosis.setbacks.around(f"the snippet for {step.fix.name}"):
        if calls := step.example():
            sent = diagnosis[calls[0].request.number].reading.call.prompt
            writer = _Writer(diagnosis.store, step.fix.case.layouts, sent, quoting)
            found = Snippet(writer.side(*calls), writer.side(*calls[::-1]))
            return found if found.before != found.after else None
    return None


class _Writer:
    def __init__(self, store: PassageStore, layouts: Layouts, sent: Prompt, quoting: Quoting) -> None:
        self._store, self._layouts, self._sent, self._quoting = store, layouts, sent, quoting

    def side(self, call: Call, other: Call) -> Json:
        """What one of two versions of a call has and the other has not."""
        prompt, body = call.prompt, self._fields(call, other)
        if prompt.tool_digests != other.prompt.tool_digests or _marks(call, prompt.tools) != _marks(
            other, other.prompt.tools
        ):
            body["tools"] = list(self._tools(call, other))
        openers = self._openers(call) | self._openers(other)
        blocks = [self._shown(call, at, openers) for at in _differing(call, other)[:_MOST_BLOCKS]]
        return body | call.request.spelling.body(blocks, prompt.messages_key)

    def _fields(self, call: Call, other: Call) -> Json:
        own, fields = {one.path: one for one in call.assignments}, {}
        for one in other.assignments:
            if one.path not in own:
                settings = call.prompt.settings.by_name.values()
                fields[one.path] = next((unwrap(item.value) for item in settings if item.path == one.path), None)
        fields |= {
            path: unwrap(one.value) if one.like else one.value
            for path, one in own.items()
            if one not in other.assignments
        }
        shown = {
            self._quoting.bare_path(path): self._quoting.sample(
                value if isinstance(value, str) else orjson.dumps(value).decode()
            )
            for path, value in fields.items()
            if value is not None
        }
        ttls = [one.marks[-1].ttl for one in (call, other) if one.marks]
        if len({ttl.name for ttl in ttls}) > 1:
            return shown | call.scheme.asking_for(call.request, ttls[0])
        return shown

    def _tools(self, call: Call, other: Call) -> Iterator[object]:
        prompt, theirs = call.prompt, set(other.prompt.tool_digests)
        edited = [at for at in prompt.tools if prompt.digests[at] not in theirs]
        for at in (edited or list(prompt.tools))[:_MOST_TOOLS]:
            tool: Json = {"name": self._quoting.sample(shown_label(self._store, prompt.blocks[at]))}
            for field in prompt.blocks[at].fields:
                if edited and field.name.endswith(".description"):
                    ending = self._store.quoted(field.passage, max(field.passage.size - _OPENING, 0))
                    tool["description"] = self._quoting.sample(_MORE + ending.decode(errors="ignore"))
            yield tool | (_marker(call, at) or {})
        if len(edited or prompt.tools) > _MOST_TOOLS:
            yield _MORE

    def _shown(self, call: Call, at: int, openers: set[int]) -> SampleBlock:
        prompt, block, marker = call.prompt, call.prompt.blocks[at], _marker(call, at)
        root, role = prompt.messages_key, "assistant" if block.role == "assistant" else "user"
        if at < prompt.system_end:
            root, role = self._sent.path(self._sent.tools_end).partition("[")[0].partition(".")[0], "system"
            if root == call.request.spelling.plain_root and _marks(call, range(prompt.system_end)):
                root, role = prompt.messages_key, "developer"
        return SampleBlock(root, role, text=self._abridged(block, openers), marker=marker, kind=self._kind(block))

    def _openers(self, call: Call) -> set[int]:
        """The stretches with which a slot begins, or the text behind one. Both sides show them, so none seems lost."""
        blocks = filter(self._layouts.knows, call.prompt.blocks[call.prompt.tools_end :])
        pairs = [pair for block in blocks for pair in pairwise([one.stretch for one in self._layouts.pieces(block)])]
        return {one.spelling for before, one in pairs if before.filling.slot != one.filling.slot}

    def _kind(self, block: Block) -> str:
        """An API's own word for it is log text."""
        return block.kind if block.kind in KINDS else self._quoting.sample(block.kind)

    def _abridged(self, block: Block, openers: set[int]) -> str:
        """How each of its parts begins."""
        text = text_of(block)
        if text is None:
            return _MORE
        spans = [(0, text.size)]
        if self._layouts.knows(block):
            stretches = [piece.stretch for piece in self._layouts.pieces(block)]
            starts = [one.start for one in stretches[1:] if one.spelling in openers]
            spans = list(pairwise([0, *starts, text.size]))[:_MOST_PARTS]
        shown = ""
        for start, end in spans:
            part = self._store.quoted(text, start, min(end, start + 4 * _OPENING)).decode(errors="ignore")
            is_cut = len(part) > _OPENING
            shown += self._quoting.sample(part, _OPENING) + ("\n" if is_cut and end < text.size else "")
        return shown


def _marker(call: Call, at: int) -> Json | None:
    """A breakpoint that the provider places by itself has none."""
    if not call.scheme.takes_breakpoints:
        return None
    for mark in call.marks:
        if mark.position == at + 1 and not (mark.automatic and mark.position == len(call.prompt.blocks)):
            return call.scheme.marker(call.request, mark.ttl if mark.ttl.long else None)
    return None


def _marks(call: Call, blocks: range) -> list[Json]:
    return list(filter(None, [_marker(call, at) for at in blocks]))


def _differing(call: Call, other: Call) -> list[int]:
    """The blocks that are new, that changed places, or that have another marker. Of many, the first and the last."""
    own, theirs = (
        [hash((digest, str(_marker(side, at)))) for at, digest in enumerate(side.prompt.digests)]
        for side in (call, other)
    )
    same = {at for one in LCSseq.editops(own, theirs).as_matching_blocks() for at in range(one.a, one.a + one.size)}
    found = [at for at in range(len(own)) if at not in same and at not in call.prompt.tools]
    return found if len(found) <= _MOST_BLOCKS else found[: _MOST_BLOCKS // 2] + found[-_MOST_BLOCKS // 2 :]
