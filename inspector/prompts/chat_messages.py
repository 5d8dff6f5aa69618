"""Turns blocks back into the messages that a chat template takes, with a mark where each block's text begins."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.values import unwrap
from inspector.prompts.model import Block, Field, Part
from inspector.prompts.parts import ID_FIELDS
from inspector.tokens.passages import PassageStore

MARK = re.compile(r"Zq7m(\d+)m7qZ")  # letters and digits come through any escaping
ARGUMENTS = (".arguments", ".input")
SCHEMAS = (".parameters", ".input_schema")
REASONING_END = "</think>"


def chat_messages(store: PassageStore, parts: Sequence[Part], joins_replies: bool) -> tuple[list[Json], list[Json]]:
    """The messages and the tools. With `joins_replies`, one reply can be several parts."""
    messages: list[Json] = []
    tools: list[Json] = []
    places = count()
    for part in parts:
        message = messages[-1] if joins_replies and messages and messages[-1]["role"] == "assistant" else None
        for block, place in zip(part.blocks, places, strict=False):
            values = {key_of(field): store.text(field.passage) for field in block.fields if field.form != "summary"}
            if block.kind == "tool":
                tools.append(_tool(values, place))
            elif block.kind == "tool_result":
                messages.append(message := _result(values, place))
            else:
                if message is None or message["role"] != block.role:
                    messages.append(message := {"role": block.role, "content": ""})
                _add(message, block, values, place, between="" if part.root == "system" else "\n")
    return messages, tools


def key_of(field: Field) -> str:
    """A field's name, the same whether or not the dialect wraps a function's fields."""
    return field.name.removeprefix(".function")


def _tool(values: dict[str, str], place: int) -> Json:
    function = {"name": _marked(values.get(".name", ""), place), "description": values.get(".description", "")}
    return {"type": "function", "function": function | {"parameters": _parsed(values, SCHEMAS)}}


def _result(values: dict[str, str], place: int) -> Json:
    texts = [text for name, text in values.items() if name.startswith((".content", ".output"))]
    named = {"name": values[".name"]} if ".name" in values else {}
    return {"role": "tool", "content": _marked("\n".join(texts), place), "tool_call_id": _id(values)} | named


def _add(message: Json, block: Block, values: dict[str, str], place: int, between: str) -> None:
    text = "".join([text for name, text in values.items() if name not in ID_FIELDS])
    if block.kind == "tool_use":
        function = {"name": _marked(values.get(".name", ""), place), "arguments": _parsed(values, ARGUMENTS)}
        message.setdefault("tool_calls", []).append({"id": _id(values), "type": "function", "function": function})
    elif block.kind == "thinking":
        message["reasoning_content"] = message["thinking"] = message.get("thinking", "") + _marked(text, place)
    elif block.kind == "name":
        message["name"] = _marked(text, place)
    else:
        # A template may take reasoning out of a reply's text, and so would take a mark with it.
        reasoning, end, rest = text.rpartition(REASONING_END) if block.role == "assistant" else ("", "", text)
        if message["content"]:
            message["content"] += between
        message["content"] += reasoning + end + _marked(rest, place)


def _marked(text: str, place: int) -> str:
    """Behind any spaces, so that trimming works as it would without."""
    rest = text.lstrip()
    return f"{text[: len(text) - len(rest)]}Zq7m{place}m7qZ{rest}"


def _id(values: dict[str, str]) -> str:
    return next((text for name, text in values.items() if name in ID_FIELDS), "")


def _parsed(values: dict[str, str], names: Sequence[str]) -> Any:
    return next((unwrap(values[name]) for name in names if name in values), {})
