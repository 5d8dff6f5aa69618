"""Corners of the providers' rules that ordinary traffic does not reach."""

import pytest

from samples.providers import MARKER, at
from tests.making import (
    HANDBOOK,
    OPENAI,
    ask,
    call,
    calls,
    chat,
    claude_bill,
    last,
    plain_chat,
    report,
    text,
    words,
)


@pytest.mark.parametrize("thoughts", [0, 1, 2])
def test_a_top_level_marker_lands_on_the_last_block_that_is_not_thinking(thoughts):
    body = ask([text(HANDBOOK)], text("Hello."), text("Where is my order?")) | MARKER
    thinking = [{"type": "thinking", "thinking": words(2, n), "signature": "c2ln"} for n in range(thoughts)]
    body["messages"].append({"role": "assistant", "content": [text("Let me see."), *thinking]})
    (breakpoint,) = last(calls(body))["breakpoints"]
    assert breakpoint["path"] == "messages[1].content[0]"


@pytest.mark.parametrize("first_bytes", [(5, 60), (60, 5)])
def test_of_two_overlapping_writers_the_first_to_answer_makes_the_prefix_readable(first_bytes):
    log = [call(start, plain_chat(HANDBOOK, words(3, start + 1)), url=OPENAI) for start in (0, 2, 20)]
    for record, seconds in zip(log, first_bytes, strict=False):
        record["first_byte_at"] = at(seconds)
    assert [one["outcome"] for one in report(log)["requests"]] == ["miss", "miss", "hit"]


def test_a_failed_request_is_as_large_as_the_same_prompt_was_billed():
    failed = call(10, chat(1), {"type": "error", "error": {"type": "overloaded_error"}}, status=529)
    request = last([call(0, chat(1), claude_bill(0, 9000, plain=0)), failed])
    assert request["outcome"] == "failed"
    assert request["predicted"] == {"input": pytest.approx(9000, rel=0.01), "read": 0, "write": 0}
