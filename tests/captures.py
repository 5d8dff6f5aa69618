"""One synthetic conversation as each supported tool would log it: cold, a hit, then a changed time."""

import base64
import gzip
import json

from samples.providers import START, at
from tests.making import ANTHROPIC, SONNET, call, chat, claude_bill, jsonl, tools, words

KEY = "sk-synthetic-not-a-key"
EPOCH = START.timestamp()
BILLS = [(0, 1600), (1600, 400), (0, 2400)]


def exchanges():
    for index, (read, write) in enumerate(BILLS):
        body = chat(index + 1, tools=tools()[:1])
        body["system"][0]["text"] = f"Café ☕ 10:0{index // 2}\n{words(45)}"
        yield 10 * index, body, claude_bill(read, write) | {"id": f"msg_{index}", "model": SONNET}


def stream(reply):
    return f"event: message_start\ndata: {json.dumps({'type': 'message_start', 'message': reply})}\n\n"


def as_chat(body):
    return [{"role": "system", "content": body["system"]}, *body["messages"]]


def inclusive(reply):
    usage = reply["usage"]
    return reply | {"usage": usage | {"prompt_tokens": sum(usage.values())}}


def native():
    return [
        call(t, body, reply, f"{ANTHROPIC}?key={KEY}", request_headers={"x-api-key": KEY})
        for t, body, reply in exchanges()
    ]


def claude_trace():
    return [
        {
            "request": {"timestamp": EPOCH + t, "url": ANTHROPIC, "headers": {"x-api-key": KEY}, "body": body},
            "response": {"timestamp": EPOCH + t + 1, "status_code": 200, "body_raw": stream(reply)},
            "logged_at": at(t + 2),
        }
        for t, body, reply in exchanges()
    ]


def claude_tap():
    return [
        {
            "timestamp": at(t + 2),
            "turn": t,
            "duration_ms": 2000,
            "request": {"path": "/v1/messages", "body": body},
            "response": {"status": 200, "sse_events": [{"data": {"message": reply}}]},
        }
        for t, body, reply in exchanges()
    ]


def claude_tap_compact():
    records = claude_tap()
    for record in records:
        record["request"]["body"]["tools"] = {"__claude_tap_blob_ref__": {"hash": "h"}}
    blobs = {"h": {"payload": tools()[:1]}}
    return [{"__claude_tap_compact_trace__": {}, "records": [{"record": item} for item in records], "blobs": blobs}]


def har():
    entries = [
        {
            "startedDateTime": at(t),
            "time": 2000,
            "request": {
                "url": ANTHROPIC,
                "headers": [{"name": "x-api-key", "value": KEY}],
                "postData": {"text": json.dumps(body)},
            },
            "response": {
                "status": 200,
                "headers": [{"name": "Content-Encoding", "value": "gzip"}],
                "content": {
                    "encoding": "base64",
                    "text": base64.b64encode(gzip.compress(json.dumps(reply).encode(), mtime=0)).decode(),
                },
            },
        }
        for t, body, reply in exchanges()
    ]
    return [{"log": {"entries": [{"startedDateTime": at(0), "request": {"url": "https://example.com/"}}, *entries]}}]


def litellm():
    return [
        {
            "call_type": "completion",
            "startTime": EPOCH + t,
            "model": SONNET,
            "messages": as_chat(body),
            "response": inclusive(reply),
        }
        for t, body, reply in exchanges()
    ]


def bedrock():
    return [
        {
            "schemaType": "ModelInvocationLog",
            "timestamp": at(t),
            "modelId": f"arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.{body.pop('model')}",
            "input": {"inputBodyJson": body},
            "output": {"outputBodyJson": [{"message": reply}]},
        }
        for t, body, reply in exchanges()
    ]


def helicone():
    return [
        {"request_created_at": at(t), "request_body": body, "response_body": reply} for t, body, reply in exchanges()
    ]


def openhands():
    return [
        {
            "messages": as_chat(body),
            "kwargs": {},
            "response": inclusive(reply),
            "timestamp": EPOCH + t + 2,
            "latency_sec": 2,
        }
        for t, body, reply in exchanges()
    ]


def spans(attributes_of):
    def span(t, body, reply):
        attributes = [
            {"key": key, "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
            for key, value in attributes_of(body, reply).items()
        ]
        return {"spanId": str(t), "startTimeUnixNano": str(int(EPOCH + t) * 10**9), "attributes": attributes}

    return [{"resourceSpans": [{"scopeSpans": [{"spans": [span(*exchange) for exchange in exchanges()]}]}]}]


def openinference():
    return spans(lambda body, reply: {"openinference.span.kind": "LLM", "input.value": body, "output.value": reply})


def otel_genai():
    def parts(blocks):
        return [{"type": "text", "content": block["text"]} for block in blocks]

    return spans(
        lambda body, reply: {
            "gen_ai.request.model": SONNET,
            "gen_ai.system_instructions": parts(body["system"]),
            "gen_ai.input.messages": [
                {"role": item["role"], "parts": parts(item["content"])} for item in body["messages"]
            ],
            "gen_ai.usage.input_tokens": sum(reply["usage"].values()),
            "gen_ai.usage.cache_read.input_tokens": reply["usage"]["cache_read_input_tokens"],
            "gen_ai.usage.cache_write.input_tokens": reply["usage"]["cache_creation_input_tokens"],
        }
    )


def home_made():
    return [
        {"ts": (EPOCH + t) * 1000, "data": {"payload": json.dumps(body), "result": reply}}
        for t, body, reply in exchanges()
    ]


def transcript():
    lines = [
        {"parentUuid": None, "sessionId": "s", "type": "assistant", "timestamp": at(t), "message": reply}
        for t, _, reply in exchanges()
    ]
    return [{"parentUuid": None, "sessionId": "s", "type": "user", "message": {"content": "Hello"}}, lines[0], *lines]


def other_dialects():
    """Only for the property tests: bodies with every kind of block."""
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    bodies = [
        {
            "model": "gpt-4o",
            "messages": [{"role": "assistant", "content": [picture], "tool_calls": [{"function": {"name": "a"}}]}],
        },
        {
            "model": "gpt-5.6-sol",
            "previous_response_id": "r",
            "input": [{"type": "function_call_output", "output": ["a"]}],
        },
        {
            "messages": [{"role": "user", "content": [{"text": "a"}, {"cachePoint": {"ttl": "1h"}}]}],
            "toolConfig": {"tools": [{"toolSpec": {}}]},
        },
        {
            "contents": [{"parts": [{"inlineData": {"mimeType": "application/pdf", "data": "JVBERi0="}}]}],
            "ttl": "9s",
            "tools": [{"functionDeclarations": [{}]}],
        },
    ]
    return [[call(0, body, claude_bill(1, 2)) for body in bodies]]


def netstring(value):
    if isinstance(value, dict):
        payload, kind = b"".join(netstring(item) for pair in value.items() for item in pair), b"}"
    elif isinstance(value, list):
        payload, kind = b"".join(map(netstring, value)), b"]"
    else:
        payload = value if isinstance(value, bytes) else str(value).encode()
        kind = {bytes: b",", str: b";", int: b"#", float: b"^"}[type(value)]
    return b"%d:%s%s" % (len(payload), payload, kind)


def mitmproxy():
    def flow(t, body, reply):
        request = {"host": "api.anthropic.com", "path": b"/v1/messages", "headers": [[b"x-api-key", KEY.encode()]]}
        response = {"status_code": 200, "headers": [[b"Content-Encoding", b"gzip"]]}
        return {
            "request": request | {"content": json.dumps(body).encode(), "timestamp_start": EPOCH + t},
            "response": response | {"content": gzip.compress(stream(reply).encode(), mtime=0)},
        }

    return b"".join(netstring(flow(*exchange)) for exchange in exchanges())


def anthropic_debug():
    prefix = "[2026-11-16 09:30:{:02} - anthropic._base_client:1 - DEBUG] "
    lines = []
    for t, body, _ in exchanges():
        options = f"{{'hook': <function f at 0x1>, 'timeout': Timeout(timeout=5), 'json_data': {body!r}}}"
        lines += [
            f"{prefix.format(t)}Request options: {options}",
            f'{prefix.format(t)}HTTP Response: POST {ANTHROPIC} "200 OK"',
        ]
    return "\n".join(lines).encode()


WITH_PROMPTS = (native, claude_trace, claude_tap, claude_tap_compact, har, litellm, bedrock, helicone, openhands)
WITH_PROMPTS += (openinference, otel_genai, home_made)
JSON_LOGS = {make.__name__: make for make in (*WITH_PROMPTS, transcript, other_dialects)}
BYTE_LOGS = {
    "mitmproxy": mitmproxy,
    "anthropic_debug": anthropic_debug,
    "gzip": lambda: gzip.compress(jsonl(native()), mtime=0),
    "utf-16": lambda: jsonl(native()).decode().encode("utf-16"),
    "indented": lambda: json.dumps(har()[0], indent=1).encode(),
}
