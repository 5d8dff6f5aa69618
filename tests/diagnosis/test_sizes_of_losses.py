"""How many tokens are lost, where the bills or plain arithmetic say so."""

from copy import deepcopy

import pytest

from tests.making import (
    HANDBOOK,
    OPENAI,
    analyse,
    call,
    chat,
    claude_bill,
    last,
    openai_bill,
    plain_chat,
    report,
    words,
)
from tests.prose import prose
from tests.servers import rendered, served, turn


def test_a_request_loses_no_more_than_it_was_billed_for():
    log = [call(0, chat(1), claude_bill(0, 6000)), call(900, chat(1), claude_bill(0, 5500, plain=0))]
    assert last(log)["lost_tokens"] == 5500


def test_a_loss_is_no_larger_than_what_the_earlier_bill_held_beyond_the_read():
    def asked(seed):
        return plain_chat(f"{HANDBOOK}\nTicket {seed}\n{words(100, 7)}", "Hello.")

    bills = (9000, 0), (12_000, 7680)
    log = [call(10 * n, asked(n), openai_bill(total, read), OPENAI) for n, (total, read) in enumerate(bills)]
    assert last(log)["lost_tokens"] <= 9000 - 7680


def test_the_largest_repeat_is_one_text_and_not_all_that_its_request_repeats():
    def body(seed):
        parts = prose(60, seed), prose(200, 70), prose(200, 10 + seed), prose(100, 71)
        return plain_chat("Be brief.", "\n".join(parts))

    log = [call(10 * seed, body(seed), url=OPENAI) for seed in range(1, 9)]  # too short to cache, so nothing is lost
    repeat = analyse(log).largest_repeat
    assert repeat.tokens == pytest.approx(last(log)["predicted"]["input"] * 200 / 560, rel=0.1)


def test_a_server_that_truncates_is_found_though_one_turn_loses_next_to_nothing():
    def within_the_context(body):
        system, *others = body["messages"]
        return rendered({"messages": [system, *others[-5:]]})

    bodies = deepcopy([turn(n) for n in range(1, 8)])
    for body in bodies:
        for message in body["messages"][1:3]:
            message["content"] = "Hello."
    (finding,) = report(served(bodies, render=within_the_context))["findings"]
    assert finding["requests"] == [4, 5, 6, 7]  # from the fourth turn on, there are more than five messages


def test_a_form_with_a_value_every_few_words_is_not_new_text():
    def body(seed):
        fields = [f"{prose(12, at)[:36]} {seed}{seed}{seed} " for at in range(40)]
        return plain_chat("Be brief.", prose(40, "opening") + "".join(fields) + prose(40, "closing"))

    request = last([call(10 * seed, body(seed), url=OPENAI) for seed in (1, 2)])
    assert request["new_tokens"] < 0.2 * request["predicted"]["input"]  # the values are 3 bytes in 41
