"""Each cause, with its place and its loss."""

from random import Random

import pytest

from samples.providers import MARKER, at
from tests.making import (
    HANDBOOK,
    HOUR,
    OPENAI,
    SONNET,
    ask,
    call,
    calls,
    chat,
    claude_bill,
    history,
    last,
    openai_bill,
    report,
    text,
    tools,
    verdicts,
    words,
)


def changed(before, after):
    """The verdict when a line at the head of the system prompt changes."""
    return last(calls(chat(1, before), chat(2, after)))


def test_the_divergence_is_a_utf8_offset():
    result = changed("Café ☕ at 10:13:45\n", "Café ☕ at 10:14:02\n")
    assert result["divergence"]["path"] == "system[0].text"
    assert result["divergence"]["byte"] == len("Café ☕ at 10:1".encode())
    assert 4 <= result["divergence"]["token"] <= 14
    assert "`Café ☕ at 10:13:45` became `Café ☕ at 10:14:02`" in result["reasons"][0]["evidence"]


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("Today is Monday, March 2, 2026.\n", "Today is Tuesday, March 3, 2026.\n", "volatile_value"),
        ("Session 3f2a9c1e-77aa-4bd0\n", "Session b81d04aa-1c3e-49f2\n", "volatile_value"),
        ("Turn 9 of the task\n", "Turn 10 of the task\n", "volatile_value"),
        ("Be brief.\n", "Be brief. \n", "whitespace"),
        ("Be brief.\n", "Be brief.\r\n", "whitespace"),
        ("Caf\u00e9 rules\n", "Cafe\u0301 rules\n", "whitespace"),
        ("Be brief.\n", "Be\u00a0brief.\n", "whitespace"),
        ("Be brief.\nBe kind.\n", "Be kind.\nBe brief.\n", "reordered"),
        ('Plan: {"a": 1, "b": 2}\n', 'Plan: {"b": 2, "a": 1}\n', "reordered"),
        ("Skills: read, write\n", "Skills: write, read\n", "reordered"),
        ("Be brief.\n", "Be brief.\nBe kind.\n", "inserted"),
        ("Be brief.\nBe kind.\n", "Be brief.\n", "removed"),
        ("Answer in French.\n", "Answer in Polish.\n", "edited"),
    ],
)
def test_changes_are_named(before, after, change):
    result = changed(before, after)
    assert (result["outcome"], result["causes"], result["change"]) == ("miss", ["changed"], change)


def test_line_ends_that_change_throughout_are_found_without_any_shared_block():
    handbook = "\n".join(Random(at).randbytes(60).hex(" ", 4) for at in range(100))
    log = calls(*(ask([text(handbook.replace("\n", end), MARKER)], text(f"Why {end!r}?")) for end in ("\n", "\r\n")))
    assert last(log)["change"] == "whitespace"


def test_a_long_single_line_changed_at_both_ends():
    line = HANDBOOK.replace("\n", " ").replace(". ", " ").replace(",", "")
    result = last(calls(*(ask([text(f"Run {n} {line} end {n}", MARKER)], text(f"{n}?")) for n in (1, 2)), every=9))
    assert result["causes"] == ["changed", "no_breakpoint"]
    assert result["lost_tokens"] == pytest.approx(result["predicted"]["input"], rel=0.02)


def test_tools_that_swap_places_are_named():
    swapped = tools()
    swapped[1], swapped[3] = swapped[3], swapped[1]
    result = last(calls(chat(1, tools=tools()), chat(2, tools=swapped)))
    assert (result["change"], result["divergence"]["path"]) == ("reordered", "tools[1].name")
    assert "`warranty_status` where `check_stock` was" in result["reasons"][0]["evidence"]


def test_key_order_in_a_schema_counts():
    turned = tools()
    turned[2]["input_schema"] = dict(reversed(turned[2]["input_schema"].items()))
    result = last(calls(chat(1, tools=tools()), chat(2, tools=turned)))
    assert (result["change"], result["divergence"]["path"]) == ("reordered", "tools[2].input_schema")
    assert result["divergence"]["byte"] == len('{"')


@pytest.mark.parametrize(
    ("before", "after", "change", "path"), [(4, 5, "inserted", "tools[4]"), (5, 4, "removed", "tools")]
)
def test_the_last_tool_comes_or_goes(before, after, change, path):
    result = last(calls(chat(1, tools=tools()[:before]), chat(2, tools=tools()[:after])))
    assert (result["change"], result["divergence"]["path"]) == (change, path)


def test_a_sliding_window():
    result = last(calls(chat(5), chat(0, messages=history(6)[2:])))
    assert (result["outcome"], result["change"]) == ("partial", "window_slid")


def test_older_models_drop_thinking_and_the_advice_does_not_blame_the_code():
    messages = history(3)
    messages[1]["content"].insert(0, {"type": "thinking", "thinking": words(5, 3), "signature": "s"})
    messages[2]["content"] = [{"type": "tool_result", "tool_use_id": "a", "content": words(20, 4)}]
    for model, expected in (("claude-sonnet-4-5", "partial changed"), (SONNET, "hit")):
        log = calls(chat(0, messages=messages[:3], model=model), chat(0, messages=messages, model=model))
        assert verdicts(log)[1] == expected
        assert all("Your code changed nothing" in reason["advice"] for reason in last(log)["reasons"])


@pytest.mark.parametrize(
    ("setting", "outcome", "path"),
    [
        ({"model": "claude-sonnet-4-5"}, "miss", "model"),
        ({"speed": "fast"}, "miss", "speed"),
        ({"tool_choice": {"type": "any"}}, "partial", "tool_choice"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "partial", "thinking"),
        ({"output_config": {"effort": "low"}}, "partial", "output_config.effort"),
    ],
)
def test_settings_invalidate_their_part(setting, outcome, path):
    result = last(calls(chat(2), chat(3) | setting))
    assert (result["outcome"], result["causes"], result["divergence"]["path"]) == (outcome, ["setting_changed"], path)


def test_alternating_models_each_with_an_expired_entry_is_expiry_alone():
    bodies = [
        ask([text(HANDBOOK, MARKER)], text(f"{n}?"), model=m)
        for n, m in enumerate((SONNET, "claude-sonnet-4-5", SONNET))
    ]
    assert (
        verdicts([call(seconds, body) for seconds, body in zip((0, 395, 400), bodies, strict=True)])[2]
        == "miss expired"
    )


def test_no_marker_at_all():
    assert verdicts(calls(chat(1, marker=None), chat(2, marker=None)))[1] == "miss no_breakpoint"


def test_a_marker_only_on_a_block_whose_end_varies():
    result = last(calls(*(ask([text(f"{HANDBOOK}\nNow {n}", MARKER)], text(f"{n}?")) for n in (1, 2))))
    assert result["causes"] == ["no_breakpoint"]
    assert result["reasons"][0]["advice"].startswith("Split system[0]")


def test_the_minimum_depends_on_the_model():
    for model, expected in (("claude-haiku-4-5", "miss too_short"), (SONNET, "hit")):
        assert (
            verdicts(calls(*(ask([text(words(80), MARKER)], text(f"{n}?"), model=model) for n in (1, 2))))[1]
            == expected
        )


def test_a_verdict_near_the_minimum_says_that_it_is_an_estimate():
    assert "hangs on an estimate" in last(calls(ask([text(words(27), MARKER)], text("Why?"))))["caveats"][0]


@pytest.mark.parametrize(("added", "expected"), [(19, "hit"), (20, "partial lookback")])
def test_the_lookback_is_twenty_positions(added, expected):
    longer = history(1, lines=30)
    longer[0]["content"] += [text(f"note {n}") for n in range(added)]
    assert verdicts(calls(chat(0, messages=history(1, lines=30)), chat(0, messages=longer)))[1] == expected


def test_the_ttl_runs_from_the_start_of_the_request():
    result = last([call(0, chat(1), ended_at=at(200)), call(380, chat(2))])
    assert result["causes"] == ["expired"]
    assert "expired 1m 20s before this request" in result["reasons"][0]["evidence"]


def test_only_the_shorter_of_two_ttls_expires():
    bodies = [chat(turns) | {"system": [text(HANDBOOK, HOUR)]} for turns in (1, 2)]
    result = last(calls(*bodies, every=900))
    assert (result["outcome"], result["causes"], result["breakpoints"][0]["state"]) == ("partial", ["expired"], "read")


def test_a_fan_out_races():
    log = [call(start, ask([text(HANDBOOK, MARKER)], text(f"{start}?"))) for start in (0, 0.1, 0.9, 1.05)]
    assert verdicts(log) == ["miss cold", "miss raced", "miss raced", "hit"]


def test_every_cause_that_would_lose_by_itself_is_listed_and_the_loss_counts_once():
    result = report(calls(chat(1, "At 10:00\n"), chat(2, "At 10:09\n"), every=540))
    assert result["requests"][1]["causes"] == ["changed", "expired"]
    losses = {finding["cause"]: finding["lost_tokens"] for finding in result["findings"]}
    assert losses == {"expired": result["summary"]["lost_tokens"], "changed": 0}


def test_a_billed_miss_against_the_rules_is_unexplained():
    result = last([call(0, chat(1), claude_bill(0, 6000)), call(9, chat(2), claude_bill(0, 6500))])
    assert (result["causes"], result["predicted"]["read"], result["lost_tokens"]) == (["unexplained"], 6000, 6003)
    assert "ruled out are a change in the prefix" in result["reasons"][0]["evidence"]


def test_a_write_that_the_bill_denies_leaves_no_entry():
    result = report([call(0, chat(1), claude_bill(0, 0, 6000)), call(9, chat(2), claude_bill(0, 0, 6500))])["requests"]
    assert result[0]["breakpoints"][1]["denied_by_bill"]
    assert (result[1]["predicted"]["read"], result[1]["causes"]) == (0, ["unexplained"])
    assert "removes the marker" in result[1]["reasons"][0]["advice"]


def test_an_entry_written_outside_the_log_is_learnt_from_the_bill():
    bodies = [ask([text(HANDBOOK, MARKER)], text(f"{n}?")) for n in (1, 2)]
    result = report([call(0, bodies[0], claude_bill(5800, 0, 9)), call(9, bodies[1])])["requests"]
    assert (result[0]["outcome"], result[0]["baseline"], result[1]["predicted"]["read"]) == ("hit", None, 5800)


def test_markers_that_a_gateway_adds_are_inferred_from_the_bill():
    bills = (claude_bill(0, 6000), claude_bill(6000, 500))
    assert verdicts([call(9 * n, chat(n + 1, marker=None), bill) for n, bill in enumerate(bills)]) == [
        "miss cold",
        "hit",
    ]


def test_a_failed_call_writes_nothing_and_is_no_baseline():
    result = report([call(0, chat(1), status=429), call(9, chat(1))])
    assert [(item["outcome"], item["baseline"]) for item in result["requests"]] == [("failed", None), ("miss", None)]
    assert (result["summary"]["requests"], result["summary"]["failed"]) == (1, 1)


def test_one_fault_in_many_requests_is_one_finding():
    (finding,) = report(calls(*(chat(turns, f"Step {turns}\n") for turns in range(1, 7))))["findings"]
    assert (finding["change"], finding["path"], finding["requests"]) == (
        "volatile_value",
        "system[0].text",
        [2, 3, 4, 5, 6],
    )


def test_a_missing_breakpoint_does_not_hide_expiry():
    result = last(calls(chat(1, marker=None), chat(2, marker=None), every=9000))
    assert result["causes"] == ["no_breakpoint", "expired"]
    assert "Nothing to change" in result["reasons"][0]["advice"]


def test_a_fixed_instruction_behind_a_varying_document_is_a_loss():
    log = calls(*(ask([text(HANDBOOK, MARKER)], text(words(90, seed)), text(words(9, 99))) for seed in range(1, 6)))
    assert last(log)["causes"] == ["changed", "no_breakpoint"]


def test_a_log_that_cuts_prompts_rules_nothing_out():
    body = ask([text("Rules...[truncated]", MARKER), text(words(60), MARKER)], text("Why?"))
    result = last([call(seconds, body, claude_bill(0, 20_000)) for seconds in (0, 9)])
    assert "may leave out what changed" in result["reasons"][0]["evidence"]


def test_a_marker_under_the_minimum_does_not_hide_that_a_later_one_would_pay():
    bodies = [ask([text(words(20), MARKER), text(words(40, 1))], text(words(1, at + 2))) for at in range(5)]
    result = report([call(10 * at, body, claude_bill(0, 0, 1600)) for at, body in enumerate(bodies)])
    assert [(step["fix"], step["path"]) for step in result["plan"]] == [("add_breakpoint", "system[1]")]


def with_new_ids(turn):
    messages = [{"role": "system", "content": HANDBOOK}, {"role": "user", "content": words(3, 1)}]
    for step in range(turn):
        name = "call_" + "".join(Random(f"{turn} {step}").choices("abcdefgh", k=12))
        asked = {"id": name, "type": "function", "function": {"name": "read", "arguments": "{}"}}
        messages += [
            {"role": "assistant", "tool_calls": [asked]},
            {"role": "tool", "tool_call_id": name, "content": words(60, step + 2)},
        ]
    return {"model": "gpt-5", "messages": messages}


def test_tool_call_ids_that_are_made_anew_on_each_request_are_a_fault():
    result = report(calls(*map(with_new_ids, range(6)), url=OPENAI))
    assert [request["baseline"] for request in result["requests"]] == [None, 1, 2, 3, 4, 5]
    assert [(one["kind"], one["path"]) for one in result["findings"]] == [("fault", "messages[2].tool_calls[0].id")]


def test_new_ids_are_no_fault_where_the_bills_read_past_them():
    sizes = [5000 + 1500 * turn for turn in range(6)]
    bills = [openai_bill(size, (size - 1700) * bool(turn)) for turn, size in enumerate(sizes)]
    assert report([call(9 * at, with_new_ids(at), bill, OPENAI) for at, bill in enumerate(bills)])["findings"] == []


def test_a_request_that_drops_all_its_tools_differs_in_its_tools():
    bodies = [chat(turn, **{"tools": tools()} if turn != 3 else {}) for turn in range(1, 4)]
    assert last(calls(*bodies))["divergence"]["path"] == "tools"
