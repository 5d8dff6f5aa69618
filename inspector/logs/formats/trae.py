"""TRAE's trajectories. Each call lists only its new messages, and its tools by name, so only usage is read."""

from collections.abc import Iterator

from inspector.logs.agents.conversation import Conversation, usage_apart, usage_inside
from inspector.logs.entries import from_each
from inspector.logs.exchange import Exchange, Json, RecordError, Reply
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.sources import Source
from inspector.logs.values import mapping, string

_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")


def recognises(record: Json) -> bool:
    return "llm_interactions" in record and "agent_steps" in record


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    conversation = Conversation("", f"{source.name} {record.get('start_time', '')}".strip())
    conversation.entitle(record.get("task"))

    def in_interaction(call: Json) -> Iterator[Exchange]:
        response, provider, time = mapping(call.get("response")), call.get("provider"), call.get("timestamp")
        # The counts have Anthropic's names, and the meaning that their provider gives them.
        read_counts = usage_apart if provider == "anthropic" else usage_inside
        if usage := read_counts(*map(mapping(response.get("usage")).get, _COUNTS)):
            reply = Reply(usage, model=string(call.get("model") or response.get("model")))
            yield conversation.call(reply, end=time, provider=provider, call_id=f"{time} {usage.tokens}")

    return from_each(record["llm_interactions"], in_interaction)


FORMAT = (EachRecord(recognises, exchanges),)
