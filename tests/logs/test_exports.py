"""The synthetic conversation of captures.py as exports, trajectories, cassettes and batches hold it."""

import base64
import gzip
import json
import struct
from email.utils import formatdate
from itertools import permutations

import pytest
import yaml

from inspector.basics.errors import InputError
from inspector.logs.usage import usage_of_counts
from samples.providers import at
from tests import captures
from tests.captures import BILLS, EPOCH, as_chat, exchanges
from tests.logs.test_sources import EXPECTED, zipped
from tests.making import ANTHROPIC, SONNET, analyse, jsonl, openai_bill, report, verdicts, words


def counts(reply, plain, read, write):
    usage = reply["usage"]
    return {plain: 3, read: usage["cache_read_input_tokens"], write: usage["cache_creation_input_tokens"]}


def langfuse():
    observations = []
    for t, body, reply in exchanges():
        common = {"type": "GENERATION", "traceId": "t", "startTime": at(t), "input": json.dumps(body)}
        usage = counts(reply, "input", "input_cache_read", "input_cache_creation")
        observations += [
            common | {"id": f"w{t}", "usageDetails": {}},
            common | {"id": f"g{t}", "parentObservationId": f"w{t}", "model": SONNET, "usageDetails": usage},
        ]
    return [{"trace": {"id": "t", "tags": ["env:prod"]}, "observations": observations}]


def braintrust():
    spans = []
    for t, body, reply in exchanges():
        metrics = counts(reply, "prompt_tokens", "prompt_cached_tokens", "prompt_cache_creation_tokens")
        metrics |= {"prompt_tokens": sum(metrics.values()), "start": EPOCH + t}
        span = {"span_id": f"s{t}", "root_span_id": "r", "span_attributes": {"type": "llm"}, "metrics": metrics}
        span |= {"input": as_chat(body), "metadata": {"model": SONNET, "tools": body["tools"]}}
        spans += [span, span | {"span_id": f"c{t}", "metrics": metrics | {"cached": 1}}]
    return [spans]


def flat_spans():
    spans = []
    for t, body, reply in exchanges():
        attributes = {"openinference.span.kind": "LLM", "input.value": json.dumps(body), "output.value": reply}
        spans.append({"trace_id": "t", "span_id": t + 1, "start_time": (EPOCH + t) * 1e9, "attributes": attributes})
    total = {"openinference.span.kind": "AGENT", "llm.token_count.prompt": 6000}
    return [[*spans, {"trace_id": "t", "span_id": "a", "start_time": EPOCH * 1e9, "attributes": total}]]


def inspect_sample():
    events, attachments = [], {}
    for t, body, reply in exchanges():
        attachments[f"h{t}"], body["system"][0]["text"] = body["system"][0]["text"], f"attachment://h{t}"
        event = {"event": "model", "model": f"anthropic/{SONNET}", "timestamp": at(t), "output": {}}
        event["call"] = {"request": body, "response": reply}
        events += [event, event | {"cache": "read", "call": {"request": body}}]
    return {"id": 1, "epoch": 1, "target": "", "events": events, "attachments": attachments}


def inspect_json():
    return [{"version": 2, "eval": {"task": "shop"}, "samples": [inspect_sample()]}]


def inspect_eval():
    summaries = json.dumps([{"model_usage": {"m": {"input_tokens": 9}}}])
    return zipped({"run.eval": zipped({"summaries.json": summaries, "samples/1.json": json.dumps(inspect_sample())})})


def interactions():
    return [
        {
            "request": {"uri": ANTHROPIC, "body": json.dumps(body), "headers": {"x-api-key": [captures.KEY]}},
            "response": {
                "status": {"code": 200},
                "headers": {"Date": [formatdate(EPOCH + t, usegmt=True)]},
                "body": {"string": gzip.compress(captures.stream(reply).encode())},
            },
        }
        for t, body, reply in exchanges()
    ]


def cassette():
    return yaml.safe_dump({"interactions": interactions(), "version": 1}).encode()


def anthropic_batch():
    requests = [{"custom_id": f"n{t}", "params": body} for t, body, _ in exchanges()]
    results = [{"custom_id": f"n{t}", "result": {"type": "succeeded", "message": r}} for t, _, r in exchanges()]
    return [{"requests": requests}, *reversed(results)]


def cloudwatch():
    return [{"events": [{"timestamp": 1, "message": json.dumps(record)} for record in captures.bedrock()]}]


def bedrock_s3():
    files, records = {}, captures.bedrock()
    for number, record in enumerate(records):
        name = f"data/{number}_input.json.gz"
        body = {key: value for key, value in record["input"].pop("inputBodyJson").items() if key != "model"}
        files[f"day/{name}"] = gzip.compress(json.dumps(body).encode())
        record["input"]["inputBodyS3Path"] = f"s3://bucket/logs/day/{name}"
    return zipped(files | {"day/records.json.gz": gzip.compress(jsonl(records))})


def bedrock_stream_in_a_har():
    (har,) = captures.har()
    for entry, (_, _, reply) in zip(har["log"]["entries"][-3:], exchanges(), strict=True):
        event = json.dumps({"type": "message_start", "message": reply}).encode()
        payload = json.dumps({"bytes": base64.b64encode(event).decode()}).encode()
        frame = struct.pack(">III", len(payload) + 16, 0, 0) + payload + bytes(4)
        entry["response"]["headers"] = [{"name": "Content-Type", "value": "application/vnd.amazon.eventstream"}]
        entry["response"]["content"] = {"encoding": "base64", "text": base64.b64encode(frame).decode()}
    return [har]


EXPORTS = [langfuse, braintrust, flat_spans, inspect_json, inspect_eval, cassette, cloudwatch, bedrock_s3]


@pytest.mark.parametrize("make", [*EXPORTS, anthropic_batch, bedrock_stream_in_a_har])
def test_each_export(make):
    result = report(make())
    assert [(item["billed"]["read"], item["billed"]["write"]) for item in result["requests"]] == BILLS
    assert [item["billed"]["input"] for item in result["requests"]] == [sum(bill) + 3 for bill in BILLS]
    assert result["requests"][2]["divergence"]["byte"] == len("Café ☕ 10:0".encode())
    assert (verdicts(make()), result["unreadable"], captures.KEY in json.dumps(result)) == (EXPECTED, [], False)


def test_a_batch_joins_in_either_order_and_keeps_its_failures():
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": words(90)}]}
    sent = [{"custom_id": name, "url": "/v1/chat/completions", "body": body} for name in "ab"]
    got = [
        {"custom_id": "b", "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "a", "response": {"status_code": 200, "body": openai_bill(2000, 1024)}},
    ]
    for log in (sent + got, got + sent):
        summary = report(log)["summary"]
        assert (summary["requests"], summary["failed"], summary["read_tokens"]) == (1, 1, 1024)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_nested_spans_count_once_with_the_innermost_usage(order):
    def span(depth):
        tags = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 2000}
        tags |= {"gen_ai.usage.cache_read_input_tokens": 1792} if depth == 2 else {}
        tags |= {"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": words(80)}
        return {
            "traceID": "t",
            "spanID": f"s{depth}",
            "startTime": int(EPOCH * 1e6) + depth,
            "references": [{"refType": "CHILD_OF", "spanID": f"s{depth - 1}"}],
            "tags": [{"key": key, "value": value} for key, value in tags.items()],
        }

    spans = list(map(span, order))
    for log in ([{"data": [{"processes": {}, "spans": spans}]}], spans):
        summary = report(log)["summary"]
        assert (summary["requests"], summary["input_tokens"], summary["read_tokens"]) == (1, 2000, 1792)


def test_a_span_that_only_sums_its_calls_is_reported():
    with pytest.raises(InputError, match="sums the usage"):
        analyse([flat_spans()[0][-1]])


def test_each_reply_in_a_trajectory_is_a_call():
    messages = [{"role": "system", "content": words(60)}]
    for turn, read in enumerate((0, 1536, 1792)):
        response = openai_bill(1600 + 250 * turn, read) | {"model": "gpt-4o", "created": EPOCH + 9 * turn}
        messages += [
            {"role": "user", "content": words(9, turn + 1)},
            {"role": "assistant", "content": "ls", "extra": {"response": response}},
        ]
    log = [{"trajectory_format": "mini-swe-agent-1", "messages": [*messages, {"role": "exit", "content": ""}]}]
    assert verdicts(log) == ["miss cold", "hit", "hit"]


def test_calls_on_one_websocket():
    frames = [("send", {"type": "session.update"})]
    for turn in range(2):
        usage = {"input_tokens": 2000, "input_tokens_details": {"cached_tokens": 1920 * turn}}
        frames += [
            ("send", {"type": "response.create", "model": "gpt-5", "input": words(80)}),
            ("receive", {"type": "response.completed", "response": {"id": f"r{turn}", "usage": usage}}),
        ]
    (har,) = captures.har()
    entry = har["log"]["entries"][-1]
    entry["request"] = {"method": "GET", "url": "wss://api.openai.com/v1/responses"}
    entry["_webSocketMessages"] = [
        {"type": way, "time": EPOCH + 5 * index, "data": json.dumps(data)} for index, (way, data) in enumerate(frames)
    ]
    requests = report([entry])["requests"]
    assert [(item["start"] - EPOCH, item["billed"]["read"]) for item in requests] == [(5, 0), (15, 1920)]


def test_a_cassette_keeps_the_calls_before_its_damage_and_builds_no_object(tmp_path):
    tagged = f"- !!python/object/apply:os.mkdir ['{tmp_path}/made']\n".encode()
    log = cassette().removesuffix(b"version: 1\n") + tagged + b'- request: "cut'
    assert (verdicts(log), len(report(log)["unreadable"]), list(tmp_path.iterdir())) == (EXPECTED, 2, [])


@pytest.mark.parametrize(
    ("stated", "more", "whole"),
    [(900, {}, 900), (10, {}, 810), (900, {"apart": True}, 1700), (900, {"total": 1705, "output": 5}, 1700)],
)
def test_the_figures_tell_whether_an_input_count_includes_the_cache(stated, more, whole):
    assert usage_of_counts(stated, 800, None, **more).tokens.input == whole
