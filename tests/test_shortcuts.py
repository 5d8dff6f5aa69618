"""What is left out for speed changes no verdict, and the benchmarks' logs hold what they are said to."""

import gc
import math
import sys
from itertools import islice, repeat

import pytest

from benchmarks import workloads
from benchmarks.production import Product
from benchmarks.speed import USUAL
from inspector.basics.value import Thing, Value
from inspector.diagnosis.patterns import find_patterns
from inspector.fixes import edits, search, trials
from inspector.fixes.case import Case
from inspector.fixes.registry import candidates
from samples.providers import MARKER
from tests.making import (
    HANDBOOK,
    OPENAI,
    SAMPLES,
    analyse,
    ask,
    call,
    calls,
    openai_bill,
    plain_chat,
    report,
    text,
    words,
)


def first(log, count):
    return list(islice(log, count))


def judged(log):
    result = report(log)
    requests = [(one["outcome"], one["causes"], one["baseline"], one["lost_tokens"]) for one in result["requests"]]
    return requests, [(one["kind"], one["cause"], one["requests"]) for one in result["findings"]]


@pytest.mark.parametrize(
    ("name", "causes"),
    [("healthy agents", []), ("every request broken", ["changed"]), ("many short requests", ["expired"])],
)
def test_the_usual_workloads(name, causes):
    findings = report(first(USUAL[name](), 500 if "short" in name else 40))["findings"]
    assert sorted({one["cause"] for one in findings if one["lost_tokens"] > 100}) == causes


def test_the_production_workload_has_its_three_mistakes():
    changes = [one["change"] for one in report(first(Product().log(), 300))["findings"] if one["kind"] == "fault"]
    assert sorted(changes) == ["reordered", "volatile_value", "window_slid"]


def test_a_long_chain_is_folded_and_judged_as_if_it_were_not(monkeypatch):
    log = first(workloads.response_chain(), 90)
    for record in log[60:]:
        record["request"]["instructions"] = "Be brief.\n" + record["request"]["instructions"]
    for record in (log[45], log[60]):
        record["response"]["usage"]["input_tokens_details"]["cached_tokens"] = 0
    assert max(len(verdict.reading.call.prompt.blocks) for verdict in analyse(log).timeline) < 70
    folded = judged(log)
    assert [folded[0][at][1] for at in (44, 45, 60, 61)] == [[], ["unexplained"], ["changed"], []]
    monkeypatch.setattr("inspector.caches.stored._MOST_INHERITED", math.inf)
    assert len(analyse(log).timeline[-1].reading.call.prompt.blocks) == 180
    assert judged(log) == folded


def test_a_prompt_that_its_bill_shows_to_be_too_short_is_not_counted(monkeypatch):
    systems = [words(8, 1), words(8, 2), words(8, 1), HANDBOOK, HANDBOOK]
    bills = [(230, 0), (230, 0), (230, 0), (5200, 0), (5200, 5120)]
    log = [
        call(9 * at, plain_chat(system, words(1, at + 10)), openai_bill(*bill), OPENAI)
        for at, (system, bill) in enumerate(zip(systems, bills, strict=True))
    ]
    assert not analyse(log[:3]).diagnosis.store.countings.used
    quick = judged(log)
    monkeypatch.setattr("inspector.prompts.builder._was_too_short", lambda request: False)
    assert analyse(log[:3]).diagnosis.store.countings.used
    assert judged(log) == quick


def test_a_replay_stops_once_it_costs_too_much(monkeypatch):
    diagnosis = analyse(SAMPLES / "agent-broken.jsonl").diagnosis
    (family,) = diagnosis.families
    case = Case(diagnosis, family, find_patterns(diagnosis, family), lends=False)
    fixes = tuple(candidates(case)[:1])
    cost, replayed, replay = trials.Trials(case).run(fixes).cost, [], trials.replay
    monkeypatch.setattr(trials, "replay", lambda *given: replay(*given, on_step=lambda: replayed.append(1)))
    stopping = trials.Trials(case)
    assert stopping.under(0.7 * cost, fixes) is None and 0 < len(replayed) < len(case.calls) - 2
    assert stopping.under(cost, fixes) is None
    assert stopping.under(cost * 1.001, fixes).cost == cost


def test_stopping_early_changes_no_plan(monkeypatch):
    logs = [SAMPLES / "mixed.jsonl", SAMPLES / "sparse.jsonl", first(Product().log(), 150)]
    plans, summed = [report(log)["plan"] for log in logs], trials.Trials._summed
    monkeypatch.setattr(
        trials.Trials, "_summed", lambda self, one, fixes, _: summed(self, one, fixes, repeat(math.inf))
    )
    monkeypatch.setattr(search.FixSearch, "_is_plainly_needed", lambda *_: False)
    assert [report(log)["plan"] for log in logs] == plans


def test_the_replay_without_the_main_fix_stops_early(monkeypatch):
    stopped, summed = [], trials.Trials._summed

    def noting(self, replayed, fixes, limits):
        if not isinstance(result := summed(self, replayed, fixes, limits), trials.Trial):
            stopped.append([fix.name for fix in fixes])
        return result

    monkeypatch.setattr(trials.Trials, "_summed", noting)
    assert report(first(Product().log(), 300))["plan"][0]["fix"] == "move_volatile"
    assert any({"stable_order", "keep_history"} <= set(names) and "move_volatile" not in names for names in stopped)


def test_longer_lifetimes_are_not_replayed_where_nothing_expired(monkeypatch):
    monkeypatch.setattr(trials, "replay", None)
    costs = {one["name"]: one["cost_usd"] for one in report(first(USUAL["healthy agents"](), 40))["ttl_choices"]}
    assert costs["5m TTL"] < costs["1h TTL"] < costs["no caching"]


def test_longer_lifetimes_are_replayed_where_an_entry_out_of_reach_hides_one_that_expired():
    long, short = (
        ask([text(HANDBOOK, one)], text(words(8, 3), other)) for one, other in [(None, MARKER), (MARKER, None)]
    )
    result = report(calls(*[short, long, long, long, long] * 6, every=120))
    costs = {one["name"]: one["cost_usd"] for one in result["ttl_choices"]}
    assert all("expired" not in one["causes"] for one in result["requests"]) and costs["1h TTL"] < costs["5m TTL"]


def test_a_breakpoint_for_which_there_is_no_room_changes_nothing():
    long = [text(words(60, seed), MARKER) for seed in range(4)]
    (verdict,) = analyse(calls(ask([*long[:2], text("Be brief."), long[2]], long[3]))).timeline
    assert edits.mark(verdict.reading.call, 3) is verdict.reading.call


def test_an_analysis_that_is_dropped_leaves_none_of_its_untracked_objects():
    def instances_left():
        report(first(Product().log(), 100))
        gc.collect()
        # Each instance holds a reference to its class.
        return {kind.__name__: sys.getrefcount(kind) for kind in (*Value.__subclasses__(), *Thing.__subclasses__())}

    before, after = instances_left(), instances_left()
    assert {name for name in after if after[name] > before[name]} <= {"Mark"}  # a bounded cache shares these
