"""The same JSON in another order is one fault with one fix, even where no line of it stays the same."""

import json
from random import Random

import pytest

from samples.providers import MARKER
from tests.making import HANDBOOK, OPENAI, ask, calls, chat, faults, plain_chat, report, said, text, words

ROWS = [{"sku": f"A{at}", "name": words(1, at)[:25], "price": 3 * at} for at in range(120)]


def with_keys_shuffled(value, rng):
    if isinstance(value, dict):
        return {key: with_keys_shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [with_keys_shuffled(item, rng) for item in value] if isinstance(value, list) else value


def with_rows_shuffled(rows, rng):
    return rng.sample(rows, len(rows))


def catalogue(rows, indent=None):
    return f"Catalogue:\n{json.dumps(rows, indent=indent)}\nAnswer from it."


def to_claude(systems):
    return calls(*[ask([text(system, MARKER)], text(words(2, at))) for at, system in enumerate(systems)])


def to_openai(systems):
    return calls(*[plain_chat(system, words(2, at)) for at, system in enumerate(systems)], url=OPENAI)


def in_the_first_message(texts):
    return calls(
        *[ask([text(HANDBOOK, MARKER)], text(one, MARKER), text(words(2, at))) for at, one in enumerate(texts)]
    )


@pytest.mark.parametrize("send", [to_claude, to_openai, in_the_first_message])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(("shuffled", "what"), [(with_keys_shuffled, "keys"), (with_rows_shuffled, "rows")])
def test_its_fix_saves_what_one_order_would(send, indent, shuffled, what):
    broken = report(send([catalogue(shuffled(ROWS, Random(at)), indent) for at in range(8)]))
    mended = report(send([catalogue(shuffled(ROWS, Random(0)), indent)] * 8))
    (finding,), (step,) = broken["findings"], broken["plan"]
    assert finding["title"].startswith(f"JSON {what} reordered") and len(finding["requests"]) == 7
    assert step["fix"] == "stable_order" and "keys sorted" in step["change"]
    assert ("lists in one order" in step["change"]) == (what == "rows")
    assert step["saves_usd"] == pytest.approx(broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"], rel=0.05)


@pytest.mark.parametrize("indent", [None, 2])
def test_it_is_found_in_front_of_a_question_in_the_same_text(indent):
    texts = [f"{catalogue(with_keys_shuffled(ROWS, Random(at)), indent)}\n{words(1 + at, at)}" for at in range(8)]
    finding, *_ = report(calls(*[plain_chat("Be brief.", one) for one in texts], url=OPENAI))["findings"]
    assert finding["title"] == "JSON keys reordered at messages[1].content" and len(finding["requests"]) == 7


def test_it_is_found_in_front_of_a_transcript_that_grows_in_the_same_text():
    texts = [f"{catalogue(with_keys_shuffled(ROWS, Random(at)))}\n{words(2 + 2 * at)}" for at in range(8)]
    finding, *_ = faults(calls(*[plain_chat("Be brief.", one) for one in texts], url=OPENAI))
    assert finding["title"] == "JSON keys reordered at messages[1].content" and len(finding["requests"]) == 7


def test_moving_a_timestamp_is_not_promised_the_saving_that_needs_both_fixes():
    def log(shuffled):
        return to_claude([f"Now: 10:00:0{at}\n{catalogue(shuffled(ROWS, Random(at)))}" for at in range(8)])

    first, second = report(log(with_keys_shuffled))["plan"]
    assert (first["fix"], first["joint_with_next"], second["fix"]) == ("stable_order", True, "move_volatile")
    assert second["hit_rate_after"] == pytest.approx(
        report(log(lambda rows, _: rows))["plan"][0]["hit_rate_after"], abs=0.01
    )


def test_rows_may_be_a_ranking():
    (finding,) = faults(to_claude([catalogue(with_rows_shuffled(ROWS, Random(at))) for at in range(4)]))
    assert "nothing to fix" in finding["advice"]


def test_it_is_found_within_a_conversation():
    log = calls(*[chat(turn, catalogue(with_keys_shuffled(ROWS, Random(turn)))) for turn in range(1, 6)])
    assert [step["fix"] for step in report(log)["plan"]] == ["stable_order"]


def test_an_order_that_changed_once_and_for_good_is_no_fault():
    before, after = (catalogue(with_keys_shuffled(ROWS, Random(seed))) for seed in (1, 2))
    assert not faults(to_claude([before] * 4 + [after] * 4))


def test_other_values_of_the_same_size_are_not_taken_for_another_order():
    prices = [
        [row | {"price": Random(at * 1000 + row["price"]).randrange(100, 999)} for row in ROWS] for at in range(6)
    ]
    assert "reordered" not in [one["change"] for one in report(to_claude(map(catalogue, prices)))["findings"]]


@pytest.mark.parametrize("repeats", [1, 2], ids=["always new", "each sent twice"])
def test_rows_are_found_inside_an_object_that_changes(repeats):
    objects = [json.dumps({"at": at, "rows": with_rows_shuffled(ROWS, Random(at))}) for at in range(8)]
    result = report(to_claude([f"Call {at}.{n}\n{one}" for at, one in enumerate(objects) for n in range(repeats)]))
    assert {step["fix"] for step in result["plan"]} == {"stable_order", "move_volatile"}
    assert result["plan"][-1]["hit_rate_after"] > 0.8


@pytest.mark.parametrize("send", [to_claude, to_openai])
def test_data_that_is_not_json_is_found_where_nothing_else_differs(send):
    (finding,) = faults(send([f"Catalogue: {with_keys_shuffled(ROWS, Random(at))!r}" for at in range(8)]))
    assert finding["title"].startswith("items reordered") and len(finding["requests"]) == 7


def test_it_is_found_in_a_tool_result_that_every_request_opens_with():
    def body(at):
        content = json.dumps(with_keys_shuffled(ROWS, Random(at)))
        used = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "load", "input": {}}]}
        result = {"type": "tool_result", "tool_use_id": "a", "content": content} | MARKER
        messages = [said("user", "Load it."), used, {"role": "user", "content": [result, text(words(2, at))]}]
        return chat(1) | {"messages": messages}

    (step,) = report(calls(*map(body, range(8))))["plan"]
    assert step["fix"] == "stable_order" and step["hit_rate_after"] > 0.85


def test_a_few_are_found_among_many_texts_of_other_sizes():
    others = [plain_chat(HANDBOOK, words(3, at)) for at in range(150)]
    for at in (31, 33, 35):
        others.insert(at, plain_chat(catalogue(with_keys_shuffled(ROWS, Random(at))), "Which?"))
    assert [len(finding["requests"]) for finding in faults(calls(*others, every=1, url=OPENAI))] == [2]
