"""What must hold for the money in any log."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from inspector.diagnosis.patterns import find_patterns
from inspector.fixes.case import Case
from inspector.fixes.trials import Trials
from tests.making import analyse, report
from tests.strategies import logs

ROUNDING = 1e-7


@given(logs(), st.sets(st.integers(0, 6)))
def test_no_cost_is_negative_and_no_saving_exceeds_the_cost(log, untimed):
    for index, record in enumerate(log):
        if index in untimed:
            del record["timestamp"], record["first_byte_at"]
    result = report(log)
    savings = [step["saves_usd"] or 0 for step in result["plan"]]
    assert all(saving >= 0 for saving in savings) and sum(savings) <= (result["summary"]["cost_usd"] or 0) + ROUNDING
    assert all(0 <= step["hit_rate_after"] <= 1 for step in result["plan"])
    assert all(choice["cost_usd"] >= 0 for choice in result["ttl_choices"])
    assert all(0 <= (item["lost_usd"] or 0) <= (item["cost_usd"] or 0) + ROUNDING for item in result["requests"])


@given(logs())
def test_the_replay_with_no_fix_is_the_log_as_it_happened(log):
    diagnosis = analyse(log).diagnosis
    for family in diagnosis.families:
        case = Case(diagnosis, family, find_patterns(diagnosis, family), lends=False)
        replayed = Trials(case).replayed(case.calls, ())
        assert [reading.tokens for reading in replayed] == [verdict.reading.tokens for verdict in case.verdicts]


@given(logs())
def test_a_longer_life_is_priced_without_a_replay_only_where_the_replay_agrees(log):
    quick = report(log)["ttl_choices"]
    with patch.object(Trials, "_changes_no_read", return_value=False):
        assert report(log)["ttl_choices"] == quick


@given(logs())
def test_the_faults_are_the_findings_that_the_plan_names_in_its_order(log):
    result = report(log)
    named = list(dict.fromkeys(finding for step in result["plan"] for finding in step["findings"]))
    assert [item["id"] for item in result["findings"] if item["kind"] == "fault"] == named
    assert [item["id"] for item in result["findings"]][: len(named)] == named
