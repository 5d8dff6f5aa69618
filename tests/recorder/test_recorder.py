"""The recorder, between real SDKs and a mock on loopback. All three base URLs always point at the mock."""

import gzip
import json
import os
import signal
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from inspector.logs.times import moment
from tests.captures import KEY
from tests.making import COMMAND, HANDBOOK, chat, report, run, text, verdicts
from tests.recorder.mock import VARIABLES, lines, recording
from tests.terminal import Terminal

PROGRAM = """
import sys, anthropic, openai
from google import genai

key, handbook = sys.argv[1:]
claude, gpt, gemini = anthropic.Anthropic(api_key=key), openai.OpenAI(api_key=key), genai.Client(api_key=key)
question = [{"role": "user", "content": "Why?"}]
for head, stream in (("Ticket 1", False), ("Ticket 1", True), ("Ticket 2", True)):
    system = [{"type": "text", "text": f"{head} for Claude\\n{handbook}", "cache_control": {"type": "ephemeral"}}]
    call = dict(model="claude-sonnet-4-6", max_tokens=9, system=system, messages=question)
    reply = claude.messages.create(**call, stream=stream)
    print(len(list(reply)) if stream else reply.content[0].text)
for head, stream in (("Ticket 1", False), ("Ticket 1", True), ("Ticket 2", True)):
    messages = [{"role": "system", "content": head + handbook.upper()}, *question]
    reply = gpt.chat.completions.create(model="gpt-4o", messages=messages, stream=stream)
    print(len(list(reply)) if stream else reply.choices[0].message.content)
for head, stream in (("Ticket 1", False), ("Ticket 1", True), ("Ticket 2", True)):
    call = dict(model="gemini-2.5-flash", contents=head + handbook.title())
    reply = (gemini.models.generate_content_stream if stream else gemini.models.generate_content)(**call)
    print(len(list(reply)) if stream else reply.text)
"""


def test_three_sdks_plain_and_streamed(log, provider):
    done = run("record", "-o", log, "--", sys.executable, "-c", PROGRAM, KEY, HANDBOOK)
    assert done.stdout.split() == [b"ok", b"2", b"2"] * 3, done.stderr
    assert (
        done.stderr.decode().splitlines()[-1]
        == f"prompt-diff: 9 calls via proxy, hit rate 33%. Open with: prompt-diff {log}"
    )
    assert verdicts(log) == ["miss cold", "hit", "miss changed"] * 3
    assert all(KEY in str(headers) for _, headers, _ in provider.received)
    assert (KEY in log.read_text(), stat.S_IMODE(log.stat().st_mode)) == (False, 0o600)


def test_traffic_passes_unchanged_and_keys_are_not_logged(log, provider):
    body = json.dumps(chat(1, mcp_servers=[{"name": "a", "authorization_token": KEY}]), indent=3)
    with recording(log) as recorder:
        response = recorder.post(f"/v1/messages?key={KEY}&a=%2F", body)
        assert json.loads(gzip.decompress(response.read()))["content"] == [text("ok")]
        (record,) = lines(log, 1)
        assert recorder.host == "127.0.0.1"
    assert provider.received[0][::2] == (f"/claude/v1/messages?key={KEY}&a=%2F", body.encode())
    assert (record["url"], record["request_headers"]) == (
        os.environ[VARIABLES[0]] + "/v1/messages",
        {"anthropic-beta": "b1"},
    )
    assert moment(record["timestamp"]) <= moment(record["first_byte_at"]) <= moment(record["ended_at"])
    assert KEY not in log.read_text()


@pytest.mark.parametrize("status", [307, 400, 401, 500])
def test_errors_and_redirects_reach_the_client(log, provider, status):
    with recording(log) as recorder:
        response = recorder.post(f"/status/{status}")
        assert (response.status, json.load(response)) == (status, {"error": KEY})
        assert (lines(log, 1)[0]["status"], len(provider.received)) == (status, 1)
    assert KEY not in log.read_text()


def test_many_streams_arrive_chunk_by_chunk(log, provider):
    with recording(log) as recorder, ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(recorder.post, ["/slow"] * 20))
        assert {response.readline() for response in responses} == {b"data: first\n"}
        provider.release.set()
        assert {response.read() for response in responses} == {b"\ndata: second\n\n"}
        assert len(lines(log, 20)) == 20


def test_an_abandoned_call_is_logged(log):
    with recording(log) as recorder:
        response = recorder.post("/slow")
        response.readline()
        response.close()
        (record,) = lines(log, 1)
    assert (record["error"], record["response"]) == ("the client abandoned the call", "data: first\n\n")


def test_an_unreachable_upstream_gives_a_502_that_names_it(log, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(VARIABLES[0], upstream := f"http://127.0.0.1:{closed.getsockname()[1]}")
        with recording(log) as recorder:
            response = recorder.post("/v1/messages")
            assert (response.status, upstream in response.read().decode()) == (502, True)
            lines(log, 1)
    assert verdicts(log) == ["failed"]


def test_a_request_cannot_choose_its_host(log, provider):
    with recording(log) as recorder:
        assert recorder.post("/v1/messages", prefix=os.environ[VARIABLES[0]]).status == 404
    assert provider.received == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_log_that_cannot_be_written_does_not_break_the_call(provider):
    with recording("/dev/full") as recorder:
        assert recorder.post("/v1/messages").status == 200
        recorder.send_signal(signal.SIGINT)
        assert "could not be written to /dev/full: No space left" in recorder.communicate(timeout=30)[1]


def test_appending_after_a_cut_line_keeps_the_new_call_whole(log):
    log.write_text('{"request": {"mod')
    with recording(log) as recorder:
        recorder.post("/v1/messages").read()
        recorder.terminate()
        assert recorder.wait(30) == 0
    assert (len(verdicts(log)), len(report(log)["unreadable"])) == (1, 1)


@pytest.mark.parametrize(
    ("command", "status"),
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -TERM $$"], -15), (["no-such-program"], 127)],
)
def test_the_exit_status_is_the_commands(log, command, status):
    assert run("record", "-o", log, "--", *command).returncode == status


@pytest.mark.parametrize("stop", ["ctrl+c", "terminate"])
def test_the_command_keeps_its_terminal_and_signals(log, stop):
    script = 'trap "exit 9" INT TERM; test -t 0 && echo has a terminal; while :; do sleep 0.05; done'
    with Terminal([COMMAND, "record", "-o", log, "--", "sh", "-c", script]) as terminal:
        terminal.wait_for("has a terminal")
        terminal.send("\x03") if stop == "ctrl+c" else terminal.process.terminate()
        assert terminal.wait_for_exit() == 9


def test_a_log_from_the_first_release_opens_whole():
    result = report(Path(__file__).with_name("recorded-v1.jsonl"))
    assert [(item["outcome"], item["billed"]["read"]) for item in result["requests"]] == [
        ("miss", 0),
        ("hit", 5888),
        ("miss", 0),
    ] * 3
    assert result["unreadable"] == []
