"""claude-tap: its JSONL, and the compact export in which repeated values are references to blobs."""

from collections.abc import Iterator
from typing import Any

from inspector.logs.endpoints import is_request_body, why_unreadable
from inspector.logs.exchange import NO_GAPS, Exchange, Gap, Json, RecordError
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import mapping, status_code, string

_COMPACT = "__claude_tap_compact_trace__"
_REFERENCE = "__claude_tap_blob_ref__"

_OWN_KEYS = ("timestamp", "turn", "duration_ms", "upstream_base_url")


def recognises(record: Json) -> bool:
    return _COMPACT in record or (
        "duration_ms" in record and "turn" in record and "path" in mapping(record.get("request"))
    )


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    if _COMPACT not in record:
        yield from _call(record)
        return
    for item in record["records"]:
        try:
            yield from _call(_with_blobs(item.get("record", item), mapping(record.get("blobs"))))
        except KeyError:
            yield RecordError("a call refers to a blob that is not in the export")


def _call(record: Json) -> Iterator[Exchange | RecordError]:
    request, response = mapping(record.get("request")), mapping(record.get("response"))
    if not is_request_body(body := mapping(request.get("body"))):
        if error := why_unreadable(string(request.get("path")), body or request.get("body")):
            yield error
        return
    end = moment(record.get("timestamp"))
    start = (
        _start_on_a_socket(response, end)
        if record.get("transport") == "websocket"
        else shifted(end, record.get("duration_ms"), -0.001)
    )
    reply = read_reply(response.get("body"))
    yield Exchange(
        body=body,
        reply=reply if reply.usage or "sse_events" not in response else read_reply(response["sse_events"]),
        url=string(record.get("upstream_base_url")).rstrip("/") + string(request.get("path")),
        status=status_code(response.get("status")),
        start=start or end,
        end=end,
        headers=request.get("headers"),
        gaps=frozenset({Gap.START}) if end and not start else NO_GAPS,
        labels=beside(record, _OWN_KEYS),
    )


def _start_on_a_socket(response: Json, end: float | None) -> float | None:
    """There `duration_ms` counts from the socket's opening, so the server's own time has to serve."""
    created = moment(mapping(response.get("body")).get("created_at"))
    if created is None or end is None:
        return created
    return min(created + 1, end)  # it is cut to the second, which could put it in front of the previous call's end


def _with_blobs(value: Any, blobs: Json) -> Any:
    if isinstance(value, list):
        return [_with_blobs(item, blobs) for item in value]
    if not isinstance(value, dict):
        return value
    if _REFERENCE in value:
        return blobs[value[_REFERENCE]["hash"]]["payload"]
    return {key: _with_blobs(item, blobs) for key, item in value.items()}


FORMAT = (EachRecord(recognises, exchanges),)
