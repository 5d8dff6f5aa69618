"""Each API's calls are read, or else counted and listed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from inspector.logs.replies import read_reply
from inspector.logs.values import dumps, parse
from samples.providers import MARKER
from tests.making import HANDBOOK, OPENAI, call, calls, chat, claude_bill, history, last, report, text, verdicts

HOST = "http://gpu.internal"
INTERACTIONS = "https://generativelanguage.googleapis.com/v1beta/interactions"


@pytest.mark.parametrize(
    "response",
    [
        {"usage": {"input_tokens": 100, "cached_tokens": 70}},
        {"usage": {"input_tokens": 100, "cached_input_tokens": 70}},
        {"usage": {"total_input_tokens": 100, "total_cached_tokens": 70}},
        {"usage": {"prompt_tokens": 30, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 0}},
        {"prompt_eval_count": 100, "prompt_eval_cached_count": 70},
        '{"done": false}\n{"done": true, "prompt_eval_count": 100, "prompt_eval_cached_count": 70}\n',
        {"timings": {"cache_n": 70, "prompt_n": 30}},
        'data: {"content": "a"}\n\ndata: {"timings": {"cache_n": 70, "prompt_n": 30}}\n\n',
        'data: {"interaction": {"usage": {"total_input_tokens": 100, "total_cached_tokens": 70}}}\n\n',
    ],
)
def test_each_apis_own_usage(response):
    usage = read_reply(response).usage
    assert (astuple(usage.tokens)[:2], usage.reports_reads) == ((100, 70), True)


@pytest.mark.parametrize(
    ("body", "url", "path"),
    [
        (lambda head: {"model": "house-7b", "prompt": head + HANDBOOK}, f"{HOST}/v1/completions", "prompt"),
        (lambda head: {"prompt": head + HANDBOOK, "n_predict": 9}, f"{HOST}/completion", "prompt"),
        (
            lambda head: {"model": "house-7b", "system": head + HANDBOOK, "prompt": "Why?"},
            f"{HOST}/api/generate",
            "system",
        ),
        (
            lambda head: {"model": "gemini-3.5-flash", "system_instruction": head + HANDBOOK, "input": "Why?"},
            INTERACTIONS,
            "system_instruction",
        ),
    ],
)
def test_a_change_is_found_in_each_dialect(body, url, path):
    log = calls(*map(body, ("Now: 10:01\n", "Now: 10:01\n", "Now: 10:02\n")), url=url)
    assert (verdicts(log)[1:], last(log)["divergence"]["path"]) == (["hit", "miss changed"], path)


def test_an_interaction_continues_a_stored_one():
    first = {"model": "gemini-3.5-flash", "input": [{"type": "user_input", "content": [text(HANDBOOK)]}]}
    later = {"model": "gemini-3.5-flash", "input": "More?", "previous_interaction_id": "one"}
    assert verdicts([call(0, first, {"id": "one"}, INTERACTIONS), call(9, later, url=INTERACTIONS)])[1] == "hit"


@pytest.mark.parametrize(
    "event", [{"type": "error", "message": "a"}, {"type": "response.failed", "response": {"error": {"code": "a"}}}]
)
def test_a_stream_that_ends_in_an_error_failed(event):
    assert verdicts([call(0, {"model": "gpt-5.4", "input": HANDBOOK}, f"data: {json.dumps(event)}\n\n", OPENAI)]) == [
        "failed"
    ]


@pytest.mark.parametrize("body", [{"model": "a", "prompt": [1, 2]}, {"model": "a", "dialogue": "Hi"}, "not JSON"])
@pytest.mark.parametrize("shape", ["native", "har"])
def test_a_model_call_that_cannot_be_read_is_listed(body, shape):
    odd = {"url": f"{HOST}/v1/completions", "request": body}
    if shape == "har":
        odd = {"startedDateTime": "", "request": {"url": odd["url"], "postData": {"text": json.dumps(body)}}}
    assert [item["line"] for item in report([chat(1), odd])["unreadable"]] == [2]


def test_a_call_for_an_image_is_no_model_call():
    result = report([chat(1), {"model": "gpt-image-1", "prompt": "A bicycle"}])
    assert (len(result["requests"]), result["unreadable"]) == (1, [])


def logged_by_litellm(n, kind, model, messages, **parameters):
    return {
        "call_type": kind,
        "startTime": 1.8e9 + n,
        "model": model,
        "messages": messages,
        "model_parameters": parameters,
    }


def test_litellm_keeps_a_responses_calls_instructions_among_its_parameters():
    log = [logged_by_litellm(n, "aresponses", "gpt-5.4", "Why?", instructions=f"Now: {n}\n{HANDBOOK}") for n in (1, 2)]
    assert last(log)["divergence"]["path"] == "instructions"


def test_litellm_logs_the_billing_line_in_a_first_message():
    def system(n):
        return {"role": "system", "content": [text(f"x-anthropic-billing-header: {n}"), text(HANDBOOK, MARKER)]}

    assert (
        verdicts(
            [
                logged_by_litellm(n, "anthropic_messages", "claude-sonnet-4-6", [system(n), *history(1, n)])
                for n in (1, 2)
            ]
        )[1]
        == "hit"
    )


@given(st.integers(-(10**30), 10**30), st.text("0123456789 x", max_size=30))
def test_an_integer_keeps_its_digits_wherever_it_stands(number, padding):
    line = json.dumps({"a": padding, "b": [number]}, separators=(",", ":"))
    assert dumps(parse(line)).decode() == line


def test_the_last_digit_of_a_long_integer_is_a_change():
    def body(number):
        messages = history(2)
        messages[1]["content"].insert(0, {"type": "tool_use", "id": "a", "name": "find", "input": {"id": number}})
        return chat(0, messages=messages)

    log = [call(9 * n, body(10**22 + n), claude_bill(7600 * n, 8400 - 7600 * n)) for n in (0, 1)]
    assert (last(log)["change"], last(log)["divergence"]["path"]) == ("volatile_value", "messages[1].content[0].input")
