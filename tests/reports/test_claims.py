"""A report claims no more than its log shows."""

import re
from itertools import islice

import pytest

from benchmarks.workloads import response_chain
from inspector.reports.markdown import markdown_report
from inspector.tui.diff.model import RowKind
from inspector.tui.diff.prompts import PromptDiff
from inspector.tui.pair import Pair
from tests.making import HANDBOOK, MARKER, analyse, calls, chat, history, report, said, text, tools, words

DOUBT = "Only the last request shows this change."


def markdown(log):
    return "".join(markdown_report(analyse(log)))


def chain(turns):
    return list(islice(response_chain(), turns))


def test_a_saving_that_needs_two_changes_is_not_given_to_one():
    bodies = [chat(n, f"Queue position: {n}\n", tools=tools()[n % 5 :] + tools()[: n % 5]) for n in range(1, 6)]
    told = markdown(calls(*bodies))
    assert "its fix and the one before save" in told and "With the change before it, it saves" in told
    assert "its fix saves" not in told and "Each saving assumes" in told


def test_a_fix_that_mends_two_findings_shows_its_saving_once():
    def body(turn):
        messages = history(turn)[-7:]
        messages[::2] = [said("user", f"At {turn}: {one['content'][0]['text']}") for one in messages[::2]]
        return chat(0, messages=messages)

    headings = [line for line in markdown(calls(*map(body, range(1, 9)))).splitlines() if line.startswith("### ")]
    assert [("its fix saves" in line, "mends it too" in line) for line in headings] == [(True, False), (False, True)]


@pytest.mark.parametrize(
    ("heads", "is_in_doubt"),
    [
        (["Be terse."] * 5 + ["Be warm."], True),
        (["Be terse.", "Be warm.", "Be terse.", "Be warm."], False),
        (["Now: 2026-11-16T09:00:00Z", "Now: 2026-11-16T09:00:10Z"], False),
    ],
)
def test_an_edit_on_the_last_request_may_be_a_release(heads, is_in_doubt):
    log = calls(*(chat(turn, f"{head}\n") for turn, head in enumerate(heads, 1)))
    (finding,) = report(log)["findings"]
    what_to_do = markdown(log).partition("## What to do")[2].partition("##")[0]
    assert (finding["kind"], DOUBT in finding["advice"], DOUBT in what_to_do) == ("fault", is_in_doubt, is_in_doubt)


def test_an_inserted_line_is_shown_without_context_that_would_look_inserted_too():
    def body(turn):
        system = HANDBOOK[:3000].rpartition("\n")[0] + "\nThey are a member." * (turn % 2 == 0) + "\n" + words(200, 7)
        return chat(turn) | {"system": [text(system, MARKER)]}

    assert "```diff\n- \n+ They are a member.\n```" in markdown(calls(*map(body, range(1, 7))))


def test_nobody_is_told_to_leave_text_out_of_a_history_that_the_server_keeps():
    log = chain(6)
    for turn, record in enumerate(log):
        record["request"]["instructions"] = f"Queue position: {turn}\n" + record["request"]["instructions"]
        del record["response"]["usage"]
    advice = report(log)["findings"][0]["advice"]
    assert "The server will keep it" in advice and "Leave it out" not in advice


def test_a_stored_reply_without_usage_is_sized_by_its_text():
    def size(output):
        log = chain(2)
        for record in log:
            record["response"] = {"id": record["response"]["id"], "output": output}
        assert "no usage for the replies that the server keeps" in markdown(log)
        return analyse(log).timeline[-1].reading.tokens.input

    message = {"type": "message", "content": [{"type": "output_text", "text": "four " * 400}]}
    assert size([message, {"type": "function_call", "arguments": "x" * 400}]) - size([]) == 600


@pytest.mark.parametrize("turns", [10, 34, 70])
def test_a_healthy_turn_of_a_long_chain_only_adds_to_the_diff(turns):
    analysis = analyse(chain(turns))
    earlier, later = analysis.timeline[-2:]
    rows = PromptDiff(Pair(analysis, later, earlier, "baseline"), later.reading.prompt, True).rows()
    changed = [row for row in rows if row.differs]
    assert changed and all(row.left is None for row in changed)
    assert later.reading.prompt.is_folded == (turns > 10) and any(row.kind == RowKind.FOLD for row in rows)


def test_the_ttl_table_ends_with_the_plan_so_a_dearer_row_does_not_contradict_it():
    log = calls(*[chat(turn, f"Now: 10:0{turn}\n") for turn in range(1, 9)], every=900)
    written = "".join(markdown_report(analyse(log)))
    costs = dict(re.findall(r"\| (5m TTL|1h TTL|the plan) \| \$([\d.]+) \|", written))
    assert "use the `1h` TTL" in written and "can still pay in the plan" in written
    assert float(costs["the plan"]) < float(costs["5m TTL"]) < float(costs["1h TTL"])
