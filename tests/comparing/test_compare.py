"""Fixed, new and remaining, between logs and saved reports."""

import gzip
import json
from pathlib import Path

import pytest

from inspector import InputError, analyse, compare
from samples.providers import MARKER
from tests.making import BROKEN, HANDBOOK, SAMPLES, call, calls, chat, jsonl, run, text, tools, words

SAVED = Path(__file__).with_name("saved")
MIXED = SAMPLES / "mixed.jsonl"


def traffic(head="", shuffles=False, seed=1, handbook=HANDBOOK, turns=6):
    def body(n):
        own = tools()[n % 5 :] + tools()[: n % 5] if shuffles else tools()
        return chat(n, seed=seed, tools=own) | {"system": [text(head.format(n * seed) + handbook, MARKER)]}

    return calls(*map(body, range(1, turns + 1)))


def statuses(old, new, **options):
    return sorted((one.status, one.path) for one in compare(old, new, **options).findings if one.kind == "fault")


QUEUE, SYSTEM = "Queue position: {}\n", "system[0].text"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (traffic(), [("fixed", SYSTEM)]),
        (traffic(QUEUE, seed=7, turns=9), [("remaining", SYSTEM)]),
        (traffic(QUEUE, shuffles=True), [("new", "tools"), ("remaining", SYSTEM)]),
        (traffic("Open tickets: {}\n"), [("fixed", SYSTEM), ("new", SYSTEM)]),
        (traffic(QUEUE, handbook=f"{HANDBOOK}\n{'A longer line. ' * 30}"), [("remaining", SYSTEM)]),
    ],
    ids=["mended", "other traffic", "one more", "another slot", "edited prompt"],
)
@pytest.mark.parametrize("redact", [False, True])
def test_against_a_saved_report(tmp_path, new, expected, redact):
    analyse(traffic(QUEUE), redact=redact).save(tmp_path / "accepted.json")
    assert statuses(tmp_path / "accepted.json", new) == expected == statuses(traffic(QUEUE), new)


def test_the_same_fault_in_a_second_feature_is_new():
    other = [record | {"account": "b"} for record in traffic(QUEUE, handbook=words(200, 9) + "!" * 99)]
    other = [record | {"request": record["request"] | {"tools": []}} for record in other]
    assert statuses(traffic(QUEUE), traffic(QUEUE) + other) == [("new", SYSTEM), ("remaining", SYSTEM)]
    (finding,) = compare(traffic() + other, traffic()).findings
    assert (finding.status, finding.not_sent) == ("fixed", True)
    assert not compare(traffic(QUEUE), traffic()).findings[0].not_sent


def test_the_forecast_covers_the_steps_that_were_made():
    comparison = compare(traffic(QUEUE, shuffles=True), traffic())
    forecast, new = comparison.forecast, comparison.new
    assert (forecast.steps, forecast.is_made, forecast.hit_rate) == (2, True, pytest.approx(new.hit_rate, abs=0.01))
    assert forecast.cost_per_request_usd == pytest.approx(new.cost_usd / new.requests, rel=0.02)
    assert not compare(traffic(QUEUE), traffic(QUEUE)).forecast.is_made


def test_a_step_is_not_forecast_without_the_one_that_it_builds_on():
    both = traffic(QUEUE, shuffles=True, turns=5)
    assert [step.joint_with_next for step in analyse(both).plan] == [True, False]
    assert not compare(both, traffic(QUEUE)).forecast.is_made
    only_the_first = compare(both, traffic(shuffles=True)).forecast
    assert (only_the_first.steps, only_the_first.hit_rate) == (1, pytest.approx(0))


def test_a_known_loss_is_new_as_a_fault_only_if_it_grew():
    def log(*gaps):
        return [call(sum(gaps[:n]), chat(1, seed=n + 1)) for n in range(len(gaps) + 1)]

    def status(old):
        return [
            one.status
            for one in compare(old, log(*[1500] * 10)).findings
            if (one.cause, one.kind) == ("expired", "fault")
        ]

    assert (status(log(*[9] * 9, 90_000)), status(log(*[90_000] * 10))) == (["new"], ["remaining"])


@pytest.mark.parametrize("saved", sorted(SAVED.iterdir()), ids=lambda path: path.stem)
def test_every_stored_report_opens_and_accepts_the_faults_of_its_own_log(saved):
    log, stored = MIXED if "mixed" in saved.name else BROKEN, json.loads(saved.read_text(encoding="utf-8"))
    comparison = compare(saved, log)
    assert {one.status for one in comparison.findings if one.kind == "fault"} == {"remaining"}
    assert stored["summary"].items() <= vars(comparison.old).items()
    assert comparison.forecast.hit_rate == pytest.approx(stored["plan"][-1]["hit_rate_after"])
    assert compare(log, saved).new_faults == ()


def test_a_fault_that_the_first_release_named_otherwise_is_not_both_fixed_and_new():
    saved = json.loads((SAVED / "agent-broken-0.1.0-redacted.json").read_bytes())
    saved["findings"][0]["change"] = "edited"
    assert statuses(saved, BROKEN) == [("remaining", "system[1].text")]


def test_a_key_that_a_saved_report_quotes_is_not_passed_on():
    saved, key = json.loads(analyse(BROKEN).report("json")), "sk-synthetic-not-a-key-0123"
    saved["findings"][0] |= dict.fromkeys(("title", "evidence", "advice"), f"It sends “{key}” first.")
    (fixed,) = [one for one in compare(saved, SAMPLES / "agent-mended.jsonl").findings if one.status == "fixed"]
    for told in (fixed.title, fixed.evidence, fixed.advice):
        assert told.startswith("It sends “sk-***") and "synthetic" not in told


def test_a_report_of_the_first_release_sees_a_fix_and_a_new_fault():
    saved = SAVED / "agent-broken-0.1.0-redacted.json"
    assert statuses(saved, SAMPLES / "agent-mended.jsonl") == [("fixed", "system[1].text")]
    assert ("new", "tools") in statuses(saved, traffic(QUEUE, shuffles=True))


@pytest.mark.parametrize(
    "resaved",
    [
        lambda report: json.dumps(report, sort_keys=True).encode(),
        lambda report: json.dumps(report, indent=4).replace("\n", "\r\n").encode("utf-16"),
        lambda report: gzip.compress(json.dumps(report).encode("utf-8-sig")),
    ],
    ids=["sorted", "utf-16", "gzip"],
)
def test_a_report_as_saved_and_piped(resaved):
    report = json.loads((SAVED / "agent-broken-with-ids.json").read_text(encoding="utf-8"))
    done = run("compare", "-", BROKEN, "--fail-on-new", "--format", "json", stdin=resaved(report))
    assert (done.returncode, json.loads(done.stdout)["findings"][0]["status"]) == (0, "remaining")


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (lambda saved: saved[:3000], {}, "cut short"),
        (lambda saved: saved.replace('"version": 1', '"version": 2'), {}, "not of version 1"),
        (lambda saved: saved.replace('"hit_rate"', '"rate"'), {}, "damaged at summary.hit_rate"),
        (lambda saved: saved, {"where": "family=F1"}, "cannot be filtered"),
    ],
)
def test_a_report_that_cannot_be_used(tmp_path, edit, options, message):
    (tmp_path / "a.json").write_text(edit((SAVED / "agent-broken-with-ids.json").read_text(encoding="utf-8")), "utf-8")
    with pytest.raises(InputError, match=message):
        compare(tmp_path / "a.json", BROKEN, **options)


def test_redaction_covers_the_text_of_a_saved_report():
    saved = SAVED / "agent-broken-with-ids.json"
    assert b"Working memory" in run("compare", saved, saved, "--format", "json").stdout
    assert b"Working memory" not in run("compare", saved, saved, "--format", "json", "--redact").stdout


def test_the_gate_fails_on_what_is_new_and_on_a_side_that_cannot_be_judged(tmp_path):
    def status(new, *options):
        return run("compare", BROKEN, "-", *options, stdin=jsonl(new)).returncode

    failed = [call(0, chat(1), status=500)]
    assert [status(traffic(QUEUE)), status(traffic(QUEUE), "--fail-on-new"), status(failed, "--fail-on-new")] == [
        0,
        1,
        1,
    ]
