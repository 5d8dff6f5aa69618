"""Calls are found in records of anybody's making, and sums and settings are not taken for calls."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from samples.providers import at
from tests import captures
from tests.logs.test_sources import EXPECTED
from tests.making import SONNET, openai_bill, openai_chat, report, verdicts

SUM = {"model": SONNET, "usage": {"input_tokens": 99_999}}


def billed(log):
    return [one["billed"] and (one["billed"]["input"], one["billed"]["read"]) for one in report(log)["requests"]]


def usage_rows():
    return [{"model": SONNET} | reply["usage"] for _, _, reply in captures.exchanges()]


def simplified():
    return [
        {"timestamp": at(t), "model": SONNET, "messages": body["messages"][-1:], "usage": reply["usage"]}
        for t, body, reply in captures.exchanges()
    ]


WRAPPERS = {
    "a list": lambda calls: {"packets": calls},
    "deep down": lambda calls: {"run": {"phases": [{"packets": calls[:1]}, {"packets": calls[1:]}]}},
    "by id": lambda calls: {f"request_{n}": call for n, call in enumerate(calls)},
    "in strings": lambda calls: {"lines": list(map(json.dumps, calls))},
    "in one string": lambda calls: {"dump": json.dumps(calls)},
    "beside their sum": lambda calls: SUM | {"request_id": "page", "data": calls, "by_model": [SUM]},
    "beside settings": lambda calls: {"config": {"model": SONNET, "prompt": "Be brief."}, "packets": calls},
    "beside their usage": lambda calls: {"bills": usage_rows(), "packets": calls},
    "beside a simpler form": lambda calls: {"requests": simplified(), "packets": calls},
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_records_are_found_under_any_key(name):
    log = [WRAPPERS[name](captures.native())]
    assert (verdicts(log), report(log)["unreadable"]) == (EXPECTED, [])


def test_two_runs_with_the_same_bills_both_count():
    assert len(billed([{"first": usage_rows(), "second": usage_rows()}])) == 6


def test_a_damaged_record_under_any_key_is_listed():
    cut = {"url": captures.ANTHROPIC, "request": '{"messages": [{"ro'}
    assert len(report([{"a": cut, "b": captures.native()[0]}])["unreadable"]) == 1


@pytest.mark.parametrize(
    "record",
    [
        lambda body, part, reply: part | {"raw_request": body, "response": reply},
        lambda body, part, reply: {"request": part, "input": body, "response": reply},
        lambda body, part, reply: {"sent": body, "response": reply},
        lambda body, part, reply: {"upstream_request": json.dumps(body), "upstream_response": reply},
        lambda body, part, reply: body | {"messages": json.dumps(body["messages"]), "usage": reply["usage"]},
        lambda body, part, reply: (
            part | {"additional_args": {"complete_input_dict": body}, "original_response": json.dumps(reply)}
        ),
    ],
)
def test_the_fullest_body_in_a_record_counts(record):
    log = [
        {"start_time": at(t)} | record(body, {"model": SONNET, "messages": body["messages"]}, reply)
        for t, body, reply in captures.exchanges()
    ]
    assert verdicts(log) == EXPECTED
    assert report(log)["requests"][2]["divergence"]["path"] == "system[0].text"


@pytest.mark.parametrize(
    "row",
    [
        {"response_model": "gpt-4o"} | openai_bill(3000, 1024),
        {"model": "gpt-4o", "input_tokens": 3000, "cache_read_input_tokens": 1024},
        {"model": SONNET, "input_tokens": 1976, "cache_read_input_tokens": 1024},
        {"model": "gpt-4o", "usage": {"input_tokens": 3000, "cache_read_tokens": 1024}},
        {"model_name": "gpt-4o", "tokensInput": 3000, "tokensCached": 1024, "max_tokens": 50_000},
        {"object": "response", "model": "gpt-4o", "previous_response_id": None} | openai_bill(3000, 1024),
    ],
)
def test_rows_with_usage_alone_are_calls(row):
    assert billed([row, row]) == [(3000, 1024)] * 2


def test_a_row_without_an_input_count_is_listed_and_a_request_with_hidden_counts_is_read():
    rows = [*usage_rows(), usage_rows()[1] | {"input_tokens": None}]
    assert (len(billed(rows)), [item["line"] for item in report(rows)["unreadable"]]) == (3, [4])
    assert billed([{"body": openai_chat(1), "usage": {"prompt_tokens": "[hidden]"}}]) == [None]


def test_a_sum_is_listed_and_not_counted():
    assert [item["line"] for item in report([*captures.native(), SUM])["unreadable"]] == [4]
    with pytest.raises(InputError, match="not counted"):
        report([SUM | {"num_model_requests": 40}])


def test_the_events_of_one_stream_are_one_call():
    chunks = [{"model": "gemini-2.5-pro", "usageMetadata": {"promptTokenCount": 3000}}] * 3
    assert billed([{"response": chunks}]) == [(3000, 0)]


@given(st.lists(st.booleans(), min_size=1, max_size=6))
def test_an_unanswered_request_costs_no_other_its_usage(answered):
    log = []
    for turn, has_an_answer in enumerate(answered, 1):
        log += [openai_chat(turn), openai_bill(5000 + turn, 0)] if has_an_answer else [openai_chat(turn)]
    assert billed(log) == [(5000 + turn, 0) if one else None for turn, one in enumerate(answered, 1)]


@given(st.permutations([0, 0, 1, 1, 2, 2, 3, 3]))
def test_however_calls_overlap_none_gets_the_usage_of_another(order):
    log = [
        openai_bill(5000 + call, 0) if call in order[:place] else openai_chat(call + 1)
        for place, call in enumerate(order)
    ]
    bills = billed(log)
    assert all(bill in (None, (5000 + call, 0)) for bill, call in zip(bills, dict.fromkeys(order), strict=True))
    assert bills.count(None) == len(report(log)["unreadable"])
