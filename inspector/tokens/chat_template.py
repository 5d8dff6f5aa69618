"""Renders a chat template as a server does, in a sandbox, and finds out what it leaves out."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NoReturn

from inspector.basics.errors import InputError
from inspector.logs.exchange import Json

_TRAINING_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")
_PROBE = "Xq7probeX"  # nine letters and digits, which some templates demand of an id


class RefusedError(Exception):
    """The template cannot render a conversation."""


class ChatTemplate:
    def __init__(self, name: str, source: str, special_tokens: dict[str, str]) -> None:
        from jinja2 import TemplateSyntaxError
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = _to_json
        sandbox.globals |= {"raise_exception": _refuse, **special_tokens}
        self.name = name
        if "messages" not in source:
            raise InputError(f"{name}: this is no chat template, since it never mentions the messages")
        try:
            self._template = sandbox.from_string(_TRAINING_TAG.sub(_as_a_condition, source))
        except TemplateSyntaxError as error:
            raise InputError(f"{name}: line {error.lineno} of the chat template: {error.message}") from error

    def render(self, messages: list[Json], tools: list[Json], options: Json, asks: bool, now: float | None) -> str:
        """`asks` ends it with the opening of a reply."""
        moment = datetime.fromtimestamp(now or 0, UTC)
        variables = {"messages": messages, "tools": tools or None, "add_generation_prompt": asks}
        try:
            return self._template.render(options | variables | {"strftime_now": moment.strftime})
        except Exception as error:  # a template is a program, and can fail in any way
            raise RefusedError from error

    def reply_opening(self, options: Json) -> str:
        bare, asking = (
            self.render([_said("user")], [], options=options, asks=asks, now=None) for asks in (False, True)
        )
        return asking.removeprefix(bare) if asking.startswith(bare) else ""

    def drops_reasoning(self, options: Json) -> bool:
        """Once a new user turn follows."""
        thought = _said("assistant") | {"reasoning_content": _PROBE, "thinking": _PROBE}
        return not self._writes(_PROBE, [_said("user"), thought, _said("user")], options)

    @cached_property
    def writes_ids(self) -> bool:
        call = {"id": _PROBE, "type": "function", "function": {"name": "f", "arguments": {}}}
        calling = {"role": "assistant", "content": "", "tool_calls": [call]}
        return self._writes(_PROBE, [_said("user"), calling, _said("tool") | {"tool_call_id": _PROBE}], {})

    @cached_property
    def trimmed_roles(self) -> frozenset[str]:
        padded = f" {_PROBE} "
        order = ("system", "user", "assistant", "tool", "user")
        return frozenset(
            role
            for role in order
            for kept in [[one for one in order if one == role or one in ("user", "assistant")]]
            if self._writes(_PROBE, said := [_said(one, padded if one == role else "x") for one in kept], {})
            and not self._writes(padded, said, {})
        )

    def _writes(self, text: str, messages: list[Json], options: Json) -> bool:
        try:
            return text in self.render(messages, [], options=options, asks=True, now=None)
        except RefusedError:
            return False


def template_in(name: str, content: bytes, special_tokens: dict[str, str]) -> ChatTemplate | None:
    """From a Jinja file, or from a tokenizer_config.json. None if that has none."""
    with _told_in_a_sentence(name):
        source = _config(name, content).get("chat_template")
        if isinstance(source, list):
            by_name = {one["name"]: one["template"] for one in source}
            source = by_name.get("tool_use") or by_name["default"]
    tokens = special_tokens | special_tokens_in(name, content)
    return None if source is None else ChatTemplate(name, str(source), tokens)


def special_tokens_in(name: str, content: bytes) -> dict[str, str]:
    with _told_in_a_sentence(name):
        config = _config(name, content)
        named = {key: config[key] for key in ("bos_token", "eos_token") if config.get(key)}
        return {key: value["content"] if isinstance(value, dict) else value for key, value in named.items()}


def _config(name: str, content: bytes) -> Any:
    text = content.decode("utf-8-sig").replace("\r\n", "\n")
    return json.loads(text) if name.endswith(".json") else {"chat_template": text}


@contextmanager
def _told_in_a_sentence(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{name}: expected a Jinja chat template or a tokenizer_config.json, as UTF-8") from error


def _said(role: str, content: str = "x") -> Json:
    return {"role": role, "content": content}


def _as_a_condition(tag: re.Match[str]) -> str:
    return f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}"


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter sorts keys and escapes HTML, which servers do not."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message: str) -> NoReturn:
    raise RefusedError(message)
