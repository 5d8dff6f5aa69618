"""Helicone's request export."""

from collections.abc import Iterator

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Json, Usage
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside, grouped
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.usage import read_usage
from inspector.logs.values import first_of, mapping, status_code, string

_OWN_KEYS = (
    "request_created_at",
    "response_created_at",
    "request_body",
    "response_body",
    "request_model",
    "response_model",
    "model",
    "target_url",
    "request_path",
    "signed_body_url",
    "request_user_id",
)


def recognises(record: Json) -> bool:
    return "request_created_at" in record and not {"request_body", "response_body", "prompt_tokens"}.isdisjoint(record)


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    body = mapping(record.get("request_body"))
    reply = read_reply(record.get("response_body"))
    usage = reply.usage or _usage_columns(record)
    if not is_request_body(body) and usage is None:
        return
    start = moment(record["request_created_at"])
    yield Exchange(
        body=body if is_request_body(body) else None,
        reply=reply.replace(usage=usage),
        url=string(first_of(record, ("target_url", "request_path"))),
        status=status_code(record.get("response_status")),
        start=start,
        first_byte=shifted(start, record.get("time_to_first_token") or None, 0.001),
        end=moment(record.get("response_created_at")),
        session=string(mapping(first_of(record, ("properties", "request_properties"))).get("Helicone-Session-Id")),
        model=string(first_of(record, ("request_model", "response_model"))),
        labels=beside(record, _OWN_KEYS, numbers=False)
        | grouped(record.get("request_properties"))
        | {"user": record.get("request_user_id")},
    )


def _usage_columns(record: Json) -> Usage | None:
    return read_usage(
        {
            "input_tokens": record.get("prompt_tokens"),
            "cache_read_input_tokens": record.get("prompt_cache_read_tokens"),
            "cache_creation_input_tokens": record.get("prompt_cache_write_tokens"),
        }
    )


FORMAT = (EachRecord(recognises, exchanges),)
