"""A mended body is one that its API takes, and says what the sent one said."""

import re
from copy import deepcopy
from random import Random

import pytest

from samples import shop
from samples.providers import MARKER
from tests.making import ANTHROPIC, OPENAI, SONNET, assert_mends_as_forecast, call, calls, mended_log, report, text
from tests.prose import prose

RULES = prose(2500, "rules")
POINT = {"cachePoint": {"type": "default"}}
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent"
CONVERSE = "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-6/converse"
DIALECTS = {
    ANTHROPIC: lambda system, asked: {
        "model": SONNET,
        "max_tokens": 99,
        "tools": shop.claude_tools(),
        "system": [text(system, MARKER)],
        "messages": [{"role": "user", "content": asked}],
    },
    OPENAI: lambda system, asked: {
        "model": "gpt-4.1",
        "seed": 7,
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": asked}],
    },
    "https://api.openai.com/v1/responses": lambda system, asked: {
        "model": "gpt-4.1",
        "store": False,
        "instructions": system,
        "input": asked,
    },
    "http://localhost:8000/v1/completions": lambda system, asked: {"model": "llama-3", "prompt": f"{system}\n{asked}"},
    CONVERSE: lambda system, asked: {
        "inferenceConfig": {"maxTokens": 99},
        "system": [{"text": system}, POINT],
        "messages": [{"role": "user", "content": [{"text": asked}]}],
    },
    GEMINI: lambda system, asked: {
        "generationConfig": {"temperature": 0},
        "systemInstruction": {"parts": [{"text": system}]},
        "contents": [{"role": "user", "parts": [{"text": asked}]}],
    },
}
OF_THE_PROMPT = {"system", "messages", "instructions", "input", "prompt", "systemInstruction", "contents"}


def strings(value):
    if isinstance(value, dict | list):
        return [one for item in (value.values() if isinstance(value, dict) else value) for one in strings(item)]
    return [value] if isinstance(value, str) else []


def with_a_clock(url):
    return calls(*[DIALECTS[url](f"It is 10:0{at}:17.\n{RULES}", prose(30, at)) for at in range(6)], url=url)


@pytest.mark.parametrize("url", DIALECTS)
def test_a_clock_goes_last_in_every_dialect(url):
    log = with_a_clock(url)
    mended = mended_log(log)
    for at, (sent, record) in enumerate(zip(log, mended, strict=True)):
        said = "\n".join(strings(record["request"]))
        assert said.index(RULES) < said.index(prose(30, at)) < said.index(f"It is 10:0{at}:17.")
        untouched = [
            {key: one["request"][key] for key in one["request"].keys() - OF_THE_PROMPT} for one in (sent, record)
        ]
        assert untouched[0] == untouched[1] and (record["number"], record["url"]) == (at + 1, url)
    before, after = report(log), report(mended)
    assert after["plan"] == []
    assert after["summary"]["hit_rate"] == pytest.approx(before["plan"][-1]["hit_rate_after"], abs=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_the_prompt_of_a_mended_body_is_the_one_that_was_replayed(seed):
    rng, log = Random(seed), []
    makers = [lambda at: RULES, lambda at: f"Queue position: {at}", lambda at: prose(200, at % 3)]
    makers = rng.sample([*makers, lambda at: prose(150, ("found", at))], 4)
    between, url = rng.choice(["\n", "\n\n"]), rng.choice([ANTHROPIC, OPENAI, CONVERSE])
    for at in range(12):
        log.append(call(10 * at, DIALECTS[url](between.join(make(at) for make in makers), prose(30, -at - 1)), url=url))
    assert report(log)["plan"]
    assert_mends_as_forecast(log)


def test_examples_in_one_order_keep_their_answers():
    pairs = [(prose(120, at), ("billing", "legal", "other")[at % 3]) for at in range(12)]

    def body(at):
        said = [("system", "Classify the ticket.")]
        said += [one for pair in Random(at).sample(pairs, 12) for one in zip(("user", "assistant"), pair, strict=True)]
        said.append(("user", prose(40, -at - 1)))
        return {"model": "gpt-4.1", "messages": [{"role": role, "content": content} for role, content in said]}

    orders = set()
    for record in mended_log(calls(*map(body, range(8)), url=OPENAI)):
        contents = [message["content"] for message in record["request"]["messages"][1:-1]]
        orders.add(tuple(zip(contents[::2], contents[1::2], strict=True)))
    assert [sorted(order) for order in orders] == [sorted(pairs)]


def test_one_requests_id_does_not_stay_in_the_schema_of_all():
    def body(at):
        schema = {"type": "object", "properties": {"id": {"type": "string", "enum": [f"DOC-{at}"]}}}
        wanted = {"type": "json_schema", "json_schema": {"name": "invoice", "schema": schema}}
        return DIALECTS[OPENAI](RULES, prose(30, at)) | {"response_format": wanted}

    for at, record in enumerate(mended_log(calls(*map(body, range(6)), url=OPENAI))):
        request = record["request"]
        assert request["response_format"]["json_schema"]["schema"]["properties"] == {"id": {"type": "string"}}
        assert f"DOC-{at}" in strings(request["messages"][-1])[-1]


def test_a_list_takes_its_heading_along():
    def body(at):
        return DIALECTS[ANTHROPIC](f"{RULES}\n\n## Memories\n- {prose(20, at)}\n- {prose(20, at + 50)}", "Go on.")

    request = mended_log(calls(*map(body, range(6))))[-1]["request"]
    (block,) = [one for one in strings(request) if "## Memories" in one]
    assert prose(20, 5) in block and RULES not in block


def test_text_that_thinking_is_bound_to_stays_in_the_history():
    log, messages = [], []
    for at in range(5):
        messages.append({"role": "user", "content": [text(prose(30, at))]})
        sent = deepcopy(messages)
        sent[-1]["content"][-1] |= MARKER
        system = [text(f"It is 10:0{at}:17.\n{RULES}", MARKER)]
        log.append(call(10 * at, {"model": "claude-opus-5-5", "system": system, "messages": sent}))
        thought = {"type": "thinking", "thinking": prose(30, -at - 1), "signature": f"s{at}"}
        messages.append({"role": "assistant", "content": [thought, text(prose(200, at + 50))]})
    assert "Keep it in the history" in report(log)["plan"][0]["change"]
    said = strings(mended_log(log)[-1]["request"]["messages"])
    assert [one for one in said if one.startswith("It is")] == [f"It is 10:0{at}:17." for at in range(5)]


def test_a_keep_alive_call_has_no_number_and_no_stream():
    bodies = [DIALECTS[ANTHROPIC](RULES, prose(30, at)) | {"stream": True} for at in range(2)]
    log = [call(at * 10 + at // 3 * 400, bodies[at % 2]) for at in range(6)]
    added = [record["request"] for record in mended_log(log) if "number" not in record]
    assert added and all(one["max_tokens"] == 0 and not one.get("stream") for one in added)


def test_calls_that_raced_wait_for_the_first():
    log = [call(at / 100, DIALECTS[ANTHROPIC](RULES, prose(30, at))) for at in range(8)]
    first, *others = mended_log(log)
    assert first["timestamp"] == mended_log(log[:1])[0]["timestamp"]
    assert min(one["timestamp"] for one in others) >= first["first_byte_at"]


def test_an_explicit_cache_is_created_where_the_implicit_one_never_serves():
    bill = {"usageMetadata": {"promptTokenCount": 6000, "cachedContentTokenCount": 0}}
    log = [call(10 * at, DIALECTS[GEMINI](RULES, prose(30, at)), bill, GEMINI) for at in range(8)]
    creation, *others = mended_log(log)
    assert creation["url"].endswith("/cachedContents") and RULES in strings(creation["request"])
    assert {one["request"]["cachedContent"] for one in others} == {creation["response"]["name"]}
    assert not any("systemInstruction" in one["request"] for one in others)


def test_a_prefix_near_the_minimum_is_padded_with_a_placeholder():
    bodies = [DIALECTS[ANTHROPIC](prose(2500, "short"), prose(30, at)) for at in range(20)]
    log = calls(*[body | {"model": "claude-haiku-4-5", "tools": []} for body in bodies])
    assert [step["fix"] for step in report(log)["plan"]] == ["pad_prefix"]
    mended = mended_log(log, tokenizer="rough")
    assert "[Replace these lines" in strings(mended[0]["request"]["system"])[3]
    assert report(mended)["summary"]["hit_rate"] > 0.9


def test_a_note_from_a_tool_does_not_shift_a_history_that_is_kept():
    def body(step):
        messages = [{"role": "user", "content": [text(prose(200, "task"))]}]
        for at in range(max(step - 3, 0), step):
            use = {"type": "tool_use", "id": f"call_{at}", "name": "find", "input": {}}
            result = {"type": "tool_result", "tool_use_id": f"call_{at}", "content": prose(900, at)}
            messages += [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
        messages[-1]["content"][-1] |= MARKER
        tool = {"name": "find", "description": f"{prose(60, 0)} You have {99 - step} calls left.", "input_schema": {}}
        return DIALECTS[ANTHROPIC](RULES, "") | {"tools": [tool], "messages": messages}

    log = calls(*map(body, range(9)))
    assert {step["fix"] for step in report(log)["plan"]} == {"move_volatile", "keep_history"}
    for record in mended_log(log):
        blocks = [block for message in record["request"]["messages"] for block in message["content"]]
        uses, results = ([one[key] for one in blocks if key in one] for key in ("id", "tool_use_id"))
        assert uses == results


def test_an_opening_that_is_built_anew_is_not_lost_when_the_history_is_kept():
    def body(count, chat):
        said = [("user", f"{RULES}\nTurn {count}.")]
        for at in range(max(count - 3, 0), count):
            said += [("assistant", prose(500, (chat, at))), ("user", prose(40, (chat, -at - 1)))]
        return {"model": "gpt-5", "messages": [{"role": role, "content": content} for role, content in said]}

    log = calls(*[body(count, chat) for chat in range(2) for count in range(12)], url=OPENAI)
    assert "Stop dropping the oldest turn" in report(log)["plan"][0]["change"]
    assert all(RULES[:40] in str(record["request"]["messages"][0]) for record in mended_log(log))


def test_text_that_old_messages_gain_is_not_frozen_away():
    def body(count, chat):
        said = []
        for at in range(count + 1):
            notes = "".join(f"\n{prose(120, (chat, at, later))}" for later in range(at, count))
            said += [("user", prose(900, (chat, at)) + notes), ("assistant", prose(60, (chat, -at - 1)))]
        return {"model": "gpt-5", "messages": [{"role": role, "content": content} for role, content in said[:-1]]}

    log = calls(*[body(count, chat) for chat in range(2) for count in range(7)], url=OPENAI)
    for sent, mended in zip(log, mended_log(log), strict=True):
        assert set(re.findall(r"\w+", str(sent["request"]))) <= set(re.findall(r"\w+", str(mended["request"])))
