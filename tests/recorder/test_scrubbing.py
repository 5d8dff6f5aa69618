"""Credentials stay out of the log, and prompts stay as they were sent."""

import base64
import gzip
import importlib
import json
import sys
from urllib.parse import quote

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from inspector.logs.credentials import names_a_credential
from inspector.recorder.call import RecordedCall
from inspector.recorder.log_file import LogFile
from tests.making import claude_bill

SECRET = "c2VjcmV0/of+0123456789="
RANDOM = "Zx81Qw7Lm2Pv9Ks4Tb6Yn3Hd"
BODY = {"model": "gpt-4o", "max_tokens": 9, "messages": [{"role": "user", "content": "x marks the spot"}]}
HOST = "https://host.example/v1/chat/completions"


def logged(tmp_path, *calls):
    """Each call is a URL, headers, a body and a response. Returns the last record."""
    log = LogFile(tmp_path / "calls.jsonl")
    for url, headers, body, response in calls:
        reply = response if isinstance(response, str) else json.dumps(response)
        log.append(
            RecordedCall(URL(url), list(headers.items()), json.dumps(body).encode(), 1, "", 2, 400, reply.encode())
        )
    log.close()
    return json.loads(log.path.read_bytes().splitlines()[-1])


CARRIERS = {
    "key header": (HOST, {"X-Api-Key": SECRET}, {}),
    "bearer": (HOST, {"Authorization": f"Bearer {SECRET}"}, {}),
    "basic": (HOST, {"Authorization": f"Basic {base64.b64encode(f'ann:{SECRET}'.encode()).decode()}"}, {}),
    "cookie": (HOST, {"Cookie": f"theme=dark; session={SECRET}"}, {}),
    "query": (f"{HOST}?key={quote(SECRET, safe='')}", {}, {}),
    "password in the base URL": (HOST.replace("//", f"//ann:{quote(SECRET, safe='')}@"), {}, {}),
    "data source": (HOST, {}, {"data_sources": [{"parameters": {"authentication": {"type": "t", "key": SECRET}}}]}),
    "connection string": (HOST, {}, {"data_sources": [{"parameters": {"connectionString": SECRET}}]}),
    "extra headers": (HOST, {}, {"extra_headers": {"Helicone-Auth": f"Bearer {SECRET}"}}),
    "key as a string": (HOST, {}, {"tools": [{"retrieval": {"apiKeyConfig": {"apiKeyString": SECRET}}}]}),
    "JSON in a header": (HOST, {"x-config": json.dumps({"api_key": SECRET})}, {}),
    "JSON in a field": (HOST, {}, {"metadata": {"config": json.dumps({"api_key": SECRET})}}),
    "cloud secret": (HOST, {}, {"aws_secret_access_key": SECRET}),
    "server URL": (HOST, {}, {"mcp_servers": [{"url": f"https://mcp.example/?token={quote(SECRET, safe='')}"}]}),
    "tool's headers": (HOST, {}, {"tools": [{"type": "mcp", "headers": {"X-Token": SECRET}}]}),
    "tool in the input": (HOST, {}, {"input": [{"tools": [{"type": "mcp", "authorization": SECRET}]}]}),
}
ECHOES = {
    "error": {"error": {"message": f"Over budget: {SECRET}", SECRET: 1}},
    "stream": f"data: {json.dumps({'error': SECRET}).replace('/', chr(92) + '/')}\n\n",
    "escaped stream": f"data: {json.dumps({'error': SECRET}).replace('=', chr(92) + 'u003d')}\n\n",
    "link": f"<a href='/?key={quote(SECRET, safe='')}'>",
}


@pytest.mark.parametrize("echo", ECHOES)
@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_credential_is_gone_wherever_it_recurs(tmp_path, carrier, echo):
    url, headers, more = CARRIERS[carrier]
    record = logged(tmp_path, (url, headers, BODY | more | {"user": SECRET}, ECHOES[echo]))
    assert ("0123456789" in json.dumps(record), record["request"]["messages"]) == (False, BODY["messages"])
    assert "[credential]" in json.dumps(record["response"])


def test_a_later_reply_can_quote_an_earlier_calls_key(tmp_path):
    record = logged(tmp_path, (HOST, {"api-key": SECRET}, BODY, {}), (HOST, {}, BODY, ECHOES["error"]))
    assert SECRET not in json.dumps(record)


def test_a_key_is_known_by_its_shape_and_a_random_step_in_a_path_is_taken_for_one(tmp_path):
    more = {"note": f"use sk-{RANDOM}", "tools": [{"type": "mcp", "server_url": f"https://mcp.example/s/{RANDOM}/mcp"}]}
    record = logged(tmp_path, (HOST.replace("/v1", f"/{RANDOM[::-1]}/v1"), {}, BODY | more, {}))
    assert (record["url"], record["request"]["note"], record["request"]["tools"][0]["server_url"]) == (
        "https://host.example/[credential]/v1/chat/completions",
        "use [credential]",
        "https://mcp.example/s/[credential]/mcp",
    )


def test_an_error_that_quotes_the_path_or_an_unknown_header(tmp_path):
    reply = f"Cannot POST /{RANDOM}/v1 as {RANDOM[::-1]}"
    record = logged(tmp_path, (HOST.replace("/v1", f"/{RANDOM}/v1"), {"x-odd": RANDOM[::-1]}, BODY, reply))
    assert record["response"] == "Cannot POST /[credential]/v1 as [credential]"


def test_routing_headers_are_kept_and_no_other(tmp_path):
    headers = {"X-Session-Affinity": "a", "x-session-token": "b", "x-tenant": f"sk-{RANDOM}", "x-odd": "c"}
    assert logged(tmp_path, (HOST, headers, BODY, {}))["request_headers"] == {"x-session-affinity": "a"}


def test_a_model_call_in_an_unknown_dialect_is_logged(tmp_path):
    assert logged(tmp_path, (HOST, {}, {"dialogue": "Hi"}, {}))["request"] == {"dialogue": "Hi"}


def test_harmless_fields_and_odd_bytes_in_a_header_lose_nothing(tmp_path):
    body = BODY | {"prompt_cache_key": RANDOM, "metadata": {"page": "https://host.example/watch?v=1"}}
    headers = {"session-id": RANDOM, "x-api-key": f"caf\udce9{RANDOM[::-1]}", "anthropic-beta": "caf\udce9"}
    assert logged(tmp_path, (HOST, headers, body, {}))["request"] == body


@pytest.mark.parametrize("placeholder", ["x", "o", "gpt-4o", "messages", "completions"])
def test_a_placeholder_is_dropped_from_its_field_and_mangles_nothing(tmp_path, placeholder):
    reply = claude_bill(1, 2) | {"model": "gpt-4o"}
    record = logged(tmp_path, (HOST, {"x-api-key": placeholder}, BODY | {"api_key": placeholder}, reply))
    assert (record["url"], record["request"], record["response"]) == (HOST, BODY, reply)


MEMBERS = st.sampled_from(["api_key", "password", "headers", "text", "url"])
TEXTS = st.sampled_from([SECRET, f"sk-{RANDOM}", f"https://ann:{RANDOM}@host.example/?key=1", "plain"])
PROMPTS = st.recursive(TEXTS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(MEMBERS, inner, max_size=3))


@given(PROMPTS)
def test_prompt_text_stays_as_it_was_sent(tmp_path, content):
    schema = {"type": "object", "properties": {"api_key": content}}
    body = BODY | {
        "system": content,
        "messages": [{"role": "user", "content": content}],
        "tools": [{"name": "a", "description": content, "input_schema": schema}, {"function": {"parameters": schema}}],
        "response_format": {"json_schema": {"schema": schema}},
    }
    assert logged(tmp_path, (HOST, {"x-api-key": SECRET}, body, {}))["request"] == body


@pytest.mark.parametrize(
    "name", ["max_tokens", "prompt_cache_key", "promptTokenCount", "Idempotency-Key", "author", "keywords", "signature"]
)
def test_names_that_hold_no_credential(name):
    assert not names_a_credential(name)


def zstd_frame(data):
    return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd").compress(
        data
    )


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("br", brotli.compress), ("zstd", zstd_frame)])
def test_compressed_bodies_are_logged_as_text(tmp_path, encoding, pack):
    log, body = LogFile(tmp_path / "calls.jsonl"), BODY | {"system": "long " * 2_000_000}
    log.append(RecordedCall(URL(HOST), [], pack(json.dumps(body).encode()), 1, encoding, 2, 200, b"damaged", encoding))
    log.close()
    assert json.loads(log.path.read_bytes())["request"] == body
