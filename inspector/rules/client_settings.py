"""What the user of a coding agent can set. client_settings.toml describes each field."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from inspector.rules.clients import Client


@dataclass(frozen=True)
class ClientSettings:
    ttl: Mapping[str, str] = field(default_factory=dict)
    subagent_ttl: Mapping[str, str] = field(default_factory=dict)
    keep_alive: str = ""
    window: str = ""
    keeps_cache: Sequence[str] = ()
    source: str = ""


@cache
def settings_of(client: Client | None) -> ClientSettings:
    table = tomllib.loads(Path(__file__).with_name("client_settings.toml").read_text(encoding="utf-8"))
    return ClientSettings(**table.get(client.name if client else "", {}))
