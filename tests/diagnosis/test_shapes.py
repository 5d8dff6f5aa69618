"""The same words give the same verdict in any shape, and what no finding takes still shows."""

import textwrap
from random import Random

import pytest

from inspector.reports.markdown import markdown_report
from samples.providers import MARKER
from tests.making import OPENAI, analyse, ask, call, calls, faults, plain_chat, report, text
from tests.prose import prose

RULES, NOTES = prose(1500, "rules"), prose(500, "notes")
FAULTS = {
    "a clock": lambda at: [NOTES, f"It is now 10:{at:02}:17.", RULES],
    "retrieved text": lambda at: [NOTES, prose(300, at), RULES],
    "a tenant's policy": lambda at: [prose(300, at % 4), RULES],
    "none": lambda at: [NOTES, RULES],
}


def gist(log):
    result = report(log)
    found = [(one["kind"], one["cause"], one["requests"]) for one in result["findings"]]
    return found, [step["fix"] for step in result["plan"]], sum(step["saves_usd"] for step in result["plan"])


def to_openai(systems):
    return calls(*[plain_chat(one, prose(30, ("asked", at))) for at, one in enumerate(systems)], url=OPENAI)


def to_claude(systems):
    bodies = [
        ask([*map(text, blocks[:-1]), text(blocks[-1], MARKER)], text(prose(30, ("asked", at))))
        for at, blocks in enumerate(systems)
    ]
    return calls(*bodies)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("width", [80, 300, 548, 692, 5000])
def test_the_width_of_the_lines_changes_no_finding(fault, width):
    parts = [FAULTS[fault](at) for at in range(12)]
    *wanted, saving = gist(to_openai([" ".join(own) for own in parts]))
    *found, own_saving = gist(to_openai(["\n".join(textwrap.fill(one, width) for one in own) for own in parts]))
    assert found == wanted and own_saving == pytest.approx(saving, rel=0.1)
    assert bool(saving) == (fault != "none")


@pytest.mark.parametrize("fault", FAULTS)
def test_joining_blocks_changes_no_finding(fault):
    parts = [FAULTS[fault](at) for at in range(12)]
    *wanted, saving = gist(to_claude(parts))
    *found, own_saving = gist(to_claude([["\n\n".join(own)] for own in parts]))
    assert found == wanted and own_saving == pytest.approx(saving, rel=0.05)


@pytest.mark.parametrize("words", [30, 90, 110, 400])
def test_a_value_on_every_line_is_one_fault(words):
    def knowledge(at):
        return "\n".join(f"[updated {at * 7 + line}s ago] {prose(words, line)}" for line in range(3000 // words))

    (finding,) = faults(to_openai(map(knowledge, range(10))))
    assert (finding["cause"], len(finding["requests"])) == ("changed", 9)


@pytest.mark.parametrize("seed", range(8))
def test_much_repeated_text_with_no_read_is_never_called_healthy(seed):
    rng, documents = Random(seed), [prose(400, ("document", at)) for at in range(14)]
    systems = [" ".join([prose(20, (seed, at)), *rng.sample(documents, 4)]) for at in range(12)]
    analysis = analyse(to_openai(systems))
    written = "".join(markdown_report(analysis))
    assert analysis.totals.read_tokens == 0 and analysis.totals.ceiling > 0.6
    assert "No losses" not in written and "The largest repeated text" in written


def test_text_that_is_all_new_has_a_ceiling_of_nothing():
    summary = report(to_openai([prose(1500, at) for at in range(8)]))["summary"]
    assert summary["ceiling"] < 0.02 and summary["lost_tokens"] == 0


def test_questions_that_open_alike_are_no_group():
    openings = ["Quick one.", "Please tell me this.", "I wonder.", "Help me here.", "One more thing."]
    asked = [f"{openings[at % 5] * (at % 5 < 1)} {prose(25, at)}" for at in range(20)]
    bodies = [ask("Be brief.", text(one), text(RULES, MARKER)) for one in asked]
    assert [step["fix"] for step in report(calls(*bodies))["plan"]] == ["move_volatile"]


def test_tenants_that_came_once_and_tenants_that_came_back_are_one_fault():
    tenants = [at % 4 if at % 3 else at + 4 for at in range(21)]
    log = to_claude([[f"You answer for shop {one}.\n{prose(90, one)}\n\n{RULES}"] for one in tenants])
    assert [step["fix"] for step in report(log)["plan"]] == ["best_layout"]


def test_a_document_that_only_early_requests_retrieved_is_no_release():
    retrieved = [[prose(150, "early")] * (at in (0, 3, 7)) + [prose(150, (at, 1))] for at in range(24)]
    found = report(to_openai(["\n---\n".join(own) + f"\n\n{RULES}" for own in retrieved]))["findings"]
    assert [one["kind"] for one in found] == ["fault"]


def test_two_variants_that_stay_warm_are_told_that_the_saving_does_not_grow():
    (finding,) = faults(to_claude([[f"{prose(100, at % 2)}\n\n{RULES}"] for at in range(20)]))
    assert "the saving will not grow" in finding["advice"]


def test_instructions_and_a_transcript_on_one_line():
    turns = [f"User: {prose(40, at)} Bot: {prose(60, -at - 1)}" for at in range(8)]
    bodies = [ask("Be brief.", text(" ".join([RULES, *turns[:count]]), MARKER)) for count in range(1, 9)]
    assert [step["fix"] for step in report(calls(*bodies))["plan"]] == ["split_turns"]


def test_a_clock_that_makes_a_fan_out_race_is_the_fault():
    def request(job, seconds, rank):
        system = [text(f"Now: 10:{job:02}:0{int(seconds)}\n{RULES}", MARKER)]
        body = ask(system, text(prose(2000, job // 2), MARKER), text(prose(30, (job, rank))))
        return call(60 * job + seconds, body)

    log = [request(job, 4 + rank / 100 if rank else 0, rank) for job in range(4) for rank in range(6)]
    result = report(log)
    assert [step["fix"] for step in result["plan"]] == ["move_volatile"]
    assert [(one["cause"], one["kind"]) for one in result["findings"]] == [("changed", "fault"), ("raced", "fault")]
