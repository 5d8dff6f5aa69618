"""Conversations whose history is plain text, with other text around it that turns have in common too."""

from random import Random

import pytest

from samples.providers import MARKER
from tests.making import OPENAI, analyse, ask, calls, chat, report, said, text
from tests.prose import prose

RULES = prose(1500, "rules")
TALKS, TURNS = 4, 6


def exchanges(talk, turn, first_words=80):
    """What a conversation has said by a turn, which counts from 0."""
    later = [f"Bot: {prose(200, (talk, at))}\n\nUser: {prose(30, (talk, at, 'asked'))}" for at in range(turn)]
    return [f"User: {prose(first_words, (talk, 'first'))}", *later]


def every_turn(body):
    return [body(talk, turn) for talk in range(TALKS) for turn in range(TURNS)]


def in_one_message(parts):
    return {"model": "gpt-4.1", "messages": [{"role": "user", "content": "\n\n".join(parts)}]}


def in_blocks(*texts, trailer=""):
    return ask([text(RULES, MARKER)], *[text(one, MARKER) for one in texts], *[text(trailer)] * bool(trailer))


def conversations(log):
    return [verdict.conversation for verdict in analyse(log).timeline]


def assert_only_the_block_grows(log):
    result = report(log)
    assert [(one["title"], one["kind"]) for one in result["findings"]] == [
        ("a transcript grows inside one block", "fault")
    ]
    assert [step["fix"] for step in result["plan"]] == ["split_turns"]
    assert conversations(log) == every_turn(lambda talk, _: talk * TURNS + 1)


def test_a_first_question_may_be_too_short_to_trace():
    def body(talk, turn):
        return in_blocks(prose(100, ("profile", talk)), "\n\n".join(exchanges(talk, turn, first_words=8)))

    assert_only_the_block_grows(calls(*every_turn(body)))


def test_notes_that_grow_behind_the_history_are_not_taken_for_it():
    def body(talk, turn):
        notes = " ".join(prose(60, ("note", talk, at)) for at in range(1 + min(turn, 3)))
        return in_blocks("\n\n".join(exchanges(talk, turn)), trailer=notes)

    log = calls(*every_turn(body))
    assert conversations(log) == every_turn(lambda talk, _: talk * TURNS + 1)
    assert [step["fix"] for step in report(log)["plan"]] == ["split_turns"]


def test_a_steady_text_behind_the_history_does_not_make_it_newest_first():
    def body(talk, turn):
        return in_one_message([RULES, *exchanges(talk, turn), prose(100, ("stock", talk))])

    log = calls(*every_turn(body), url=OPENAI)
    assert not any(one.is_newest_first for one in analyse(log).diagnosis.families[0].transcripts.values())
    assert "GROWING_BLOCK" not in {one.site.spot.name for verdict in analyse(log).timeline for one in verdict.blockers}


@pytest.mark.parametrize("is_inline", [True, False])
def test_a_passage_that_the_next_conversation_retrieves_too_does_not_join_them(is_inline):
    def body(talk, turn):
        passage = prose(150, ("found", (talk * TURNS + turn + 1) // 2 if turn in (0, TURNS - 1) else (talk, turn)))
        history = exchanges(talk, turn)
        if is_inline:
            return in_one_message([RULES, *history, passage])
        return ask([text(RULES, MARKER)], *map(text, history[:-1]), text(history[-1], MARKER), text(passage))

    log = calls(*every_turn(body), url=OPENAI) if is_inline else calls(*every_turn(body))
    assert conversations(log) == every_turn(lambda talk, _: talk * TURNS + 1)


def test_a_history_may_keep_passages_that_others_retrieved_first():
    def body(talk, turn):
        found = [prose(100, ("found", at)) for at in range(TURNS)]
        history = [f"{found[at]}\n\n{one}" for at, one in enumerate(exchanges(talk, turn))]
        return in_one_message([RULES, *history])

    assert conversations(calls(*every_turn(body), url=OPENAI)) == every_turn(lambda talk, _: talk * TURNS + 1)


def test_a_window_over_blocks_of_one_role_is_a_window():
    def body(talk, turn):
        *older, newest = [line for one in exchanges(talk, turn) for line in one.split("\n\n")][-5:]
        return ask([text(RULES, MARKER)], *map(text, older), text(newest, MARKER))

    finding, *_ = report(calls(*[body(talk, turn) for talk in range(3) for turn in range(9)]))["findings"]
    assert (finding["change"], finding["title"]) == ("window_slid", "history trimmed at messages")


def test_documents_dropped_from_a_first_question_are_no_window():
    def two_turns(talk):
        system, profile, question = [text(RULES, MARKER)], text(prose(900, (talk, "profile"))), prose(80, talk)
        documents = [text(prose(700, (talk, at))) for at in range(3)]
        second = ask(system, profile, text(question))
        follow_up = {"role": "user", "content": [text(prose(50, (talk, "more")), MARKER)]}
        second["messages"] += [said("assistant", prose(100, (talk, "answer"))), follow_up]
        return ask(system, profile, *documents, text(question, MARKER)), second

    result = report(calls(*[body for talk in range(6) for body in two_turns(talk)]))
    assert [one["change"] for one in result["findings"]] == ["removed"]


def test_shuffled_examples_are_put_in_order_for_all_conversations():
    examples = [f"Example: {prose(12, ('example', at))}" for at in range(20)]

    def log(shuffles):
        def body(talk, turn):
            order = Random(f"{talk} {turn}" if shuffles else 0).sample(examples, len(examples))
            return in_one_message([RULES, "\n".join(order), *exchanges(talk, turn)])

        return calls(*every_turn(body), url=OPENAI)

    broken, mended = report(log(shuffles=True)), report(log(shuffles=False))
    (step,) = broken["plan"]
    assert step["fix"] == "stable_order" and broken["findings"][0]["change"] == "reordered"
    assert step["saves_usd"] == pytest.approx(broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"], rel=0.1)


def test_three_single_calls_among_chats_are_no_transcript():
    def single(at):
        return chat(1, messages=[said("user", "\n\n".join(prose(100, ("listed", n)) for n in range(at + 1)))])

    log = calls(*[chat(turn, seed=seed) for seed in (1, 2, 3) for turn in range(1, 6)], *map(single, range(3)))
    assert conversations(log)[-3:] == [16, 17, 18]


def test_a_tenant_with_one_conversation_keeps_its_document_like_any_other():
    def body(talk, turn):
        tenant = talk // 3 if talk < 6 else talk
        steady = [RULES, prose(100, ("tenant", tenant)), prose(600, ("document", talk))]
        return in_one_message([*steady, prose(240, ("found", talk, turn)), *exchanges(talk, turn)])

    result = report(calls(*[body(talk, turn) for talk in range(9) for turn in range(5)], url=OPENAI))
    assert [one["kind"] for one in result["findings"]] == ["fault"]
    assert [step["fix"] for step in result["plan"]] == ["move_volatile"]
