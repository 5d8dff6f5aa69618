"""Gemini Interactions."""

from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.values import string
from inspector.prompts.dialects.outline import LeadingField, Outline, read_tools, role_of
from inspector.prompts.model import Link
from inspector.prompts.parts import PartBuilder
from inspector.prompts.spelling import INTERACTIONS

_OWN_FIELDS = frozenset(("system_instruction", "previous_interaction_id", "generation_config"))
_FROM_THE_MODEL = ("model_output", "thought")


def recognises(body: Json, url: str) -> bool:
    return "input" in body and (not _OWN_FIELDS.isdisjoint(body) or url.endswith("/interactions"))


def outline(body: Json) -> Outline:
    head: list[LeadingField] = []
    for key, read in (("tools", read_tools), ("system_instruction", _read_system)):
        if value := body.get(key):
            head.append((key, value, read))
    steps = body["input"]
    if not isinstance(steps, list):
        head.append(("input", steps, _read_step))
    found = Outline(
        head,
        messages_key="input",
        messages=steps if isinstance(steps, list) else [],
        read_message=_read_step,
        spelling=INTERACTIONS,
    )
    if previous := body.get("previous_interaction_id"):
        found.continues = Link("previous_interaction_id", string(previous))
    return found


def _read_system(part: PartBuilder, system: Any) -> None:
    part.content("system", "", system)


def _read_step(part: PartBuilder, step: Any) -> None:
    kind = string(step.get("type")) if isinstance(step, dict) else ""
    role = (
        "assistant" if kind in _FROM_THE_MODEL or kind.endswith("_call") else "tool" if kind.endswith("_result") else ""
    )
    if isinstance(step, dict) and "content" in step:
        part.content(role or role_of(step), ".content", step["content"])
    else:
        part.item(role or "user", "", step)
