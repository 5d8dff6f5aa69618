"""Writes the synthetic sample logs."""

import json
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from random import Random

from samples import mixed, shop
from samples.providers import MARKER, Claude, Json, at, automatic_cache, line, openai_call, text


def agent(mended: bool) -> Iterator[Json]:
    """Its working memory opens the handbook block, or, mended, follows the last marker."""
    rng, claude, seconds = Random(1), Claude(), 0
    tools = shop.claude_tools()
    persona, handbook = shop.PERSONA + shop.policies(rng, 29, "House rules"), shop.policies(rng, 470)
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


def openai() -> Iterator[Json]:
    """A chat whose tools come out of a set, and so now and then in another order."""
    rng, history = Random(4), list[str]()
    tools = shop.openai_tools()
    messages = [{"role": "system", "content": shop.PERSONA + shop.policies(rng, 140)}]
    for turn in range(9):
        if turn % 3 == 2:
            rng.shuffle(tools)
        messages.append({"role": "user", "content": shop.question(rng)})
        yield openai_call(history, 25 * turn, {"model": "gpt-4.1", "tools": tools, "messages": messages})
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
        "mixed": mixed.morning(),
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
