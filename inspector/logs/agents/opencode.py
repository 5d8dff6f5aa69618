"""opencode's database, the export of one session, and the file for each message that older versions kept.

All are brought into the shape of version 1's export, in which a message has `info` and `parts`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from inspector.logs.agents.conversation import Conversation, usage_apart
from inspector.logs.entries import from_each
from inspector.logs.exchange import Exchange, Happening, Json, RecordError, Reply
from inspector.logs.formats.kinds import Database, EachRecord, Found, LinesInOrder
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import mapping, string

if TYPE_CHECKING:
    from sqlite3 import Connection

_CLIENT = "opencode"
_UNNAMED = ("New session - ", "Child session - ")  # and the time, until a model has written a title
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_MESSAGES_OF_VERSION_2 = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
_PARTS = """
    SELECT message_id, json_remove(data, '$.state.output', '$.state.input', '$.state.metadata') FROM part
    WHERE session_id = ? AND json_valid(data)
    AND (json_extract(data, '$.type') IN ('step-finish', 'text') OR json_extract(data, '$.state.time.compacted'))
    ORDER BY id
"""


def recognises(record: Json) -> bool:
    if "sessionID" in record:
        return "role" in record or "messageID" in record
    return "messages" in record and string(mapping(record.get("info")).get("id")).startswith("ses_")


def exchanges(record: Json, source: Source) -> Iterable[Exchange | RecordError]:
    if "sessionID" in record:
        return _calls({"id": record["sessionID"]}, [{"info": record}]) if "role" in record else ()
    return _calls(record["info"], [one if "info" in one else _from_version_2(one) for one in record["messages"]])


def in_database(database: "Connection", tables: set[str]) -> Iterator[Exchange | RecordError]:
    """An upgrade to version 2 leaves the old tables behind, and copies their rows under the same ids."""
    sessions: dict[str, Json] = {}
    for table in sorted(tables & {"session", "session_v2"}):
        sessions |= {row["id"]: dict(row) for row in database.execute(f"SELECT * FROM {table} ORDER BY time_created")}
    for name, session in sessions.items():
        messages = _old_messages(database, name) if "message" in tables else {}
        if "session_v2" in tables:
            for one, kind, data in database.execute(_MESSAGES_OF_VERSION_2, [name]):
                messages.setdefault(one, _from_version_2(mapping(data) | {"id": one, "type": kind}))
        yield from _calls(session | {"parentID": session["parent_id"]}, list(messages.values()))


def _old_messages(database: "Connection", session: str) -> dict[str, Json]:
    parts: defaultdict[str, list[Json]] = defaultdict(list)
    for message, data in database.execute(_PARTS, [session]):
        parts[message].append(mapping(data))
    rows = database.execute(_MESSAGES, [session])
    return {one: {"info": mapping(data) | {"id": one}, "parts": parts[one]} for one, data in rows}


def _from_version_2(message: Json) -> Json:
    kind, model = message.get("type"), mapping(message.get("model"))
    info = {key: message.get(key) for key in ("id", "time", "agent", "tokens")}
    info |= {"role": kind, "modelID": model.get("id"), "providerID": model.get("providerID")}
    info["variant"] = model.get("variant")
    if kind == "compaction" and message.get("status") != "failed":
        info |= {"role": "assistant", "summary": True}
    return {"info": info, "parts": [{"type": "text", "text": message.get("text")}]}


def _calls(session: Json, messages: list[Json]) -> Iterator[Exchange | RecordError]:
    own, parent = string(session.get("id")), string(session.get("parentID"))
    conversation = Conversation(_CLIENT, parent or own, parent and own)
    folder = session.get("directory") or mapping(session.get("location")).get("directory")
    conversation.describe(folder, session.get("version"))
    if not string(session.get("title")).startswith(_UNNAMED):
        conversation.entitle(session.get("title"))
    clearings = sorted(_clearings(part for message in messages for part in message.get("parts") or ()), reverse=True)

    def in_message(message: Json) -> Iterator[Exchange]:
        info, parts = message["info"], message.get("parts") or []
        created = mapping(info.get("time")).get("created")
        if info.get("role") == "user":
            conversation.asked(created, by_the_user=True, words=parts)
        elif info.get("role") == "assistant":
            while clearings and clearings[-1] <= (moment(created) or 0):
                clearings.pop()
                conversation.note(Happening.CLEARING)
            yield from _replies(conversation, info, parts)

    return from_each(messages, in_message)


def _replies(conversation: Conversation, info: Json, parts: list[Json]) -> Iterator[Exchange]:
    if info.get("summary") is True:
        conversation.note(Happening.COMPACTION)
        conversation = conversation.side_call("compaction", info.get("id"))
    conversation.set(Happening.MODE, info.get("agent") or info.get("mode"))
    conversation.set(Happening.EFFORT, info.get("variant") or "default")
    times = mapping(info.get("time"))
    start, end = times.get("created"), times.get("streamed") or times.get("completed")
    # Older versions make several calls for one message, which then has the usage of the last.
    steps = [part for part in parts if part.get("type") == "step-finish"]
    if len(steps) < 2:
        steps = [info]
    for step, counted in enumerate(steps):
        tokens = mapping(counted.get("tokens"))
        cache = mapping(tokens.get("cache"))
        if usage := usage_apart(tokens.get("input"), cache.get("read"), cache.get("write"), tokens.get("output")):
            reply = Reply(usage, model=string(info.get("modelID")))
            call_id = f"{start or info.get('id')} {step} {usage.tokens}"  # a fork has other ids
            yield conversation.call(reply, start, end, info.get("providerID"), call_id)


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
    Database(lambda tables: "session_v2" in tables or tables >= {"session", "message", "part"}, in_database),
)
