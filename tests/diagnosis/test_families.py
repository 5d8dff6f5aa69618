"""Which requests belong together, and what varies among them."""

import json
from random import Random
from uuid import UUID

import pytest

from samples.providers import MARKER
from tests.making import (
    HANDBOOK,
    OPENAI,
    ask,
    call,
    calls,
    chat,
    conversation,
    faults,
    history,
    plain_chat,
    report,
    said,
    text,
    tools,
    words,
)


def families(log):
    return [item["family"] for item in report(log)["requests"]]


def varies(log):
    return [(slot["label"], slot["per"]) for finding in faults(log) for slot in finding["varies"]]


def test_tenants_share_a_family_and_another_feature_has_its_own():
    tenants = [ask([text(HANDBOOK, MARKER), text(words(40, n), MARKER)], text("Why?")) for n in (1, 2, 3)]
    assert families(calls(*tenants, ask([text(words(200, 9), MARKER)], text("Why?")))) == ["F1", "F1", "F1", "F2"]


def test_agents_with_the_same_tools_and_their_own_instructions_are_apart():
    def turn(agent, job, n):
        system = [text(f"You {job} things.\n{words(150, agent)}\nNow {job} them.", MARKER)]
        return call(90 * agent + 9 * n, chat(n, seed=agent, tools=tools() * 4) | {"system": system})

    log = [turn(agent, job, n) for agent, job in enumerate(("plan", "write", "review")) for n in (1, 2)]
    assert (families(log), report(log)["findings"]) == (["F1", "F1", "F2", "F2", "F3", "F3"], [])


def test_a_side_call_that_quotes_the_history_continues_no_conversation():
    quoted = [*history(2), said("assistant", "Done."), said("user", "Suggest a title.")]
    side_call = chat(0, messages=quoted, marker=None) | {"system": [text(words(10, 77))]}
    result = report(calls(chat(1), chat(2), side_call, chat(3)))
    assert [(item["family"], item["baseline"]) for item in result["requests"]][2:] == [("F2", None), ("F1", 2)]
    assert result["findings"] == []


def test_a_system_prompt_that_is_written_anew_on_each_turn_is_one_family():
    log = calls(*(chat(n) | {"system": [text(words(60, n + 40), MARKER)]} for n in range(1, 8)))
    assert (set(families(log)), [item["cause"] for item in faults(log)]) == ({"F1"}, ["changed"])


def test_conversations_that_open_with_the_same_greeting_stay_apart():
    def turn(seed, count):
        return chat(0, messages=[said("user", "hi"), *history(count, seed)[1:]])

    result = report(calls(*(turn(seed, count) for count in (2, 3, 4) for seed in (1, 2))))
    assert [item["baseline"] for item in result["requests"][2:]] == [1, 2, 3, 4]


def test_a_timestamp_in_a_one_line_system_prompt_is_found():
    bodies = [chat(n) | {"system": [text(f"You are helpful. It is 10:0{n}.")]} for n in range(3, 9)]
    assert [(item["cause"], item["path"]) for item in faults(calls(*bodies))] == [("changed", "system[0].text")]


def test_every_value_of_a_slot_is_listed_with_its_label_and_how_often_it_changes():
    log = [
        call(70 * seed + 9 * n, chat(n, f"Customer: {words(1, seed + 30)}\nQueue position: {seed * 9 + n}\n", seed))
        for seed in (1, 2, 3)
        for n in (1, 2, 3)
    ]
    assert sorted(varies(log)) == [("Customer:", "conversation"), ("Queue position:", "request")]
    assert faults(log)[0]["varies"][0]["examples"][:2] == ["10", "11"]


def test_a_tenants_text_is_per_group():
    log = [item for seed in range(9) for item in conversation(seed, 2, f"Shop: {'ABC'[seed % 3] * 3}\n", 40 * seed)]
    assert varies(log) == [("Shop:", "group")]


def test_a_date_is_per_period_and_never_a_release():
    assert varies(calls(*(chat(n, f"Today is 2026-11-{16 + n // 4}.\n") for n in range(1, 8)))) == [
        ("Today is", "period")
    ]


def test_a_slot_whose_index_drifts_is_one_finding():
    def body(n):
        policy = [text(words(9, 10 * (n % 2) + part)) for part in range(1 + n % 2)]
        return ask([text(HANDBOOK, MARKER), *policy, text(f"Now: 10:0{n}"), text(words(100, 2), MARKER)], text("Why?"))

    found = [item for item in faults(calls(*map(body, range(9)))) if item["varies"][0]["label"] == "Now:"]
    assert [item["path"] for item in found] == ["system[*].text"]


def test_a_slot_that_another_hides_is_a_finding_too():
    def body(n):
        return ask([text(f"Now: 10:0{n}\n{words(90, 1)}\nTicket: {n * 77}\n{words(90, 2)}", MARKER)], text("Why?"))

    assert sorted(varies(calls(*map(body, range(6))))) == [("Now:", "request"), ("Ticket:", "request")]


@pytest.mark.parametrize("filler", ["You are a helpful assistant. " * 900, "Rule text\n" * 1500], ids=["line", "lines"])
def test_a_prompt_that_repeats_itself_is_still_constant_text(filler):
    log = calls(*(ask([text(f"Now: 10:0{n}\n{filler}", MARKER)], text(f"Order {n}?")) for n in range(4)))
    assert varies(log) == [("Now:", "request")]


@pytest.mark.parametrize("seed", range(4))
def test_an_id_in_one_line_of_json_is_one_value(seed):
    rng, rules = Random(seed), [line.replace(". ", ", ") for line in words(150, seed).splitlines()]
    systems = [json.dumps({"request_id": str(UUID(int=rng.getrandbits(128))), "rules": rules}) for _ in range(30)]
    (finding,) = report(calls(*(plain_chat(system, "Why?") for system in systems), url=OPENAI))["findings"]
    assert [(slot["label"], slot["per"]) for slot in finding["varies"]] == [('{"request_id":', "request")]


def test_an_optional_note_at_the_end_of_a_marked_block_is_no_transcript():
    log = calls(*(ask([text(HANDBOOK + f"\nUser note {n}" * (n % 2), MARKER)], text(words(1, n))) for n in range(8)))
    assert [step["fix"] for step in report(log)["plan"]] == ["move_volatile"]


def test_popular_documents_and_examples_are_shared_by_chance():
    rng, documents = Random(1), [words(8, 500 + n) for n in range(25)]
    weights = [1 / rank for rank in range(1, 26)]
    retrieved = ["\n\n".join(dict.fromkeys(rng.choices(documents, weights, k=4))) for _ in range(60)]
    bodies = [plain_chat(HANDBOOK, f"{found}\n\nQuestion: {words(1, n)}") for n, found in enumerate(retrieved)]
    assert report(calls(*bodies, url=OPENAI))["findings"] == []


def test_the_tool_instructions_are_not_counted_with_a_line_that_two_questions_end_in():
    bodies = [ask([text(HANDBOOK, MARKER)], text(f"{words(1, n)}\nThanks", MARKER)) for n in range(2)]
    assert report(calls(*(body | {"tools": tools()} for body in bodies)))["summary"]["lost_tokens"] == 0


def test_users_who_come_once_and_users_who_come_back_fill_one_slot():
    users = ["Ash", "Bay", "Ash", "Fig", "Bay", "Ash", "Oak", "Bay", "Yew", "Ash"]
    bodies = [
        ask([text(f"You help {one}.\n{HANDBOOK}", MARKER)], text(words(3, at + 1))) for at, one in enumerate(users)
    ]
    assert [step["fix"] for step in report(calls(*bodies))["plan"]] == ["best_layout"]
