"""Nothing that a log's owner chose reaches a redacted report."""

import json
import re
from contextlib import suppress
from random import Random

import pytest

from inspector.basics.errors import InputError
from inspector.caches.entries import Cause
from inspector.reports.gate import gate_failures
from inspector.reports.json_report import json_report
from inspector.reports.markdown import markdown_report
from inspector.rules.public import public_name, public_path
from samples import shop
from tests import captures
from tests.making import HANDBOOK, OPENAI, SAMPLES, analyse, call, chat, claude_bill, history, openai_bill, text, tools

MARK = "zqxj"
SPELLINGS = (MARK, f"{MARK}@corp.example", f"a.{MARK}[7].b", f'"]{MARK}', f"é{MARK}")
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent"


def claude(n):
    messages = history(n + 2, lines=2)
    messages[1]["content"] += [{"type": "tool_use", "id": "t1", "name": "find", "input": {"order": {"id": "7"}}}]
    messages[2]["content"].insert(0, {"type": "tool_result", "tool_use_id": "t1", "content": [{"balance": "9"}]})
    messages[2]["content"].append(text(HANDBOOK[:3000]))
    body = chat(0, messages=messages, tools=tools()[:2], thinking={"type": "adaptive"}, metadata={"user_id": "u"})
    reply = claude_bill(0, 9000) | {
        "diagnostics": {"cache_miss_reason": {"type": "tools_changed"}},
        "provider": "Google",
    }
    return call(9 * n, body, reply, account="a", request_headers={"anthropic-beta": "b"})


def responses(n):
    items = [{"type": "function_call_output", "call_id": "c", "output": [{"rows": "3"}]}, {"content": HANDBOOK}]
    body = {"model": "ft:gpt-4o-2024-08-06:org:desk:id", "instructions": "Help.", "input": items}
    body |= {"prompt_cache_key": "k", "reasoning": {"effort": "low"}, "tools": shop.openai_tools()[:1]}
    return call(9 * n, body, openai_bill(7000, 0) | {"model": "gpt-4o"}, OPENAI)


def gemini(n):
    parts = [{"functionResponse": {"name": "find", "response": {"rows": "3"}}}, {"text": HANDBOOK}]
    body = {"contents": [{"role": "user", "parts": parts}], "tools": [{"googleSearch": {}}]}
    return call(9 * n, body | {"systemInstruction": {"parts": [{"text": "Help."}]}}, url=GEMINI)


LOGS = {make.__name__: lambda make=make: list(map(make, range(4))) for make in (claude, responses, gemini)}


def planted(value, seed, record, place=""):
    """Marks in strings and keys. A place gets the same mark in every record, or one that differs in each."""
    rng = Random(f"{seed}{place}")
    chance = (0.02, 0.1, 0.3)[seed % 3]
    mark = rng.choice(SPELLINGS) + str(record) * (rng.random() < 0.4)
    if isinstance(value, list):
        return [planted(item, seed, record, f"{place}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, dict):
        own = {
            key + mark * (rng.random() < chance / 6): planted(item, seed, record, f"{place}.{key}")
            for key, item in value.items()
        }
        return own | ({rng.choice(SPELLINGS): mark} if place and rng.random() < chance else {})
    if isinstance(value, str) and rng.random() < chance:
        return rng.choice((f"{value}-{mark}", f"{mark}\n{value}", mark))
    return value


def redacted(log):
    analysis = analyse(log)
    return "".join(
        [*markdown_report(analysis, True), *json_report(analysis, True), *gate_failures(analysis, 1, list(Cause), True)]
    )


@pytest.mark.parametrize("name", [*LOGS, *captures.JSON_LOGS])
def test_marks_in_any_string_or_key_stay_out(name):
    records, opened = (LOGS | captures.JSON_LOGS)[name](), 0
    for seed in range(45 if name in LOGS else 9):
        with suppress(InputError):
            output = redacted(json.dumps([planted(item, seed, n) for n, item in enumerate(records)]).encode())
            assert not re.findall(f".{{0,50}}{MARK}", output, re.IGNORECASE), seed
            opened += 1
    assert opened


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.jsonl")), ids=lambda path: path.stem)
def test_the_samples_keep_their_paths_and_lose_their_text(sample):
    output = redacted(sample)
    assert not re.search(r"Working memory|Queue|2026-11-16T|T-[0-9a-f]{8}|warranty_status|book_repair|handbook", output)
    assert not re.search(r'"(path|model)": ?"[^"]*redacted', output)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("claude-sonnet-4-6", "claude-sonnet-4-6"),
        ("qwen3-235b-a22b-instruct-2507", "qwen3-235b-a22b-instruct-2507"),
        ("ft:gpt-4o-2024-08-06:pro:a1:b2", "ft:gpt-4o-2024-08-06:(redacted)"),
        ("gpt-4o-acme-mini", "gpt-4o-(redacted)"),
        ("111122223333", "(redacted)"),
    ],
)
def test_a_model_is_named_up_to_its_first_private_word(name, shown):
    assert public_name(name) == shown


def test_a_path_keeps_its_indexes_and_the_apis_own_fields():
    assert public_path('messages[2].content[0].smith["a.text[41]"].text') == (
        "messages[2].content[0].(redacted).(redacted).text"
    )
