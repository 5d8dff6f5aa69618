"""OpenAI Responses."""

from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.values import mapping, string
from inspector.prompts.dialects.outline import LeadingField, Outline, read_tools, role_of
from inspector.prompts.model import Link
from inspector.prompts.parts import PartBuilder
from inspector.prompts.spelling import RESPONSES

_BOOKKEEPING = ("id", "status")  # the model never sees them


def outline(body: Json) -> Outline:
    head: list[LeadingField] = []
    if tools := body.get("tools"):
        head.append(("tools", tools, read_tools))
    if instructions := body.get("instructions"):
        head.append(("instructions", instructions, _read_instructions))
    items = body.get("input") or []
    if isinstance(items, str):
        head.append(("input", items, _read_text_input))
        items = []
    found = Outline(head, messages_key="input", messages=items, read_message=_read_item, spelling=RESPONSES)
    if previous := body.get("previous_response_id"):
        found.continues = Link("previous_response_id", string(previous))
    elif conversation := body.get("conversation"):
        found.continues = Link("conversation", string(mapping(conversation).get("id") or conversation))
    return found


def _read_instructions(part: PartBuilder, instructions: Any) -> None:
    part.content("system", "", instructions)


def _read_text_input(part: PartBuilder, text: Any) -> None:
    part.content("user", "", text)


def _read_item(part: PartBuilder, item: Any) -> None:
    kind = string(item.get("type") or "message")
    if kind == "message":
        part.content(role_of(item), ".content", item.get("content"))
        return
    if kind not in ("item_reference", "reasoning"):
        item = {key: value for key, value in item.items() if key not in _BOOKKEEPING}
    part.item("tool" if kind.endswith("_output") else "assistant", "", item)
    if isinstance(item.get("output"), list):
        for inner in item["output"]:
            part.marker_on(inner)
