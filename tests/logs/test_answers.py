"""A response on a line of its own belongs to its request, or is reported."""

import pytest

from samples.providers import at
from tests.making import chat, claude_bill, openai_bill, openai_chat, report


def bills(log):
    return [item["billed"] and item["billed"]["read"] for item in report(log)["requests"]]


@pytest.mark.parametrize("link", [{"request_id": "r"}, {}])
def test_a_refusal_on_its_own_line_is_a_failed_call(link):
    log = [link | {"request": chat(1)}, link | {"status": 429, "response": {"error": {"type": "rate_limit"}}}]
    summary = report(log)["summary"]
    assert (summary["requests"], summary["failed"]) == (0, 1)


def test_a_retry_under_one_id_takes_the_bill():
    log = [{"request": chat(1)}, {"status": 529}, {"response": claude_bill(7, 9)}]
    assert bills([{"request_id": "r"} | line for line in log]) == [7]


def test_an_error_of_something_else_is_no_call():
    log = [{"request_id": "a", "request": chat(1)}, {"request_id": "b", "status": 500}]
    assert (len(report(log)["requests"]), report(log)["unreadable"]) == (1, [])


def test_without_ids_a_response_answers_the_one_request_that_waits():
    assert bills([chat(1), claude_bill(0, 6000), chat(2), claude_bill(6000, 400)]) == [0, 6000]


def test_responses_to_calls_that_overlap_are_reported_and_not_guessed():
    log = [chat(1), chat(2), claude_bill(0, 6000), claude_bill(6000, 400), chat(3), claude_bill(6400, 400)]
    assert bills(log) == [None, None, 6400]
    assert [item["line"] for item in report(log)["unreadable"]] == [3, 4]


@pytest.mark.parametrize(("seconds", "calls"), [(0, 8), (0.25, 1)])
def test_only_a_time_finer_than_a_second_tells_that_two_lines_are_one_call(seconds, calls):
    line = {"timestamp": 1_790_000_000 + seconds, "request": openai_chat(1)} | openai_bill(2000, 0)
    assert report([line] * 8)["summary"]["requests"] == calls


def test_a_request_that_ends_with_the_start_of_a_reply_is_no_history():
    body = {
        "model": "deepseek-chat",
        "messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "{"}],
    }
    assert report([{"timestamp": at(0), "request": body}, body])["summary"]["requests"] == 2
