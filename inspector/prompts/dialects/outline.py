"""What a dialect says about one body."""

from collections.abc import Callable
from sys import intern
from typing import Any

from inspector.basics.value import Thing
from inspector.prompts.model import Link
from inspector.prompts.parts import PartBuilder
from inspector.prompts.spelling import Spelling

_ROLES = {"model": "assistant", "developer": "system", "function": "tool"}

Reader = Callable[[PartBuilder, Any], None]
LeadingField = tuple[str, Any, Reader]  # its path, its value and how to read it


class Outline(Thing):
    head: list[LeadingField]
    messages_key: str
    messages: list[Any]
    read_message: Reader
    spelling: Spelling
    continues: Link | None = None
    stores_for: float | None = None


def read_tools(part: PartBuilder, tools: Any) -> None:
    part.tools(tools)


def role_of(message: Any) -> str:
    role = str(message.get("role") or "user")
    return _ROLES.get(role) or intern(role)
