"""What a difference is called, and how what varies is described."""

import json

import pytest

from samples.providers import MARKER
from tests.making import HANDBOOK, ask, calls, chat, history, last, report, text, tools, words

LINES = words(12, 5).split("\n")
OPENING = f"{words(2, 6)}\n"


def in_the_history(old, new):
    """The second turn of a conversation whose first message was sent as `old` and then as `new`."""
    turns = [history(turn, lines=20) for turn in (3, 4)]
    for messages, value in zip(turns, (old, new), strict=True):
        messages[2]["content"] = [text(value)]
    return last(calls(*(chat(0, messages=messages) for messages in turns)))


def lines(*places):
    return OPENING + "\n".join(LINES[place] for place in places)


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (lines(0, 1, 2, 3, 4), lines(1, 2, 3, 4, 5), "window_slid"),
        (lines(0, 1, 2, 3, 4), lines(1, 2, 3, 4), "removed"),
        (lines(0, 1, 2, 3, 4), lines(1, 3, 4, 5), "removed"),
        (lines(1, 2, 3, 4), lines(0, 1, 2, 3, 4), "inserted"),
        (lines(0, 1, 2, 3), lines(2, 1, 0, 3), "reordered"),
        (f"{HANDBOOK} Be brief.", f"{HANDBOOK} Be terse.", "edited"),
        (f"{HANDBOOK} Be  brief.", f"{HANDBOOK} Be brief.", "whitespace"),
        (f"{HANDBOOK} Be brief.", f"{HANDBOOK} Beware of dogs.", "edited"),
        (f"{OPENING}It is 09:30.", f"{OPENING}It is 09:31.", "volatile_value"),
    ],
    ids=range(9),
)
def test_a_change_is_named_and_placed_at_its_first_byte(old, new, change):
    request = in_the_history(old, new)
    assert request["change"] == change
    assert request["divergence"]["path"] == "messages[2].content[0].text"
    assert request["divergence"]["byte"] == next(at for at in range(len(old)) if old[at] != new[at])


@pytest.mark.parametrize(
    ("old", "new", "subject"),
    [
        ("one\ntwo", "one\r\ntwo", "line ends"),
        ("one\r\ntwo", "one\ntwo", "line ends"),
        ("a b", "a  b", "whitespace"),
        ("caf\u00e9", "cafe\u0301", "Unicode form"),
    ],
)
def test_line_ends_and_unicode_forms_are_told_from_other_spacing(old, new, subject):
    (reason,) = in_the_history(OPENING + old, OPENING + new)["reasons"]
    assert subject in reason["evidence"]


def with_notes(heading):
    return calls(*(chat(n, f"{heading}\n{words(4, 70 + n)}\n") for n in range(1, 7)))


@pytest.mark.parametrize("heading", ["Customer notes:", "# Notes", "<notes>"])
def test_a_passage_that_varies_is_named_by_its_heading(heading):
    found = report(with_notes(heading))
    ((variable,),) = [finding["varies"] for finding in found["findings"]]
    assert (variable["label"], variable["per"]) == (heading, "request")
    assert f"under `{heading}`" in found["plan"][0]["change"]


def test_a_heading_is_log_text_and_so_is_redacted():
    assert "Zanzibar" not in json.dumps(report(with_notes("Zanzibar notes:"), redact=True))


@pytest.mark.parametrize(("budgets", "per"), [((1, 2, 3, 4), "conversation"), ((1, 2, 1, 2), "group")])
def test_a_setting_varies_per_conversation_unless_several_share_a_value(budgets, per):
    def body(turn, seed):
        schema = {"type": "object", "properties": {f"field_{budgets[seed]}": {"type": "string"}}}
        return chat(turn, seed=seed + 1, output_config={"format": {"type": "json_schema", "schema": schema}})

    found = report(calls(*(body(turn, seed) for turn in (1, 2, 3) for seed in range(4))))
    assert {variable["per"] for finding in found["findings"] for variable in finding["varies"]} == {per}


@pytest.mark.parametrize("shared", [1, 2, 3])
def test_a_missing_breakpoint_is_wanted_on_the_last_shared_block(shared):
    def body(seed):
        documents = [text(words(60, 20 + n)) for n in range(shared)]
        return ask([text(HANDBOOK, MARKER)], *documents, text(words(20, seed), MARKER))

    request = last(calls(body(1), body(2)))
    assert request["causes"] == ["no_breakpoint"]
    assert f"messages[0].content[{shared - 1}]" in request["reasons"][0]["evidence"]


def test_retrieved_text_varies_per_request_though_one_conversation_retrieves_the_same_twice():
    def body(seed, turn):
        retrieved = words(12, 100 * seed + (turn if seed > 2 else 0))
        return chat(turn, f"Retrieved:\n{retrieved}\n", seed)

    found = report(calls(*(body(seed, turn) for seed in range(1, 6) for turn in (1, 2, 3))))
    assert {variable["per"] for finding in found["findings"] for variable in finding["varies"]} == {"request"}


@pytest.mark.parametrize(("second", "change"), [((2, 1), "reordered"), ((2, 3), "removed"), ((3, 1), "inserted")])
def test_blocks_are_reordered_only_if_each_is_still_there(second, change):
    def body(turn, seeds):
        messages = history(turn, lines=20)
        messages[2]["content"] = [text(words(3, 50 + seed)) for seed in seeds]
        return chat(0, messages=messages)

    assert last(calls(body(3, (1, 2)), body(4, second)))["change"] == change


def test_a_setting_diverges_at_its_own_path_and_byte_zero():
    bodies = [chat(turn, tools=tools(), tool_choice={"type": kind}) for turn, kind in ((3, "auto"), (4, "any"))]
    divergence = last(calls(*bodies))["divergence"]
    assert (divergence["path"], divergence["byte"]) == ("tool_choice", 0)
