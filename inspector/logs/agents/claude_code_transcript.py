"""Claude Code's session transcripts: usage for each reply, but not the request as sent."""

from collections.abc import Iterator
from pathlib import Path

from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import string

_OWN_KEYS = ("type", "timestamp", "uuid", "parentUuid", "sessionId", "userType", "cwd", "version", "gitBranch")


def recognises(record: Json) -> bool:
    return "sessionId" in record and "parentUuid" in record


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    reply = read_reply(record.get("message"))
    if record.get("type") == "assistant" and reply.usage:
        agent = string(record.get("agentId") or "sidechain") if record.get("isSidechain") else ""
        yield Exchange(
            body=None,
            reply=reply,
            start=moment(record.get("timestamp")),
            session=f"{record['sessionId']}/{agent}",
            call_id=reply.id,  # one reply spans several lines
            gaps=frozenset({Gap.START}),
            labels=beside(record, _OWN_KEYS, numbers=False)
            | {
                "project": Path(string(record.get("cwd"))).name,
                "client_version": record.get("version"),
                "branch": record.get("gitBranch"),
            },
        )


FORMAT = (EachRecord(recognises, exchanges),)
