"""Cline's older files: a ui_messages.json in a folder for each task."""

from collections.abc import Iterator
from pathlib import PurePath

from inspector.logs.agents.cline_sessions import CLIENT, SESSIONS
from inspector.logs.agents.conversation import Conversation, document_beside, usage_apart, usage_inside
from inspector.logs.exchange import Happening, Json, RecordError, Reply
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.values import mapping, string

_MESSAGES, _METADATA = "ui_messages.json", "task_metadata.json"
_PARTS = (_METADATA, "api_conversation_history.json", "context_history.json", "settings.json")
_MARKS = {
    "user_feedback": Happening.USER_TURN,
    "resume_task": Happening.RESTART,
    "resume_completed_task": Happening.RESTART,
    "condense": Happening.COMPACTION,
    "condense_context": Happening.COMPACTION,
    "deleted_api_reqs": Happening.REWIND,
}
_COUNTS = ("tokensIn", "cacheReads", "cacheWrites", "tokensOut")
_COUNTS_READS_INSIDE = ("openai",)  # the provider that its settings call OpenAI Compatible


def recognises(record: Json) -> bool:
    return "ts" in record and record.get("type") in ("say", "ask")


class Task:
    def __init__(self, source: Source) -> None:
        self._conversation = Conversation(CLIENT, PurePath(source.name).parent.name or source.name)
        self._models = list(map(mapping, document_beside(source, _METADATA).get("model_usage") or ()))

    def take(self, line: int, record: Json) -> Iterator[Found]:
        conversation, kind, time = self._conversation, string(record.get("say") or record.get("ask")), record.get("ts")
        if what := _MARKS.get(kind):
            conversation.note(what)
        if kind in ("task", "text") and "title" not in conversation.labels:  # the first is the user's
            conversation.entitle(record.get("text"))
        counts = mapping(record.get("text"))
        if kind == "deleted_api_reqs" and counts.get("tokensIn"):
            yield (
                line,
                RecordError("this sums the usage of calls that were deleted from the task, so it is not counted"),
            )
        if kind != "api_req_started":
            return
        model = mapping(record.get("modelInfo")) or self._model_at(moment(time) or 0)
        conversation.set(Happening.MODE, model.get("mode"))
        conversation.set(Happening.COMPACTION, record.get("conversationHistoryDeletedRange") or "nothing")
        read_counts = usage_inside if model.get("providerId") in _COUNTS_READS_INSIDE else usage_apart
        if usage := read_counts(*map(counts.get, _COUNTS)):
            reply = Reply(usage, model=string(model.get("modelId")))
            yield (
                line,
                conversation.call(reply, time, provider=model.get("providerId"), call_id=f"{time} {usage.tokens}"),
            )

    def finish(self) -> Iterator[Found]:
        yield from ()

    def _model_at(self, time: float) -> Json:
        """Older versions name the model only in the task's metadata, a moment after the call's own time."""
        used = [one for one in self._models if (moment(one.get("ts")) or 0) <= time + 1] or self._models[:1] or [{}]
        latest = used[-1]
        return {
            "modelId": latest.get("model_id"),
            "providerId": latest.get("model_provider_id"),
            "mode": latest.get("mode"),
        }


def _is_a_part(source: Source) -> bool:
    return PurePath(source.name).name in _PARTS and source.beside(_MESSAGES) is not None


FORMAT = (RecordsInOrder(recognises, Task, _is_a_part), SESSIONS)
