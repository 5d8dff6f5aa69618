"""Usage and prices."""

import json
from datetime import UTC, datetime

import pytest
from genai_prices.data_snapshot import get_snapshot

from inspector.costs.schedules import prices_at, schedule_for
from inspector.logs.exchange import Doubt
from inspector.logs.replies import read_reply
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
    assert read_reply({"usage": usage}).usage.tokens[:3] == (100, 70, 20)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_stream_merges_its_first_and_last_usage(line_end):
    events = [{"type": "message_start", "message": claude_bill(70, 20, 10)}, *[{"type": "ping"}] * 9]
    events += [{"type": "message_delta", "usage": {"output_tokens": 5, "cache_read_input_tokens": None}}, {}]
    usage = read_reply("".join(f"data: {json.dumps(event)}{line_end * 2}" for event in events)).usage
    assert (usage.tokens[:3], usage.output) == ((100, 70, 20), 5)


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


@pytest.mark.parametrize(
    ("price_list", "model"),
    [("deepseek", "deepseek-v4-flash"), ("openai", "gpt-5.6-sol"), ("google", "gemini-2.5-pro")],
)
def test_a_kept_schedule_agrees_with_the_library(price_list, model):
    listed = get_snapshot().find_provider_model(model, None, price_list, None)[1]
    assert schedule_for(price_list, [model]) == schedule_for(price_list, [model])
    for context in ({}, {"processing": "batch"}, {"service_tier": "priority"}):
        for when in (datetime(2026, month, 20, hour, tzinfo=UTC) for month in (1, 8, 9, 12) for hour in (0, 1, 4, 7)):
            expected = listed.get_prices(when, context).input_mtok
            assert prices_at(schedule_for(price_list, [model]), when, context)[0][0][1] == float(
                getattr(expected, "base", expected)
            )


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
