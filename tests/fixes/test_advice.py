"""Advice that has to follow the provider's rules, and the fixes that must not be offered."""

import pytest

from samples import shop
from samples.providers import MARKER
from tests.making import (
    HANDBOOK,
    HOUR,
    ask,
    assert_mends_as_forecast,
    call,
    calls,
    chat,
    claude_bill,
    history,
    mended_log,
    report,
    said,
    text,
    tools,
    words,
)
from tests.prose import prose


def plan(log):
    return {step["fix"]: step for step in report(log)["plan"]}


def test_a_keep_alive_call_asks_for_no_output():
    log = calls(*(chat(n) for n in range(1, 9)), every=400)
    assert '"max_tokens":0' in plan(log)["keep_alive"]["change"].replace(" ", "")


def test_breakpoints_that_a_gateway_adds_are_not_the_users_to_drop():
    bodies = [ask([text(words(200, seed))], text("Sum it up.")) for seed in range(1, 7)]
    assert plan([call(10 * n, body, claude_bill(0, 7500)) for n, body in enumerate(bodies)]) == {}


def test_the_part_of_the_newest_message_that_stays_is_split_off_and_marked():
    def body(n):
        messages = history(n, lines=30)
        messages[-1]["content"][0]["text"] += f"\n{words(60, 500 + n)}"
        return chat(0, messages=messages)

    log = calls(*map(body, range(1, 13)))
    assert list(plan(log)) == ["add_breakpoint"]
    kept, rest = mended_log(log)[3]["request"]["messages"][-1]["content"]
    assert kept == history(4, lines=30)[-1]["content"][0] | MARKER
    assert rest == text(f"\n{words(60, 504)}")


def test_the_hour_goes_on_the_system_prompt_alone_though_one_request_marks_nothing_else():
    bodies = [ask([text(HANDBOOK, MARKER)], text(words(100, seed), MARKER)) for seed in range(1, 7) for _ in "ab"]
    log = [call(1500 * (n // 2) + 10 * (n % 2), body) for n, body in enumerate(bodies)]
    log.append(call(7520, ask([text(HANDBOOK, MARKER)], text("Thanks."))))
    mended = mended_log(log)[0]["request"]
    assert (mended["system"], mended["messages"]) == ([text(HANDBOOK, HOUR)], bodies[0]["messages"])


def test_text_that_varies_leaves_deepseeks_system_prompt_since_its_tools_come_after_that():
    def body(turn, seed):
        messages = [{"role": one["role"], "content": one["content"][0]["text"]} for one in history(turn, seed)]
        system = {"role": "system", "content": f"{words(12, 100 + seed)}\n{HANDBOOK}"}
        return {"model": "deepseek-chat", "messages": [system, *messages], "tools": shop.openai_tools()}

    bodies = [body(turn, seed) for seed in range(1, 9) for turn in (1, 2)]
    log = calls(*bodies, url="https://api.deepseek.com/chat/completions")
    assert "in the first message" in plan(log)["best_layout"]["change"]
    assert {record["request"]["messages"][0]["content"].strip() for record in mended_log(log)} == {HANDBOOK}


def test_what_is_taken_out_of_a_schema_is_said_in_the_last_message():
    def body(n):
        schema = {"type": "object", "properties": {"order": {"type": "string", "enum": [f"A{n}", f"B{n}"]}}}
        return chat(n, output_config={"format": {"type": "json_schema", "schema": schema}})

    mended = mended_log(calls(*map(body, range(1, 9))))[4]["request"]
    assert mended["messages"][-1]["content"][-1]["text"] == 'enum of order: ["A5","B5"]'


def test_a_prefix_just_under_the_minimum_is_padded_until_it_is_read():
    log = calls(*(ask([text(words(22), MARKER)], text(words(1, seed))) for seed in range(1, 9)))
    assert list(plan(log)) == ["pad_prefix"]
    reads = [one["predicted"]["read"] for one in report(mended_log(log))["requests"]]
    assert all(1024 <= read < 1.2 * 1024 for read in reads[1:])
    assert_mends_as_forecast(log)


def test_user_messages_that_the_log_sent_apart_are_mended_apart():
    def body(n):
        messages = [said("user", words(2, 30)), said("user", words(2, 31)), said("user", words(2, 40 + n))]
        return ask([text(f"It is 09:{n:02}.\n{HANDBOOK}", MARKER)]) | {"messages": messages}

    for n, record in enumerate(mended_log(calls(*map(body, range(6))))):
        opening = [message["content"][0]["text"] for message in record["request"]["messages"]]
        assert opening == [words(2, 30), words(2, 31), words(2, 40 + n)]


def test_a_turn_that_is_put_back_into_the_history_is_sent_as_it_was():
    def body(n):
        messages = [said("user", words(2, 30)), *history(n, lines=30)]
        return chat(0, messages=messages if n < 4 else messages[:1] + messages[2 * n - 5 :])

    log = calls(*map(body, range(1, 10)))
    assert list(plan(log)) == ["keep_history"]
    whole = chat(0, messages=[said("user", words(2, 30)), *history(6, lines=30)])
    assert mended_log(log)[5]["request"] == whole


def test_a_top_level_marker_stays_on_the_body_when_something_else_is_mended():
    def body(n):
        own = tools()
        return chat(n, marker=None, tools=own[n % 3 :] + own[: n % 3]) | MARKER

    for n, record in enumerate(mended_log(calls(*map(body, range(1, 7)))), 1):
        assert record["request"]["cache_control"] == MARKER["cache_control"]
        assert record["request"]["messages"] == history(n)


def test_a_forecast_pays_the_hours_fee_only_between_the_read_and_the_last_hour_marker():
    def log(mended):
        def body(seed, turn):
            own = f"Be{' ' * (1 if mended else turn)}brief.\n{words(60, 100 + seed)}"
            return chat(turn, seed=seed) | {"system": [text(HANDBOOK, HOUR), text(own, HOUR)]}

        return calls(*(body(seed, turn) for seed in (1, 2, 3) for turn in (1, 2, 3, 4)))

    broken, mended = report(log(False)), report(log(True))
    saving = broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"]
    assert broken["plan"][0]["saves_usd"] == pytest.approx(saving, rel=0.02)


def test_values_inside_the_sentences_of_a_long_text_leave_stand_ins():
    def system(value):
        return f" Ask {value} about that. ".join(prose(120, at) for at in range(9))

    log = calls(*(ask([text(system(f"agent{7001 + 13 * n}"), MARKER)], text("Hello.")) for n in range(1, 7)))
    mended = mended_log(log)[0]["request"]
    assert mended["system"] == [text(system("{value 1}"), MARKER)]
    assert "{value 1} = agent7014" in mended["messages"][-1]["content"][-1]["text"]
