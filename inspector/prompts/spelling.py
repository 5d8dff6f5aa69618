"""How each API writes text and breakpoints, and the pieces of a request that are shown."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from inspector.logs.exchange import Json


class SampleBlock(NamedTuple):
    """A block under one of the body's top-level fields."""

    root: str
    role: str
    text: str
    marker: Json | None = None
    kind: str = "text"


class Spelling(NamedTuple):
    name: str
    text_type: str | None
    marker_field: str = "cache_control"
    marker_type: str = "ephemeral"
    marker_stands_alone: bool = False
    content_field: str = "content"
    assistant: str = "assistant"
    plain_root: str = ""  # a field that holds a bare string, and so no marker
    no_tools: tuple[str, object] = ("tool_choice", "none")  # the field that forbids calls, if there is one
    has_explicit_caches: bool = False

    def body(self, blocks: Iterable[SampleBlock], messages_key: str) -> Json:
        body: Json = {}
        for (root, role), run in groupby(blocks, key=lambda block: (block.root, block.role)):
            if root == self.plain_root:
                body[root] = body.get(root, "") + "\n".join(block.text for block in run)
                continue
            parts = [part for block in run for part in self._parts(block)]
            if root == messages_key:
                speaker = self.assistant if role == "assistant" else role
                body.setdefault(root, []).append({"role": speaker, self.content_field: parts})
            else:
                body[root] = parts if self.content_field == "content" else {self.content_field: parts}
        return body

    def text(self, text: str, role: str) -> Json:
        kind = "output_text" if role == "assistant" and self.text_type == "input_text" else self.text_type
        return ({"type": kind} if kind else {}) | {"text": text}

    def _parts(self, block: SampleBlock) -> list[Json]:
        text = self.text(block.text, block.role)
        if block.kind != "text":
            text = {"type": block.kind, self.content_field: block.text} if self.text_type else {block.kind: block.text}
        if block.marker and self.marker_stands_alone:
            return [text, block.marker]
        return [text | (block.marker or {})]


MESSAGES = Spelling("this API", "text")
RESPONSES = Spelling("Responses", "input_text", plain_root="instructions")
INTERACTIONS = Spelling(
    "Interactions",
    "text",
    plain_root="system_instruction",
    assistant="model",
    no_tools=("generation_config.tool_choice", "none"),
)
COMPLETIONS = Spelling("Completions", text_type=None, plain_root="prompt")
CONVERSE = Spelling(
    "Converse",
    text_type=None,
    marker_field="cachePoint",
    marker_type="default",
    marker_stands_alone=True,
    no_tools=("", None),
)
GEMINI = Spelling(
    "Gemini",
    text_type=None,
    content_field="parts",
    assistant="model",
    no_tools=("toolConfig.functionCallingConfig.mode", "NONE"),
    has_explicit_caches=True,
)
