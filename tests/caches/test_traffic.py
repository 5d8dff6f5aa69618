"""The order in which requests are replayed, and times that are missing."""

import pytest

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
