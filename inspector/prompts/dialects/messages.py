"""Anthropic Messages and OpenAI Chat Completions. Gateways mix the two freely, so one reader takes both."""

from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.values import mapping, string
from inspector.prompts.dialects.outline import LeadingField, Outline, Reader, read_tools, role_of
from inspector.prompts.model import ON_AN_EMPTY_MESSAGE, Link
from inspector.prompts.parts import MARKER_FIELDS, PartBuilder
from inspector.prompts.spelling import MESSAGES

BILLING_HEADER = "x-anthropic-billing-header:"
_THOUGHTS = ("reasoning_content", "reasoning", "thinking")
_KNOWN_FIELDS = {"role", "content", "name", "images", "tool_calls", "function_call", "clear_at", *_THOUGHTS}
_KNOWN_FIELDS |= MARKER_FIELDS


def outline(body: Json) -> Outline:
    head: list[LeadingField] = []
    for key, read in _HEAD:
        if value := body.get(key):
            head.append((key, value, read))
    found = Outline(
        head, messages_key="messages", messages=body["messages"], read_message=_read_message, spelling=MESSAGES
    )
    if "thread" in body and (previous := mapping(body["thread"]).get("previous_message_id")):
        found.continues = Link("thread", string(previous))
    return found


def _read_system(part: PartBuilder, system: Any, path: str = "") -> None:
    if not isinstance(system, list):
        part.content("system", path, system)
        return
    for index, item in enumerate(system):
        may_be_dropped = index == 0 and part.rules.drops_billing_header
        if may_be_dropped and string(mapping(item).get("text")).startswith(BILLING_HEADER):
            part.unseen(BILLING_HEADER.rstrip(":"), item["text"])
        else:
            part.item("system", f"{path}[{index}]", item)


def _read_message(part: PartBuilder, message: Any) -> None:
    role = role_of(message)
    if len(message) == 2 and role not in ("tool", "system") and (content := message.get("content")):
        part.content(role, ".content", content)
        return
    if role == "tool":
        part.item(role, "", message, "tool_result")
        return
    if len(message) > 2:
        if message.get("name"):
            part.item(role, ".name", string(message["name"]), "name")
        if field := next(filter(message.get, _THOUGHTS), None):
            part.item(role, f".{field}", message[field], "thinking")
        for index, image in enumerate(message.get("images") or ()):
            part.item(role, f".images[{index}]", {"type": "image", "data": image} if type(image) is str else image)
        for field in sorted(filter(message.get, message.keys() - _KNOWN_FIELDS)):
            part.unseen(field, message[field])
    if role == "system":
        _read_system(part, message.get("content"), ".content")
        if message.get("clear_at") == "next_user_message":
            part.passing()
    else:
        part.content(role, ".content", message.get("content"))
    for index, call in enumerate(message.get("tool_calls") or ()):
        part.item(role, f".tool_calls[{index}]", call, "tool_use")
    if call := message.get("function_call"):
        part.item(role, ".function_call", call, "tool_use")
    lacks_content = part.rules.markers_need_content and not message.get("content")
    part.marker_on(message, ON_AN_EMPTY_MESSAGE if lacks_content else "")


_HEAD: tuple[tuple[str, Reader], ...] = (("tools", read_tools), ("functions", read_tools), ("system", _read_system))
