"""A turn is tied to the one before it, however its history was rewritten."""

import json

import pytest

from inspector.reports.markdown import markdown_report
from tests.making import HANDBOOK, OPENAI, analyse, calls, chat, history, report, said, words


def numbered(messages, first):
    return [said(one["role"], f"{first + at}. {one['content'][0]['text']}") for at, one in enumerate(messages)]


def baselines(result):
    return [request["baseline"] for request in result["requests"]]


def spoken(*messages):
    roles = [{"role": ("user", "assistant")[at % 2], "content": one} for at, one in enumerate(messages)]
    return {"model": "gpt-4.1", "messages": [{"role": "system", "content": HANDBOOK}, *roles]}


@pytest.mark.parametrize("lines", [1, 8])
def test_new_numbers_on_every_message_do_not_hide_a_sliding_window(lines):
    def log(kept):
        return calls(*(chat(0, messages=numbered(history(turn, lines=lines)[-kept:], 1)) for turn in range(1, 15)))

    broken, mended = report(log(kept=11)), report(log(kept=99))
    assert baselines(broken) == [None, *range(1, 14)]
    assert {one["change"] for one in broken["findings"] if one["kind"] == "fault"} == {"window_slid", "volatile_value"}
    assert all(told in broken["plan"][0]["change"] for told in ("byte for byte", "Stop dropping"))
    saved = broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"]
    assert sum(step["saves_usd"] for step in broken["plan"]) == pytest.approx(saved, rel=0.1)


def test_a_window_over_restamped_questions_is_no_compaction():
    def body(turn):
        messages = history(turn)[-7:]
        messages[::2] = numbered(messages[::2], 100 * turn)
        return chat(0, messages=messages)

    assert not [one for one in report(calls(*map(body, range(1, 6))))["requests"] if "compacted" in one["causes"]]


def test_a_message_that_is_mostly_new_numbers_is_not_lost_whole():
    def body(turn):
        messages = history(turn + 1)
        messages[0] = said("user", " ".join(str(10**8 + 7919 * turn + at) for at in range(300)))
        return chat(0, messages=messages)

    result = report(calls(body(1), body(2)))["requests"]
    table = report(calls(chat(0, messages=body(1)["messages"][:1])))["requests"][0]["predicted"]["input"]
    rest = result[0]["predicted"]["input"] - table
    assert rest <= result[1]["lost_tokens"] < rest + 0.4 * (table - result[1]["predicted"]["read"])


def test_examples_that_differ_only_in_their_numbers_are_no_conversation():
    def body(seed):
        sums = [f"{words(2, 9)}\nWhat is {seed + at} times {at + 3}?" for at in (11, 22, 33)]
        return spoken(sums[0], f"It is {seed * 7}.", sums[1], f"It is {seed * 9}.", sums[2])

    (family,) = analyse(calls(*map(body, range(100, 600, 100)), url=OPENAI)).diagnosis.families
    assert not family.turns


def test_a_question_that_is_sent_twice_needs_its_marker_one_block_earlier():
    log = calls(*(chat(0, messages=[*history(turn), history(turn)[-1]]) for turn in range(1, 9)))
    assert "before the last block" in report(log)["plan"][0]["change"]


def with_rules(seed, turn, rules):
    *earlier, question = (one["content"][0]["text"] for one in history(turn, seed, lines=3))
    return spoken(*earlier, f"{rules}\n{question}")


def test_a_first_question_that_the_history_keeps_without_its_context_is_the_same_conversation():
    bodies = [with_rules(seed, turn, words(30, 10 * seed + turn)) for turn in (1, 2) for seed in (1, 2)]
    assert baselines(report(calls(*bodies, url=OPENAI)))[2:] == [1, 2]


@pytest.mark.parametrize("is_constant", [True, False])
def test_constant_text_that_every_turn_sends_behind_the_history_is_pointed_out(is_constant):
    bodies = [with_rules(1, turn, words(30, 7 + turn * (not is_constant))) for turn in range(1, 6)]
    analysis = analyse(calls(*bodies, url=OPENAI))
    told = "".join(markdown_report(analysis))
    assert not analysis.plan.steps
    assert ("of the input was sent before" in told, "The largest repeated text" in told) == (is_constant, is_constant)


def test_conversations_that_differ_only_in_an_order_number_are_not_taken_for_one():
    def body(order, turns):
        return spoken(*(f"About order {order}: {words(4, at + 1)}" for at in range(2 * turns - 1)))

    sampled = [body(1000 + 37 * at, turns) for at, turns in enumerate([2, 3, 4, 2, 5, 3])]
    (family,) = analyse(calls(*sampled, url=OPENAI)).diagnosis.families
    assert not family.turns


def with_results(rewritten):
    """An agent's steps. All tool results but the newest went through `rewritten`."""

    def body(steps):
        messages = spoken(words(3))["messages"]
        for step in range(steps):
            rows = [{"sku": line[:6], "note": line[7:], "sold": True} for line in words(30, step + 1).splitlines()]
            asked = {"id": f"call_{step}", "type": "function", "function": {"name": "find", "arguments": f'"{step}"'}}
            result = (json.dumps if step == steps - 1 else rewritten)(rows)
            messages += [
                {"role": "assistant", "tool_calls": [asked]},
                {"role": "tool", "tool_call_id": f"call_{step}", "content": result},
            ]
        return {"model": "gpt-4.1", "messages": messages}

    return report(calls(*map(body, range(7)), url=OPENAI))


@pytest.mark.parametrize("rewritten", [repr, lambda rows: json.dumps(rows, sort_keys=True)], ids=["repr", "sorted"])
def test_a_tool_result_that_comes_back_in_another_spelling_was_lost(rewritten):
    broken, mended = with_results(rewritten), with_results(json.dumps)
    (step,) = broken["plan"]
    assert step["fix"] == "keep_history" and baselines(broken) == [None, *range(1, 7)]
    assert step["hit_rate_after"] == pytest.approx(mended["summary"]["hit_rate"], abs=0.02)


def test_other_words_in_its_place_are_new_text():
    assert not with_results(lambda rows: json.dumps(rows).swapcase())["plan"]
