"""What a request's messages hold beyond their content, and rules that follow the model."""

import pytest

from inspector.reports.markdown import markdown_report
from samples.providers import MARKER
from tests.making import (
    HANDBOOK,
    OPENAI,
    analyse,
    ask,
    call,
    calls,
    chat,
    history,
    last,
    openai_bill,
    report,
    text,
    verdicts,
    words,
)
from tests.servers import SERVER, turn


@pytest.mark.parametrize(("field", "values"), [("reasoning", (words(9, 1), "")), ("images", (["aGk="], ["aG8="]))])
def test_a_field_beside_the_content_is_part_of_the_prompt(field, values):
    bodies = [turn(3), turn(4)]
    for body, value in zip(bodies, values, strict=True):
        body["messages"][2][field] = value
    found = last(calls(*bodies, url=SERVER))
    assert found["causes"] == ["changed"] and found["divergence"]["path"].startswith(f"messages[2].{field}")


def test_a_system_message_that_has_been_cleared_counts_no_tokens():
    def body(count, notes):
        messages = []
        for at, message in enumerate(chat(count)["messages"]):
            note = {"role": "system", "clear_at": "next_user_message", "content": [text(words(40, at))]}
            messages += [message, note] if notes and message["role"] == "user" else [message]
        return chat(count) | {"model": "claude-opus-5-5", "messages": messages}

    plain, noted = (report(calls(*[body(count, notes) for count in (1, 2, 3)])) for notes in (False, True))
    reads = [[one["predicted"]["read"] for one in result["requests"]] for result in (plain, noted)]
    assert reads[0] == reads[1] and noted["findings"] == []


@pytest.mark.parametrize(("thinking", "verdict"), [("adaptive", "hit"), ("disabled", "partial setting_changed")])
def test_newer_models_think_by_default(thinking, verdict):
    bodies = [chat(2), chat(3, thinking={"type": thinking})]
    assert verdicts(calls(*[body | {"model": "claude-sonnet-5"} for body in bodies]))[1] == verdict


def test_geminis_cache_switch():
    url = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": HANDBOOK}]}], "cacheControl": {"mode": "OFF"}}
    result = report(calls(body, body, body, url=url))
    assert [(step["fix"], step["path"]) for step in result["plan"]] == [("turn_on", "cacheControl.mode")]


def test_the_ultrafast_tier():
    body = {"model": "gpt-6-astra", "messages": history(1)}
    log = [
        call(n, body, openai_bill(800, 0) | {"service_tier": tier}, OPENAI)
        for n, tier in enumerate(("default", "ultrafast"))
    ]
    usual, fast = (one["cost_usd"] for one in report(log)["requests"])
    assert fast == pytest.approx(6 * usual)


def test_nova_reads_no_more_than_it_caches():
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1:0/converse"
    system = [{"text": words(1200)}, {"cachePoint": {"type": "default"}}]
    body = {"system": system, "messages": [{"role": "user", "content": [{"text": "Go."}]}]}
    predicted = last(calls(body, body, url=url))["predicted"]
    assert predicted["read"] == 20_000 < predicted["input"]


def test_a_log_with_no_read_is_not_headed_no_fault_found():
    written = "".join(
        markdown_report(analyse(calls(*[ask([text("Be brief.", MARKER)], text(str(n))) for n in range(3)])))
    )
    assert "Nothing was read from the cache" in written and "No fault found" not in written
