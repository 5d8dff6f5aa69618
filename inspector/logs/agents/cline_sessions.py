"""Cline's current files: a folder for each session, with a manifest and the messages of each of its agents."""

from collections.abc import Iterator
from pathlib import PurePath

from inspector.logs.agents.conversation import Conversation, document_beside, usage_inside
from inspector.logs.entries import from_each
from inspector.logs.exchange import Doubt, Exchange, Json, NoCallError, RecordError, Reply
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.sources import Source
from inspector.logs.values import mapping, string

CLIENT = "Cline"
_MESSAGES = ".messages.json"
_AGENTS = ("lead", "subagent", "teammate")
_OF_A_MANIFEST = frozenset(("version", "session_id", "source", "provider", "cwd"))
_COUNTS = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")


def recognises(record: Json) -> bool:
    if "sessionId" in record:
        return "messages" in record and record.get("agent") in _AGENTS
    return "cwd" in record and record.keys() >= _OF_A_MANIFEST


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    if "messages" not in record:
        yield NoCallError(f"this is the manifest of a Cline session, whose calls are in the file named *{_MESSAGES}")
        return
    conversation = _conversation(record, source)
    follows_an_unbilled_reply = False

    def in_message(message: Json) -> Iterator[Exchange]:
        nonlocal follows_an_unbilled_reply
        content, time = message.get("content"), message.get("ts")
        if message.get("role") == "user":
            is_typed = all(mapping(block).get("type") != "tool_result" for block in content or ())
            conversation.asked(time, is_typed, content)
            follows_an_unbilled_reply &= not is_typed
            return
        usage, model = (
            usage_inside(*map(mapping(message.get("metrics")).get, _COUNTS)),
            mapping(message.get("modelInfo")),
        )
        if usage and follows_an_unbilled_reply:  # some versions give a whole turn's usage to its last reply
            usage = usage.replace(doubt=Doubt.PASSES)
        follows_an_unbilled_reply = usage is None
        if usage:
            reply, call_id = Reply(usage, model=string(model.get("id"))), f"{time or message.get('id')} {usage.tokens}"
            yield conversation.call(reply, end=time, provider=model.get("provider"), call_id=call_id)

    yield from from_each(record["messages"], in_message)


def _conversation(record: Json, source: Source) -> Conversation:
    own, path = string(record["sessionId"]), PurePath(source.name)
    if record["agent"] == "lead":
        conversation, manifest = Conversation(CLIENT, own), document_beside(source, f"{own}.json")
        conversation.entitle(mapping(manifest.get("metadata")).get("title"))
    else:
        lead = path.parent.name or own
        conversation, manifest = Conversation(CLIENT, lead, path.name), document_beside(source, f"{lead}.json")
    conversation.describe(manifest.get("cwd"))
    return conversation


def _is_a_part(source: Source) -> bool:
    path = PurePath(source.name)
    if path.name == "hooks.jsonl":
        return source.beside(path.parent.name + _MESSAGES) is not None
    session, _, ending = path.name.partition(".")
    return ending in ("json", "compaction.json") and source.beside(session + _MESSAGES) is not None


SESSIONS = EachRecord(recognises, exchanges, _is_a_part)
