"""Where a bill places a read and a write, when the estimate is off or the log lacks something."""

from random import Random

import pytest

from samples.providers import MARKER
from tests.caches.test_against_billers import SCHEMES, WORDS_ARE_TOKENS
from tests.making import (
    HANDBOOK,
    OPENAI,
    analyse,
    ask,
    call,
    chat,
    claude_bill,
    openai_bill,
    openai_chat,
    report,
    text,
    verdicts,
    words,
)


def billed(scheme, seed, folder, scale=0.5, hidden=()):
    rules = folder / "rules.toml"
    rules.write_text(WORDS_ARE_TOKENS.replace("0.5", str(scale)))
    sent = enumerate(SCHEMES[scheme](Random(seed)))
    log = [call(at, body, None if n in hidden else usage, url="") for n, (at, body, _, usage) in sent]
    requests = report(log, rules=rules)["requests"]
    return [(item["outcome"], item["causes"]) for item in requests], [item["lost_tokens"] for item in requests]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scheme", SCHEMES)
def test_billed_verdicts_do_not_depend_on_the_scale_of_the_estimate(tmp_path, scheme, seed):
    outcomes, lost = billed(scheme, seed, tmp_path)
    for scale in (0.42, 0.58):
        assert billed(scheme, seed, tmp_path, scale) == (outcomes, pytest.approx(lost, abs=3))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scheme", SCHEMES)
def test_verdicts_are_the_same_when_every_other_bill_is_missing(tmp_path, scheme, seed):
    outcomes, lost = billed(scheme, seed, tmp_path)
    assert billed(scheme, seed, tmp_path, hidden=range(0, 25, 2)) == (outcomes, pytest.approx(lost, abs=128))


def reach(log):
    """The share of the last request's estimated tokens that lies in front of the end of its read."""
    reading = analyse(log).timeline[-1].reading
    return reading.use.reach / reading.call.prompt.tokens


def thirds(*markers):
    return ask([text(words(100, n), marker) for n, marker in enumerate(markers)], text("Why?"))


def test_a_read_from_before_the_log_ends_at_the_nearest_breakpoint():
    body = thirds(MARKER, MARKER, MARKER)
    assert reach([call(0, body, claude_bill(3300, 5700))]) == pytest.approx(1 / 3, abs=0.01)
    assert reach([call(0, body, claude_bill(5700, 3300))]) == pytest.approx(2 / 3, abs=0.01)


def test_a_read_far_from_any_breakpoint_stays_where_the_bill_puts_it():
    assert reach([call(0, thirds(None, None, MARKER), claude_bill(3000, 6000))]) == pytest.approx(1 / 3, abs=0.001)


def test_a_read_of_an_earlier_billed_size_ends_at_that_entry_whatever_the_estimate():
    first = call(0, thirds(MARKER, None, None), claude_bill(0, 6000, 3000))
    second = call(9, thirds(MARKER, MARKER, MARKER), claude_bill(6000, 3000))
    assert reach([first, second]) == pytest.approx(1 / 3, abs=0.01)


@pytest.mark.parametrize(("read", "share"), [(3000, 1 / 6), (7500, 2 / 3)])
def test_a_read_beside_a_billed_entry_is_placed_between_the_sizes_that_are_known(read, share):
    first = call(0, thirds(MARKER, None, None), claude_bill(0, 6000, 3000))
    second = call(9, thirds(MARKER, None, None), claude_bill(read, 0, 9000 - read))
    assert reach([first, second]) == pytest.approx(share, abs=0.01)


def test_a_write_that_stopped_early_leaves_no_entry_behind_it():
    body = thirds(MARKER, None, MARKER)
    log = [call(0, body, claude_bill(0, 3000, 6000)), call(9, body)]
    assert report(log)["requests"][1]["predicted"]["read"] == 3000


def test_an_entry_near_the_minimum_that_was_not_read_was_too_short():
    body = ask([text(words(28), MARKER)], text(words(100, 1)))
    log = [call(0, body), call(9, body, claude_bill(0, 0, 4900))]
    assert "unexplained" not in verdicts(log)[1]


def test_markers_that_a_log_dropped_take_the_ttl_of_the_bill():
    def second(**usage):
        bills = claude_bill(0, 7800, **usage), claude_bill(0, 8400, **usage)
        return verdicts([call(1000 * n, chat(n + 1, marker=None), bills[n]) for n in (0, 1)])[1]

    assert second() == "miss expired"
    assert second(cache_creation={"ephemeral_1h_input_tokens": 7800}) == "miss unexplained"


@pytest.mark.parametrize(("read", "outcome"), [(5888, "hit"), (5248, "partial unexplained")])
def test_a_whole_earlier_prompt_has_a_billed_size_and_so_no_margin(read, outcome):
    log = [
        call(0, openai_chat(1), openai_bill(6000, 0), OPENAI),
        call(9, openai_chat(9), openai_bill(12000, read), OPENAI),
    ]
    assert verdicts(log)[1] == outcome


@pytest.mark.parametrize(("read", "outcome"), [(5248, "hit"), (2048, "partial unexplained")])
def test_the_inside_of_a_prompt_has_the_margin_of_an_estimate(read, outcome):
    def body(n):
        return openai_chat(1) | {
            "messages": [{"role": "system", "content": HANDBOOK}, {"role": "user", "content": words(200, n)}]
        }

    log = [call(0, body(1), openai_bill(12000, 0), OPENAI), call(9, body(2), openai_bill(12000, read), OPENAI)]
    assert verdicts(log)[1] == outcome
