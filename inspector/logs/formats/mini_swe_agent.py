"""mini-swe-agent's trajectories: one history, in which each reply's prompt was the messages before it."""

from collections.abc import Iterator
from typing import Any

from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.formats.providers import provider_of
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import first_of, mapping, string

_MARKER = {"type": "ephemeral"}


def recognises(record: Json) -> bool:
    return isinstance(record.get("messages"), list) and (
        string(record.get("trajectory_format")).startswith("mini-swe-agent")
        or "model_stats" in mapping(record.get("info"))
    )


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    info, messages = mapping(record.get("info")), record["messages"]
    settings = mapping(mapping(info.get("config")).get("model"))
    model, options = string(settings.get("model_name")), mapping(settings.get("model_kwargs"))
    field = "input" if any(map(_is_a_response, messages)) else "messages"
    marks_the_end = field == "messages" and settings.get("set_cache_control") == "default_end"
    # Where the settings do not say how the agent marks, it may still have done so.
    gaps = frozenset(() if "set_cache_control" in settings else {Gap.MARKERS})
    if field == "input" or any(message.get("tool_calls") for message in messages):
        gaps |= {Gap.TOOLS}
    labels = {"instance": record.get("instance_id"), "exit_status": info.get("exit_status")}
    history: list[Any] = []  # the calls share its messages
    latest = None
    for message in messages:
        extra = mapping(message.get("extra"))
        response = message if _is_a_response(message) else mapping(extra.get("response"))
        time = moment(extra.get("timestamp") or message.get("timestamp"))
        # A reply that could not be parsed is kept only beside the complaint about it.
        if history and (response or message.get("role") == "assistant"):
            reply = read_reply(response)
            start = moment(first_of(response, ("created", "created_at")))
            newest = history[-1] | {"cache_control": _MARKER} if marks_the_end else history[-1]
            yield Exchange(
                body={"model": model or reply.model, field: [*history[:-1], newest]},
                reply=reply,
                url=string(first_of(options, ("api_base", "base_url"))),
                start=latest or start or time,
                end=time,
                session=f"{source.name} {record.get('instance_id', '')}".strip(),
                provider="openrouter" if reply.upstream else provider_of(model),
                gaps=gaps if latest or not (start or time) else gaps | {Gap.START},
                labels=labels,
            )
        if message.get("role") != "exit":
            history += map(_as_sent, message.get("output") or () if _is_a_response(message) else [message])
        # The agent calls as soon as a command has given its result.
        latest = None if response or message.get("role") == "assistant" else time


def _is_a_response(message: Json) -> bool:
    return message.get("object") == "response"


def _as_sent(message: Json) -> Json:
    return {key: value for key, value in message.items() if key not in ("extra", "timestamp")}


FORMAT = (EachRecord(recognises, exchanges),)
