"""Bedrock Converse, in which a breakpoint is a block of its own."""

from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.values import mapping
from inspector.prompts.dialects.outline import LeadingField, Outline, read_tools, role_of
from inspector.prompts.parts import PartBuilder
from inspector.prompts.spelling import CONVERSE


def recognises(body: Json) -> bool:
    """Blocks of this dialect are named by their key and have no `type`."""
    content = body["messages"][0].get("content") if body["messages"] else None
    return type(content) is list and bool(content) and type(content[0]) is dict and "type" not in content[0]


def outline(body: Json) -> Outline:
    head: list[LeadingField] = []
    if tools := mapping(body.get("toolConfig")).get("tools"):
        head.append(("toolConfig.tools", tools, read_tools))
    if system := body.get("system"):
        head.append(("system", system, _read_system))
    return Outline(
        head, messages_key="messages", messages=body["messages"], read_message=_read_message, spelling=CONVERSE
    )


def _read_system(part: PartBuilder, system: Any) -> None:
    part.content("system", "", system)


def _read_message(part: PartBuilder, message: Any) -> None:
    part.content(role_of(message), ".content", message.get("content"))
