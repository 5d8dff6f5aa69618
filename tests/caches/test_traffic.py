"""The order in which requests are replayed, and times that are missing."""

from itertools import islice
from random import Random

import pytest

from benchmarks.workloads import response_chain
from tests.making import call, calls, chat, report, verdicts


def without_time(record, value):
    return {"timestamp": value, "url": record["url"], "request": record["request"]}


@pytest.mark.parametrize("missing", [None, 0, "1970-01-01T00:00:00Z", "soon"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_request_with_no_time_stands_between_its_neighbours_and_changes_no_figure(missing, place):
    log = calls(*(chat(n) for n in range(1, 6)))
    timed = report(log)
    log[place] = without_time(log[place], missing)
    result = report(log)
    assert (result["summary"], result["plan"], result["requests"][place]["start"]) == (timed["summary"], [], None)
    assert [item["baseline"] for item in result["requests"]] == [None, 1, 2, 3, 4]


def test_an_entry_last_used_at_an_unknown_time_is_not_called_expired():
    log = [call(0, chat(1)), without_time(call(0, chat(2)), None), call(9000, chat(3))]
    assert verdicts(log) == ["miss cold", "hit", "hit"]


def untimed_conversations():
    return [{"request": chat(turn, seed=seed)} for turn in range(1, 6) for seed in (1, 2, 3)]


def untimed_chain():
    return [{"request": one["request"], "response": one["response"]} for one in islice(response_chain(), 6)]


def notes_on_the_order(result):
    return [note for note in result["assumptions"] if "has no times" in note]


@pytest.mark.parametrize("log", [untimed_conversations, untimed_chain])
def test_a_file_without_times_that_runs_backwards_is_read_from_its_end(log):
    forwards, backwards = report(log()), report(log()[::-1])
    assert backwards["summary"] == forwards["summary"] and not backwards["findings"]
    assert not notes_on_the_order(forwards) and "read from its end" in notes_on_the_order(backwards)[0]


def test_a_jumbled_file_without_times_is_called_that():
    (note,) = notes_on_the_order(report(Random(1).sample(untimed_conversations(), 15)))
    assert "the findings can be wrong" in note


def test_a_user_who_went_back_a_turn_or_two_turns_no_file_round():
    assert not notes_on_the_order(report([{"request": chat(turn)} for turn in (4, 3, 2)]))


def test_times_outrank_the_order_of_turns():
    result = report(calls(*[chat(turn) for turn in (5, 4, 3, 2, 1)]))
    assert result["requests"][0]["causes"] == ["cold"] and not notes_on_the_order(result)
