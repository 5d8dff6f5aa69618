"""Amp's threads: one document each."""

from collections.abc import Iterator

from inspector.logs.agents.conversation import Conversation, usage_inside
from inspector.logs.entries import from_each
from inspector.logs.exchange import Exchange, Happening, Json, RecordError, Reply
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import mapping, string

_CLIENT = "Amp"
_OTHER_COUNTS = ("cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")


def recognises(record: Json) -> bool:
    return "messages" in record and "v" in record and string(record.get("id")).startswith("T-")


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    conversation = Conversation(_CLIENT, string(record.get("id")))
    initial = mapping(mapping(record.get("env")).get("initial"))
    project = next((tree.get("displayName") for tree in initial.get("trees") or ()), None)
    conversation.describe(project, mapping(initial.get("platform")).get("clientVersion"))
    conversation.entitle(record.get("title"))
    traces = mapping(record.get("meta")).get("traces") or ()
    starts = [start for one in traces if one.get("name") == "inference" and (start := moment(one.get("startTime")))]
    previous_end = 0.0

    def in_message(message: Json) -> Iterator[Exchange]:
        nonlocal previous_end
        counts, kinds = mapping(message.get("usage")), [block.get("type") for block in message.get("content") or ()]
        conversation.set(Happening.MODE, message.get("agentMode"))
        if "summary" in kinds:
            conversation.note(Happening.COMPACTION)
        elif message.get("role") == "user" and "tool_result" not in kinds:
            conversation.asked(
                mapping(message.get("meta")).get("sentAt"), by_the_user=True, words=message.get("content")
            )
        if usage := usage_inside(counts.get("totalInputTokens"), *[counts.get(key) or 0 for key in _OTHER_COUNTS]):
            end = moment(counts.get("timestamp")) or 0
            start = max([start for start in starts if previous_end < start <= end], default=None)
            call_id, previous_end = f"{end or record.get('id')} {usage.tokens}", end
            yield conversation.call(Reply(usage, model=string(counts.get("model"))), start, end, call_id=call_id)

    return from_each(record["messages"], in_message)


FORMAT = (EachRecord(recognises, exchanges),)
