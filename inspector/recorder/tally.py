"""Counts what passed the recorder, and words the recorder's last line."""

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
from inspector.recorder.call import RecordedCall
from inspector.recorder.wiring import Via

_MOST_FAILURES_NAMED = _MOST_HOSTS_NAMED = 3
_REFUSALS = (401, 403, 404)
_WRONG_HOST = "If the program is meant to call another host, set its base URL variable to that host first."
_UNREACHABLE = "check the address, HTTPS_PROXY and SSL_CERT_FILE"


class Tally:
    def __init__(self) -> None:
        self.calls = self.others = self.unwritten = self.unrouted = 0
        self.tunnelled: Counter[str] = Counter()  # connections, by host
        self.distrustful: set[str] = set()  # hosts for which the program refused the certificate
        self.other_protocols: set[str] = set()  # model hosts that were not called over HTTP/1
        self._statuses: set[int | None] = set()
        self._input_tokens = self._read_tokens = self._streams_without_usage = 0
        self._failures: Counter[str] = Counter()
        self._other_failures: Counter[str] = Counter()

    def count(self, call: RecordedCall, body: Json, response: Any) -> None:
        self.calls += 1
        self._statuses.add(call.status)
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

    def count_other(self, call: RecordedCall) -> None:
        self.others += 1
        if failure := _failure(call):
            self._other_failures[failure] += 1

    def last_line(self, log: Path, via: Via, notes: Sequence[str]) -> str:
        """`notes` say what the recorder had to leave alone."""
        unwritten = f" ({self.unwritten:,} could not be written)" if self.unwritten else ""
        troubles = [*self._troubles(via), *notes]
        if not self.calls:
            return " ".join([f"no model call was recorded via {via}{unwritten}.", *troubles, *self._why_nothing(via)])
        tokens = self._input_tokens
        rate = f"hit rate {self._read_tokens / tokens:.0%}" if tokens else "no cache usage reported"
        opening = f"Open with: prompt-diff {shlex.quote(str(log))}"
        return " ".join([f"{counted(self.calls, 'call')} via {via}{unwritten}, {rate}.", *troubles, opening])

    def _troubles(self, via: Via) -> Iterator[str]:
        failures = self._failures if self.calls else self._other_failures
        for failure, count in failures.most_common(_MOST_FAILURES_NAMED):
            yield f"{counted(count, 'request')} {failure}."
        if via == Via.BASE_URL and self._statuses.intersection(_REFUSALS):
            yield _WRONG_HOST
        if self.distrustful:
            yield (
                f"The program refused the recorder's certificate for {', '.join(sorted(self.distrustful))}, so later "
                "calls there passed unrecorded: let it read SSL_CERT_FILE, or use --via base-url."
            )
        if self.other_protocols:
            yield f"Calls to {', '.join(sorted(self.other_protocols))} over gRPC or HTTP/2 alone passed unrecorded."
        if self.unrouted:
            yield (
                f"{counted(self.unrouted, 'request')} got 404 for an address that is not forwarded: "
                "use the whole base URL that the recorder gives, or --upstream."
            )
        if self._streams_without_usage:
            streams = counted(self._streams_without_usage, "stream")
            yield f"{streams} did not ask for usage: set stream_options.include_usage, or LangChain's stream_usage."

    def _why_nothing(self, via: Via) -> Iterator[str]:
        if self.unwritten or self.distrustful:
            return
        if self.others and not self._other_failures:
            yield f"{counted(self.others, 'request')} passed, but none held a prompt for an API that prompt-diff reads."
        if unopened := [host for host, _ in self.tunnelled.most_common() if host not in self.other_protocols]:
            yield f"If it calls a model at {' or '.join(unopened[:_MOST_HOSTS_NAMED])}, name that host with --host."
        if via == Via.PROXY:
            yield "If it ignores HTTPS_PROXY, try --via base-url. For an http:// address, use --port and --upstream."
        else:
            yield (
                "If it does not take its base URL from the environment, try --via proxy, "
                "or use --port and --upstream and put the recorder's address in its settings."
            )


def _failure(call: RecordedCall) -> str:
    if call.first_byte is None and call.status:
        return f"{call.error}: {_UNREACHABLE}"
    if (call.status or 0) < 300:
        return f"ended early because {call.error}" if call.error else ""
    got = f"got {call.status} from {call.url.host}"
    if call.status in _REFUSALS:
        return f"{got}: check the {'model' if call.status == 404 else 'key'}"
    return f"{got}: the reply is in the log" if call.body else got
