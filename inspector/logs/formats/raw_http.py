"""HTTP messages as text: a request and then its response, in one file or in two."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from inspector.logs.endpoints import is_request_body, why_unreadable
from inspector.logs.exchange import NO_GAPS, NO_REPLY, Exchange, Gap, RecordError
from inspector.logs.formats.kinds import Found, WholeSource
from inspector.logs.formats.wire import text_of
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import mapping

# A body need not end its line, so the next message can follow its last brace.
_HEAD = re.compile(
    rb"(?:^|(?<=\}))(?:[A-Z]{3,7} (?P<target>\S+) HTTP/[\d.]+|HTTP/[\d.]+ (?P<status>\d{3})[^\r\n]*) ?\r?\n"
    rb"(?P<headers>(?::?[\w-]+:[^\n]*\n)*)",
    re.MULTILINE,
)
_FIRST_CHUNK_SIZE = re.compile(rb"[0-9a-fA-F]{1,8}(\r?\n)")
_BLANK_LINES = re.compile(rb"\A(?:\r?\n)+")


class _Message(NamedTuple):
    line: int
    target: str  # of a request
    status: int | None  # of a response
    headers: dict[str, str]
    body: str


def recognises(opening: bytes) -> bool:
    return bool(_HEAD.match(opening.lstrip()))


def exchanges(stream: io.BufferedReader, source: Source) -> Iterator[Found]:
    messages = [message for message in _messages(stream.read()) if message.target or (message.status or 0) >= 200]
    for before, message, after in zip([None, *messages], messages, [*messages[1:], None], strict=False):
        if message.target:
            if found := _call(message, after if after and after.status else None):
                yield message.line, found
        elif not (before and before.target):
            yield message.line, Exchange(None, read_reply(message.body), status=message.status, only_answers=True)


def _messages(content: bytes) -> Iterator[_Message]:
    heads, line, position = list(_HEAD.finditer(content)), 1, 0
    for head, end in zip(heads, [*(head.start() for head in heads[1:]), len(content)], strict=False):
        line, position = line + content.count(b"\n", position, head.start()), head.start()
        fields = (field.partition(":") for field in head["headers"].decode(errors="replace").splitlines())
        headers = {name.lower(): value.strip() for name, _, value in fields if name}
        body = _BLANK_LINES.sub(b"", content[head.end() : end])
        if first := _FIRST_CHUNK_SIZE.match(body):  # the sizes are wrong once an editor has changed the line ends
            body = re.sub(rb"%b[0-9a-fA-F]{1,8}(?:%b|\Z)" % (first[1], first[1]), b"", body[first.end() :])
        target, status = (head["target"] or b"").decode(errors="replace"), head["status"]
        yield _Message(line, target, int(status) if status else None, headers, text_of(body, headers))


def _call(request: _Message, response: _Message | None) -> Exchange | RecordError | None:
    host = request.headers.get("host")
    url = f"https://{host}{request.target}" if host and request.target.startswith("/") else request.target
    if not is_request_body(body := mapping(request.body)):
        return why_unreadable(url, body or request.body.strip())
    time = moment(response.headers.get("date")) if response else None
    return Exchange(
        body=body,
        reply=read_reply(response.body) if response else NO_REPLY,
        url=url,
        status=response.status if response else None,
        start=time,
        headers=request.headers,
        gaps=NO_GAPS if time is None else frozenset({Gap.START}),
    )


FORMAT = (WholeSource(recognises, exchanges),)
