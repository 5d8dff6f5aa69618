"""Usage is read another way only where a host's run of bills shows that."""

import pytest

from samples.providers import MARKER
from tests.making import HANDBOOK, ask, call, chat, claude_bill, openai_bill, report, text
from tests.servers import SERVER, turn

GROQ = "https://api.groq.com/openai/v1/chat/completions"


def totals(log):
    return [(item["billed"]["input"], item["is_predicted"]) for item in report(log)["requests"]]


def silent(total):
    return {"usage": {"prompt_tokens": total}}


def test_a_host_that_never_reports_a_zero_means_one_by_its_silence():
    bills = [silent(2000), openai_bill(2700, 2000), silent(3400)]
    assert totals([call(9 * n, turn(n + 1), bill, SERVER) for n, bill in enumerate(bills)])[2] == (3400, False)


@pytest.mark.parametrize(
    ("first", "more"), [(openai_bill(2000, 0), {}), (silent(2000), {"stream": True})], ids=["zero", "stream"]
)
def test_silence_is_no_miss_where_the_host_does_report_zeros_or_only_streams_are_silent(first, more):
    log = [call(0, turn(1, **more), first, SERVER), call(9, turn(2), openai_bill(2700, 2000), SERVER)]
    assert totals([*log, call(20, turn(3, **more), silent(3400), SERVER)])[2] == (3400, True)


def test_a_host_that_is_known_to_be_silent_on_a_miss():
    log = [call(9 * n, turn(n, model="openai/gpt-oss-120b"), silent(1300 + 700 * n), GROQ) for n in (1, 2)]
    assert (totals(log)[1], report(log)["summary"]["read_tokens"]) == ((2700, False), 0)


def test_writes_that_do_not_fit_in_the_input_show_that_none_is_inside_it():
    def bill(prompt, read, write):
        return {
            "usage": {"prompt_tokens": prompt, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
        }

    log = [call(0, chat(1), bill(3, 0, 7800)), call(9, chat(2), bill(8500, 7800, 600))]
    assert ([total for total, _ in totals(log)], totals(log[1:])[0][0]) == ([7803, 9100], 8500)


def test_reads_that_repeat_the_stated_input_are_inside_it():
    bills = [claude_bill(0, 0, 7900), claude_bill(7808, 0, 8500), claude_bill(8448, 0, 9100)]
    log = [call(9 * n, chat(n + 1, model="house-7b"), bill, SERVER) for n, bill in enumerate(bills)]
    assert [total for total, _ in totals(log)] == [7900, 8500, 9100]


@pytest.mark.parametrize(
    "question", [text("Summarise the linked file."), text(HANDBOOK.upper())], ids=["short", "as long"]
)
def test_a_true_bill_stands_whatever_the_estimate(question):
    plain = 7700 if len(question["text"]) > 99 else 9000
    log = [
        call(
            9 * n,
            ask([text(HANDBOOK, MARKER)], question, text(str(n))),
            claude_bill(7600 * bool(n), 7600 * (not n), plain),
        )
        for n in range(3)
    ]
    assert {total for total, _ in totals(log)} == {7600 + plain}


def test_reads_may_be_inside_the_input_while_writes_are_apart():
    bills = [claude_bill(0, 7800, 3), claude_bill(7800, 600, 7803), claude_bill(8400, 600, 8403)]
    log = [call(9 * n, chat(n + 1), bill, SERVER) for n, bill in enumerate(bills)]
    assert [total for total, _ in totals(log)] == [7803, 8403, 9003]


def test_one_large_input_beside_a_read_shows_no_convention():
    log = [call(0, chat(1), claude_bill(0, 7800)), call(9, chat(2), claude_bill(7800, 0, 9000))]
    assert totals(log)[1][0] == 16_800
