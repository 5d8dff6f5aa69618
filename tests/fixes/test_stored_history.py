"""Where the server keeps the history, text that moves into a message is paid for on every later turn."""

import pytest

from tests.making import HANDBOOK, call, report, words

RESPONSES = "https://api.openai.com/v1/responses"


def chains(model, lines, turns, notes_go="first"):
    """Each turn brings `lines` of notes, which go first or last in the instructions, or in a message."""
    log = []
    for chain in range(2):
        for turn in range(turns):
            notes = "Retrieved:\n" + words(lines, 1000 * chain + turn + 5)
            instructions = {"first": f"{notes}\n{HANDBOOK}", "last": f"{HANDBOOK}\n{notes}"}.get(notes_go, HANDBOOK)
            said = [words(8, 500 + 100 * chain + turn)] + [notes] * (notes_go == "in a message")
            body = {"model": model, "instructions": instructions}
            body["input"] = [{"role": "user", "content": one} for one in said]
            body |= {"previous_response_id": f"resp_{chain}_{turn - 1}"} if turn else {}
            output = [{"type": "message", "content": [{"type": "output_text", "text": words(8, turn)}]}]
            log.append(call(600 * chain + 10 * turn, body, {"id": f"resp_{chain}_{turn}", "output": output}, RESPONSES))
    return log


@pytest.mark.parametrize(
    ("model", "lines", "turns", "fix", "notes_go"),
    [
        ("gpt-4.1", 1, 10, "move_volatile", "in a message"),
        ("gpt-4.1", 10, 40, "move_volatile", "in a message"),
        ("gpt-5.6-sol", 30, 14, "move_volatile", "in a message"),
        ("gpt-4.1", 100, 14, "best_layout", "last"),
        ("gpt-4.1", 100, 22, "best_layout", "last"),
    ],
)
def test_the_forecast_is_what_the_mended_log_saves(model, lines, turns, fix, notes_go):
    broken, mended = (report(chains(model, lines, turns, place)) for place in ("first", notes_go))
    step, saved = broken["plan"][0], broken["summary"]["cost_usd"] - mended["summary"]["cost_usd"]
    assert (step["fix"], step["saves_usd"]) == (fix, pytest.approx(saved, rel=0.03))
    assert step["hit_rate_after"] == pytest.approx(mended["summary"]["hit_rate"], abs=0.02)


def test_notes_are_not_sent_to_a_history_in_which_they_would_cost_more():
    last, in_a_message = (report(chains("gpt-4.1", 100, 22, place)) for place in ("last", "in a message"))
    assert last["summary"]["cost_usd"] < in_a_message["summary"]["cost_usd"] and last["plan"] == []
    (step,) = report(chains("gpt-4.1", 100, 22))["plan"]
    assert "Do not send it in a message" in step["change"]
