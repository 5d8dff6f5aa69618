"""Takes the credentials out of a call's record. Prompt text stays as it was sent."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from yarl import URL

from inspector.logs.credentials import credentials_in, is_credential, looks_random, names_a_credential
from inspector.logs.exchange import Json
from inspector.logs.values import dumps, mapping

REMOVED = "[credential]"
_PROMPT_FIELDS = frozenset(("messages", "system", "input", "instructions", "prompt", "contents"))
_PROMPT_FIELDS |= {"systemInstruction", "system_instruction", "documents", "prediction", "stop", "stop_sequences"}
_TOOL_TEXT = frozenset(("description", "parameters", "input_schema", "input_examples", "function", "toolSpec"))
_TOOL_TEXT |= {"functionDeclarations", "function_declarations", "format"}
_GENERATED = frozenset(("content", "output", "choices", "candidates", "citations"))
_SCHEMA_MEMBERS = ("properties", "$defs", "definitions")
_URL = re.compile(r"[a-z][a-z0-9+]*://\S+")
_LONG_ENOUGH = re.compile(r".{12}|(?=.*\d).{8}")  # a shorter one is a placeholder, and may be any word
_ESCAPED_BY_SOME = re.compile("[=&<>]")
_TOKEN = re.compile(r"[\w.~+/=-]{20,}")
_FIELD_IN_A_STREAM = re.compile(r'("(?:authorization|authorization_token|api_key)": ?")(?:[^"\\]|\\.)+')
_KEPT_HEADER = re.compile(
    r"beta|version|affinity|session|conv|thread|rout|sticky|region|replica|shard|pool|rank|tier|cache|tenant|project"
    r"|^user-agent$"
)
_IN_AN_AWS_SIGNATURE = re.compile(r"(?:Credential|Signature)=(\w+)")
_MOST_REMEMBERED = 500


class Scrubber:
    """Remembers the latest credentials, since a later reply can quote one."""

    def __init__(self) -> None:
        self._values: dict[str, None] = {}

    def note_headers(self, headers: Iterable[tuple[str, str]]) -> None:
        for name, value in headers:
            self._note(*credentials_in(value))
            self._fields(mapping(value))
            if names_a_credential(name):
                self._note(value, value.rpartition(" ")[2], *(part.partition("=")[2] for part in value.split(";")))
                self._note(*_IN_AN_AWS_SIGNATURE.findall(value))
                self._note_basic(value)

    def headers(self, headers: Iterable[tuple[str, str]]) -> dict[str, str]:
        """Only the client's name and those that can choose a cache or a server. Any other may hold a key."""
        return {
            name.lower(): self.text(value).encode(errors="replace").decode()
            for name, value in headers
            if _KEPT_HEADER.search(name.lower()) and not is_credential(name, value)
        }

    def url(self, url: URL) -> str:
        """Without its user, its query and any step of its path that looks random."""
        self._note(
            url.password or url.user or "", *(text for name, text in url.query.items() if _is_secret(name, text))
        )
        steps = url.raw_path.split("/")
        path = "/".join(REMOVED if looks_random(step) or credentials_in(step) else step for step in steps)
        return f"{url.with_user(None).origin()}{path}"

    def request(self, body: Json) -> Json:
        """Call this first: it finds the values that `text` and `response` remove."""
        fields = self._fields({key: value for key, value in body.items() if key not in _PROMPT_FIELDS})
        prompt = {key: self._prompt(value) for key, value in body.items() if key in _PROMPT_FIELDS}
        kept = prompt | self._values_in(fields, in_request=True)
        return {key: kept[key] for key in body if key in kept}

    def response(self, response: Any) -> Any:
        if isinstance(response, dict):
            fields = self._fields({key: value for key, value in response.items() if key not in _GENERATED})
            response = {
                key: fields.get(key, value) for key, value in response.items() if key in fields.keys() | _GENERATED
            }
        elif isinstance(response, str):
            response = _FIELD_IN_A_STREAM.sub(rf"\1{REMOVED}", response)
        return self._values_in(response)

    def refusal(self, response: Any, url: URL, headers: Iterable[tuple[str, str]]) -> Any:
        """An error can quote any header or the path, so whatever looks random in those goes too."""
        wary = Scrubber()
        tokens = [*url.parts, *(token for _, value in headers for token in _TOKEN.findall(value))]
        wary._note(*filter(looks_random, tokens))
        return wary.response(self.response(response))

    def text(self, text: str) -> str:
        for value in sorted([value for value in self._values if value in text], key=len, reverse=True):
            text = text.replace(value, REMOVED)
        return text

    def _prompt(self, value: Any) -> Any:
        """An item of the input can list more tools, with the keys of their servers."""
        if not isinstance(value, list):
            return value
        return [
            item | self._fields({"tools": item["tools"]}) if isinstance(item, dict) and "tools" in item else item
            for item in value
        ]

    def _fields(self, value: Any, is_tool: bool = False) -> Any:
        if isinstance(value, list):
            return [self._fields(item, is_tool) for item in value]
        if isinstance(value, str):
            self._note(*credentials_in(value))
            if (inner := mapping(value)) and (kept := self._fields(inner)) != inner:
                return dumps(kept).decode()
            return self._url_in_a_field(value) if _URL.fullmatch(value) else value
        if not isinstance(value, dict):
            return value
        kept = {}
        for key, item in value.items():
            if _is_prompt_text(value, key, is_tool):
                kept[key] = item
            elif names_a_credential(key) or key.lower().endswith("headers"):
                self.note_headers(_leaves(key, item))
            else:
                kept[key] = self._fields(item, key == "tools")
        return kept

    def _values_in(self, value: Any, in_request: bool = False, is_tool: bool = False) -> Any:
        if isinstance(value, list):
            return [self._values_in(item, in_request, is_tool) for item in value]
        if not isinstance(value, dict):
            return self.text(value) if isinstance(value, str) else value
        kept = {}
        for key, item in value.items():
            is_spared = in_request and _is_prompt_text(value, key, is_tool)
            kept[self.text(key)] = item if is_spared else self._values_in(item, in_request, key == "tools")
        return kept

    def _url_in_a_field(self, text: str) -> str:
        try:
            url = URL(text)
            secrets = [*filter(looks_random, url.parts), *(item for item in url.query.items() if _is_secret(*item))]
            self._note(*filter(looks_random, url.parts))
            return self.url(url) if secrets or url.user or url.password else text
        except ValueError:
            return REMOVED

    def _note_basic(self, value: str) -> None:
        if value.startswith("Basic "):
            with suppress(ValueError):
                user, _, password = base64.b64decode(value[6:]).decode().partition(":")
                self._note(password or user)

    def _note(self, *values: str) -> None:
        for value in filter(_LONG_ENOUGH.match, values):
            in_json = json.dumps(value)[1:-1]
            escaped = in_json.replace("/", "\\/"), _ESCAPED_BY_SOME.sub(lambda sign: f"\\u{ord(sign[0]):04x}", in_json)
            for spelling in {value, unquote(value), quote(value, safe="", errors="replace"), in_json, *escaped}:
                self._values.pop(spelling, None)
                self._values[spelling] = None

    def forget_the_oldest(self) -> None:
        self._values = dict.fromkeys(list(self._values)[-_MOST_REMEMBERED:])


def _is_prompt_text(holder: Json, key: str, is_tool: bool) -> bool:
    return (is_tool and key in _TOOL_TEXT) or (key in _SCHEMA_MEMBERS and "type" in holder)


def _is_secret(name: str, value: str) -> bool:
    return names_a_credential(name) or looks_random(value)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(name, item)
    elif isinstance(value, str):
        yield name, value
