"""A program that works without the proxy works with it, and a call that it has received is on disk."""

import base64
import http.client
import json
import os
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.making import chat, openai_chat, run
from tests.recorder.mock import VARIABLES, lines, recording

LAST_EVENTS = (
    b'event: message_stop\ndata: {"type": "message_stop"}\n\n',
    b"data: [DONE]\n\n",
    b'data: {"type":"response.completed","response":{}}\n\n',
)


def origin():
    return os.environ[VARIABLES[0]].removesuffix("/claude")


def linger(recorder, events, **more):
    """The upstream sends these events and then keeps the stream open."""
    return recorder.post("/linger", x_events=base64.b64encode(events).decode(), **more)


def last_line(recorder):
    recorder.send_signal(signal.SIGINT)
    return recorder.communicate(timeout=30)[1].splitlines()[-1]


@pytest.mark.parametrize(
    ("base", "path", "headers", "reached"),
    [
        ("", "/messages", {}, ["/v1/messages"]),
        ("", "/v1/messages", {}, ["/v1/messages"]),
        ("/v1", "/messages", {}, ["/v1/messages"]),
        ("", "/messages", {"x_no_version": "1"}, ["/v1/messages", "/messages"]),
    ],
)
def test_the_version_is_added_only_where_it_is_missing(log, provider, monkeypatch, base, path, headers, reached):
    monkeypatch.setenv(VARIABLES[0], origin() + base)
    with recording(log) as recorder:
        assert recorder.post(path, **headers).status == 200
        assert urlsplit(lines(log, 1)[0]["url"]).path == reached[-1]
    assert [path for path, _, _ in provider.received] == reached


def test_a_path_that_a_reply_names_leads_to_the_same_upstream(log, provider):
    with recording(log) as recorder:
        assert recorder.post("/upload/plain?id=1", prefix="").status == 404
        recorder.post("/plain")
        assert recorder.post("/upload/plain?id=1", "notes", prefix="").status == 200
    assert provider.received[-1][::2] == ("/upload/plain?id=1", b"notes")


def test_long_headers_pass_both_ways(log, provider):
    with recording(log) as recorder:
        assert len(recorder.post("/plain", x_note="n" * 20_000).headers["x-note"]) == 20_000
    assert len(provider.received[0][1]["x-note"]) == 20_000


def test_a_header_that_is_repeated_in_another_spelling_passes(log, provider):
    with recording(log) as recorder:
        recorder.post("/plain", Anthropic_Beta="b2")
    assert provider.received[0][1].get_all("anthropic-beta") == ["b1", "b2"]


def test_a_control_character_in_a_header_becomes_a_space(log):
    with recording(log) as recorder:
        response = recorder.post("/control")
        assert (response.status, response.headers["x-note"], response.read()) == (200, "a b c", b"{}")


def test_a_bad_chunk_size_breaks_off_the_reply(log, provider):
    with recording(log) as recorder:
        response = recorder.post("/bad-chunk")
        assert response.readline() == b"first\n"
        provider.release.set()
        with pytest.raises(http.client.IncompleteRead):
            response.read()
        assert lines(log, 1)[0]["error"] == "the upstream broke off its response"


def test_a_client_that_waits_for_leave_to_send_its_body_gets_it(log):
    with (
        recording(log) as recorder,
        socket.create_connection((recorder.host, urlsplit(recorder.url).port), 30) as client,
    ):
        path = urlsplit(recorder.url).path
        client.sendall(
            f"POST {path}/plain HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n".encode()
        )
        assert client.recv(99).startswith(b"HTTP/1.1 100")


@pytest.mark.parametrize("path", ["/plain", "/v1/messages"], ids=["of known length", "until it ends"])
def test_a_reply_that_was_received_survives_a_kill(log, path):
    with recording(log) as recorder:
        recorder.post(path, json.dumps(chat(200))).read()
        recorder.kill()
    assert log.read_bytes().count(b"\n") == 1


@pytest.mark.parametrize("zipped", [{}, {"x_zipped": "1"}], ids=["plain", "gzip"])
@pytest.mark.parametrize("event", LAST_EVENTS, ids=["messages", "chat", "responses"])
def test_a_stream_is_logged_whole_by_the_time_its_last_event_arrives(log, event, zipped):
    with recording(log) as recorder:
        linger(recorder, event, **zipped).read(1)
        recorder.kill()
    (record,) = lines(log, 0)
    assert (record["response"], "error" in record) == (event.decode(), False)


@pytest.mark.parametrize(
    ("event", "error"),
    [
        (b'data: {"candidates": [{"finishReason": "STOP"}]}\n\n', None),
        (b'data: {"text": "\\"type\\": \\"message_stop\\"\\ndata: [DONE]"}\n\n', "the client abandoned the call"),
    ],
    ids=["after the answer", "after text that looks like the end"],
)
def test_hanging_up(log, event, error):
    with recording(log) as recorder:
        with linger(recorder, event) as response:
            response.read(len(event))
        assert lines(log, 1)[0].get("error") == error


def test_more_streams_than_the_usual_limit_on_descriptors_allows(log, provider):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with recording(log, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard))) as recorder:
        with ThreadPoolExecutor(20) as pool:
            responses = list(pool.map(recorder.post, ["/slow"] * 100))
        provider.release.set()
        assert {response.read() for response in responses} == {b"data: first\n\ndata: second\n\n"}
        assert [record.get("error") for record in lines(log, 100)] == [None] * 100


def test_the_command_keeps_its_own_limit_on_descriptors(log):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard))}
    assert run("record", "-o", log, "--", "sh", "-c", "ulimit -n", **limited).stdout == b"64\n"


def test_a_chosen_port_and_upstream(log, provider):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = run("record", "-o", log, "--port", port)
    assert (refused.returncode, b"already in use" in refused.stderr, log.exists()) == (2, True, False)
    with recording(log, "--port", str(port), "--upstream", f"{origin()}/gpt") as recorder:
        assert urlsplit(recorder.url).port == port
        recorder.post("/openai/v1/chat/completions", prefix="").read()
    assert (provider.received[0][0], len(lines(log, 1))) == ("/gpt/openai/v1/chat/completions", 1)


@pytest.mark.parametrize(
    ("path", "body", "told"),
    [
        ("/status/401", chat(1), "1 request got 401 from 127.0.0.1: check the key"),
        ("/status/429", chat(1), "1 request got 429 from 127.0.0.1: the reply is in the log"),
        ("/plain/chat/completions", openai_chat(1, stream=True), "1 stream did not ask for usage"),
        ("/plain", {}, "no model call was recorded via base-url. 1 request passed, but none held a prompt"),
        (None, {}, "no model call was recorded via base-url. If it does not take"),
    ],
    ids=["key", "status", "usage", "no prompt", "nothing"],
)
def test_the_last_line_says_what_went_wrong(log, path, body, told):
    with recording(log) as recorder:
        if path:
            recorder.post(path, json.dumps(body)).read()
        assert told in last_line(recorder)
