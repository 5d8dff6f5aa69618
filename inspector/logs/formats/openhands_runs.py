"""What OpenHands keeps of a run, with usage alone: its events, and the metrics in its saved state."""

from collections.abc import Iterator
from pathlib import PurePath

from inspector.logs.agents.conversation import Conversation
from inspector.logs.counts import NO_INPUT_COUNT, counts_in, lacks_its_input, usages_of_one_run
from inspector.logs.exchange import Exchange, Happening, Json, RecordError, Reply
from inspector.logs.formats.kinds import EachRecord, Found, RecordsInOrder
from inspector.logs.formats.providers import provider_of
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import first_of, mapping, string

_BY_ROLE = ("usage_to_metrics", "service_to_metrics")


def _is_an_event(record: Json) -> bool:
    if "observation" not in record and "action" not in record:
        return False
    return record.get("source") in ("agent", "user", "environment") and "id" in record and "timestamp" in record


class _Events:
    """An action and its observation both carry the reply that asked for it."""

    def __init__(self, source: Source) -> None:
        path = PurePath(source.name)
        self._name = str(path.parent) if path.stem.isdecimal() else source.name  # it also saves a file for each event
        self._conversation = Conversation("", self._name)
        self._counted: set[str] = set()

    def take(self, line: int, record: Json) -> Iterator[Found]:
        time, action = record.get("timestamp"), record.get("action")
        reply = read_reply(mapping(record.get("tool_call_metadata")).get("model_response"))
        if reply.usage and (call_id := _call_id(reply)) not in self._counted:
            self._counted.add(call_id)
            yield line, self._conversation.call(reply, None, time, provider_of(reply.model), call_id)
        if action == "condensation":
            self._conversation.note(Happening.COMPACTION)
        elif action == "message" and record.get("source") == "user":
            self._conversation.asked(time, by_the_user=True, words=mapping(record.get("args")).get("content"))
        elif "observation" in record:
            self._conversation.asked(time)

    def finish(self) -> Iterator[Found]:
        yield from ()


def _holds_a_run(record: Json) -> bool:
    if "history" in record and isinstance(history := record["history"], list):
        return any(_is_an_event(mapping(event)) for event in history[:1])
    return "stats" in record and bool(first_of(mapping(record["stats"]), _BY_ROLE))


def _calls_of_a_run(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    """The metrics also have the calls that used no tool, which the events leave out."""
    run = string(record.get("instance_id") or record.get("id"))
    roles = mapping(first_of(mapping(record.get("stats")), _BY_ROLE)) or {"agent": mapping(record.get("metrics"))}
    billed = {role: metrics for role, metrics in roles.items() if metrics.get("token_usages")}
    for role, metrics in billed.items():
        conversation = Conversation("", f"{source.name} {run}".strip())
        is_main = role in ("agent", "default") or len(billed) == 1
        yield from _billed(conversation if is_main else conversation.side_call(role, ""), metrics)
    if not billed:
        events = _Events(Source(f"{source.name} {run}".strip(), None, None))
        yield from (found for event in record.get("history") or () for _, found in events.take(0, event))


def _billed(conversation: Conversation, metrics: Json) -> Iterator[Exchange | RecordError]:
    calls, costs = metrics["token_usages"], metrics.get("costs") or []
    seconds = {one.get("response_id"): one.get("latency") for one in metrics.get("response_latencies") or ()}
    # Only a cost has a time, and a call that had no price has no cost.
    ends = [moment(cost.get("timestamp")) for cost in costs] if len(costs) == len(calls) else [None] * len(calls)
    for call, end, usage in zip(calls, ends, usages_of_one_run(list(map(counts_in, calls))), strict=True):
        if usage:
            reply = Reply(
                usage, string(call.get("response_id")), string(call.get("model") or metrics.get("model_name"))
            )
            start = shifted(end, seconds.get(reply.id), -1)
            yield conversation.call(reply, start, end, provider_of(reply.model), reply.id and _call_id(reply))
        elif lacks_its_input(call):
            yield RecordError(NO_INPUT_COUNT)


def _call_id(reply: Reply) -> str:
    return f"{reply.id} {reply.usage and reply.usage.tokens.read} {reply.usage and reply.usage.output}"


RUNS = (EachRecord(_holds_a_run, _calls_of_a_run), RecordsInOrder(_is_an_event, _Events))
