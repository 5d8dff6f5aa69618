"""The less common shapes of each fix, again compared with the log that was really mended."""

import pytest

from samples.providers import MARKER
from tests.making import HANDBOOK, ask, calls, chat, history, report, said, text, tools, words


def both(body, count=9):
    return (calls(*(body(n, mended) for n in range(1, count))) for mended in (False, True))


def test_system_blocks_in_changing_order(assert_forecast):
    def body(n, mended):
        blocks = [text(words(50, seed)) for seed in (1, 2, 3, 4, 5)]
        turned = 0 if mended else (n - 1) % 5
        return chat(n) | {"system": [*blocks[turned:], *blocks[:turned], text("Be brief.", MARKER)]}

    assert_forecast(*both(body), ["stable_order"])


def test_lines_in_changing_order(assert_forecast):
    def body(n, mended):
        lines = words(9, 5).split("\n")
        turned = 0 if mended else n - 1
        return chat(n, "".join(f"{line}\n" for line in lines[turned:] + lines[:turned]))

    assert_forecast(*both(body), ["stable_order"])


def test_changing_whitespace(assert_forecast):
    assert_forecast(*both(lambda n, mended: chat(n, f"Be{' ' * (1 if mended else n)}brief.\n")), ["stable_order"])


def test_a_date_in_a_tools_description(assert_forecast):
    def body(n, mended):
        own = tools()
        own[1]["description"] += f" Today is 2026-03-{1 if mended else n:02}."
        return chat(n, tools=own)

    assert_forecast(*both(body), ["move_volatile"])


def test_a_url_that_is_signed_anew(assert_forecast):
    def body(n, mended):
        url = f"https://files.example.com/scan.png?X-Amz-Signature={1 if mended else n:064x}"
        messages = history(n)
        messages[0]["content"].insert(0, {"type": "image", "source": {"type": "url", "url": url}})
        return chat(0, messages=messages)

    assert_forecast(*both(body), ["keep_history"])


def test_old_tool_results_that_are_blanked_on_every_turn(assert_forecast):
    def body(n, mended):
        messages = history(n, lines=20)
        if not mended:
            messages[1:-6:2] = [said("assistant", "[removed]")] * len(messages[1:-6:2])
        return chat(0, messages=messages)

    assert_forecast(*both(body, 12), ["keep_history"])


def test_a_state_message_is_moved_with_all_that_is_new_in_it(assert_forecast):
    def body(n, mended):
        messages, state = history(n + 2), f"Open tasks: {n}\n{words(10, 500 + n)}"
        messages[0]["content"][0]["text"] += "" if mended and n > 1 else f"\n{state}"
        body = chat(0, messages=messages)
        if mended and n > 1:
            body["messages"][0]["content"][0]["text"] += f"\nOpen tasks: 1\n{words(10, 501)}"
            body["messages"][-1]["content"].append(text(state))
        return body

    assert_forecast(*both(body), ["move_volatile"])


def test_a_transcript_with_text_behind_it_is_split_too(assert_forecast):
    def body(n, mended):
        turns = [f"{words(12, turn)}\n" for turn in range(1, n + 3)]
        blocks = [text(value) for value in (turns if mended else ["".join(turns)])]
        blocks[-1] |= MARKER
        return ask([text(HANDBOOK, MARKER)], *blocks, text(words(20, 77))) | {"tools": tools()}

    assert_forecast(*both(body), ["split_turns"])


@pytest.mark.parametrize("behind", [1, 2])
def test_a_breakpoint_goes_in_front_of_the_blocks_that_each_turn_replaces(assert_forecast, behind):
    def body(n, mended):
        own = chat(n) if mended else chat(n, marker=None) | {"system": chat(n)["system"]}
        own["messages"][-1]["content"] += [text(f"Note {index}: step {n}") for index in range(behind)]
        own["messages"][-1]["content"][-1] |= {} if mended else MARKER
        return own

    assert_forecast(*both(body), ["add_breakpoint"])


def test_every_breakpoint_behind_the_shared_text_is_dropped(assert_forecast):
    def body(n, mended):
        marker = None if mended else MARKER
        return ask([text(HANDBOOK, MARKER)], text(words(90, n), marker), text(words(90, 50 + n), marker))

    assert_forecast(*both(body), ["drop_breakpoint"])


def test_a_conversations_own_text_goes_behind_its_tenants_and_the_handbook(assert_forecast):
    def body(n, mended):
        seed, turn = n // 3 + 1, n % 3 + 1
        own, policy = text(words(12, 100 + seed)), text(words(60, seed % 3 + 1), MARKER)
        system = [text(HANDBOOK, MARKER), policy, own] if mended else [own, policy, text(HANDBOOK, MARKER)]
        return chat(turn, seed=seed) | {"system": system}

    assert_forecast(*both(body, 36), ["best_layout"])


def test_text_that_is_far_from_the_same_is_no_repeat():
    asked = [f"{words(3, 1)} {words(1, seed)}" for seed in (2, 3)]
    assert (
        report(calls(*(ask([text(HANDBOOK, MARKER)], text(question)) for question in asked)))["repeats"]["similar"] == 0
    )


def test_a_prompt_that_goes_to_two_providers_is_given_the_marker_of_each():
    def to_gpt(question):
        messages = [{"role": "developer", "content": [text(HANDBOOK)]}, {"role": "user", "content": [text(question)]}]
        return {"model": "gpt-5.6", "messages": messages, "prompt_cache_options": {"mode": "explicit"}}

    bodies = [to_gpt(words(2, at)) if at % 2 else ask([text(HANDBOOK)], text(words(2, at))) for at in range(12)]
    (step,) = report(calls(*bodies, url=""))["plan"]
    assert "cache_control" in step["change"] and "prompt_cache_breakpoint" in step["change"]
    (step,) = report(calls(*bodies[::2]))["plan"]
    assert "the marker is" not in step["change"]
