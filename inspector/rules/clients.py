"""The coding agents that are known. clients.toml describes each field."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


@dataclass(frozen=True, eq=False)
class Client:
    name: str
    source: str
    openings: Sequence[str]
    transcripts: Sequence[str]
    user_agents: Sequence[str] = ()
    compact: str = ""
    switches: Mapping[str, str] = field(default_factory=dict)


@cache
def clients() -> tuple[Client, ...]:
    rows = tomllib.loads(Path(__file__).with_name("clients.toml").read_text(encoding="utf-8"))["client"]
    return tuple(Client(**row) for row in rows)


def client_of(name: str, user_agent: str, system_blocks: Iterable[str]) -> Client | None:
    """A User-Agent outranks the prompt, since other programs borrow a client's opening words."""
    if name:
        return next(client for client in clients() if client.name == name)
    if user_agent:
        return next((one for one in clients() if user_agent.lower().startswith(tuple(one.user_agents))), None)
    return next((one for text in system_blocks for one in clients() if text.startswith(tuple(one.openings))), None)
