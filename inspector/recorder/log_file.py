"""Appends finished calls to a log in the native format."""

import os
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspector.basics.errors import InputError
from inspector.logs.endpoints import endpoint, is_request_body
from inspector.logs.exchange import Json
from inspector.logs.formats.wire import text_of
from inspector.logs.scrubbing import Scrubber
from inspector.logs.times import written
from inspector.logs.values import dumps, unwrap
from inspector.recorder.call import RecordedCall
from inspector.recorder.decompression import decompressor
from inspector.recorder.tally import Tally

_OWNER_ONLY = 0o600


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tally = Tally()
        self._scrubber = Scrubber()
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

    def append(self, call: RecordedCall) -> None:
        """Never raises: the call matters more than its record."""
        end = time.time()
        try:
            self._scrubber.forget_the_oldest()
            self._scrubber.note_headers(call.headers)
            body = _content(call.body, call.body_encoding)
            place = endpoint(str(call.url))
            if not place.calls_a_model or not (is_request_body(body) or (place.is_a_models and isinstance(body, dict))):
                self.tally.count_other(call)
                return
            response = _response(call) or None
            self._write(dumps(self._record(call, body, response, end)) + b"\n")
        except Exception as error:
            self.tally.unwritten += 1
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            with suppress(OSError):
                print(f"prompt-diff: a call could not be written to {self.path}: {reason}", file=sys.stderr)
            return
        self.tally.count(call, body, response)

    def _record(self, call: RecordedCall, body: Json, response: Any, end: float) -> Json:
        scrubber = self._scrubber
        url, request = scrubber.url(call.url), scrubber.request(body)
        is_refusal = (call.status or 0) >= 400
        response = scrubber.refusal(response, call.url, call.headers) if is_refusal else scrubber.response(response)
        record = {
            "timestamp": written(call.start),
            "first_byte_at": written(call.first_byte),
            "ended_at": written(end),
            "url": scrubber.text(url),
            "request_headers": scrubber.headers(call.headers),
            "request": request,
            "status": call.status,
            # A refusal can quote a part of the key, which no search for its value would find.
            "response": None if call.status in (401, 403) else response,
            "error": call.error or None,
        }
        return {key: value for key, value in record.items() if value is not None}

    def _write(self, line: bytes) -> None:
        """Unbuffered and in one write, so that a kill loses nothing and two recorders can share a file."""
        data = b"\n" + line if self._inside_a_line else line
        while data:
            data = data[os.write(self._descriptor, data) :]
            self._inside_a_line = bool(data)


def _response(call: RecordedCall) -> Any:
    if "amazon.eventstream" in call.response_type:
        with suppress(ValueError):
            return unwrap(text_of(call.response, {"content-type": call.response_type}))
    return _content(call.response, call.response_encoding)


def _content(body: bytes, encoding: str) -> Any:
    with suppress(Exception):  # each library has its own error, and a damaged reply must not lose its request
        return unwrap(decompressor(encoding)(body).decode("utf-8-sig", "replace"))
    return None
