"""Appends finished calls to a log in the native format."""

import os
import stat
import sys
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from inspector.errors import InputError
from inspector.logs.endpoints import endpoint, is_request_body
from inspector.logs.exchange import SHAPE_ERRORS
from inspector.logs.replies import decoded_body, read_reply
from inspector.logs.values import unwrap

# The only headers that are logged. None of them holds a credential.
LOGGED_HEADERS = ("anthropic-beta", "anthropic-version", "openai-beta", "x-grok-conv-id")
_CREDENTIAL_FIELDS = ("authorization", "authorization_token", "headers")
_OWNER_ONLY = 0o600


@dataclass
class Call:
    url: str  # without credentials or a query
    headers: dict[str, str]
    body: bytes
    body_encoding: str
    start: float
    first_byte: float | None = None
    status: int | None = None
    response: bytes = b""
    response_encoding: str = ""
    error: str = ""


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.calls = self.unwritten = self.input_tokens = self.read_tokens = 0
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, _OWNER_ONLY)
            status = os.fstat(self._descriptor)
            self._inside_a_line = False
            if stat.S_ISREG(status.st_mode):
                os.fchmod(self._descriptor, _OWNER_ONLY)
                self._inside_a_line = (
                    bool(status.st_size) and os.pread(self._descriptor, 1, status.st_size - 1) != b"\n"
                )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error

    def close(self) -> None:
        os.close(self._descriptor)

    def append(self, call: Call, end: float) -> None:
        """Never raises: the call matters more than its record."""
        try:
            body = unwrap(decoded_body(call.body, call.body_encoding))
            if not is_request_body(body) or not endpoint(call.url).calls_a_model:
                return
            response = unwrap(decoded_body(call.response, call.response_encoding)) or None
            self._write(orjson.dumps(_record(call, body, response, end), option=orjson.OPT_APPEND_NEWLINE))
        except Exception as error:
            self.unwritten += 1
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            print(f"prompt-diff: a call could not be written to {self.path}: {reason}", file=sys.stderr)
            return
        self.calls += 1
        with suppress(*SHAPE_ERRORS):
            if (usage := read_reply(response).usage) and usage.reports_reads:
                self.input_tokens += usage.tokens.input
                self.read_tokens += usage.tokens.read

    def _write(self, line: bytes) -> None:
        """Unbuffered and in one write, so that a kill loses nothing and two recorders can share a file."""
        data = b"\n" * self._inside_a_line + line
        while data:
            data = data[os.write(self._descriptor, data) :]
            self._inside_a_line = bool(data)


def _record(call: Call, body: Any, response: Any, end: float) -> dict[str, Any]:
    def moment(seconds: float | None) -> str | None:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")

    # A provider's refusal can quote the key that it refused.
    refused = call.status in (401, 403)
    record = {
        "timestamp": moment(call.start),
        "first_byte_at": moment(call.first_byte),
        "ended_at": moment(end),
        "url": call.url,
        "request_headers": call.headers,
        "request": _without_credentials(body),
        "status": call.status,
        "response": None if refused else response,
        "error": call.error or None,
    }
    return {key: value for key, value in record.items() if value is not None}


def _without_credentials(body: dict[str, Any]) -> dict[str, Any]:
    """A body can carry keys for the MCP servers that the provider is to call, or for a gateway's upstream."""
    kept = {key: value for key, value in body.items() if key != "api_key"}
    for key in ("mcp_servers", "tools"):
        if isinstance(servers := kept.get(key), list):
            kept[key] = [
                {name: value for name, value in server.items() if name not in _CREDENTIAL_FIELDS}
                if isinstance(server, dict)
                else server
                for server in servers
            ]
    return kept
