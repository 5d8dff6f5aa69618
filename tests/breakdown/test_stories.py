"""When a finding began, for whom, and the monthly figure that follows."""

from random import Random

import pytest

from inspector import analyse
from samples.providers import START
from tests.breakdown.traffic import RELEASED, day
from tests.making import MARKER, ask, call, chat, history, text

MONTH = 30 * 86400


def test_a_fault_that_came_with_a_release():
    result = analyse(day())
    (fault,) = result.faults
    assert fault.concentrated_in == {"release": ("v2",), "tenant": ("birch",)}
    assert (fault.began_mid_log, fault.has_stopped) == (True, False)
    assert fault.first_seen == START.timestamp() + RELEASED + 120
    before, since = (
        analyse(day(), where={"tenant": "birch", "release": name}).summary.hit_rate for name in ("v1", "v2")
    )
    assert (fault.hit_rate_before, fault.hit_rate_since) == (before, since)
    assert "It began at 10:32 UTC" in result.report() and "| 10:30 | finding 1 begins |" in result.report()


def test_it_is_projected_from_the_time_that_it_was_active():
    result = analyse(day())
    month, saving = result.projection_30_days, result.plan[0].saves_usd
    active = result.requests[-1].start - result.faults[0].first_seen
    assert month.saves_usd == pytest.approx(saving * MONTH / active)
    assert month.cost_usd - month.saves_usd == pytest.approx(
        (result.summary.cost_usd - saving) * MONTH / month.span_seconds
    )


@pytest.mark.parametrize(
    ("is_broken", "began", "stopped"),
    [(lambda tenant, at: True, False, False), (lambda tenant, at: 2000 < at < 4000, True, True)],
    ids=["always there", "rolled back"],
)
def test_any_other_fault_is_projected_from_the_whole_log(is_broken, began, stopped):
    result = analyse(day(is_broken))
    month, fault = result.projection_30_days, result.faults[0]
    assert (fault.began_mid_log, fault.has_stopped, fault.concentrated_in) == (began, stopped, {})
    assert month.saves_usd == pytest.approx(sum(step.saves_usd for step in result.plan) * MONTH / month.span_seconds)


def test_expiries_of_a_quiet_night_are_not_projected_over_the_day():
    starts = [60 * n for n in range(60)] + [3600 + 900 * n for n in range(1, 25)]
    result = analyse([call(at, chat(1, seed=n + 1)) for n, at in enumerate(starts)])
    month = result.projection_30_days
    assert (result.faults[0].cause, result.faults[0].began_mid_log) == ("expired", True)
    assert month.saves_usd == pytest.approx(sum(step.saves_usd for step in result.plan) * MONTH / month.span_seconds)


@pytest.mark.parametrize("seed", range(5))
def test_a_fault_that_hits_by_chance_is_concentrated_nowhere(seed):
    hit = {120 * n for n in Random(seed).sample(range(60), 6)}
    assert analyse(day(lambda tenant, at: at in hit)).faults[0].concentrated_in == {}


def test_a_fault_of_late_turns_does_not_begin_when_the_first_conversations_get_that_far():
    log = [
        call(30 * turn + seed, chat(0, messages=history(turn, seed)[-5:]))
        for turn in range(1, 9)
        for seed in range(1, 13)
    ]
    (fault,) = analyse(log).faults
    assert (fault.change, fault.began_mid_log) == ("window_slid", False)


def test_a_calm_start_that_is_shorter_than_a_later_lull_is_no_onset():
    heads = [0] * 15 + [*range(1, 60)] + [59] * 20 + [*range(60, 120)]
    result = analyse([call(9 * at, chat(1, f"Queue: {head}\n", at)) for at, head in enumerate(heads)])
    assert result.faults and "nothing shows that it is new" in result.report()


def test_among_many_findings_of_one_cause_none_gets_an_onset_or_a_label_by_chance():
    rng, log = Random(3), []
    for _ in range(120):
        system, at = [text(" ".join(["".join(rng.sample("abcdefghij", 6))] * 1500), MARKER)], 0
        for turn in range(30):
            at += rng.choices((60, 400), (3, 1))[0]
            labels = {name: f"{name}{rng.randrange(2)}" for name in ("pod", "zone", "plan")}
            log.append(call(at, ask(system, text(f"{turn}?")), labels=labels))
    expiries = [finding for finding in analyse(log).findings if finding.cause == "expired"]
    assert len(expiries) > 100
    assert not [one for one in expiries if one.began_mid_log or one.has_stopped]
    assert not [one for one in expiries if one.concentrated_in]
