"""Synthetic trajectories, debug dumps and raw HTTP."""

import gzip
import json
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from samples.providers import at
from tests import captures
from tests.captures import EPOCH, exchanges
from tests.logs.test_sources import EXPECTED
from tests.making import SONNET, openai_bill, openai_chat, report, verdicts

# What was neither read nor written, the read and the write. The second could pass for either convention.
CALLS = [(3, 0, 9000), (900, 9000, 400), (3, 0, 10_400)]
BILLS = [(sum(call), *call[1:]) for call in CALLS]


def billed(log):
    result = report(log)
    assert result["unreadable"] == []
    return [tuple(one["billed"][key] for key in ("input", "read", "write")) for one in result["requests"]]


def atif(stated):
    steps = [{"source": "user", "message": "Count the stock"}]
    for n, (fresh, read, write) in enumerate(CALLS):
        metrics = {"prompt_tokens": stated(fresh, read, write), "cached_tokens": read}
        metrics["extra"] = {"cache_creation_input_tokens": write}
        steps += [
            {"source": "agent", "timestamp": at(10 * n + part), "metrics": metrics | {"completion_tokens": part}}
            for part in (1, 2)
        ]
    return {"schema_version": "ATIF-v1.5", "session_id": "s", "agent": {"model_name": SONNET}, "steps": steps}


@pytest.mark.parametrize("kept", [1, 2, 3])
def test_atif_by_each_convention(kept):
    assert billed([atif(lambda *counts: sum(counts[:kept]))]) == BILLS


def test_the_steps_of_a_cut_trajectory_are_not_taken_for_rows_of_usage():
    log = atif(lambda fresh, read, write: fresh)
    log["steps"] = [step | {"model_name": SONNET} for step in log["steps"]]
    with pytest.raises(InputError, match="cut short"):
        report(json.dumps(log, indent=1).encode()[:-40])


def test_atif_with_totals_alone_says_so():
    with pytest.raises(InputError, match="no usage for each step"):
        report([{"schema_version": "ATIF-v1.5", "steps": [{}], "final_metrics": {"total_prompt_tokens": 9}}])


@pytest.mark.parametrize(("provider", "kept"), [("anthropic", 1), ("openai", 3)])
def test_trae_counts_as_its_provider_does(provider, kept):
    names = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
    responses = [{"usage": dict(zip(names, (sum(call[:kept]), *call[1:]), strict=True))} for call in CALLS]
    calls = [{"provider": provider, "model": SONNET, "response": response} for response in responses]
    assert billed([{"llm_interactions": calls, "agent_steps": [{"llm_response": one} for one in responses]}]) == BILLS


def events(run="a"):
    found = []
    for n, (total, read, write) in enumerate(BILLS):
        usage = {"prompt_tokens": total, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
        shared = {"source": "agent", "timestamp": at(10 * n)}
        shared["tool_call_metadata"] = {"model_response": {"id": f"{run}{n}", "model": SONNET, "usage": usage}}
        found += [shared | {"id": 2 * n, "action": "run"}, shared | {"id": 2 * n + 1, "observation": "run"}]
    return found


def metrics():
    usages = [
        {"model": SONNET, "prompt_tokens": fresh + read, "cache_read_tokens": read, "cache_write_tokens": write}
        for fresh, read, write in CALLS
    ]
    return {"accumulated_token_usage": {"model": SONNET, "prompt_tokens": 99_999}, "token_usages": usages}


@pytest.mark.parametrize(
    "log",
    [
        [events()],
        [{"export": {"trajectory": events()}}],
        [{"history": events(), "metrics": metrics()}],
        [{"viewer": {"state": {"stats": {"usage_to_metrics": {"agent": metrics(), "condenser": {}}}}}}],
    ],
)
def test_openhands_counts_each_call_once(log):
    assert billed(log) == BILLS
    assert verdicts(log)[1] == "hit"


def test_openhands_with_a_file_for_each_event_is_one_conversation(tmp_path):
    for event in events():
        (tmp_path / f"{event['id']}.json").write_text(json.dumps(event))
    assert (billed(tmp_path), verdicts(tmp_path)[1]) == (BILLS, "hit")


def test_each_instance_of_an_openhands_evaluation_is_a_conversation():
    log = [{"instance_id": run, "history": events(run)} for run in "ab"]
    assert sorted(one["conversation"] for one in report(log)["requests"]) == list("AAABBB")


@pytest.mark.parametrize("encodings", [1, 2])
def test_ai_sdk_steps(encodings):
    steps = []
    for t, body, reply in exchanges():
        sent = json.dumps(body) if encodings == 1 else json.dumps(json.dumps(body))
        step = {"run_id": "r", "step_number": t, "model_id": SONNET, "started_at": at(t), "raw_request": sent}
        steps.append(step | {"usage": '{"inputTokens":{}}', "raw_chunks": json.dumps([{"message": reply}])})
    failed = {"run_id": "r", "step_number": 9, "model_id": SONNET, "raw_request": None, "error": "Overloaded"}
    log = [{"runs": [{"id": "r"}], "steps": [*steps, failed]}]
    assert (verdicts(log)[:3], report(log)["summary"]["failed"]) == (EXPECTED, 1)
    assert billed([{"steps": steps}])[1] == (2003, 1600, 400)


def chunked(content, size):
    parts = [content[start : start + size] for start in range(0, len(content), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])


def http(encode=bytes, between=b"\r\n\r\n"):
    for t, body, reply in exchanges():
        request = f"POST /v1/messages HTTP/1.1\r\nHost: api.anthropic.com\r\n\r\n{json.dumps(body)}"
        head = f"HTTP/1.1 200 OK\r\nDate: {formatdate(EPOCH + t, usegmt=True)}\r\n\r\n"
        yield request.encode() + between, head.encode() + encode(captures.stream(reply).encode())


@given(st.integers(1, 300), st.sampled_from([b"", b"\n", b"\r\n\r\n"]))
def test_raw_http_in_chunks_of_any_size(size, between):
    log = b"".join(b"".join(pair) for pair in http(lambda content: chunked(content, size), between))
    assert billed(log) == billed(captures.native())


def test_raw_http_with_other_line_ends_packed_bodies_or_a_file_for_each_message(tmp_path):
    for n, (request, response) in enumerate(http(gzip.compress)):
        (tmp_path / f"{n}-request.http").write_bytes(request)
        (tmp_path / f"{n}-response.http").write_bytes(response)
    edited = b"".join(b"".join(pair) for pair in http(lambda content: chunked(content, 4000))).replace(b"\r", b"")
    assert billed(tmp_path) == billed(edited) == billed(captures.native())
    assert verdicts(edited) == EXPECTED


def test_calls_on_a_websocket_of_claude_tap_start_when_the_server_took_them():
    log = [
        {"timestamp": at(t + 5), "turn": t, "duration_ms": 1000 * (t + 5), "transport": "websocket"}
        | {"request": {"path": "/v1/responses", "body": openai_chat(t // 20 + 1)}}
        | {"response": {"body": openai_bill(5000, 0) | {"created_at": EPOCH + t}}}
        for t in (0, 20, 40)
    ]
    starts = [one["start"] for one in report(log)["requests"]]
    assert [start - starts[0] for start in starts] == [0, 20, 40]
