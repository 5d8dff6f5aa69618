"""Writes the synthetic sample logs. Their usage comes from the small cache model below, not from a provider."""

import json
from collections.abc import Iterator
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from rapidfuzz.distance import Prefix

from samples import shop

Json = dict[str, Any]

START = datetime(2026, 11, 16, 9, 30, tzinfo=UTC)
MARKER = {"cache_control": {"type": "ephemeral"}}
CLAUDE = "claude-sonnet-4-6"
CHARACTERS_PER_TOKEN = 4.3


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
        self._entries: dict[str, tuple[float, float]] = {}

    def call(self, seconds: float, body: Json) -> Json:
        blocks = [*body.get("tools", []), *body["system"], *(b for m in body["messages"] for b in m["content"])]
        prefix, read, cached, marked = "", 0, 0, []
        for block in blocks:
            prefix += json.dumps({key: value for key, value in block.items() if key not in MARKER})
            size = round(len(prefix) / CHARACTERS_PER_TOKEN) + 300 * ("tools" in body)
            ready, used = self._entries.get(prefix, (0, -1e9))
            if ready <= seconds <= used + 300:
                read = size
            if "cache_control" in block:
                cached = size
                marked.append(prefix)
        for key in marked:
            ready, used = self._entries.get(key, (0, -1e9))
            self._entries[key] = (ready if seconds <= used + 300 else seconds + 1.2, seconds)
        usage = {"input_tokens": size - cached + 3, "cache_read_input_tokens": read}
        usage |= {"cache_creation_input_tokens": cached - read, "output_tokens": 60}
        request = {"model": CLAUDE, "max_tokens": 1024} | body
        return line(seconds, "https://api.anthropic.com/v1/messages", request, {"usage": usage})


def agent(mended: bool) -> Iterator[Json]:
    """Its working memory opens the handbook block, or, mended, follows the last marker."""
    rng, claude, seconds = Random(1), Claude(), 0
    tools = [
        {"name": name, "description": purpose, "input_schema": schema} for name, purpose, schema in shop.tool_schemas()
    ]
    persona, handbook = shop.PERSONA + shop.policies(rng, 19, "House rules"), shop.policies(rng, 470)
    messages: list[Json] = []
    for step in range(1, 15):
        if step % 2:
            messages += [{"role": "assistant", "content": [text(shop.answer(rng))]}] if messages else []
            messages.append({"role": "user", "content": [text(shop.question(rng))]})
        else:
            call = {
                "type": "tool_use",
                "id": f"toolu_{step:04}",
                "name": "check_stock",
                "input": {"part": rng.choice(shop.PARTS)},
            }
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": shop.stock(rng)}
            messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
        seconds += rng.randrange(6, 40)
        memory = f"Working memory, saved {at(seconds)}: step {step}, {rng.randrange(2, 9)} open questions.\n"
        sent = deepcopy(messages)
        sent[-1]["content"][-1] |= MARKER
        sent[-1]["content"] += [text(memory)] if mended else []
        system = [text(persona, True), text(handbook if mended else memory + handbook, True)]
        yield claude.call(seconds, {"tools": tools, "system": system, "messages": sent})


def one_question(handbook: str, words: str) -> Json:
    return {"system": [text(handbook, True)], "messages": [{"role": "user", "content": [text(words)]}]}


def fan_out() -> Iterator[Json]:
    """Five reviews of one document start at once, and a summary follows."""
    rng, claude = Random(2), Claude()
    handbook = shop.PERSONA + shop.policies(rng, 260)
    for index, part in enumerate(shop.PARTS[:5]):
        yield claude.call(index * 0.04, one_question(handbook, f"List every rule about the {part}."))
    yield claude.call(6, one_question(handbook, "Which rules contradict each other?"))


def sparse() -> Iterator[Json]:
    """A help desk that is asked something every so often."""
    rng, claude, seconds = Random(3), Claude(), 0
    handbook = shop.PERSONA + shop.policies(rng, 110)
    for _ in range(22):
        yield claude.call(seconds, one_question(handbook, shop.question(rng)))
        seconds += rng.choice((45, 170, 420, 640, 900, 1300, 1900))


def automatic_cache(history: list[str], prompt: str, minimum: int, step: int) -> tuple[int, int]:
    """The input and the read of a cache that reuses any earlier prefix."""
    shared = max((Prefix.similarity(prompt, earlier) for earlier in history), default=0)
    history.append(prompt)
    read = int(shared / CHARACTERS_PER_TOKEN) // step * step
    return round(len(prompt) / CHARACTERS_PER_TOKEN), read if read >= minimum else 0


def openai() -> Iterator[Json]:
    """A chat whose tools come out of a set, and so now and then in another order."""
    rng, history = Random(4), list[str]()
    tools = [
        {"type": "function", "function": {"name": name, "description": purpose, "parameters": schema}}
        for name, purpose, schema in shop.tool_schemas()
    ]
    messages = [{"role": "system", "content": shop.PERSONA + shop.policies(rng, 140)}]
    for turn in range(9):
        if turn % 3 == 2:
            rng.shuffle(tools)
        messages.append({"role": "user", "content": shop.question(rng)})
        total, read = automatic_cache(history, json.dumps([tools, messages]), 1024, 128)
        usage = {"prompt_tokens": total, "completion_tokens": 40, "prompt_tokens_details": {"cached_tokens": read}}
        body = {"model": "gpt-4.1", "tools": tools, "messages": messages}
        yield line(25 * turn, "https://api.openai.com/v1/chat/completions", body, {"usage": usage})
        messages.append({"role": "assistant", "content": shop.answer(rng)})


def gemini() -> Iterator[Json]:
    """Single questions with a ticket number in front of the handbook."""
    rng, history = Random(5), list[str]()
    handbook = shop.policies(rng, 180)
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent"
    for turn in range(8):
        system = f"{shop.PERSONA}Ticket: T-{rng.getrandbits(32):08x}\n{handbook}"
        body = {
            "systemInstruction": {"parts": [{"text": system}]},
            "contents": [{"role": "user", "parts": [{"text": shop.question(rng)}]}],
        }
        total, read = automatic_cache(history, json.dumps(body), 2048, 1)
        yield line(
            40 * turn, url, body, {"usageMetadata": {"promptTokenCount": total, "cachedContentTokenCount": read}}
        )


def logs() -> dict[str, str]:
    made = {
        "agent-broken": agent(mended=False),
        "agent-mended": agent(mended=True),
        "fan-out": fan_out(),
        "sparse": sparse(),
        "openai-tool-order": openai(),
        "gemini-ticket-id": gemini(),
    }
    return {f"{name}.jsonl": "".join(json.dumps(record) + "\n" for record in records) for name, records in made.items()}


if __name__ == "__main__":
    for name, content in logs().items():
        Path(__file__).with_name(name).write_text(content, encoding="utf-8")
