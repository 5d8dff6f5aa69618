"""OpenAI's and Anthropic's batches. A request and its result are separate records with one `custom_id`."""

from collections.abc import Iterator

from inspector.logs.endpoints import is_request_body, why_unreadable
from inspector.logs.exchange import Exchange, Gap, Json, RecordError
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import first_of, mapping, status_code, string

_OF_A_REQUEST = frozenset(("custom_id", "method", "url", "body", "params"))
_OF_A_RESULT = frozenset(("custom_id", "id", "response", "result", "error"))


def recognises(record: Json) -> bool:
    """A record with further keys is somebody's own log of a batch."""
    return "custom_id" in record and (_OF_A_REQUEST.issuperset(record) or _OF_A_RESULT.issuperset(record))


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    found = _request(record) if _OF_A_REQUEST.issuperset(record) else _result(record)
    if isinstance(found, Exchange):
        name = string(record.get("custom_id"))
        found.call_id, found.batch, found.labels = f"batch {name}", True, {"custom_id": name}
    if found:
        yield found


def _request(record: Json) -> Exchange | RecordError | None:
    body, url = mapping(first_of(record, ("body", "params"))), string(record.get("url"))
    return Exchange(body, url=url) if is_request_body(body) else why_unreadable(url, body)


def _result(record: Json) -> Exchange | None:
    outcome = mapping(first_of(record, ("response", "result")))
    body = mapping(first_of(outcome, ("body", "message")))
    if body.get("object") == "list":  # embeddings
        return None
    reply, status = read_reply(body), status_code(outcome.get("status_code"))
    if record.get("error") or outcome.get("type", "succeeded") != "succeeded":
        error = record.get("error") or mapping(outcome.get("error")).get("error") or outcome.get("type")
        reply = read_reply({"error": error}).replace(is_error=True)
    elif reply.usage is None and not reply.is_error and (status or 0) < 400:
        return None
    time = moment(first_of(body, ("created", "created_at")))
    return Exchange(None, reply, status=status, start=time, gaps=frozenset({Gap.START} if time else ()))


FORMAT = (EachRecord(recognises, exchanges),)
