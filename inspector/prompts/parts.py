"""Turns content into blocks, keeping what a provider compares and nothing else."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, lru_cache
from typing import Any

from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from inspector.logs.exchange import Json
from inspector.logs.values import dumps, mapping, string
from inspector.prompts.attachments import attachment
from inspector.prompts.declarations import AROUND_THE_TOOLS, BEFORE_A_MESSAGE, declaration
from inspector.prompts.model import PASSING, Block, Field, Marker, Part
from inspector.rules.model import Rules
from inspector.tokens.counting import Counting
from inspector.tokens.media import measure
from inspector.tokens.passages import PassageStore

_TEXT_TYPES = (None, "text", "input_text", "output_text")
_KINDS = {
    **dict.fromkeys(("tool_use", "function_call", "custom_tool_call", "toolUse", "functionCall"), "tool_use"),
    **dict.fromkeys(("tool_result", "function_call_output", "toolResult", "functionResponse"), "tool_result"),
    **dict.fromkeys(("thinking", "redacted_thinking", "reasoning", "reasoningContent"), "thinking"),
    "custom_tool_call_output": "tool_result",
    "function_response": "tool_result",
    "function_result": "tool_result",
    "thought": "thinking",
}
KINDS = frozenset(("text", "tool", "image", "document", PASSING, *_KINDS.values()))  # any other is the body's own word
# Objects that only wrap a block's own fields, whose order means nothing.
_WRAPPERS = frozenset(("function", "toolSpec", "reasoningText", "source", *_KINDS)) - {"thinking", "thought"}
_NOT_CONTENT = frozenset(
    ("cache_control", "prompt_cache_breakpoint", "index", "role", "provider_specific_fields", "annotations", "caller")
)
_OPAQUE = frozenset(("signature", "thoughtSignature", "thought_signature", "encrypted_content", "redactedContent"))
_BLOCK_LISTS = frozenset(("content", "output", "parts", "summary"))
MARKER_FIELDS = frozenset(("cache_control", "prompt_cache_breakpoint", "cachePoint"))
ID_FIELDS = frozenset((".id", ".call_id", ".tool_call_id", ".tool_use_id"))
_NO_FEATURES: frozenset[str] = frozenset()
_LONG_LIST = 8
_FIELD_ORDER = {"name": 0, "description": 1, "content": 3, "output": 3}
# Encrypted reasoning is billed as the text that it stands for.
_HIDDEN_BYTES_PER_TOKEN = 6
_REASONING_ENVELOPE_BYTES = 1100


class PartBuilder:
    """Collects the blocks of one part.

    `known` holds the blocks of long lists, so that a list in which little has changed is not read again.
    """

    def __init__(self, store: PassageStore, rules: Rules, counting: Counting, known: dict[int, Block]) -> None:
        self.rules = rules
        self._counting = counting
        self._frames_as_openai = counting.is_own and rules.framing == "openai"
        self._store = store
        self._known = known
        self._blocks: list[Block] = []
        self._paths: list[str] = []
        self._markers: list[Marker] = []
        self._shares_blocks = False
        self._features = _NO_FEATURES
        self._has_thinking = False
        self._unseen: list[tuple[str, int]] = []

    def content(self, role: str, path: str, content: Any) -> None:
        """A string, which equals one text block, or a list of blocks."""
        if isinstance(content, list):
            add = self._item_of_long_list if len(content) > _LONG_LIST else self.item
            for index, item in enumerate(content):
                add(role, _indexed(path, index), item)
        elif content:
            self.item(role, path, content)

    def _item_of_long_list(self, role: str, path: str, item: Any, kind: str = "") -> None:
        self._shares_blocks = True
        key = xxh3_64_intdigest(dumps([role, item]))
        if block := self._known.get(key):
            self._blocks.append(block)
            self._paths.append(path)
            return
        blocks, markers = len(self._blocks), len(self._markers)
        self.item(role, path, item, kind)
        plain = len(self._blocks) == blocks + 1 and len(self._markers) == markers and not self._features
        if plain and self._blocks[-1].kind != "thinking" and all(f.form != "summary" for f in self._blocks[-1].fields):
            self._known[key] = self._blocks[-1]

    def item(self, role: str, path: str, item: Any, kind: str = "") -> None:
        if type(item) is str:
            self._add(role, kind or "text", path, (self._field("text", "", item),))
            return
        if type(item.get("text")) is str and item.get("type") in _TEXT_TYPES and not kind:
            if item["text"]:
                kind = "thinking" if item.get("thought") else "text"
                self._add(role, kind, path, (self._field("text", ".text", item["text"]),))
        elif "cachePoint" in item:
            self.marker_on({"cachePoint": item["cachePoint"]})
            return
        else:
            word = str(item.get("type") or next((key for key in item if key in _KINDS), "block"))
            attached = attachment(item)
            kind = kind or _KINDS.get(word) or (attached.kind if attached else word)
            fields = tuple(self._fields("", "", item, keep_type=kind == "tool"))
            if self._frames_as_openai:
                self._count_as_openai(fields, item if kind == "tool" else None)
            if fields or kind not in _TEXT_TYPES:  # a text block with no text is like an empty one
                self._add(role, kind, path, fields or (self._field("", "", {}),))
            if type(item.get("content")) is list:
                for inner in item["content"]:
                    self.marker_on(inner)
        self.marker_on(item)

    def tools(self, tools: Any, path: str = "") -> None:
        for index, tool in enumerate(tools):
            if not tool.get("defer_loading"):
                self._item_of_long_list("tools", _indexed(path, index), tool, "tool")

    def marker_on(self, holder: Any, noted_as: str = "") -> None:
        """Notes a breakpoint after the latest block if `holder` carries one."""
        if type(holder) is dict and not MARKER_FIELDS.isdisjoint(holder):
            for field, marker in holder.items():
                if field in MARKER_FIELDS and marker is not None:
                    ttl = string(mapping(marker).get("ttl"))
                    self._markers.append(_marker(len(self._blocks), noted_as or field, ttl))

    def unseen(self, name: str, value: Any) -> None:
        """Notes what the model is not thought to see, since a bill may show that it does."""
        self._unseen.append((name, xxh3_64_intdigest(dumps(value))))

    def passing(self) -> None:
        """All of its blocks so far are seen only until the user speaks again."""
        self._features |= {PASSING}
        self._blocks = [block.replace(kind=PASSING) for block in self._blocks]

    def finish(self, root: str | None) -> Part:
        blocks = self._blocks
        if blocks:
            first, last = blocks[0], blocks[-1]
            if self._shares_blocks:
                blocks[0] = first = copy(first)
                blocks[-1] = last = copy(last) if len(blocks) > 1 else first
            around_tools = AROUND_THE_TOOLS if self._frames_as_openai else self.rules.toolset_tokens
            first.tokens += around_tools if first.kind == "tool" else self.rules.message_tokens
            first.lead = BEFORE_A_MESSAGE if self._frames_as_openai else 0
            last.ends_message = last.kind != "tool"
        paths, markers, unseen = _shared(tuple(self._paths)), tuple(self._markers), tuple(self._unseen)
        return Part(root, tuple(blocks), paths, markers, self._features, self._has_thinking, unseen=unseen)

    def _count_as_openai(self, fields: tuple[Field, ...], tool: Json | None) -> None:
        """The model sees no ids, and a tool's schema only as a declaration."""
        for field in fields:
            field.tokens *= field.name not in ID_FIELDS
        if tool and fields:
            set_total(fields, self._counting.vocabulary.count(declaration(tool)))

    def _add(self, role: str, kind: str, path: str, fields: tuple[Field, ...]) -> None:
        block = make_block(role, kind, fields)
        if kind == "tool":
            block.tokens += self.rules.tool_tokens
        elif kind in ("tool_use", "tool_result"):
            block.tokens += self.rules.tool_block_tokens
        elif kind == "thinking":
            self._has_thinking = True
            if not self.rules.keeps_thinking:
                self.unseen("reasoning", block.digest >> 1)
        self._blocks.append(block)
        self._paths.append(path)

    def _fields(self, name: str, path: str, item: Any, keep_type: bool = False) -> Iterator[Field]:
        if not isinstance(item, dict):
            yield self._field(name, path, item)
            return
        if any(mapping(mapping(one).get("citations")).get("enabled") for one in (item, item.get("document"))):
            self._features |= {"citations"}
        if type(item.get("text")) is str and item.get("type") in _TEXT_TYPES and len(item.keys() - _NOT_CONTENT) < 3:
            yield self._field(name, f"{path}.text", item["text"])
        elif not keep_type and (attached := attachment(item)):
            self._features |= {"images"} if attached.kind == "image" else _NO_FEATURES
            media = measure(attached.kind, attached.encoded, attached.reference, self.rules, attached.low_detail)
            yield Field(name, path, self._store.add(media.summary.encode()), media.tokens, "summary")
        else:
            for key in sorted(item, key=lambda key: (_FIELD_ORDER.get(key, 2), key)):
                if _is_content(key, item[key], keep_type):
                    yield from self._member(f"{name}.{key}", path + path_step(key), key, item)

    def _member(self, name: str, path: str, key: str, item: Json) -> Iterator[Field]:
        value = item[key]
        if type(value) is str and (key in _OPAQUE or item.get("type") == "redacted_thinking"):
            summary = f"[encrypted, {len(value):,} bytes, #{xxh3_64_hexdigest(value.encode())[:10]}]"
            stands_for_text = not key.startswith("thought") and not item.get("thinking")
            envelope = _REASONING_ENVELOPE_BYTES if item.get("type") == "reasoning" else 0
            tokens = max(len(value) - envelope, 0) // _HIDDEN_BYTES_PER_TOKEN if stands_for_text else 0
            yield Field(name, path, self._store.add(summary.encode()), tokens, "summary")
        elif key in _BLOCK_LISTS and isinstance(value, list):
            for index, inner in enumerate(value):
                yield from self._fields(f"{name}.{index}", f"{path}[{index}]", inner)
        elif key in _BLOCK_LISTS and type(value) is str:
            yield self._field(f"{name}.0", path, value)
        elif key in _WRAPPERS and isinstance(value, dict):
            yield from self._fields(name, path, value)
        else:
            yield self._field(name, path, value)

    def _field(self, name: str, path: str, value: Any) -> Field:
        store, vocabulary, is_text = self._store, self._counting.vocabulary, type(value) is str
        passage = store.add(value.encode() if is_text else dumps(value), vocabulary)
        if self._counting.is_own:
            tokens = store.exact_count(passage.leaves(), vocabulary)
        else:
            scale = self.rules.token_scale if is_text else self.rules.json_scale
            tokens = round(
                (passage.tokens if passage.counted_with is vocabulary else store.count(passage, vocabulary)) * scale
            )
        return Field(name, path, passage, tokens, "text" if is_text else "json")


def set_total(fields: Sequence[Field], tokens: int) -> None:
    """Each keeps its share."""
    whole, counted, given = sum([field.tokens for field in fields]) or 1, 0, 0
    for field in fields:
        counted += field.tokens
        field.tokens = tokens * counted // whole - given
        given += field.tokens


def make_block(role: str, kind: str, fields: tuple[Field, ...]) -> Block:
    digest, tokens = _digest_of_kind(role, kind), 0
    for field in fields:
        digest = xxh3_64_intdigest(field.name.encode(), digest ^ field.passage.digest)
        tokens += field.tokens
    return Block(digest, role, kind, fields, tokens)


@lru_cache(maxsize=256)
def _digest_of_kind(role: str, kind: str) -> int:
    return xxh3_64_intdigest(f"{role} {kind}".encode())


@lru_cache(maxsize=256)
def _marker(position: int, field: str, ttl: str) -> Marker:
    return Marker(position, field, ttl)


@lru_cache(maxsize=1024)
def _shared(paths: tuple[str, ...]) -> tuple[str, ...]:
    return paths


@cache
def _indexed(path: str, index: int) -> str:
    return f"{path}[{index}]"


def path_step(key: str) -> str:
    return f".{key}" if key.isascii() and key.isidentifier() else f"[{dumps(key).decode()}]"


def _is_content(key: str, value: Any, keep_type: bool) -> bool:
    if key == "type":
        return keep_type and value not in ("function", "custom", None)
    return key not in _NOT_CONTENT and value is not None and value is not False
