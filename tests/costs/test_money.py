"""Usage and prices."""

import json

import pytest
from msgspec.structs import astuple

from inspector.logs.exchange import Doubt
from inspector.logs.replies import read_reply
from samples.providers import MARKER
from tests.making import (
    ANTHROPIC,
    HANDBOOK,
    HOUR,
    OPENAI,
    call,
    chat,
    claude_bill,
    last,
    openai_bill,
    openai_chat,
    report,
    text,
)


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20},
        {"inputTokens": 10, "cacheReadInputTokens": 70, "cacheWriteInputTokens": 20},
        {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20}},
        {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 70, "cache_write_tokens": 20}},
        {"prompt_tokens": 100, "prompt_cache_hit_tokens": 70, "cache_creation_input_tokens": 20},
    ],
)
def test_each_way_of_counting_gives_the_same_tokens(usage):
    assert astuple(read_reply({"usage": usage}).usage.tokens)[:3] == (100, 70, 20)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_stream_merges_its_first_and_last_usage(line_end):
    events = [{"type": "message_start", "message": claude_bill(70, 20, 10)}, *[{"type": "ping"}] * 9]
    events += [{"type": "message_delta", "usage": {"output_tokens": 5, "cache_read_input_tokens": None}}, {}]
    usage = read_reply("".join(f"data: {json.dumps(event)}{line_end * 2}" for event in events)).usage
    assert (astuple(usage.tokens)[:3], usage.output) == ((100, 70, 20), 5)


def cost(body, response, url=ANTHROPIC, **more):
    return last([call(0, body, response, url, **more)])["cost_usd"]


def test_reads_and_each_kind_of_write_have_their_own_rate():
    bill = claude_bill(1000, 3000, 100, cache_creation={"ephemeral_1h_input_tokens": 2000})
    assert cost(chat(1), bill) == pytest.approx((100 * 3 + 1000 * 0.3 + 1000 * 3.75 + 2000 * 6) / 1e6)


def test_a_twelve_hour_write_costs_twice_a_short_one():
    def write(long):
        details = {
            "cached_tokens": 0,
            "cache_write_tokens": 6000,
            "cache_write_tokens_details": {"ttl_12h_tokens": long},
        }
        return cost(
            {"model": "gpt-5.6-sol", "input": HANDBOOK},
            {"usage": {"input_tokens": 6000, "input_tokens_details": details}},
            OPENAI,
        )

    assert write(6000) == pytest.approx(2 * write(0))


def test_long_context_and_batch_rates():
    body = chat(1, model="claude-sonnet-4-5")
    assert cost(body, claude_bill(0, 0, 300_000)) == pytest.approx(1.8)
    assert cost(body, claude_bill(0, 0, 100_000, service_tier="batch")) == pytest.approx(0.15)


def test_the_price_is_that_of_the_requests_date():
    bill = claude_bill(0, 0, 300_000)
    assert [cost(chat(1), bill, timestamp=day) for day in ("2026-03-01", "2026-04-01")] == pytest.approx([1.8, 0.9])


def test_lost_savings_are_the_rate_paid_less_the_read_rate():
    result = last([call(9 * n, chat(1, f"User {n}\n"), claude_bill(0, 20_000)) for n in (1, 2)])
    assert result["lost_usd"] == pytest.approx(result["lost_tokens"] * (3.75 - 0.3) / 1e6)


def test_lost_one_hour_writes_are_priced_as_such():
    bill = claude_bill(0, 20_000, cache_creation={"ephemeral_1h_input_tokens": 20_000})
    result = last([call(9 * n, chat(1, f"User {n}\n", marker=HOUR), bill) for n in (1, 2)])
    assert result["lost_usd"] == pytest.approx(result["lost_tokens"] * (6 - 0.3) / 1e6) != 0


def test_an_unpriced_model_is_named_and_left_out():
    local = call(
        9, openai_chat(1, model="llama-3.3-70b"), openai_bill(6000, 0), "http://localhost:8000/v1/chat/completions"
    )
    assert report([local])["summary"]["cost_usd"] is None
    result = report([call(0, chat(1), claude_bill(0, 0, 1000)), local])
    assert result["summary"]["cost_usd"] == pytest.approx(0.003)
    assert any("lack of a price: llama-3.3-70b" in note for note in result["assumptions"])


def test_impossible_usage_is_flagged_and_keeps_the_hit_rate_sane():
    result = report([call(0, openai_chat(1), openai_bill(100, 900), OPENAI)])
    assert result["summary"]["hit_rate"] == 1
    assert Doubt.IMPOSSIBLE.value in result["requests"][0]["caveats"][0]


def test_usage_of_several_passes_is_replayed_from_its_first_pass():
    passes = [
        claude_bill(0, 6000)["usage"] | {"type": "message"},
        claude_bill(6000, 900)["usage"] | {"type": "message"},
    ]
    result = report([call(0, chat(1), claude_bill(6000, 6900, iterations=passes)), call(9, chat(2))])["requests"]
    assert Doubt.PASSES.value in result[0]["caveats"][0]
    assert result[1]["predicted"]["read"] == 6000


def test_usage_that_is_silent_about_the_cache_is_no_miss():
    log = [
        call(9 * n, openai_chat(n), {"usage": {"prompt_tokens": 6000 + n}}, "http://localhost/v1/chat/completions")
        for n in (1, 2)
    ]
    assert (last(log)["outcome"], last(log)["is_predicted"]) == ("hit", True)


def plain(tokens, **more):
    return claude_bill(0, 0, tokens, **more)


def test_a_compaction_and_an_advisor_are_billed_on_top_and_the_advisor_at_its_own_rate():
    own, other = plain(1000)["usage"] | {"type": "message"}, plain(10_000)["usage"]
    passes = [other | {"type": "compaction"}, other | {"type": "advisor_message", "model": "claude-opus-4-7"}, own]
    result = report([call(0, chat(1), plain(1000, iterations=passes))])["summary"]
    assert (result["cost_usd"], result["uncached_usd"]) == pytest.approx(
        ((1000 * 3 + 10_000 * 3 + 10_000 * 5) / 1e6,) * 2
    )


def test_passes_that_only_add_up_to_a_long_context_do_not_pay_its_rate():
    passes = [plain(150_000)["usage"] | {"type": "message"}] * 2
    assert cost(chat(1, model="claude-sonnet-4-5"), plain(300_000, iterations=passes)) == pytest.approx(0.9)


@pytest.mark.parametrize(("newest", "rate"), [(HOUR, 6), (MARKER, 5.93)], ids=["all", "the system prompt"])
def test_writes_without_a_split_have_the_ttl_of_their_markers(newest, rate):
    body = chat(1, marker=newest) | {"system": [text(HANDBOOK, HOUR)]}
    assert cost(body, claude_bill(0, 8000, 0)) == pytest.approx(8000 * rate / 1e6, rel=0.01)


GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent"
NOVA = "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.amazon.nova-2-lite-v1%3A0/converse"
VERTEX = "https://aiplatform.googleapis.com/v1/projects/a/locations/{}/publishers/anthropic/models/claude-sonnet-4-6:rawPredict"


@pytest.mark.parametrize(
    ("model", "url", "other_url", "other_usage", "times"),
    [
        ("gemini-2.5-flash", GEMINI, GEMINI, {"serviceTier": "flex"}, 0.5),
        ("gemini-2.5-flash", GEMINI, GEMINI, {"trafficType": "ON_DEMAND_PRIORITY"}, 1.8),
        ("gemini-2.5-flash", GEMINI, GEMINI, {"trafficType": "ON_DEMAND"}, 1),
        ("", NOVA, NOVA, {"serviceTier": {"type": "priority"}}, 1.75),
        ("gpt-5.4", OPENAI, OPENAI, {"service_tier": "flex"}, 0.5),
        ("claude-sonnet-4-6", ANTHROPIC, ANTHROPIC, {"inference_geo": "us"}, 1.1),
        ("claude-opus-5-5", ANTHROPIC, ANTHROPIC, {"inference_geo": "us"}, 1.1),
        ("claude-sonnet-4-5", ANTHROPIC, ANTHROPIC, {"inference_geo": "us"}, 1),
        ("claude-sonnet-4-6", ANTHROPIC, ANTHROPIC, {"inference_geo": "not_available"}, 1),
        ("", VERTEX.format("global"), VERTEX.format("us-east5"), {}, 1.1),
        ("gpt-5.4", OPENAI, OPENAI.replace("api.", "eu.api."), {}, 1.1),
        ("gpt-4o", OPENAI, OPENAI.replace("api.", "eu.api."), {}, 1),
    ],
)
def test_tiers_and_regions(model, url, other_url, other_usage, times):
    body = chat(1, model=model)
    assert cost(body, plain(1000, **other_usage), other_url) == pytest.approx(times * cost(body, plain(1000), url))


@pytest.mark.parametrize(
    ("host", "model"),
    [("api.minimax.io", "MiniMax-M3"), ("api.together.ai", "openai/gpt-oss-120b"), ("open.bigmodel.cn", "glm-5.2")],
)
def test_the_price_library_knows_hosts_that_the_rules_do_not(host, model):
    assert cost(openai_chat(1, model=model), openai_bill(1000, 0), f"https://{host}/v1/chat/completions") > 0
