"""Sends synthetic traffic to a llama.cpp server through the recorder, and scores the prediction against its counts.

python -m benchmarks.own_server http://127.0.0.1:8080 calls.jsonl TEMPLATE TOKENIZER [RULES]
"""

import json
import os
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import inspector
from samples import shop

Json = dict[str, Any]
COMMAND = str(Path(sys.executable).with_name("prompt-diff"))
PORT = 18754


def conversation(rng: Random, desk: str, system: str) -> Iterator[Json]:
    """Three user turns with reasoning, parallel calls, text in parts, and one tool result that is blanked later."""
    tools = [
        {
            "type": "function",
            "function": {"name": one["name"], "description": one["description"], "parameters": one["input_schema"]},
        }
        for one in shop.claude_tools()
    ]
    messages: list[Json] = [{"role": "system", "content": f"\nDesk {desk}.\n{system}\n"}]
    for turn in range(3):
        parts = [{"type": "text", "text": f"Zoë asks, 注文 {turn}: "}, {"type": "text", "text": shop.answer(rng)}]
        messages.append({"role": "user", "content": parts})
        yield {"tools": tools, "messages": list(messages)}
        ids = [f"call{rng.randrange(10**5):05}" for _ in range(1 + turn % 2)]
        function = {"name": tools[turn]["function"]["name"], "arguments": json.dumps({"query": "café", "limit": turn})}
        calls = [{"id": one, "type": "function", "function": function} for one in ids]
        thought = {"reasoning_content": shop.answer(rng)} if turn != 1 else {}
        messages.append({"role": "assistant", "content": None, "tool_calls": calls} | thought)
        messages += [{"role": "tool", "tool_call_id": one, "content": _prose(rng, 6)} for one in ids]
        if turn == 2:
            messages[3] = messages[3] | {"content": "[cleared]"}
        yield {"tools": tools, "messages": list(messages)}
        messages.append({"role": "assistant", "content": _prose(rng, 2)})


def send() -> None:
    rng = Random(5)
    chats = [conversation(rng, desk, _prose(rng, 40)) for desk in "ABC"]
    for turn in zip(*chats, strict=True):
        for body in turn:
            data = json.dumps({"model": "local", "max_tokens": 1, "temperature": 0} | body).encode()
            url = f"http://127.0.0.1:{PORT}/v1/chat/completions"
            urllib.request.urlopen(urllib.request.Request(url, data, {"content-type": "application/json"})).read()


def score(log: str, template: str, tokenizer: str, rules: str | None = None) -> None:
    records = [json.loads(line) for line in Path(log).read_text(encoding="utf-8").splitlines()]
    billed = [request.billed for request in inspector.analyse(records, tokenizer="rough").requests]
    for record in records:
        del record["response"]["usage"], record["response"]["timings"]
    blind = inspector.analyse(records, chat_template=template, tokenizer=tokenizer, rules=rules).requests
    for figure in ("input", "read"):
        errors = [
            abs(getattr(one.predicted, figure) - getattr(bill, figure)) for one, bill in zip(blind, billed, strict=True)
        ]
        print(f"{figure}: exact on {errors.count(0)} of {len(errors)}; the largest error is {max(errors)} tokens")


def _prose(rng: Random, sentences: int) -> str:
    return " ".join(shop.answer(rng) for _ in range(sentences))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        send()
    else:
        upstream, log, *files = sys.argv[1:]
        if not os.path.exists(log):
            recorder = [COMMAND, "record", "-o", log, "--port", str(PORT), "--upstream", upstream]
            subprocess.run([*recorder, "--", sys.executable, "-m", "benchmarks.own_server"], check=True)
        score(log, *files)
