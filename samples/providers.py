"""Small models of the providers' caches, which supply the samples' usage."""

import json
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from typing import Any

from rapidfuzz.distance import Prefix

Json = dict[str, Any]

START = datetime(2026, 11, 16, 9, 30, tzinfo=UTC)
MARKER = {"cache_control": {"type": "ephemeral"}}
CLAUDE = "claude-sonnet-4-6"
CHARACTERS_PER_TOKEN = 4.3
TOOL_INSTRUCTIONS = 300  # tokens that Claude adds behind the system prompt


def at(seconds: float) -> str:
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def line(seconds: float, url: str, request: Json, response: Json) -> Json:
    times = {"timestamp": at(seconds), "first_byte_at": at(seconds + 1.2), "ended_at": at(seconds + 3.5)}
    return times | {
        "url": url,
        "account": "synthetic",
        "request": deepcopy(request),
        "status": 200,
        "response": response,
    }


def text(words: str, marked: bool = False) -> Json:
    return {"type": "text", "text": words} | (MARKER if marked else {})


class Claude:
    """Bills a request: an entry at each marker, readable from the first byte until five idle minutes have passed."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[float, float]] = {}  # by the hash of the prefix

    def call(self, seconds: float, body: Json) -> Json:
        opening = [*body.get("tools", []), *body["system"]]
        blocks = [*opening, *(block for message in body["messages"] for block in message["content"])]
        prefix, read, cached, marked = "", 0, 0, []
        for index, block in enumerate(blocks):
            prefix += json.dumps({key: value for key, value in block.items() if key not in MARKER})
            size = round(len(prefix) / CHARACTERS_PER_TOKEN) + TOOL_INSTRUCTIONS * (
                "tools" in body and index >= len(opening)
            )
            ready, used = self._entries.get(hash(prefix), (0, -1e9))
            if ready <= seconds <= used + 300:
                read = size
            if "cache_control" in block:
                cached = size
                marked.append(hash(prefix))
        for key in marked:
            ready, used = self._entries.get(key, (0, -1e9))
            self._entries[key] = (ready if seconds <= used + 300 else seconds + 1.2, seconds)
        usage = {"input_tokens": size - cached + 3, "cache_read_input_tokens": read}
        usage |= {"cache_creation_input_tokens": cached - read, "output_tokens": 60}
        request = {"model": CLAUDE, "max_tokens": 1024} | body
        return line(seconds, "https://api.anthropic.com/v1/messages", request, {"usage": usage})


def automatic_cache(history: list[str], prompt: str, minimum: int, step: int) -> tuple[int, int]:
    """The input and the read of a cache that reuses any earlier prefix."""
    shared = max((Prefix.similarity(prompt, earlier) for earlier in history), default=0)
    history.append(prompt)
    read = int(shared / CHARACTERS_PER_TOKEN) // step * step
    return round(len(prompt) / CHARACTERS_PER_TOKEN), read if read >= minimum else 0


def openai_call(history: list[str], seconds: float, body: Json) -> Json:
    total, read = automatic_cache(history, json.dumps([body["tools"], body["messages"]]), 1024, 128)
    usage = {"prompt_tokens": total, "completion_tokens": 40, "prompt_tokens_details": {"cached_tokens": read}}
    return line(seconds, "https://api.openai.com/v1/chat/completions", body, {"usage": usage})
