"""Requests that differ on purpose raise no alarm, or one that says when it can be ignored."""

import pytest

from tests.making import (
    HANDBOOK,
    OPENAI,
    call,
    calls,
    chat,
    faults,
    openai_chat,
    plain_chat,
    report,
    words,
)

NO_NEED = "there is nothing to fix"


def keyed(keys):
    bodies = [plain_chat(HANDBOOK, words(3, at)) | {"prompt_cache_key": key} for at, key in enumerate(keys)]
    return calls(*bodies, url=OPENAI)


def test_a_cache_key_for_each_tenant_is_expected():
    (finding,) = report(keyed("abc" * 4))["findings"]
    assert finding["kind"] == "expected" and "meant to be kept apart" in finding["advice"]


@pytest.mark.parametrize("keys", ["abcdefghijkl", "aaabbbcccddd"], ids=["for each request", "made from the time"])
def test_a_cache_key_that_no_group_keeps_is_a_fault(keys):
    assert [finding["path"] for finding in faults(keyed(keys))] == ["prompt_cache_key"]


def test_a_groups_cache_key_must_still_last_for_a_conversation():
    turns = [openai_chat(turn) | {"prompt_cache_key": "ab"[turn % 2]} for turn in range(1, 9)]
    singles = [plain_chat(HANDBOOK, words(3, at), "gpt-4o") | {"prompt_cache_key": "ab"[at % 2]} for at in range(4)]
    (finding,) = faults(calls(*singles, *turns, url=OPENAI))
    assert "throughout a conversation" in finding["advice"]


@pytest.mark.parametrize(("first_fails", "kind"), [(True, "expected"), (False, "fault")])
def test_a_turn_on_another_model_is_expected_after_a_failed_call(first_fails, kind):
    log = [call(20 * turn, chat(turn, **{"model": "claude-sonnet-4-5"} if turn == 3 else {})) for turn in range(1, 7)]
    overloaded = call(55, chat(3), {"error": {"type": "overloaded_error"}}) | {"status": 529}
    (finding,) = report(log + [overloaded] * first_fails)["findings"]
    assert (finding["path"], finding["kind"]) == ("model", kind)


@pytest.mark.parametrize("same_question", [True, False])
def test_one_prompt_under_several_settings_may_be_a_comparison(same_question):
    bodies = [
        plain_chat(HANDBOOK, words(30, 1 + at * (not same_question)), "gpt-5") | {"reasoning_effort": effort}
        for at, effort in enumerate(["low", "high", "minimal"])
    ]
    (finding,) = faults(calls(*bodies, url=OPENAI))
    assert (NO_NEED in finding["advice"]) == same_question


@pytest.mark.parametrize("same_question", [True, False])
def test_another_order_may_be_on_purpose(same_question):
    one, other = words(60, 1), words(60, 2)
    bodies = [
        plain_chat(f"{HANDBOOK}\n{first}\n{second}", words(3, 5 + at * (not same_question)))
        for at, (first, second) in enumerate([(one, other), (other, one)])
    ]
    (finding,) = faults(calls(*bodies, url=OPENAI))
    assert NO_NEED in finding["advice"]


@pytest.mark.parametrize(("versions", "is_in_doubt"), [("aabbcc", True), ("aabbaa", True), ("aabbccdd", False)])
def test_a_line_that_changed_twice_may_have_had_two_releases(versions, is_in_doubt):
    tones = {"a": "terse", "b": "warm", "c": "formal", "d": "playful"}
    (finding,) = faults(calls(*(chat(turn, f"Be {tones[one]}.\n") for turn, one in enumerate(versions, 1))))
    assert (NO_NEED in finding["advice"]) == is_in_doubt
