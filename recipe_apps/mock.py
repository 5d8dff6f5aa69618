"""An HTTPS proxy on loopback that answers as Anthropic, OpenAI and Bedrock, and connects to nothing."""

import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from recipe_apps import streams
from recipe_apps.billing import Caches, Refused
from tests.billers import Bill
from tests.making import words


class Mock(ThreadingHTTPServer):
    """Its clock is synthetic: each call comes `gap` seconds after the last."""

    def __init__(self, gap: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.gap, self.authority, self.caches = gap, trustme.CA(), Caches()
        self.bodies: list[dict] = []
        self.bills: list[Bill] = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Mock

    def log_message(self, *_: object) -> None:
        pass

    def do_CONNECT(self) -> None:
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.authority.issue_cert(self.path.rpartition(":")[0]).configure_cert(context)
        with suppress(OSError), context.wrap_socket(self.connection, server_side=True) as inside:
            type(self)(inside, self.client_address, self.server)
        self.close_connection = True

    def do_GET(self) -> None:
        self.answer(404, {})

    def do_POST(self) -> None:
        sent, api = self.rfile.read(int(self.headers["Content-Length"])), self.path.partition("?")[0].split("/")[-1]
        if api not in REPLIES:
            self.answer(404, {})
            return
        mock, body = self.server, json.loads(sent)
        cache = mock.caches.openai if api in ("responses", "completions") else mock.caches.claude
        try:
            bill = cache(mock.gap * len(mock.bills), body)
        except Refused as reason:
            self.answer(400, {"type": "error", "error": {"type": "invalid_request_error", "message": str(reason)}})
            return
        mock.bodies.append(body)
        mock.bills.append(bill)
        text = words(4, seed=9000 + len(mock.bills)).strip()
        if b"<answer>" in sent:  # DSPy parses the reply
            text = f"<answer>\n{text}\n</answer>"
        reply = {"id": f"reply_{len(mock.bills)}", "model": body.get("model")} | REPLIES[api](text, bill)
        if api == "converse-stream":
            self.send(200, *streams.of_converse(reply))
        elif api == "messages" and body.get("stream"):
            self.send(200, *streams.of_messages(reply))
        else:
            self.answer(200, reply)

    def answer(self, status: int, body: dict) -> None:
        self.send(status, "application/json", json.dumps(body).encode())

    def send(self, status: int, content_type: str, data: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


def _messages(text: str, bill: Bill) -> dict:
    usage = {
        "input_tokens": bill.input - bill.read - bill.write,
        "cache_read_input_tokens": bill.read,
        "cache_creation_input_tokens": bill.write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": bill.write - bill.long_write,
            "ephemeral_1h_input_tokens": bill.long_write,
        },
        "output_tokens": len(text.split()),
    }
    content = [{"type": "text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn", "usage": usage}


def _converse(text: str, bill: Bill) -> dict:
    usage = {
        "inputTokens": bill.input - bill.read - bill.write,
        "cacheReadInputTokens": bill.read,
        "cacheWriteInputTokens": bill.write,
        "cacheDetails": [{"ttl": "1h" if bill.long_write else "5m", "inputTokens": bill.write}],
        "outputTokens": len(text.split()),
        "totalTokens": bill.input + len(text.split()),
    }
    message = {"role": "assistant", "content": [{"text": text}]}
    return {"output": {"message": message}, "stopReason": "end_turn", "usage": usage, "metrics": {"latencyMs": 1}}


def _responses(text: str, bill: Bill) -> dict:
    usage = {
        "input_tokens": bill.input,
        "input_tokens_details": {"cached_tokens": bill.read},
        "output_tokens": len(text.split()),
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": bill.input + len(text.split()),
    }
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}]
    return {"object": "response", "created_at": 0, "status": "completed", "output": output, "usage": usage}


def _completions(text: str, bill: Bill) -> dict:
    usage = {
        "prompt_tokens": bill.input,
        "prompt_tokens_details": {"cached_tokens": bill.read},
        "completion_tokens": len(text.split()),
        "total_tokens": bill.input + len(text.split()),
    }
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    return {"object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}


REPLIES = {
    "messages": _messages,
    "converse": _converse,
    "converse-stream": _converse,
    "responses": _responses,
    "completions": _completions,
}


@contextmanager
def running(mock: Mock) -> Iterator[Mock]:
    with mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()
