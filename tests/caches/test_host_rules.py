"""Rules that differ by model, by endpoint or by gateway."""

import pytest

from samples.providers import MARKER
from tests.making import (
    HANDBOOK,
    HOUR,
    OPENAI,
    ask,
    call,
    calls,
    chat,
    claude_bill,
    faults,
    last,
    openai_bill,
    openai_chat,
    plain_chat,
    report,
    said,
    text,
    verdicts,
    words,
)
from tests.servers import SERVER, turn

OPENROUTER = "https://openrouter.ai/api/v1/chat/completions"
GEMINI = "https://generativelanguage.googleapis.com/v1beta"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model"


@pytest.mark.parametrize(
    ("model", "same", "other"),
    [
        ("claude-sonnet-4-6", {"output_config": {"effort": "high"}}, {"output_config": {"effort": "medium"}}),
        ("claude-opus-5-5", {"output_config": {"effort": "medium"}}, {"output_config": {"effort": "high"}}),
        ("claude-opus-4-8", {"thinking": {"type": "disabled"}}, {"thinking": {"type": "adaptive"}}),
        ("claude-opus-5", {"thinking": {"type": "adaptive", "display": "omitted"}}, {"thinking": {"type": "disabled"}}),
        ("claude-opus-5", {"outputConfig": {"effort": "high"}}, {"outputConfig": {"effort": "low"}}),
        ("gpt-5.4", {"reasoning_effort": "none"}, {"reasoning_effort": "medium"}),
    ],
)
def test_a_models_own_default_equals_leaving_the_setting_out(model, same, other):
    told = [verdicts(calls(chat(1, model=model), chat(2, model=model, **more), url=""))[1] for more in (same, other)]
    assert (told[0], told[1].split()[1]) == ("hit", "setting_changed")


@pytest.mark.parametrize(
    "model", ["claude-opus-5-6", "claude-sonnet-5-6", "gpt-6-astra", "gpt-6.2-sol", "ft:gpt-4o-2024-08-06:a:b:c"]
)
def test_current_models_are_in_the_table_and_have_a_price(model):
    assert not [
        note for note in report([chat(1, model=model)])["assumptions"] if "Not in the" in note or "price:" in note
    ]


def test_citations_rewrite_the_system_prompt():
    later = chat(2)
    later["messages"][-1]["content"].insert(
        0, {"type": "document", "source": {"type": "text", "data": "a"}, "citations": {"enabled": True}}
    )
    assert (verdicts(calls(chat(1), later))[1], faults(calls(chat(1), later))[0]["path"]) == (
        "miss setting_changed",
        "citations",
    )


@pytest.mark.parametrize(
    ("model", "more", "outcome"),
    [
        ("gpt-5.4", {}, "partial"),
        ("gpt-5.4", {"reasoning": {"context": "all_turns"}}, "hit"),
        ("gpt-5.6-sol", {}, "hit"),
    ],
)
def test_earlier_reasoning_is_dropped_at_a_user_turn_before_gpt_5_6(model, more, outcome):
    items = [{"role": "user", "content": HANDBOOK}, {"type": "reasoning", "encrypted_content": "a" * 3000}]
    items += [{"type": "function_call", "name": "find"}, {"type": "function_call_output", "output": words(60, 2)}]
    bodies = [
        {"model": model, "input": own} | more
        for own in (items, [*items, said("assistant", "Done"), said("user", "More")])
    ]
    assert last(calls(*bodies, url=OPENAI))["outcome"] == outcome


def test_only_the_latest_four_breakpoints_are_written():
    def body(n, count):
        marked = [
            text(value, {"prompt_cache_breakpoint": {}})
            for value in (HANDBOOK, *(words(5, 9 * n + k) for k in range(1, count)))
        ]
        return {"model": "gpt-5.6-sol", "input": [{"role": "user", "content": [*marked, text("Why?")]}]}

    assert [last(calls(body(1, count), body(2, count), url=OPENAI))["outcome"] for count in (3, 4)] == ["hit", "miss"]
    log = calls(*(body(n, 4) for n in range(1, 5)), url=OPENAI)
    assert (last(log)["breakpoints"][0]["state"], "is not written" in faults(log)[0]["advice"]) == ("over_limit", True)


@pytest.mark.parametrize(("url", "outcome"), [(OPENROUTER, "hit"), (OPENAI, "miss")])
def test_a_gateway_converts_a_marker_for_the_model_that_it_serves(url, outcome):
    bodies = [plain_chat([text(HANDBOOK, MARKER)], f"Order {n}?", "openai/gpt-5.6-sol") for n in (1, 2)]
    assert last(calls(*bodies, url=url))["outcome"] == outcome


def test_a_gateway_ignores_a_marker_on_a_message_without_content():
    def body(count):
        uses = [
            {"role": "assistant", "content": None, "tool_calls": [{"id": words(20, n)}]} for n in range(1, count + 1)
        ]
        return {
            "model": "anthropic/claude-sonnet-4.6",
            "messages": [said("user", HANDBOOK), *uses[:-1], uses[-1] | MARKER],
        }

    assert last(calls(body(1), body(2), url=""))["outcome"] == "hit"
    assert "no content" in last(calls(body(1), body(2), url=OPENROUTER))["reasons"][0]["evidence"]


@pytest.mark.parametrize(("model", "expected"), [("qwen4-max", "hit"), ("qwen3-max", "miss expired")])
def test_only_qwen4_has_the_longer_ttl(model, expected):
    bodies = [plain_chat([text(HANDBOOK, HOUR)], f"Order {n}?", model) for n in (1, 2)]
    assert verdicts(calls(*bodies, every=900, url="https://dashscope-intl.aliyuncs.com/v1"))[1] == expected


def test_the_response_outranks_a_deployments_name_also_for_a_call_that_has_none():
    url = "https://shop.openai.azure.com/openai/deployments/gpt-4-prod/chat/completions"
    first = call(0, openai_chat(1, model="gpt-4-prod"), openai_bill(7000, 0) | {"model": "gpt-5.4"}, url)
    later = last([first, call(9, openai_chat(2, model="gpt-4-prod"), url=url)])
    assert (later["model"], later["outcome"]) == ("gpt-5.4", "hit")


def test_an_inference_profile_needs_cache_points():
    url = f"{BEDROCK}/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fabc/converse"
    bodies = [
        {"system": [{"text": HANDBOOK}], "messages": [{"role": "user", "content": [{"text": f"{n}?"}]}]}
        for n in range(3)
    ]
    assert "cachePoint" in faults(calls(*bodies, url=url))[0]["advice"]


def test_an_endpoint_without_a_cache_is_forecast_as_the_one_that_has_it():
    bodies = [chat(n) for n in range(1, 6)]
    result, mended = report(calls(*bodies, url="https://api.anthropic.com/v1/chat/completions")), report(calls(*bodies))
    assert [item["causes"] for item in result["requests"]] == [["disabled"]] * 5
    saved = result["summary"]["cost_usd"] - mended["summary"]["cost_usd"]
    assert [(step["fix"], step["saves_usd"]) for step in result["plan"]] == [
        ("turn_on", pytest.approx(saved, rel=0.01))
    ]
    assert report(calls(*bodies, url="http://proxy.internal/v1/chat/completions"))["findings"] == []


@pytest.mark.parametrize(
    ("body", "url", "fix"),
    [
        (lambda n: turn(n, cache_prompt=False), SERVER, "turn_on"),
        (
            lambda n: openai_chat(n, model="gpt-5.6-sol", prompt_cache_options={"mode": "explicit"}),
            OPENAI,
            "add_breakpoint",
        ),
    ],
)
def test_a_request_that_turns_the_cache_off(body, url, fix):
    result = report(calls(*map(body, range(1, 5)), url=url))
    assert ([item["cause"] for item in result["findings"]], [step["fix"] for step in result["plan"]]) == (
        ["disabled"],
        [fix],
    )


def test_a_model_without_a_cache_is_not_called_healthy():
    (finding,) = report(calls(*(openai_chat(n, model="gpt-4-turbo") for n in (1, 2)), url=OPENAI))["findings"]
    assert (finding["cause"], finding["kind"], finding["advice"]) == (
        "disabled",
        "expected",
        "Use a model that caches prompts.",
    )


def test_an_hour_that_is_billed_as_five_minutes_expires_and_the_gateway_is_named():
    def bill(size):
        return claude_bill(0, size, cache_creation={"ephemeral_5m_input_tokens": size, "ephemeral_1h_input_tokens": 0})

    log = [call(600 * n, ask([text(HANDBOOK, HOUR)], text(f"{n}?")), bill(7600)) for n in range(5)]
    (finding,) = faults(log)
    assert (finding["cause"], "asked for 1h" in finding["evidence"], "gateway" in finding["advice"]) == (
        "expired",
        True,
        True,
    )


def creation(seconds, ttl, response, **more):
    body = {"model": "models/gemini-2.5-flash", "ttl": f"{ttl}s", "systemInstruction": {"parts": [{"text": HANDBOOK}]}}
    return call(seconds, body | more, response, f"{GEMINI}/cachedContents")


def test_a_cache_that_is_stored_long_after_its_last_use():
    def log(ttl, ends_at):
        question = {"contents": [{"role": "user", "parts": [{"text": "Why?"}]}]}
        url, created = (
            f"{GEMINI}/models/gemini-2.5-flash:generateContent",
            {"name": "cachedContents/a", "usageMetadata": {"totalTokenCount": 8000}},
        )
        uses = [call(100, question | {"cachedContent": "cachedContents/a"}, url=url), call(ends_at, question, url=url)]
        return [creation(0, ttl, created), *uses]

    result, mended = report(log(86400, 90_000)), report(log(400, 90_000))
    assert [step["after"] for step in result["plan"]] == ['{"ttl":"400s"}']
    assert result["plan"][0]["saves_usd"] == pytest.approx(
        result["summary"]["cost_usd"] - mended["summary"]["cost_usd"]
    )
    assert mended["plan"] == report(log(86400, 200))["plan"] == []


def test_a_refused_cache_is_told_with_the_providers_words_and_the_minimum():
    refused = creation(0, 60, {"error": {"message": "Too small"}}, systemInstruction={"parts": [{"text": "Hi"}]})
    (caveat,) = last([chat(1), refused | {"status": 400}])["caveats"]
    assert "refused: `Too small`" in caveat and "2,048" in caveat
