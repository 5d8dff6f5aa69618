"""Each dialect and caching scheme."""

import json

import pytest

from samples.providers import MARKER
from tests.making import (
    ANTHROPIC,
    HANDBOOK,
    OPENAI,
    SONNET,
    call,
    calls,
    chat,
    claude_bill,
    history,
    last,
    openai_bill,
    openai_chat,
    report,
    verdicts,
    words,
)

RESPONSES = "https://api.openai.com/v1/responses"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/"
FLASH = GEMINI + "models/gemini-2.5-flash:generateContent"
CONVERSE = "https://bedrock-runtime.eu-west-1.amazonaws.com/model/eu.anthropic.claude-sonnet-4-6/converse"
DEEPSEEK = "https://api.deepseek.com/chat/completions"


def one_question(question, model="gpt-4o", system=HANDBOOK):
    return {"model": model, "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}]}


def test_openai_reads_in_steps_of_128_and_rounding_is_no_loss():
    result = last(calls(openai_chat(1), openai_chat(2), url=OPENAI))
    assert (result["outcome"], result["predicted"]["read"] % 128, result["predicted"]["write"]) == ("hit", 0, 0)
    assert (
        verdicts(
            [
                call(0, openai_chat(1), openai_bill(6100, 0), OPENAI),
                call(9, openai_chat(2), openai_bill(6600, 5888), OPENAI),
            ]
        )[1]
        == "hit"
    )


def test_a_prefix_cache_reads_into_a_block():
    log = calls(*(one_question(f"{n}?", system=f"{HANDBOOK}\nUser {n}") for n in (1, 2)), url=OPENAI)
    result = last(log)
    assert result["outcome"] == "hit"
    assert result["predicted"]["read"] > 0.95 * result["predicted"]["input"]


def test_a_burst_does_not_race_on_what_was_already_cached():
    log = [
        call(start, one_question("Why?", system=f"{HANDBOOK}\nUser {start}"), url=OPENAI)
        for start in (0, *(9 + n / 99 for n in range(9)))
    ]
    assert set(verdicts(log)[1:]) == {"hit"}


@pytest.mark.parametrize(
    ("gap", "billed", "expected"),
    [(900, None, "hit"), (900, 0, "miss expired"), (4000, None, "miss expired"), (60, 0, "miss unexplained")],
)
def test_a_best_effort_lifetime(gap, billed, expected):
    bills = (None, None) if billed is None else (openai_bill(6000, 0), openai_bill(6500, billed))
    assert (
        verdicts([call(0, openai_chat(1), bills[0], OPENAI), call(gap, openai_chat(2), bills[1], OPENAI)])[1]
        == expected
    )


def test_the_cache_key_partitions_and_is_redacted():
    log = calls(*(openai_chat(n, prompt_cache_key=f"customer-{n}") for n in (1, 2)), url=OPENAI)
    assert last(log)["divergence"]["path"] == "prompt_cache_key"
    assert "customer-" not in json.dumps(report(log, redact=True))


def test_gpt_5_6_needs_a_breakpoint_in_front_of_a_varying_question():
    def asked(part, **more):
        content = [[part, {"type": "input_text", "text": f"{n}?"}] for n in (1, 2)]
        return calls(
            *({"model": "gpt-5.6-sol", "input": [{"role": "user", "content": c}]} | more for c in content),
            url=RESPONSES,
        )

    part = {"type": "input_text", "text": HANDBOOK}
    assert verdicts(asked(part))[1] == "miss no_breakpoint"
    marked = asked(part | {"prompt_cache_breakpoint": {"mode": "explicit"}}, prompt_cache_options={"mode": "explicit"})
    assert (verdicts(marked)[1], len(last(marked)["breakpoints"])) == ("hit", 1)


def test_a_short_read_never_restarts_twelve_hours():
    body = {"model": "gpt-5.6-sol", "input": HANDBOOK, "prompt_cache_options": {"ttl": "12h"}}
    log = [call(hours * 3600, body, url=RESPONSES) for hours in (0, 11, 13)]
    assert verdicts(log) == ["miss cold", "hit", "miss expired"]


@pytest.mark.parametrize(
    ("first", "second", "url"),
    [
        (
            {"model": "gpt-5.6-sol", "input": HANDBOOK},
            {"model": "gpt-5.6-sol", "input": "More", "previous_response_id": "one"},
            RESPONSES,
        ),
        (
            chat(1),
            {
                "model": SONNET,
                "messages": [{"role": "user", "content": "More"}],
                "thread": {"previous_message_id": "one"},
            }
            | MARKER,
            ANTHROPIC,
        ),
    ],
)
def test_a_stored_conversation_is_rebuilt_or_reported_missing(first, second, url):
    result = last([call(0, first, {"id": "one"}, url), call(9, second, url=url)])
    assert (result["outcome"], result["baseline"]) == ("hit", 1)
    assert result["predicted"]["read"] > 4000
    assert "not in the log" in last([call(9, second, url=url)])["caveats"][0]


def test_gemini_paths_and_usage():
    def body(day):
        return {
            "systemInstruction": {"parts": [{"text": f"2026-03-0{day}\n{HANDBOOK}"}]},
            "contents": [{"parts": [{"text": "Why?"}]}],
        }

    result = last([call(day, body(day), {"usageMetadata": {"promptTokenCount": 6000}}, FLASH) for day in (1, 5)])
    assert (result["divergence"]["path"], result["billed"]["input"]) == ("systemInstruction.parts[0].text", 6000)


def test_an_explicit_gemini_cache_pays_for_storage():
    stored = {"model": "models/gemini-2.5-flash", "ttl": "7200s", "contents": [{"parts": [{"text": HANDBOOK}]}]}
    made = {"name": "cachedContents/a", "usageMetadata": {"totalTokenCount": 10_000}}
    use = {"cachedContent": "cachedContents/a", "contents": [{"parts": [{"text": "Why?"}]}]}
    creation, read = report([call(0, stored, made, GEMINI + "cachedContents"), call(5000, use, url=FLASH)])["requests"]
    assert creation["cost_usd"] == pytest.approx(10_000 * (0.30 + 2 * 1.00) / 1e6)
    assert (read["outcome"], read["predicted"]["read"], read["baseline"]) == ("hit", 10_000, 1)


def test_deepseek_stores_a_common_prefix_once_two_requests_have_had_it():
    log = calls(*(one_question(words(9, n), "deepseek-v4-flash") for n in (1, 2, 3)), url=DEEPSEEK)
    assert verdicts(log) == ["miss cold", "miss cold", "hit"]


def converse(turns, point):
    messages = [{"role": item["role"], "content": [{"text": item["content"][0]["text"]}]} for item in history(turns)]
    messages[-1]["content"] += point
    return {"system": [{"text": HANDBOOK}], "messages": messages}


def test_converse_reads_cache_points_and_ignores_cache_control():
    assert (
        verdicts(calls(*(converse(n, [{"cachePoint": {"type": "default"}}]) for n in (1, 2)), url=CONVERSE))[1] == "hit"
    )
    (reason,) = last(calls(*(converse(n, []) | MARKER for n in (1, 2)), url=CONVERSE))["reasons"]
    assert "Converse does not read cache_control" in reason["evidence"]
    assert "cachePoint" in reason["advice"]


@pytest.mark.parametrize(
    "url",
    [
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/invoke",
        "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/anthropic/models/claude-sonnet-4-5@20250929:rawPredict",
    ],
)
def test_the_model_may_be_only_in_the_url(url):
    bodies = [{key: value for key, value in chat(n).items() if key != "model"} for n in (1, 2)]
    result = last(calls(*bodies, url=url))
    assert (result["model"], result["outcome"]) == ("claude-sonnet-4-5", "hit")
    assert result["cost_usd"] > 0


def test_claude_in_a_chat_body_has_claudes_rules():
    log = calls(
        *(openai_chat(n, model="anthropic/claude-sonnet-4.6") for n in (1, 2)),
        url="https://openrouter.ai/api/v1/chat/completions",
    )
    assert verdicts(log)[1] == "miss no_breakpoint"


def test_an_azure_deployment_takes_the_model_from_the_response():
    url = "https://shop.openai.azure.com/openai/deployments/support/chat/completions"
    assert (
        last([call(0, openai_chat(1, model="support"), openai_bill(6000, 0) | {"model": "gpt-4o"}, url)])["model"]
        == "gpt-4o"
    )


def test_a_gateway_that_switches_hosts():
    url = "https://openrouter.ai/api/v1/chat/completions"
    log = [
        call(9 * n, openai_chat(n, model="qwen/qwen3"), openai_bill(6000 + n, 0) | {"provider": host}, url)
        for n, host in ((1, "A"), (2, "B"))
    ]
    assert verdicts(log)[1] == "miss rerouted"


def test_the_providers_own_diagnosis_is_shown():
    reply = claude_bill(0, 6000) | {"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}
    assert last([call(0, chat(1), reply)])["provider_diagnosis"] == "tools_changed"
