"""What makes a finding a fault, and what makes it expected."""

import json

import pytest

from samples.providers import MARKER
from tests.making import (
    HANDBOOK,
    OPENAI,
    SAMPLES,
    ask,
    call,
    calls,
    chat,
    claude_bill,
    conversation,
    faults,
    history,
    plain_chat,
    report,
    said,
    text,
    tools,
    verdicts,
    words,
)


def kinds(log):
    return [(item["kind"], item["cause"]) for item in report(log)["findings"]]


def test_the_mixed_sample_has_its_two_mistakes_first_and_its_meant_changes_are_expected():
    result = report(SAMPLES / "mixed.jsonl")
    found = [(item["kind"], item["cause"], item["path"]) for item in result["findings"]]
    assert found[:2] == [("fault", "changed", "system[0].text"), ("fault", "changed", "tools")]
    assert {("expected", "changed", "system[0].text"), ("expected", "compacted", "messages")} < set(found)
    assert [step["findings"] for step in result["plan"][:2]] == [[item["id"]] for item in result["findings"][:2]]
    assert "It blocked a read on 30 of 31 requests" in result["findings"][0]["evidence"]


@pytest.mark.parametrize("new_from", [(5, 6, 7, 8, 9), (4, 6, 7, 8, 9)], ids=["at once", "rolling"])
def test_a_release_is_expected_whatever_a_fix_would_win(new_from):
    heads = {seed: "Be kind.\n" if seed in new_from else "Be brief.\n" for seed in range(1, 10)}
    log = [item for seed, head in heads.items() for item in conversation(seed, 3, head, 70 * seed)]
    assert (kinds(log), report(log)["plan"]) == ([("expected", "changed")], [])


def test_new_text_that_no_later_request_keeps_is_no_release():
    assert kinds(calls(chat(1, "Be brief.\n"), chat(2, "Be kind.\n"))) == [("fault", "changed")]


def test_a_mode_that_each_conversation_switches_is_no_release():
    log = [
        call(50 * seed + 9 * n, chat(n, "Mode: verified\n" if n > 2 else "Mode: guest\n", seed))
        for seed in range(1, 5)
        for n in range(1, 6)
    ]
    assert kinds(log) == [("fault", "changed")]


def test_a_new_tool_is_a_release_but_tools_that_each_conversation_loads_are_not():
    def log(has_more):
        return [
            call(70 * seed + 9 * n, chat(n, seed=seed, tools=tools()[: 4 + has_more(seed, n)]))
            for seed in range(1, 7)
            for n in range(1, 5)
        ]

    assert kinds(log(lambda seed, n: seed > 3)) == [("expected", "changed")]
    assert kinds(log(lambda seed, n: n > 2)) == [("fault", "changed")]


def test_a_setting_that_changes_once_for_good_is_expected():
    log = calls(*(chat(n, tool_choice={"type": "any" if n > 3 else "auto"}) for n in range(1, 8)))
    assert kinds(log) == [("expected", "setting_changed")]


@pytest.mark.parametrize("kept", [0, 4], ids=["all replaced", "recent turns kept"])
def test_a_summary_is_a_compaction(kept):
    def messages(n):
        return history(n) if n < 7 else [said("user", f"Summary: {words(5, 31)}"), *history(n)[13 - kept :]]

    log = calls(*(chat(0, messages=messages(n)) for n in range(1, 10)))
    assert (kinds(log), verdicts(log)[6].split()[1:]) == ([("expected", "compacted")], ["compacted"])


def test_a_summary_that_is_written_anew_on_every_turn_is_a_fault():
    def messages(n):
        return [said("user", f"Summary: {words(5, 31 + n)}"), *history(n, lines=30)[2 * n - 7 :]]

    log = calls(*(chat(0, messages=messages(n) if n > 3 else history(n, lines=30)) for n in range(1, 11)))
    assert set(kinds(log)) == {("fault", "changed")}


def test_history_that_the_server_says_it_cleared_is_a_compaction():
    cleared = claude_bill(5000, 300) | {"context_management": {"applied_edits": [{"type": "clear_tool_uses"}]}}
    log = [call(0, chat(5), claude_bill(0, 7500)), call(9, chat(6), cleared)]
    assert kinds(log) == [("expected", "compacted")]


def test_trimming_rarely_in_large_steps_is_expected():
    log = calls(*(chat(0, messages=history(n, lines=30)[20 * (max(n - 3, 0) // 10) :]) for n in range(1, 30)))
    assert kinds(log) == [("expected", "changed")]


def test_a_gap_that_no_ttl_pays_for_is_expected():
    log = conversation(1, 8) + conversation(2, 8, start=90_000)
    assert kinds(log) == [("expected", "expired")]


@pytest.mark.parametrize(("turns", "kind"), [(5, "fault"), (400, "expected")])
def test_a_fix_has_to_win_one_percent_of_the_familys_cost(turns, kind):
    bodies = [plain_chat(f"Now: 10:0{n}\n" * (n in (1, 3)) + HANDBOOK, f"Order {n}?") for n in range(turns * 2)]
    assert kinds(calls(*bodies, url=OPENAI)) == [(kind, "changed")]


@pytest.mark.parametrize(("lines", "found"), [(2, 0), (6, 1)])
def test_moving_text_has_to_win_a_hundred_tokens(lines, found):
    bodies = [
        ask([text(words(40), MARKER), text(f"Now: 10:0{n}\n{words(lines, 3)}", MARKER)], text("Why?")) for n in range(9)
    ]
    assert sum(item["cause"] == "changed" for item in faults(calls(*bodies))) == found


def test_a_model_without_a_price_is_judged_by_its_tokens():
    bodies = [plain_chat(f"Now: 10:0{n}\n{HANDBOOK}", "Why?", model="llama-3.3-70b") for n in range(4)]
    result = report(calls(*bodies, url="http://localhost:8000/v1/chat/completions"))
    assert [(step["fix"], step["saves_usd"]) for step in result["plan"]] == [("move_volatile", None)]


def test_a_bill_against_the_rules_is_unexplained():
    assert kinds([call(9 * n, chat(1), claude_bill(0, 7800)) for n in range(3)]) == [("unexplained", "unexplained")]


def test_a_breakpoint_that_nothing_reads_stands_on_a_finding_and_on_no_request():
    result = report(calls(*(ask([text(HANDBOOK, MARKER)], text(words(90, n), MARKER)) for n in range(1, 5))))
    (finding,) = result["findings"]
    assert (finding["cause"], finding["path"], finding["lost_tokens"]) == ("never_read", "messages[0].content[0]", 0)
    assert finding["lost_usd"] == result["plan"][0]["saves_usd"] > 0
    assert [item["causes"] for item in result["requests"]] == [["cold"], [], [], []]


def test_an_expiry_takes_the_tokens_before_a_change_does():
    log = [call(0, chat(1, "Now: 10:00\n")), call(400, chat(2, "Now: 10:06\n"))]
    lost = {item["cause"]: item["lost_tokens"] for item in report(log)["findings"]}
    assert lost["expired"] > 7000 and lost.get("changed", 0) == 0


def test_a_difference_that_the_cache_read_through_is_no_cause():
    log = calls(chat(1, "Shop: A\n"), chat(1, "Shop: B\n", seed=2), chat(1, "Shop: A\n", seed=3))
    assert verdicts(log)[2] == "hit"


def test_an_id_names_the_fault_and_none_of_its_values():
    def ids(label, first):
        return [item["id"] for item in faults(calls(*(chat(n, f"{label}: {first + n}\n") for n in range(1, 5))))]

    other_feature = calls(*(chat(n) | {"system": [text(f"Step: {n}\n{words(200, 8)}", MARKER)]} for n in range(1, 5)))
    assert ids("Step", 0) == ids("Step", 50) != [item["id"] for item in faults(other_feature)]


def test_a_steps_before_and_after_are_pieces_of_a_request():
    (step,) = report(calls(*(chat(n, f"Queue position: {n}\n") for n in range(1, 5))))["plan"]
    before, after = json.loads(step["before"]), json.loads(step["after"])
    assert "Queue position:" in before["system"][0]["text"] and "Queue" not in after["system"][0]["text"]
    (moved,) = after["messages"][0]["content"]
    assert moved["text"].startswith("Queue position:") and set(moved) == {"type", "text"}


@pytest.mark.parametrize(("together", "kind"), [(2, "expected"), (5, "fault")])
def test_a_race_is_a_fault_only_if_chance_would_not_give_it(together, kind):
    starts = [n / 10 for n in range(together)] + [40 * n for n in range(1, 12)]
    assert kinds([call(at, ask([text(HANDBOOK, MARKER)], text(f"{at}?"))) for at in starts]) == [(kind, "raced")]
