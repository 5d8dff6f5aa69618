"""opencode's database, the export of one session, and the file for each message that older versions kept."""

import io
from collections.abc import Iterable, Iterator

from inspector.logs.agents.conversation import Conversation, usage_apart
from inspector.logs.exchange import SHAPE_ERRORS, Exchange, Happening, Json, RecordError, Reply, reason_for
from inspector.logs.formats.kinds import EachRecord, Found, LinesInOrder, WholeSource
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import mapping, string

_CLIENT = "opencode"
_SQLITE = b"SQLite format 3\0"


def recognises(record: Json) -> bool:
    if "sessionID" in record:
        return "role" in record or "messageID" in record
    return "messages" in record and string(mapping(record.get("info")).get("id")).startswith("ses_")


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    if "sessionID" in record:
        return _calls({"id": record["sessionID"]}, [{"info": record}] * ("role" in record))
    return _calls(record["info"], record["messages"])


def in_database(stream: io.BufferedReader, source: Source) -> Iterator[Found]:
    """A call's number stands in for its line."""
    from inspector.logs.agents.opencode_database import sessions

    number = 0
    try:
        for session, messages in sessions(stream, source):
            for exchange in _calls(session, messages):
                yield (number := number + 1), exchange
    except SHAPE_ERRORS as error:
        yield number + 1, RecordError(reason_for(error))


def _calls(session: Json, messages: list[Json]) -> Iterator[Exchange]:
    own, parent = string(session.get("id")), string(session.get("parentID"))
    conversation = Conversation(_CLIENT, parent or own, parent and own)
    conversation.describe(session.get("directory"), session.get("version"))
    clearings = sorted(_clearings(part for message in messages for part in message.get("parts") or ()), reverse=True)
    for message in messages:
        info, times = message["info"], mapping(message["info"].get("time"))
        if info.get("role") == "user":
            conversation.asked(times.get("created"), by_the_user=True)
            continue
        while clearings and clearings[-1] <= (moment(times.get("created")) or 0):
            clearings.pop()
            conversation.note(Happening.CLEARING)
        speaker = conversation
        if info.get("summary") is True:
            conversation.note(Happening.COMPACTION)
            speaker = conversation.side_call("compaction", info.get("id"))
        speaker.set(Happening.MODE, info.get("agent") or info.get("mode"))
        speaker.set(Happening.EFFORT, info.get("variant") or "default")
        # Older versions make several calls for one message, which then has the usage of the last.
        steps = [part for part in message.get("parts") or () if part.get("type") == "step-finish"]
        for step, counted in enumerate(steps if len(steps) > 1 else [info]):
            tokens = mapping(counted.get("tokens"))
            cache = mapping(tokens.get("cache"))
            if usage := usage_apart(tokens.get("input"), cache.get("read"), cache.get("write")):
                reply = Reply(usage, model=string(info.get("modelID")))
                call_id = f"{times.get('created') or info.get('id')} {step} {usage.tokens}"  # a fork has other ids
                yield speaker.call(reply, times.get("created"), times.get("completed"), info.get("providerID"), call_id)


def _clearings(parts: Iterable[Json]) -> Iterator[float]:
    for part in parts:
        if time := moment(mapping(mapping(part.get("state")).get("time")).get("compacted")):
            yield time


class _StatusLine:
    """The export command prints one in front of the document."""

    def __init__(self, source: Source) -> None:
        pass

    def take(self, line: int, text: str) -> list[Found]:
        return []

    def finish(self) -> list[Found]:
        return []


FORMAT = (
    EachRecord(recognises, exchanges),
    LinesInOrder(lambda text: text.startswith("Exporting session: "), _StatusLine),
    WholeSource(lambda opening: opening.startswith(_SQLITE), in_database),
)
