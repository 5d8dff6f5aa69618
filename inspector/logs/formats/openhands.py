"""OpenHands completion logs: a file for each call, in chat shape whatever the model."""

from collections.abc import Iterator

from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.formats.openhands_runs import RUNS
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import mapping

_OWN_KEYS = ("timestamp", "latency_sec", "cost", "response")


def recognises(record: Json) -> bool:
    return "messages" in record and isinstance(record.get("kwargs"), dict)


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    options = mapping(record.get("kwargs"))
    reply = read_reply(record.get("response"))
    # Newer versions log their own description of each tool, without the schema that was sent.
    tools = options.get("tools") or record.get("tools") or []
    end = moment(record.get("timestamp"))
    yield Exchange(
        body=options | {"messages": record["messages"], "tools": tools},
        reply=reply,
        start=shifted(end, record.get("latency_sec"), -1) or end,
        end=end,
        gaps=frozenset({Gap.TOOLS} if any("function" not in tool for tool in tools) else ()),
        labels=beside(record, _OWN_KEYS, numbers=False),
    )


FORMAT = (EachRecord(recognises, exchanges), *RUNS)
