"""Counts what passed the proxy, and words the recorder's last line."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspector.basics.display import counted
from inspector.logs.exchange import SHAPE_ERRORS, Json
from inspector.logs.replies import read_reply
from inspector.logs.values import mapping
from inspector.recorder.call import Call

_MOST_FAILURES_NAMED = 3
_WRONG_HOST = "if the program is meant to call another host, set its base URL variable to that host first"
_UNREACHABLE = "check the address, HTTPS_PROXY and SSL_CERT_FILE"


class Tally:
    def __init__(self) -> None:
        self.calls = self.others = self.unwritten = self.unrouted = 0
        self._input_tokens = self._read_tokens = self._streams_without_usage = 0
        self._failures: Counter[str] = Counter()
        self._other_failures: Counter[str] = Counter()

    def count(self, call: Call, body: Json, response: Any) -> None:
        self.calls += 1
        if failure := _failure(call):
            self._failures[failure] += 1
            return
        with suppress(*SHAPE_ERRORS):
            reply = read_reply(response)
            usage = reply.usage
            if reply.is_error:
                self._failures["ended in an error: the reply is in the log"] += 1
            if usage and usage.reports_reads:
                self._input_tokens += usage.tokens.input
                self._read_tokens += usage.tokens.read
            elif (
                not usage and not reply.is_error and body.get("stream") and call.url.path.endswith("/chat/completions")
            ):
                self._streams_without_usage += not mapping(body.get("stream_options")).get("include_usage")

    def count_other(self, call: Call) -> None:
        self.others += 1
        if failure := _failure(call):
            self._other_failures[failure] += 1

    def last_line(self, log: Path, notes: Sequence[str]) -> str:
        """`notes` say what the recorder had to leave alone."""
        unwritten = f" ({self.unwritten:,} could not be written)" * bool(self.unwritten)
        troubles = [*self._troubles(), *notes]
        if not self.calls:
            return " ".join([f"no model call was recorded{unwritten}.", *(troubles or self._why_nothing())])
        tokens = self._input_tokens
        rate = f"hit rate {self._read_tokens / tokens:.0%}" if tokens else "no cache usage reported"
        opening = f"Open with: prompt-diff {shlex.quote(str(log))}"
        return " ".join([f"{counted(self.calls, 'call')}{unwritten}, {rate}.", *troubles, opening])

    def _troubles(self) -> Iterator[str]:
        failures = self._failures if self.calls else self._other_failures
        for failure, count in failures.most_common(_MOST_FAILURES_NAMED):
            yield f"{counted(count, 'request')} {failure}."
        if self.unrouted:
            yield (
                f"{counted(self.unrouted, 'request')} got 404 for an address that is not forwarded: "
                "use the whole base URL that the recorder gives, or --upstream."
            )
        if self._streams_without_usage:
            yield (
                f"{counted(self._streams_without_usage, 'stream')} did not ask for usage: set "
                "stream_options.include_usage. LangChain stops asking behind a base URL unless stream_usage=True."
            )

    def _why_nothing(self) -> Iterator[str]:
        if self.others:
            yield f"{counted(self.others, 'request')} passed, but none held a prompt for an API that prompt-diff reads."
        elif not self.unwritten:
            yield (
                "No request came: if the program does not take its base URL from the environment, "
                "use --port and --upstream, and put the recorder's address in its settings."
            )


def _failure(call: Call) -> str:
    if call.first_byte is None and call.status:
        return f"{call.error}: {_UNREACHABLE}"
    if (call.status or 0) < 300:
        return f"ended early because {call.error}" if call.error else ""
    got = f"got {call.status} from {call.url.host}"
    if call.status in (401, 403, 404):
        return f"{got}: check the {'model' if call.status == 404 else 'key'}, and {_WRONG_HOST}"
    return f"{got}: the reply is in the log" if call.body else got
