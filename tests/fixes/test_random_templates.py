"""Seeded random templates, each sent once in a random order and once in the best one."""

from random import Random

import pytest

from samples.providers import MARKER
from tests.making import ANTHROPIC, OPENAI, SONNET, call, history, report, text, words

CONSTANT, GROUP, CONVERSATION, REQUEST = range(4)


def random_sections(rng):
    """Each is how widely it is shared, and its text for a conversation and a turn."""
    handbook, tone, policy_lines = words(120, 1), words(rng.choice((2, 30)), 2), rng.choice((1, 25))
    slots = [
        (GROUP, lambda chat, turn: f"Policy of shop {'ABC'[chat % 3]}\n{words(policy_lines, 10 + chat % 3)}"),
        (CONVERSATION, lambda chat, turn: f"Customer: {words(1, 100 + chat)}"),
        (REQUEST, lambda chat, turn: f"Queue position: {chat * 37 + turn * 5}"),
        (REQUEST, lambda chat, turn: f"Alert {chat * 9 + turn} is open." * ((chat + turn) % 2)),
        (REQUEST, lambda chat, turn: f"Search results:\n{words(8, 5000 + 10 * chat + turn)}"),
    ]
    sections = [(CONSTANT, lambda *_: handbook), (CONSTANT, lambda *_: tone), *rng.sample(slots, rng.randint(1, 3))]
    rng.shuffle(sections)
    return sections


def body(model, blocks, messages, trailer, continues):
    """`blocks` are the system prompt's texts, each with whether it is marked."""
    if model == SONNET:
        messages[-1]["content"][-1] |= MARKER if continues else {}
        messages[-1]["content"] += [text(trailer)] * bool(trailer)
        system = [text(value, MARKER if marked else None) for value, marked in blocks if value]
        return {"model": model, "system": system, "messages": messages}
    system = [{"role": "system", "content": value} for value, _ in blocks if value]
    plain = [{"role": item["role"], "content": item["content"][0]["text"]} for item in messages]
    return {"model": model, "messages": system + plain + [{"role": "user", "content": trailer}] * bool(trailer)}


def both_logs(seed):
    rng = Random(seed)
    sections, model, turns = random_sections(rng), rng.choice((SONNET, SONNET, "gpt-4.1")), rng.choice((1, 4))
    in_one_block = rng.random() < 0.5
    sent, best = [], []
    for chat in range(12):
        for turn in range(turns):
            texts = [(per, value) for per, fill in sections if (value := fill(chat, turn))]
            tiers = ["\n".join(value for per, value in texts if per == tier) for tier in range(4)]
            values = ["\n".join(value for _, value in texts)] if in_one_block else [value for _, value in texts]
            as_sent = [(value, place == len(values)) for place, value in enumerate(values, 1)]
            ordered = [(tiers[CONSTANT], True), (tiers[GROUP], True), (tiers[CONVERSATION], False)]
            for log, blocks, trailer in ((sent, as_sent, ""), (best, ordered, tiers[REQUEST])):
                request = body(model, blocks, history(turn + 1, chat + 20), trailer, turns > 1)
                log.append(call(30 * chat + 22 * turn + 0.1 * chat, request, url=(OPENAI, ANTHROPIC)[model == SONNET]))
    return sent, best


@pytest.mark.parametrize("seed", range(30))
def test_the_plan_wins_what_the_best_layout_does_and_that_layout_has_no_fault(seed):
    sent, best = map(report, both_logs(seed))
    cost = sent["summary"]["cost_usd"]
    promised = sum(step["saves_usd"] for step in sent["plan"])
    assert promised / cost == pytest.approx(1 - best["summary"]["cost_usd"] / cost, abs=0.04)
    assert [item["advice"] for item in best["findings"] if item["kind"] == "fault"] == []
