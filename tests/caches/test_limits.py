"""Servers of one's own: slots, blocks, and names that they only borrow."""

import pytest

from tests.making import HANDBOOK, call, chat, claude_bill, openai_chat, report, words

LOCAL = "http://127.0.0.1:8080/v1/chat/completions"


def in_turn(shared=""):
    """Three conversations of three turns, of about 1,700 tokens each at first."""
    log = []
    for turn in range(1, 4):
        for desk in range(3):
            body = openai_chat(turn, model="local")
            body["messages"][0]["content"] = shared or words(40, desk + 7)
            body["messages"][1]["content"] = words(8, desk + 17)
            log.append(call(10 * len(log), body, url=LOCAL))
    return log


@pytest.fixture
def served_by(tmp_path):
    def run(server, rule, log):
        (tmp_path / "rules.toml").write_text(f'[hosts]\n"127.0.0.1" = "{server}"\n[[rule]]\n{rule}\n')
        return report(log, rules=tmp_path / "rules.toml")

    return run


def evicted(result):
    return [request["number"] for request in result["requests"] if "evicted" in request["causes"]]


@pytest.mark.parametrize(("slots", "lost"), [(1, range(4, 10)), (2, range(4, 10)), (3, ())])
def test_conversations_in_turn_need_a_slot_each(served_by, slots, lost):
    assert evicted(served_by("llama.cpp", f"slots = {slots}", in_turn())) == list(lost)


def test_the_plan_says_how_many_slots_and_what_one_more_would_win(served_by):
    result = served_by("llama.cpp", "slots = 1", in_turn())
    (step,) = result["plan"]
    assert "--parallel 3" in step["change"] and "One more slot wins 0." in step["change"]
    assert step["saves_tokens"] == pytest.approx(result["summary"]["lost_tokens"], rel=0.2)


def test_conversations_that_are_alike_take_one_slot_unless_they_are_pinned(served_by):
    log = in_turn(HANDBOOK)
    result = served_by("llama.cpp", "slots = 3", log)
    assert evicted(result) == list(range(4, 10)) and "id_slot" in result["plan"][0]["change"]
    for number, record in enumerate(log):
        record["request"]["id_slot"] = number % 3
    assert evicted(served_by("llama.cpp", "slots = 3", log)) == []


def test_a_full_cache_of_blocks_drops_the_end_of_the_oldest_prompt(served_by):
    sizes = [request["predicted"]["input"] for request in served_by("vllm", "", in_turn())["requests"]]
    blocks = (sum(sizes[:3]) - 500) // 16
    result = served_by("vllm", f"cache_blocks = {blocks}", in_turn())
    assert result["requests"][3]["predicted"]["read"] == pytest.approx(sizes[0] - 500, abs=32)
    assert evicted(result)[0] == 4 and "room for" in result["plan"][0]["change"]
    assert evicted(served_by("vllm", f"cache_blocks = {sum(sizes[-3:]) // 16}", in_turn())) == []


def test_a_local_model_with_claudes_name_has_neither_its_price_nor_its_cache():
    timings = {"model": "claude-sonnet-4-6", "timings": {"cache_n": 0, "prompt_n": 7000}}
    result = report([call(0, chat(1), timings, LOCAL)])
    assert (result["summary"]["cost_usd"], result["requests"][0]["predicted"]["write"]) == (None, 0)


def test_an_unknown_host_with_claudes_name_is_said_to_be_taken_for_a_proxy():
    notes = [report([call(0, chat(1), claude_bill(0, 7000), *url)])["assumptions"] for url in ([LOCAL], [])]
    assert ["taken for a proxy" in " ".join(own) for own in notes] == [True, False]
