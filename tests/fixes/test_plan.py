"""Each forecast is compared with a log in which the fault was really mended."""

import pytest

from samples.providers import MARKER
from tests.making import (
    HANDBOOK,
    HOUR,
    OPENAI,
    SAMPLES,
    SONNET,
    ask,
    call,
    calls,
    chat,
    claude_bill,
    history,
    mended_log,
    openai_bill,
    openai_chat,
    report,
    text,
    tools,
    verdicts,
    words,
)


def fixes(log):
    return [step["fix"] for step in report(log)["plan"]]


def trailing(body, note):
    body["messages"][-1]["content"].append(text(note))
    return body


def questions(count=8, marker=MARKER):
    return [ask([text(HANDBOOK, marker)], text(f"Question {n}?")) for n in range(count)]


def test_the_seven_percent_sample(assert_forecast):
    assert report(SAMPLES / "agent-broken.jsonl")["summary"]["hit_rate"] == pytest.approx(0.07, abs=0.01)
    assert_forecast(SAMPLES / "agent-broken.jsonl", SAMPLES / "agent-mended.jsonl", ["move_volatile"])


def test_retrieved_text_in_front_of_the_instructions(assert_forecast):
    broken = [ask([text(words(40, n)), text(HANDBOOK, MARKER)], text("Why?")) for n in range(1, 9)]
    mended = [ask([text(HANDBOOK, MARKER)], text(words(40, n)), text("Why?")) for n in range(1, 9)]
    assert_forecast(calls(*broken), calls(*mended), ["move_volatile"])


def test_a_volatile_value_in_an_automatic_cache(assert_forecast):
    broken = [openai_chat(n, f"Step {n}\n") for n in range(1, 9)]
    assert_forecast(
        calls(*broken, url=OPENAI), calls(*(openai_chat(n) for n in range(1, 9)), url=OPENAI), ["move_volatile"]
    )


def test_stable_order(assert_forecast):
    broken = [chat(n, tools=tools()[n % 5 :] + tools()[: n % 5]) for n in range(1, 9)]
    assert_forecast(calls(*broken), calls(*(chat(n, tools=tools()) for n in range(1, 9))), ["stable_order"])


def test_keep_history(assert_forecast):
    broken = [chat(0, messages=history(n)[-9:]) for n in range(1, 11)]
    assert_forecast(calls(*broken), calls(*(chat(n) for n in range(1, 11))), ["keep_history"])


def test_pin_setting(assert_forecast):
    broken = [openai_chat(n, prompt_cache_key=f"k{n}") for n in range(1, 9)]
    assert_forecast(
        calls(*broken, url=OPENAI), calls(*(openai_chat(n) for n in range(1, 9)), url=OPENAI), ["pin_setting"]
    )


def test_add_a_breakpoint_to_a_conversation(assert_forecast):
    assert_forecast(
        calls(*(chat(n, marker=None) for n in range(1, 9))), calls(*(chat(n) for n in range(1, 9))), ["add_breakpoint"]
    )


def test_split_a_block_to_add_a_breakpoint(assert_forecast):
    broken = [ask([], text(f"{HANDBOOK}\nQuestion {n}?", MARKER)) for n in range(8)]
    mended = [ask([], text(f"{HANDBOOK}\n", MARKER), text(f"Question {n}?")) for n in range(8)]
    assert_forecast(calls(*broken), calls(*mended), ["add_breakpoint"])


def test_warm_first(assert_forecast):
    assert_forecast(calls(*questions(), every=0.05), calls(*questions(), every=2), ["warm_first"])


def test_longer_ttl(assert_forecast):
    assert_forecast(calls(*questions(), every=1500), calls(*questions(marker=HOUR), every=1500), ["longer_ttl"])


def test_shorter_ttl_needs_a_log_that_outlasts_the_longer_one(assert_forecast):
    hourly = [chat(n, marker=HOUR) for n in range(1, 17)]
    assert_forecast(calls(*hourly, every=260), calls(*(chat(n) for n in range(1, 17)), every=260), ["shorter_ttl"])
    assert fixes(calls(*hourly, every=20)) == []


def test_keep_alive_calls_count_in_cost_but_not_in_hit_rate():
    log = calls(*questions(3), every=320)
    result, steady = report(log), report(calls(*questions(3)))["summary"]
    (step,) = result["plan"]
    assert (step["fix"], step["hit_rate_after"]) == ("keep_alive", pytest.approx(steady["hit_rate"], abs=0.001))
    two_calls = steady["read_tokens"] * 0.3 / 1e6
    assert step["saves_usd"] == pytest.approx(result["summary"]["cost_usd"] - steady["cost_usd"] - two_calls, rel=0.01)


def test_drop_breakpoints_once_three_requests_show_that_nothing_is_read(assert_forecast):
    assert_forecast(
        calls(*questions(), every=90_000), calls(*questions(marker=None), every=90_000), ["drop_breakpoints"]
    )
    own_prompts = [ask([text(words(200, n), MARKER)], text("Why?")) for n in range(3)]
    assert [fixes(calls(*own_prompts[:count])) for count in (2, 3)] == [[], ["drop_breakpoints"]]


def test_faults_that_hide_each_other_are_joint_steps(assert_forecast):
    broken = calls(*(chat(n, f"Step {n}\n") for n in range(1, 9)), every=1500)
    mended = calls(*(trailing(chat(n, marker=HOUR), f"Step {n}\n") for n in range(1, 9)), every=1500)
    assert_forecast(broken, mended, ["longer_ttl", "move_volatile"])
    first = report(broken)["plan"][0]
    assert (first["joint_with_next"], first["saves_usd"]) == (True, 0)


def test_only_what_the_provider_offers_is_advised():
    assert fixes(calls(*(openai_chat(n) for n in range(1, 6)), every=9000, url=OPENAI)) == []


def test_nothing_is_promised_for_an_unexplained_miss():
    assert fixes([call(9 * n, body, claude_bill(0, 6000, 9)) for n, body in enumerate(questions())]) == []


def test_ttl_choices_come_from_the_real_gaps():
    result = report(calls(*questions(), every=1500))
    costs = {choice["name"]: choice["cost_usd"] for choice in result["ttl_choices"]}
    assert costs["5m TTL"] == pytest.approx(result["summary"]["cost_usd"])
    assert costs["1h TTL"] < costs["5m TTL with keep-alive"] < costs["no caching"] < costs["5m TTL"]


def test_the_projection_needs_a_long_enough_log():
    assert report(calls(*questions(25)))["projection_30_days"] is None
    result = report(calls(*questions(25), every=3600))
    assert result["projection_30_days"]["cost_usd"] == pytest.approx(30 * result["summary"]["cost_usd"])


def test_the_best_layout_moves_a_tenants_policy_behind_the_handbook(assert_forecast):
    def log(*order):
        systems = [{"policy": words(30, n % 4 + 1), "handbook": HANDBOOK} for n in range(12)]
        return calls(*(ask([text(own[part], MARKER) for part in order], text("Why?")) for own in systems))

    assert_forecast(log("policy", "handbook"), log("handbook", "policy"), ["best_layout"])


def test_only_the_text_that_varies_is_moved_and_not_the_policy_beside_it(assert_forecast):
    def body(n, moved):
        policy, position = words(60, n % 3 + 1), f"Queue position: {n}"
        system = [text(HANDBOOK, MARKER), text(policy if moved else f"{position}\n{policy}", MARKER)]
        return ask(system, text("Why?"), *[text(position)] * moved)

    broken, mended = (calls(*(body(n, moved) for n in range(15))) for moved in (False, True))
    assert_forecast(broken, mended, ["move_volatile"])


@pytest.mark.parametrize("place", ["system", "message"])
def test_one_block_for_each_turn(assert_forecast, place):
    def body(turns, split):
        said = [f"{words(12, turn)}\n" for turn in range(1, turns + 1)]
        blocks = [text(value) for value in (said if split else ["".join(said)])]
        blocks[-1] |= MARKER
        system = [text(HANDBOOK, MARKER)]
        return ask(system + blocks, text("Go on.")) if place == "system" else ask(system, *blocks)

    broken, mended = (calls(*(body(n, split) for n in range(3, 12))) for split in (False, True))
    assert_forecast(broken, mended, ["split_turns"])


def test_drop_a_single_breakpoint(assert_forecast):
    def log(marker):
        return calls(*(ask([text(HANDBOOK, MARKER)], text(words(90, n), marker)) for n in range(1, 9)))

    assert_forecast(log(MARKER), log(None), ["drop_breakpoint"])


def test_a_breakpoint_that_another_family_reads_is_not_dropped():
    first = [ask([text(words(200, n), MARKER)], text("Why?")) for n in range(1, 5)]
    judges = [ask([body["system"][0], text(words(900, 9))], text("Grade it.")) for body in first]
    assert "drop_breakpoints" not in fixes(calls(*(body for pair in zip(first, judges, strict=True) for body in pair)))


def test_move_a_breakpoint_in_front_of_a_trailer(assert_forecast):
    broken = [trailing(chat(n, marker=None), f"Step {n}") | MARKER for n in range(1, 9)]
    mended = [trailing(chat(n, marker=None, messages=chat(n)["messages"]), f"Step {n}") for n in range(1, 9)]
    assert_forecast(calls(*broken), calls(*mended), ["add_breakpoint"])


def test_a_breakpoint_at_the_previous_turn_when_a_turn_adds_many_blocks(assert_forecast):
    broken, mended = ([chat(1 + 11 * n) for n in range(5)] for _ in range(2))
    for body in mended[1:]:
        body["messages"][-23]["content"][0] |= MARKER
    assert_forecast(calls(*broken), calls(*mended), ["add_breakpoint"])


def test_a_fifth_breakpoint_replaces_the_one_that_protects_least(assert_forecast):
    def body(n, mended):
        parts = [text(words(lines, lines), MARKER) for lines in (60, 61, 62)]
        parts += [text("Be brief.", None if mended else MARKER)]
        return chat(n, marker=MARKER if mended else None) | {"system": parts}

    broken, mended = (calls(*(body(n, mended) for n in range(1, 9))) for mended in (False, True))
    assert_forecast(broken, mended, ["add_breakpoint"])
    assert "To stay within 4" in report(broken)["plan"][0]["change"]


def test_a_message_that_holds_the_current_state_is_moved_out_of_the_history(assert_forecast):
    def body(n, moved):
        messages = history(n)
        messages[0]["content"][0]["text"] += "" if moved else f"\nOpen tasks: {n}"
        return trailing(chat(0, messages=messages), f"Open tasks: {n}") if moved else chat(0, messages=messages)

    broken, mended = (calls(*(body(n, moved) for n in range(3, 12))) for moved in (False, True))
    assert_forecast(broken, mended, ["move_volatile"])


@pytest.mark.parametrize("place", ["system", "message"])
def test_a_few_instructions_that_are_each_applied_to_the_same_documents_go_last(assert_forecast, place):
    def body(document, language, moved):
        order = f"Translate the text into {language}."
        if moved:
            return ask([], text(words(90, document), MARKER), text(order))
        if place == "system":
            return ask([text(order)], text(words(90, document), MARKER))
        return ask([], text(f"{order}\n{words(90, document)}", MARKER))

    languages = ("French", "German", "Korean", "Polish")
    logs = [calls(*(body(n, language, moved) for n in range(8) for language in languages)) for moved in (False, True)]
    assert_forecast(*logs, ["move_volatile"])


def test_a_transcript_that_has_its_newest_turn_first(assert_forecast):
    def body(turns, mended):
        said = [f"{words(12, turn)}\n" for turn in range(1, turns + 1)]
        blocks = [text(value) for value in (said if mended else ["".join(reversed(said))])]
        blocks[-1] |= MARKER
        return ask([text(HANDBOOK, MARKER)], *blocks)

    assert_forecast(*(calls(*(body(n, mended) for n in range(1, 12))) for mended in (False, True)), ["keep_history"])


def test_messages_that_say_how_long_ago_they_were_sent(assert_forecast):
    def body(turns, relative):
        messages = history(turns)
        for index, message in enumerate(messages):
            message["content"][0]["text"] += f" [{len(messages) - index if relative else 1} min ago]"
        return chat(0, messages=messages)

    assert_forecast(*(calls(*(body(n, stamp) for n in range(1, 10))) for stamp in (True, False)), ["keep_history"])


def test_context_that_the_history_leaves_out_gets_the_breakpoint_in_front_of_it(assert_forecast):
    def body(turns, mended):
        *earlier, question = history(turns)
        block = text(f"{words(60, 70 + turns)}\n{question['content'][0]['text']}", None if mended else MARKER)
        for reply in earlier[-1:] * mended:
            reply["content"][0] |= MARKER
        return ask([text(HANDBOOK, MARKER)]) | {"messages": [*earlier, {"role": "user", "content": [block]}]}

    assert_forecast(*(calls(*(body(n, mended) for n in range(1, 10))) for mended in (False, True)), ["add_breakpoint"])


def test_a_breakpoint_that_is_there_already_is_not_advised():
    bodies = [
        ask([text(HANDBOOK, MARKER), text(f"Case {n}")], text(f"{words(90, n + 1)}\n{words(3, 99)}", MARKER))
        for n in range(9)
    ]
    assert "add_breakpoint" not in fixes(calls(*bodies))


def test_keep_alive_on_the_longer_ttl():
    log = calls(*questions(4), every=4 * 3600)
    result = report(log)
    (step,) = result["plan"]
    assert (step["fix"], "1h" in step["change"]) == ("keep_alive", True)
    steady = report(calls(*questions(4, HOUR)))["summary"]
    pings = 4 * steady["read_tokens"] * 0.3 / 1e6
    assert step["saves_usd"] == pytest.approx(result["summary"]["cost_usd"] - steady["cost_usd"] - pings, rel=0.01)


def test_repeats():
    asked = ["Where is the parcel that I ordered from you last week?"] * 2
    asked += ["Where is the parcel that I ordered from you last week ?", "Do you sell tandems?"]
    repeats = report(calls(*(ask([text(HANDBOOK, MARKER)], text(question)) for question in asked)))["repeats"]
    assert (repeats["identical"], repeats["similar"]) == (1, 1)


def test_a_breakpoint_is_forecast_with_the_write_fee_of_every_request():
    documents = [words(200, seed) for seed in (1, 2, 3, 4, 5, 6, 7, 8, 8)]
    log = calls(*(ask([text(HANDBOOK, MARKER)], text(document), text("Summarise.")) for document in documents))
    assert (verdicts(log)[-1], fixes(log)) == ("partial no_breakpoint", [])


def test_a_varying_tool_list_is_forecast_as_one_list_of_all_tools(assert_forecast):
    every = [tool | {"name": f"{tool['name']}_{n}"} for n in range(4) for tool in tools()]
    broken = [chat(n + 1, tools=every[2 * n : 2 * n + 4]) for n in range(9)]
    assert_forecast(calls(*broken), calls(*(chat(n + 1, tools=every) for n in range(9))), ["stable_order"])


def test_a_conversation_that_switches_back_and_forth_is_pinned_at_the_dearer_price(assert_forecast):
    def switching(other, at):
        return calls(*(chat(n, model=other if n in at else SONNET) for n in range(1, 15)))

    assert_forecast(switching("claude-sonnet-4-5", (4, 9)), switching(SONNET, ()), ["pin_setting"])
    assert fixes(switching("claude-haiku-4-5", range(2, 14))) == []


def test_a_conversation_that_moves_to_another_model_for_good_gets_no_step():
    result = report(calls(*(chat(n, model=SONNET if n < 7 else "claude-sonnet-4-5") for n in range(1, 9))))
    assert [(item["kind"], item["path"]) for item in result["findings"]] == [("expected", "model")]
    assert result["plan"] == []


def test_a_longer_ttl_for_the_system_prompt_alone(assert_forecast):
    def sessions(marker):
        system = {"system": [text(HANDBOOK, marker)]}
        return [call(2000 * seed + 9 * n, chat(n, seed=seed) | system) for seed in range(1, 6) for n in range(1, 7)]

    assert_forecast(sessions(MARKER), sessions(HOUR), ["longer_ttl"])


def test_instructions_cannot_be_marked():
    bodies = [{"model": "gpt-5.6-sol", "instructions": f"At 10:0{n}\n{HANDBOOK}", "input": f"{n}?"} for n in range(6)]
    plan = report(calls(*bodies, url=OPENAI))["plan"]
    assert [step["fix"] for step in plan] == ["move_volatile"]
    assert "developer message" in plan[0]["change"]
    first = mended_log(calls(*bodies, url=OPENAI))[0]["request"]
    assert "instructions" not in first and [item["role"] for item in first["input"]] == ["developer", "user", "user"]
    assert "prompt_cache_breakpoint" in first["input"][0]["content"][-1]


def test_a_single_edit_of_the_prompt_gets_no_step():
    assert fixes(calls(*(chat(n, "Be brief.\n" if n < 3 else "Be kind.\n") for n in range(1, 6)))) == []


def test_a_forecast_that_counts_on_an_unpublished_lifetime_says_so():
    result = report(calls(*(openai_chat(n, f"Step {n}\n", model="gemini-2.5-flash") for n in range(1, 6)), url=""))
    assert any("No lifetime is published for gemini-2.5-flash" in note for note in result["assumptions"])


def test_kept_history_is_sized_like_the_messages_and_not_like_a_front_that_is_billed_far_over_its_estimate():
    def billed(kept):
        log = []
        for turn in range(1, 13):
            system, *messages = openai_chat(turn)["messages"]
            sent, has_slid = messages[-kept:], len(messages) > kept
            read = (7400 + 200 * (len(sent) - 2) * (not has_slid)) // 128 * 128 * (turn > 1)
            body = {"model": "gpt-4.1", "messages": [system, *sent]}
            log.append(call(10 * turn, body, openai_bill(7400 + 200 * len(sent), read), OPENAI))
        return report(log)

    broken, mended = billed(kept=9), billed(kept=99)
    saved = broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"]
    assert broken["plan"][0]["saves_usd"] == pytest.approx(saved, rel=0.15)


def test_the_longer_ttl_is_kept_on_the_system_prompt_if_only_the_history_has_no_use_for_it():
    def log(on_history):
        return [
            call(1500 * seed + 8 * turn, chat(turn, seed=seed, marker=on_history) | {"system": [text(HANDBOOK, HOUR)]})
            for seed in range(1, 6)
            for turn in range(1, 6)
        ]

    broken, mended = report(log(HOUR)), report(log(MARKER))
    (step,) = broken["plan"]
    assert step["saves_usd"] == pytest.approx(broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"], rel=0.01)
    assert step["fix"] == "shorter_ttl" and "in the messages" in step["change"] and "system" not in step["after"]


@pytest.mark.parametrize("marks_the_newest", [False, True])
def test_a_conversation_in_explicit_mode_gets_the_providers_breakpoint_back(marks_the_newest):
    def part(value, is_marked):
        marker = {"prompt_cache_breakpoint": {"mode": "explicit"}} if is_marked else {}
        return {"type": "input_text", "text": value} | marker

    def log(options):
        for turn in range(1, 9):
            *earlier, newest = openai_chat(turn)["messages"][1:]
            opening = {"role": "developer", "content": [part(HANDBOOK, True)]}
            question = {"role": "user", "content": [part(newest["content"], marks_the_newest)]}
            yield {"model": "gpt-5.6-sol", "input": [opening, *earlier, question], "prompt_cache_options": options}

    broken, mended = (report(calls(*log(options), url="")) for options in ({"mode": "explicit"}, {}))
    (step,) = broken["plan"]
    assert step["saves_usd"] == pytest.approx(broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"], rel=0.01)
    assert step["change"].startswith("Leave out")


def test_a_fan_out_with_no_marker_needs_one_and_has_to_wait_for_it():
    log = [call(at / 10, ask([text(HANDBOOK)], text(words(2, at + 1)))) for at in range(8)]
    assert {step["fix"] for step in report(log)["plan"]} == {"add_breakpoint", "warm_first"}
