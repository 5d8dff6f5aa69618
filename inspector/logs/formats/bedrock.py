"""Amazon Bedrock's model invocation logs."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.usage import read_usage
from inspector.logs.values import mapping, string

_OWN_KEYS = ("schemaType", "schemaVersion", "timestamp", "accountId", "modelId", "errorCode")


def recognises(record: Json) -> bool:
    return record.get("schemaType") == "ModelInvocationLog"


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    sent = mapping(record.get("input"))
    body = mapping(sent.get("inputBodyJson"))
    if "embed" in string(record.get("modelId")) or (
        body and "inputTokenCount" not in sent and not is_request_body(body)
    ):
        return
    # A large body goes to S3 and leaves its usage behind. So does, in effect, one in a model's own dialect.
    reply = read_reply(mapping(record.get("output")).get("outputBodyJson"))
    yield Exchange(
        body=body if is_request_body(body) else None,
        reply=replace(reply, usage=reply.usage or read_usage(sent), is_error=bool(record.get("errorCode"))),
        start=moment(record.get("timestamp")),
        account=string(record.get("accountId")),
        model=string(record.get("modelId")),
        provider="bedrock",
        call_id=string(record.get("requestId")),
        gaps=frozenset({Gap.START}),
        labels=beside(record, _OWN_KEYS, numbers=False) | mapping(record.get("requestMetadata")),
    )


FORMAT = (EachRecord(recognises, exchanges),)
