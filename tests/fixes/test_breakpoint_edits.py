"""What a fix must leave alone when it adds or drops a breakpoint."""

import pytest

from samples.providers import MARKER
from tests.making import HANDBOOK, HOUR, ask, call, calls, mended_log, report, text, words


def fixes(log):
    return [step["fix"] for step in report(log)["plan"]]


@pytest.mark.parametrize(("marker", "gap"), [(MARKER, 10), (HOUR, 1200)])
def test_a_breakpoint_whose_entry_another_family_reads_is_left_as_it_is(marker, gap):
    tool = {"name": "look_up", "description": HANDBOOK, "input_schema": {"type": "object"}} | marker

    def job(seed, delay):
        bodies = [ask([text(words(10, seed))], text(words(1, 10 * seed + n))) | {"tools": [tool]} for n in range(5)]
        return [call(200_000 * n + delay, body) for n, body in enumerate(bodies)]

    writers, readers = job(1, 0), job(2, gap)
    assert fixes(writers) == ["drop_breakpoints"]
    both = report(writers + readers)
    assert len(both["families"]) == 2
    assert [request["predicted"]["read"] > 0 for request in both["requests"]] == [False] * 5 + [True] * 5
    assert both["plan"] == []


@pytest.mark.parametrize(("marker", "every"), [(MARKER, 10), (HOUR, 1200)])
def test_a_new_breakpoint_lives_as_long_as_the_one_that_it_replaces(marker, every):
    log = calls(*(ask([text(HANDBOOK)], text(words(20, seed), marker)) for seed in range(1, 9)), every=every)
    assert fixes(log) == ["add_breakpoint"]
    for seed, record in enumerate(mended_log(log), 1):
        assert record["request"] == ask([text(HANDBOOK, marker)], text(words(20, seed)))
