"""Gemini generateContent, and the calls that create an explicit cache."""

from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.times import moment
from inspector.logs.values import first_of, number, string
from inspector.prompts.dialects.outline import LeadingField, Outline, role_of
from inspector.prompts.model import Link
from inspector.prompts.parts import PartBuilder
from inspector.prompts.spelling import GEMINI

_DEFAULT_LIFETIME_SECONDS = 3600


def outline(body: Json, creates_a_cache: bool, start: float | None) -> Outline:
    head: list[LeadingField] = []
    if tools := body.get("tools"):
        head.append(("tools", tools, _read_tools))
    for key in ("systemInstruction", "system_instruction"):
        if system := body.get(key):
            head.append((key, system, _read_system))
    contents = body.get("contents") or []
    if not isinstance(contents, list):
        head.append(("contents", contents, _read_content))
        contents = []
    found = Outline(head, messages_key="contents", messages=contents, read_message=_read_content, spelling=GEMINI)
    if stored := first_of(body, ("cachedContent", "cached_content")):
        found.continues = Link("cachedContent", string(stored))
    if creates_a_cache or "ttl" in body or "expireTime" in body:
        expires = moment(body.get("expireTime"))
        asked = expires - start if expires and start else number(string(body.get("ttl")).removesuffix("s"))
        found.stores_for = max(asked or _DEFAULT_LIFETIME_SECONDS, 1)
    return found


def _read_tools(part: PartBuilder, tools: Any) -> None:
    for index, group in enumerate(tools if isinstance(tools, list) else [tools]):
        for key, value in group.items():
            if key in ("functionDeclarations", "function_declarations"):
                part.tools(value or (), f"[{index}].{key}")
            elif value is not None:
                part.item("tools", f"[{index}]", {key: value}, "tool")


def _read_system(part: PartBuilder, system: Any) -> None:
    _read_parts(part, "system", system)


def _read_content(part: PartBuilder, content: Any) -> None:
    _read_parts(part, role_of(content) if isinstance(content, dict) else "user", content)


def _read_parts(part: PartBuilder, role: str, content: Any) -> None:
    if isinstance(content, dict) and "parts" in content:
        part.content(role, ".parts", content["parts"])
    else:
        part.content(role, "", content)
