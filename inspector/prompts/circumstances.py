"""All that a request carries beside its prompt. It is kept packed, and opened only for a miss that needs a suspect."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from inspector.logs.credentials import holds_a_credential, names_a_credential
from inspector.logs.endpoints import PROMPT_FIELDS
from inspector.logs.exchange import Json
from inspector.logs.values import dumps, header_map, parse
from inspector.prompts.model import Request
from inspector.prompts.parts import path_step

HEADER = "header:"
QUERY = "query:"
# A bare body in a home-made log has its logger's fields among its own.
_NOT_KEPT = frozenset((*PROMPT_FIELDS, "response", "usage", "result", "completion", "timestamp"))


class Packer:
    def __init__(self) -> None:
        self._known: dict[bytes, bytes] = {}

    def pack(self, body: Json, headers: Any) -> bytes:
        if not headers and _NOT_KEPT.issuperset(body):
            return b""
        fields = {key: value for key, value in body.items() if key not in _NOT_KEPT}
        if isinstance(config := fields.get("toolConfig"), dict):
            fields["toolConfig"] = config | {"tools": None}
        packed = dumps([fields, headers])
        return self._known.setdefault(packed, packed)


def circumstances(request: Request) -> dict[str, Any]:
    """All that was sent beside the prompt, by path and without credentials. Objects are opened one level down."""
    place = request.endpoint
    found = _unpacked(request.circumstances) | {f"{QUERY}{name}": value for name, value in place.query}
    found |= {"url": f"{place.host}{place.port} {place.region}".strip(), "url_path": place.path} if place.host else {}
    return found | ({"tier": request.tier} if request.tier else {})


def has_headers(request: Request) -> bool:
    return any(path.startswith(HEADER) for path in _unpacked(request.circumstances))


@lru_cache(maxsize=4096)
def _unpacked(packed: bytes) -> dict[str, Any]:
    fields, headers = parse(packed) if packed else ({}, None)
    found = {path: value for key, field in fields.items() for path, value in _members(key, field)}
    for name, value in header_map(headers).items():
        if not holds_a_credential(name, value):
            found[HEADER + name] = ",".join(sorted(item.strip() for item in value.split(",")))
    return found


def _members(key: str, field: Any) -> Iterator[tuple[str, Any]]:
    path = path_step(key).removeprefix(".")
    if isinstance(field, dict) and not names_a_credential(key):
        for name, value in field.items():
            if value is not None and not holds_a_credential(name, value):
                yield path + path_step(name), value
    elif field is not None and not holds_a_credential(key, field):
        yield path, field


def have_other_keys(one: Request, other: Request) -> bool:
    """Whether the log shows an API key for both, and they differ. Keys are compared, and never shown."""
    keys = [_api_key(request.circumstances) for request in (one, other)]
    return all(keys) and keys[0] != keys[1]


def _api_key(packed: bytes) -> str:
    headers = header_map(parse(packed)[1] if packed else None)
    bearer = headers.get("authorization", "").partition("Bearer ")[2]
    return next((value for name, value in headers.items() if name.endswith("api-key")), bearer)


def is_streamed(request: Request) -> bool:
    return bool(_unpacked(request.circumstances).get("stream"))


def needs_output(request: Request) -> bool:
    """Whether it asks for something that a reply of no tokens cannot give."""
    found = _unpacked(request.circumstances)
    is_forced = found.get("tool_choice.type") in ("any", "tool") or found.get("tool_choice") == "required"
    has_a_format = any(path.startswith(("output_config.format", "output_format", "response_format")) for path in found)
    compacts = any(path.startswith("compaction") for path in found)
    return is_forced or has_a_format or compacts or found.get("thinking.type") == "enabled"


def shown_path(path: str) -> str:
    return path.removeprefix(HEADER).removeprefix(QUERY)
