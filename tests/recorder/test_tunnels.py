"""The recorder as an HTTPS proxy. Its own proxy is a mock on loopback, which answers for every host."""

import json
import os
import ssl
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme

from tests.making import COMMAND, chat, report
from tests.recorder.mock import Provider

CLIENT = """
import http.client, json, os, ssl, sys, urllib.parse

def post(host, path="/plain", headers={}, context=None, body=sys.argv[1]):
    proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"])
    connection = http.client.HTTPSConnection(proxy.hostname, proxy.port, context=context)
    connection.set_tunnel(host)
    try:
        connection.connect()
    except OSError as error:
        return print(type(error).__name__)
    print(dict(pair for (pair,) in connection.sock.getpeercert()["issuer"])["organizationName"].split()[0])
    connection.request("POST", path, body, headers)
    connection.getresponse().read()
"""
OPENED, UNTOUCHED = "prompt-diff", "mock"


class Internet(Provider):
    def do_CONNECT(self):
        host = self.path.partition(":")[0]
        self.server.logins.append(self.headers["Proxy-Authorization"])
        if host == "down.test":
            return self.answer(503, b"")
        self.answer(200, b"")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.authority.issue_cert(host).configure_cert(context)
        with suppress(OSError), context.wrap_socket(self.connection, server_side=True) as inside:
            Internet(inside, self.client_address, self.server)
        return None

    def bill(self, body):
        usage = {"inputTokens": 3, "cacheReadInputTokens": 5888, "cacheWriteInputTokens": 0, "outputTokens": 1}
        events = [json.dumps(event).encode() for event in ({"role": "assistant"}, {"usage": usage})]
        frames = b"".join(struct.pack(">II4x", len(event) + 16, 0) + event + bytes(4) for event in events)
        self.answer(200, frames, **{"Content-Type": "application/vnd.amazon.eventstream"})


@pytest.fixture
def internet(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Internet) as server:
        server.received, server.logins, server.authority = [], [], trustme.CA(organization_name=UNTOUCHED)
        server.authority.cert_pem.write_to_path(tmp_path / "mock.pem")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def record(internet, tmp_path):
    def run(script, *options):
        (tmp_path / "temporary").mkdir(exist_ok=True)
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TMPDIR": str(tmp_path / "temporary")}
        environment |= {"SSL_CERT_FILE": "mock.pem", "HTTPS_PROXY": f"http://ann:pw@127.0.0.1:{internet.server_port}"}
        program = [sys.executable, "-c", CLIENT + script, json.dumps(chat(1))]
        command = [COMMAND, "record", "-o", "calls.jsonl", *options, "--", *program]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        assert done.stderr.count("\n") == 1, done.stderr
        return done.stdout.split(), done.stderr

    return run


def logged():
    return [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]


def test_only_model_hosts_and_named_hosts_are_opened(record, internet):
    hosts = ["openrouter.ai", "gateway.test", "bank.test", "down.test"]
    issuers, said = record(f"for host in {hosts}: post(host)", "--host", "https://Gateway.test/v1")
    assert issuers == [OPENED, OPENED, UNTOUCHED, "OSError"]
    assert [call["url"] for call in logged()] == ["https://openrouter.ai/plain", "https://gateway.test/plain"]
    assert [headers["Host"].removesuffix(":443") for _, headers, _ in internet.received] == hosts[:3]
    assert (set(internet.logins), said.startswith("prompt-diff: 2 calls via proxy")) == ({"Basic YW5uOnB3"}, True)


def test_a_real_sdk_is_recorded_at_its_own_address(record):
    script = """
import openai
client = openai.OpenAI(api_key="dummy")
client.post("/plain", body=json.loads(sys.argv[1]), cast_to=object)
print(client.base_url)
"""
    assert record(script)[0] == ["https://api.openai.com/v1/"]
    assert logged()[0]["request_headers"]["user-agent"].startswith("OpenAI/Python")


def test_a_signed_stream_from_bedrock_passes_as_signed_and_is_logged_without_its_signature(record, internet):
    host, path = "bedrock-runtime.us-east-1.amazonaws.com", "/model/us.anthropic.claude-sonnet-4-6%3A0/converse-stream"
    signature = f"AWS4-HMAC-SHA256 Credential=dummykey0001/2027/bedrock, SignedHeaders=host, Signature={'5a' * 32}"
    headers = {"Authorization": signature, "X-Amz-Security-Token": "dummytoken01", "User-Agent": "Boto3 dummykey0001"}
    body = json.dumps({"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}, indent=1)
    record(f"post({host!r}, {path!r}, {headers}, body={body!r})")
    got_path, got_headers, got_body = internet.received[0]
    assert (got_path, got_headers["Host"], got_body.decode()) == (path, host, body)
    assert {name: got_headers[name] for name in headers} == headers
    assert logged()[0]["request_headers"] == {"user-agent": "Boto3 [credential]"}
    assert report(Path("calls.jsonl"))["summary"]["read_tokens"] == 5888


def test_a_client_with_roots_of_its_own_gets_through_on_its_next_try(record):
    own_roots = "ssl.create_default_context(cafile='mock.pem')"
    issuers, said = record(f"for _ in range(20): post('api.openai.com', context={own_roots})")
    assert (issuers[0], issuers[-1]) == ("SSLCertVerificationError", UNTOUCHED)
    assert "refused the recorder's certificate for api.openai.com" in said and "--via base-url" in said


def test_grpc_to_a_model_host_passes_untouched(record):
    script = """
context = ssl.create_default_context()
context.set_alpn_protocols(["h2"])
post("aiplatform.googleapis.com", context=context)
"""
    issuers, said = record(script)
    assert (issuers, "over gRPC" in said) == ([UNTOUCHED], True)


def test_no_key_is_on_the_disk_and_nothing_is_left_behind(record, tmp_path):
    script = """
post("api.openai.com")
folder = os.environ["TMPDIR"]
print([b"PRIVATE" in open(os.path.join(folder, name), "rb").read() for name in os.listdir(folder)])
"""
    assert record(script)[0] == [OPENED, "[False]"]
    assert list((tmp_path / "temporary").iterdir()) == []


@pytest.mark.parametrize(
    ("script", "options", "hints"),
    [
        ("post('gateway.test')", (), ["via proxy.", "at gateway.test, name that host with --host", "--via base-url"]),
        ("", ("--via", "base-url"), ["via base-url.", "try --via proxy"]),
    ],
)
def test_a_run_that_logged_nothing_suggests_the_other_way(record, script, options, hints):
    said = record(script, *options)[1]
    assert [hint for hint in hints if hint not in said] == []


def test_a_websocket_to_an_opened_host_is_logged(internet, tmp_path):
    internet.authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    script = """
import asyncio, os, ssl, aiohttp
from aiohttp import test_utils, web

async def answer(request):
    await (socket := web.WebSocketResponse()).prepare(request)
    await socket.receive()
    await socket.send_json({"type": "response.completed", "response": {"usage": {"input_tokens": 7}}})
    return socket

async def main():
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("server.pem")
    await (server := test_utils.RawTestServer(answer)).start_server(ssl=context)
    async with aiohttp.ClientSession(proxy=os.environ["HTTPS_PROXY"]) as session:
        socket = await session.ws_connect(f"wss://localhost:{server.port}/v1/responses")
        await socket.send_json({"type": "response.create", "model": "gpt-5", "input": "Hi"})
        await socket.receive()

asyncio.run(main())
"""
    command = [COMMAND, "record", "-o", "calls.jsonl", "--host", "localhost", "--", sys.executable, "-c", script]
    subprocess.run(command, env={"SSL_CERT_FILE": "mock.pem"}, check=True, timeout=60)
    assert [(call["request"]["input"], call["response"]["usage"]) for call in logged()] == [("Hi", {"input_tokens": 7})]
