"""Cassettes of recorded HTTP calls, as vcrpy, Ruby's VCR and go-vcr write them in YAML or JSON."""

import base64
import io
import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.endpoints import is_request_body, why_unreadable
from inspector.logs.exchange import NO_GAPS, SHAPE_ERRORS, Exchange, Gap, Json, RecordError, reason_for
from inspector.logs.formats.kinds import EachRecord, Found, WholeSource
from inspector.logs.formats.wire import text_of
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import first_of, mapping, status_code, string

_LISTS = ("interactions", "http_interactions")
_OPENING = re.compile(rb"(?:(?:---|#|\w+: )[^\n]*\n|\r?\n)*?(?:http_)?interactions:\s")


def recognises_yaml(opening: bytes) -> bool:
    return bool(_OPENING.match(opening))


def exchanges_in_yaml(stream: io.BufferedReader, source: Source) -> Iterator[Found]:
    from inspector.logs.formats.yaml_lists import items_under

    for line, item in items_under(_LISTS, stream.read()):
        if found := item if isinstance(item, RecordError) else _found_in(item):
            yield line, found


def recognises(record: Json) -> bool:
    listed = first_of(record, _LISTS)
    return isinstance(listed, list) and any("request" in mapping(item) for item in listed[:1])


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    return filter(None, map(_found_in, first_of(record, _LISTS) or ()))


def _found_in(interaction: Any) -> Exchange | RecordError | None:
    try:
        return _exchange(interaction)
    except SHAPE_ERRORS as error:
        return RecordError(reason_for(error))


def _exchange(interaction: Json) -> Exchange | RecordError | None:
    request, response = interaction["request"], interaction.get("response") or {}
    url, sent = string(first_of(request, ("uri", "url"))), _body(request)
    if not is_request_body(body := mapping(sent)):
        return why_unreadable(url, body or sent)
    status = first_of(response, ("status_code", "code", "status"))
    time = moment(_headers(response).get("date")) or moment(interaction.get("recorded_at"))
    gaps = NO_GAPS if time is None else frozenset({Gap.START})
    # A body that was stored as YAML has its keys sorted, which hides a schema whose keys change their order.
    if "parsed_body" in request and body.get("tools"):
        gaps |= {Gap.TOOLS}
    return Exchange(
        body=body,
        reply=read_reply(_body(response)),
        url=url,
        status=status_code(status.get("code") if isinstance(status, dict) else status),
        start=time,
        headers=_headers(request),
        gaps=gaps,
    )


def _body(message: Json) -> Any:
    body = first_of(message, ("parsed_body", "body", "content"))
    if isinstance(body, dict) and body.get("base64_string"):
        body = base64.b64decode(body["base64_string"])
    elif isinstance(body, dict) and "string" in body:
        body = body["string"]
    return text_of(body, _headers(message)) if isinstance(body, bytes) else body


def _headers(message: Json) -> dict[str, str]:
    def text(values: Any) -> str:
        value = values[0] if isinstance(values, list) and values else values
        return value.decode(errors="replace") if isinstance(value, bytes) else string(value)

    return {text(name).lower(): text(values) for name, values in mapping(message.get("headers")).items()}


FORMAT = (WholeSource(recognises_yaml, exchanges_in_yaml), EachRecord(recognises, exchanges))
