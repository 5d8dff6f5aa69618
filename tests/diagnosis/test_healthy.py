"""Patterns that look like faults and are not."""

import json
from random import Random

import pytest

from samples.providers import MARKER, at
from tests.making import (
    ANTHROPIC,
    HANDBOOK,
    ask,
    call,
    calls,
    chat,
    claude_bill,
    history,
    last,
    report,
    text,
    tools,
    verdicts,
    words,
)


def assert_healthy(log):
    result = report(log)
    assert [item["outcome"] for item in result["requests"]] == ["miss"] + ["hit"] * (len(log) - 1)
    assert (result["findings"], result["plan"], result["summary"]["lost_tokens"]) == ([], [], 0)


def test_a_marker_that_moves_with_the_conversation():
    log = calls(chat(1), chat(2), chat(3))
    assert_healthy(log)
    assert [point["state"] for point in last(log)["breakpoints"]] == ["read", "written"]
    assert last(log)["divergence"] is None


def test_interleaved_conversations_find_their_own_baselines():
    result = report(calls(*(chat(turns, seed=seed) for turns in (1, 2, 3) for seed in (1, 2))))["requests"]
    assert [(item["baseline"], item["conversation"]) for item in result[2:]] == [(1, "A"), (2, "B"), (3, "A"), (4, "B")]


def test_a_string_equals_one_text_block_and_field_order_means_nothing():
    later = chat(2)
    later["messages"][0]["content"] = later["messages"][0]["content"][0]["text"]
    later["system"] = [dict(reversed(later["system"][0].items()))]
    assert_healthy(calls(chat(1), later))


def test_a_tool_result_as_a_string_equals_one_text_block():
    def body(result, turns):
        messages = history(turns)
        messages[0]["content"] = [{"type": "tool_result", "tool_use_id": "a", "content": result}]
        return chat(turns, messages=messages)

    assert_healthy(calls(body(words(9), 1), body([text(words(9))], 2)))


@pytest.mark.parametrize(
    ("url", "second"), [(ANTHROPIC, "hit"), ("https://openrouter.ai/api/v1/messages", "miss changed")]
)
def test_only_anthropic_removes_the_billing_header(url, second):
    bodies = [chat(1), chat(2)]
    for index, body in enumerate(bodies):
        body["system"].insert(0, text(f"x-anthropic-billing-header: cch={index}"))
    assert verdicts(calls(*bodies, url=url))[1] == second


def test_each_read_restarts_the_ttl():
    assert_healthy(calls(*(ask([text(HANDBOOK, MARKER)], text(f"Order {n}?")) for n in range(5)), every=280))


def test_a_top_level_marker():
    assert_healthy(calls(*(chat(turns, marker=None) | MARKER for turns in (1, 2, 3))))


def test_a_run_of_tool_calls_is_one_lookback_position():
    uses = [{"type": "tool_use", "id": str(n), "name": "find_order", "input": {"n": n}} for n in range(30)]
    results = [{"type": "tool_result", "tool_use_id": str(n), "content": "found"} for n in range(30)]
    messages = [*history(1), {"role": "assistant", "content": uses}, {"role": "user", "content": results}]
    assert_healthy(calls(chat(1), chat(2, messages=messages)))


def test_reading_a_file_again_loses_nothing():
    messages = history(3)
    for message in messages[2::2]:
        message["content"] = [text(words(80, 7))]
    assert_healthy(calls(*(chat(0, messages=messages[:end]) for end in (1, 3, 5))))


def test_reading_a_file_that_another_conversation_read_loses_nothing():
    first, second = history(2, seed=1), history(2, seed=2)
    first[2]["content"] = second[2]["content"] = [text(words(150, 7))]
    log = calls(*(chat(0, messages=messages[:end]) for messages in (first, second) for end in (1, 3)))
    assert_healthy(log)
    assert last(log)["baseline"] == 3


def test_notes_that_ride_behind_the_last_breakpoint_are_no_loss():
    bodies = [chat(turns) for turns in (1, 2, 3)]
    for index, body in enumerate(bodies):
        body["messages"][-1]["content"].append(text(f"Step {index}\n{words(20, 9)}"))
    assert_healthy(calls(*bodies))


def test_unrelated_source_files_share_only_boilerplate():
    def source(seed):
        return "\n".join(f"{line}\n    }}\n    return result;\n" for line in words(40, seed).splitlines())

    assert_healthy(calls(*(ask([text(HANDBOOK, MARKER)], text(source(seed))) for seed in (1, 2, 3))))


def test_another_agent_with_the_same_tools_is_cold():
    other = chat(1, seed=2, tools=tools() * 4) | {"system": [text(words(200, 5), MARKER)]}
    assert verdicts(calls(chat(2, tools=tools() * 4), other)) == ["miss cold", "miss cold"]


def test_accounts_share_nothing():
    result = last([call(0, chat(1), account="a"), call(10, chat(2, seed=2), account="b")])
    assert (result["causes"], result["baseline"]) == (["cold"], None)


def test_a_conversation_that_goes_from_one_account_to_another_is_one():
    result = last([call(0, chat(1), account="a"), call(10, chat(2), account="b")])
    assert (result["causes"], result["baseline"]) == (["rerouted"], 1)


def test_lines_are_replayed_in_order_of_start():
    first, second, third = calls(chat(1), chat(2), chat(3))
    assert verdicts([second, first, third]) == ["hit", "miss cold", "hit"]


def test_without_times_nothing_expires_and_the_report_says_so():
    log = [chat(1), chat(2)]
    assert_healthy(log)
    assert any("expiry and races were not judged" in note for note in report(log)["assumptions"])


def test_a_race_needs_the_time_of_the_first_byte():
    assert_healthy([{"timestamp": at(seconds), "request": chat(turns)} for seconds, turns in ((0, 1), (0.01, 2))])


def test_a_billed_hit_is_not_blamed_on_a_difference():
    log = [
        call(0, chat(1, "Now 10:00\n"), claude_bill(0, 6000)),
        call(9, chat(2, "Now 10:01\n"), claude_bill(6000, 500)),
    ]
    assert verdicts(log) == ["miss cold", "hit"]


@pytest.mark.parametrize(
    "setting", [{"tool_choice": {"type": "auto"}}, {"output_config": {"effort": "high"}}, {"temperature": 0}]
)
def test_settings_that_change_nothing(setting):
    assert_healthy(calls(chat(1), chat(2, **setting)))


def test_retrieved_chunks_that_two_queries_share_by_chance():
    picks = [(1, 2, 3, 4), (5, 6, 7, 8), (9, 10, 11, 12), (13, 2, 14, 15), (5, 16, 17, 1)]
    assert_healthy(calls(*(ask([text(HANDBOOK, MARKER)], *(text(words(20, n)) for n in chunks)) for chunks in picks)))


def test_a_judge_with_its_own_cached_prompt_may_see_the_same_document():
    systems = [[text(words(200, seed), MARKER)] for seed in (1, 2)]
    log = calls(*(ask(system, text(words(90, seed))) for seed in (3, 4, 5) for system in systems))
    assert verdicts(log)[2:] == ["hit"] * 4


@pytest.mark.parametrize(
    "usage",
    [
        lambda read, write: {
            "input_tokens": read + write + 3,
            "input_token_details": {"cache_read": read, "cache_creation": write},
        },
        lambda read, write: claude_bill(read, write, read + write + 3)["usage"],
        lambda read, write: {"input_tokens": 3, "output_tokens": 9},
    ],
    ids=["LangChain", "input includes the cache", "cache fields dropped"],
)
def test_usage_as_loggers_rewrite_it(usage):
    log = [call(0, chat(1), {"usage": usage(0, 7800)}), call(9, chat(2), {"usage": usage(7800, 600)})]
    assert_healthy(log)
    assert report(log)["summary"]["hit_rate"] == pytest.approx(0.48, abs=0.01)


def test_an_error_without_a_status_is_a_failed_call():
    assert verdicts([call(0, chat(1), error="429"), call(9, chat(1), claude_bill(0, 7800))]) == ["failed", "miss cold"]


def manifests(rng):
    common = "apiVersion: apps/v1\nkind: Deployment\nspec:\n  template:\n    imagePullPolicy: IfNotPresent"
    return "\n".join(f"{common}\n    name: job-{rng.getrandbits(32):x}" for _ in range(15))


def tickets(rng):
    rows = [{"id": rng.getrandbits(32), "channel": "the contact form on the site"} for _ in range(250)]
    return json.dumps(rows, indent=2)


def long_boilerplate(rng):
    return "\n".join(f"Case {rng.getrandbits(32)}\n{words(3, 77)}" for _ in range(6))


def shuffled_deck(rng):
    cards = [f"rank: {rank}\nsuit: {suit}" for rank in range(13) for suit in ("hearts", "spades", "clubs", "diamonds")]
    return "\n".join([f"Turn {rng.getrandbits(16)}", "The deck:", *rng.sample(cards, 52)])


@pytest.mark.parametrize("document", [manifests, tickets, long_boilerplate, shuffled_deck])
def test_the_lines_that_each_record_of_a_document_repeats_are_no_shared_text(document):
    assert_healthy(calls(*[ask([text(HANDBOOK, MARKER)], text(document(Random(seed)))) for seed in range(8)]))
