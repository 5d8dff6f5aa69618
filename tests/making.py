"""Small synthetic logs whose right diagnosis is known, and ways to run the product on them."""

import json
import subprocess
import sys
import tempfile
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest

import inspector
from inspector.analysis.loading import Loader, Options
from inspector.logs.sources import find_sources
from inspector.mending.traffic import mended_traffic
from inspector.reports.json_report import json_report
from samples import shop
from samples.providers import MARKER, at

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
BROKEN = SAMPLES / "agent-broken.jsonl"
COMMAND = str(Path(sys.executable).with_name("prompt-diff"))
SONNET = "claude-sonnet-4-6"
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
ANTHROPIC = "https://api.anthropic.com/v1/messages"
OPENAI = "https://api.openai.com/v1/chat/completions"


def words(lines, seed=0):
    """About 25 tokens a line, with no line in common between seeds."""
    rng = Random(seed)
    return "\n".join(f"{rng.getrandbits(24):06x} {shop.answer(rng)}" for _ in range(lines))


HANDBOOK = words(200)


def text(value, marker=None):
    return {"type": "text", "text": value} | (marker or {})


def said(role, value):
    return {"role": role, "content": [text(value)]}


def tools():
    return shop.claude_tools()


def history(turns, seed=1, lines=8):
    """`turns` user messages with a reply between each two."""
    return [
        {"role": ("user", "assistant")[index % 2], "content": [text(words(lines, seed * 1000 + index))]}
        for index in range(2 * turns - 1)
    ]


def chat(turns, head="", seed=1, marker=MARKER, messages=None, **more):
    """A Claude conversation that marks its system prompt and its newest block."""
    messages = deepcopy(messages) if messages else history(turns, seed)
    messages[-1]["content"][-1] |= marker or {}
    return {"model": SONNET, "system": [text(head + HANDBOOK, marker)], "messages": messages} | more


def ask(system, *content, model=SONNET):
    return {"model": model, "system": system, "messages": [{"role": "user", "content": list(content)}]}


def openai_chat(turns, head="", model="gpt-4o", **more):
    messages = [{"role": item["role"], "content": item["content"][0]["text"]} for item in history(turns)]
    return {"model": model, "messages": [{"role": "system", "content": head + HANDBOOK}, *messages]} | more


def plain_chat(system, question, model="gpt-4.1"):
    return {"model": model, "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}]}


def claude_bill(read, write, plain=3, **more):
    usage = {"input_tokens": plain, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return {"usage": usage | more}


def openai_bill(total, read):
    return {"usage": {"prompt_tokens": total, "prompt_tokens_details": {"cached_tokens": read}}}


def call(seconds, body, response=None, url=ANTHROPIC, **more):
    record = {"timestamp": at(seconds), "first_byte_at": at(seconds + 1), "url": url, "request": deepcopy(body)}
    return record | ({"status": 200, "response": response} if response is not None else {}) | more


def calls(*bodies, every=10, url=ANTHROPIC):
    return [call(every * index, body, url=url) for index, body in enumerate(bodies)]


def conversation(seed, turns, head="", start=0):
    return [call(start + 20 * turn, chat(turn + 1, head, seed)) for turn in range(turns)]


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def loader(path, **options):
    return Loader([Path(path).name], find_sources([str(path)]), Options(**{"tokenizer": "rough"} | options))


def analyse(log, **options):
    """`log` is a path, bytes or records."""
    if isinstance(log, Path):
        return loader(log, **options).load()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "calls.jsonl")
        path.write_bytes(log if isinstance(log, bytes) else jsonl(log))
        return loader(path, **options).load()


def report(log, redact=False, **options):
    return json.loads("".join(json_report(analyse(log, **options), redact)))


def mended_log(log, **options):
    """The records that `mend` writes."""
    with tempfile.TemporaryDirectory() as folder:
        inspector.mend(log, path := Path(folder, "mended.jsonl"), **options)
        return [json.loads(line) for line in path.read_text().splitlines()]


def assert_mends_as_forecast(log):
    """The prompt of each mended body is the one that the replay edited, with the same breakpoints."""
    analysis = analyse(log)
    edited, written = mended_traffic(analysis.diagnosis, analysis.plan.steps), analyse(mended_log(log))
    assert len(edited) == len(written.verdicts)
    for (_, call, _), verdict in zip(edited, written.verdicts, strict=True):
        real = verdict.reading.call
        assert real.prompt.digests == call.prompt.digests
        assert real.prompt.tokens == pytest.approx(call.prompt.tokens, rel=0.01)
        assert [(one.position, one.ttl.name) for one in real.marks] == [
            (one.position, one.ttl.name) for one in call.marks
        ]


def faults(log):
    return [finding for finding in report(log)["findings"] if finding["kind"] == "fault"]


def last(log, **options):
    return report(log, **options)["requests"][-1]


def verdicts(log, **options):
    """Each request as its outcome and causes, such as "miss changed expired"."""
    return [" ".join([item["outcome"], *item["causes"]]) for item in report(log, **options)["requests"]]


def run(*arguments, stdin=b"", **options):
    done = subprocess.run([COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options)
    assert b"Left out:" not in done.stderr  # conftest.py cannot make another process raise what it swallows
    return done


def patched(statements):
    """The command, with some Python run in front of it."""
    return [sys.executable, "-c", f"{statements}\nfrom inspector.cli import main; main()"]
