"""A provider on loopback, and a recorder in front of it."""

import base64
import gzip
import http.client
import json
import subprocess
import time
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from tests.captures import KEY
from tests.making import COMMAND, chat, claude_bill, openai_bill, text

VARIABLES = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL")


class Provider(BaseHTTPRequestHandler):
    """Bills the second call to each API as a hit."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers, body))
        if "/linger" in self.path:
            events = base64.b64decode(self.headers["x-events"])
            zipped = self.headers["x-zipped"]
            packer = zlib.compressobj(wbits=31)
            packed = packer.compress(events) + packer.flush(zlib.Z_SYNC_FLUSH)
            self.answer(200, packed if zipped else events, **{"Content-Encoding": "gzip"} if zipped else {})
            self.server.release.wait(30)
        elif "/plain" in self.path:
            named = {"X-Goog-Upload-URL": "https://elsewhere.invalid/upload/plain?id=1", "x-note": "n" * 20_000}
            self.answer(200, b"{}", **named, **{"Content-Length": "2"})
        elif self.path == "/v1/messages" and self.headers["x-no-version"]:
            self.answer(404, b"{}")
        elif self.path in ("/v1/messages", "/messages"):
            self.answer(200, b"{}")
        elif "/bad-chunk" in self.path:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nfirst\n\r\n")
            self.server.release.wait(30)
            self.wfile.write(b"not a size\r\n")
        elif "/control" in self.path:
            self.wfile.write(b"HTTP/1.1 200 O\x01K\r\nx-note: a\x01b\x7fc\r\nContent-Length: 2\r\n\r\n{}")
        elif "/slow" in self.path:
            self.answer(200, b"data: first\n\n")
            self.server.release.wait(30)
            with suppress(OSError):
                self.wfile.write(b"data: second\n\n")
        elif "/status/" in self.path:
            self.answer(int(self.path[-3:]), json.dumps({"error": KEY}).encode(), Location="/elsewhere")
        else:
            self.bill(json.loads(body))

    def bill(self, body):
        api = self.path.split("/")[1]
        read = 5888 * (sum(path.split("/")[1] == api for path, _, _ in self.server.received) == 2)
        if api == "claude":
            whole = claude_bill(read, 5888 - read, output_tokens=1) | {"content": [text("ok")]}
            events = [{"type": "message_start", "message": whole}, {"type": "message_stop"}]
        elif api == "gpt":
            whole = openai_bill(5900, read) | {"choices": [{"message": {"content": "ok"}}]}
            events = [{"choices": []}, whole]
        else:
            whole = {"candidates": [{"content": {"parts": [{"text": "ok"}]}}]}
            whole["usageMetadata"] = {"promptTokenCount": 5900, "cachedContentTokenCount": read}
            events = [whole, whole]
        if body.get("stream") or "alt=sse" in self.path:
            named = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
            stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))
            self.answer(200, stream.encode(), **{"Content-Type": "text/event-stream"})
        else:
            headers = {"Content-Encoding": "gzip", "Content-Type": "application/json"}
            self.answer(200, gzip.compress(json.dumps(whole).encode()), **headers)

    def answer(self, status, body, **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def recording(log, *options, command=(COMMAND,), **popen):
    """Yields the recorder, with a `post` that goes through it."""
    with subprocess.Popen(
        [*command, "record", "-o", log, *options], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen
    ) as recorder:
        address = urlsplit(recorder.stdout.readline().strip().partition("=")[2])

        def post(path, body=json.dumps(chat(1)), prefix=address.path, **headers):  # noqa: B008
            connection = http.client.HTTPConnection(address.hostname, address.port, timeout=30)
            connection.request(
                "POST",
                prefix + path,
                body,
                {"x-api-key": KEY, "anthropic-beta": "b1"}
                | {name.replace("_", "-"): value for name, value in headers.items()},
            )
            return connection.getresponse()

        recorder.post, recorder.host, recorder.url = post, address.hostname, address.geturl()
        try:
            yield recorder
        finally:
            recorder.kill()


def lines(log, count):
    deadline = time.monotonic() + 30
    while log.read_bytes().count(b"\n") < count and time.monotonic() < deadline:
        time.sleep(0.02)
    return [json.loads(line) for line in log.read_bytes().splitlines()]
