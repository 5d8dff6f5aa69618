"""Codex's rollout files."""

from collections.abc import Iterator

from inspector.logs.agents.conversation import Conversation, usage_inside
from inspector.logs.exchange import Happening, Json, Reply, Usage
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.sources import Source
from inspector.logs.values import mapping, string

_CLIENT = "Codex"
_COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
_LINES = ("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record", "compacted")


def recognises(record: Json) -> bool:
    return "payload" in record and record.get("type") in _LINES


class Rollout:
    def __init__(self, source: Source) -> None:
        self._conversation = Conversation(_CLIENT, source.name)
        self._own_id = ""
        self._origin = source.name  # a fork repeats its parent's lines, behind its parent's session_meta
        self._parents: set[str] = set()
        self._model = self._provider = ""
        self._total: Json = {}
        self._has_records = False

    def take(self, line: int, record: Json) -> Iterator[Found]:
        kind, payload, time = record.get("type"), mapping(record.get("payload")), record.get("timestamp")
        conversation = self._conversation
        if kind == "session_meta":
            self._begin(payload)
        elif kind == "turn_context":
            self._note_settings(payload)
        elif kind == "compacted":
            conversation.note(Happening.COMPACTION)
            conversation.asked(time)
        elif kind == "response_item":
            if payload.get("role") in ("user", "developer") or string(payload.get("type")).endswith("_output"):
                conversation.asked(time, payload.get("role") == "user", _words(payload))
            elif payload.get("role") == "assistant" or string(payload.get("type")).endswith(("_call", "reasoning")):
                conversation.replying()
        elif kind == "token_usage_record":
            self._has_records = True
            model, usage = string(payload.get("model")) or self._model, _usage(payload["usage"])
            if usage:
                reply = Reply(usage, string(payload.get("response_id")), model)
                yield line, conversation.call(reply, end=time, provider=self._provider)
        elif payload.get("type") == "thread_name_updated":
            conversation.entitle(payload.get("thread_name"))
        elif payload.get("type") == "thread_rolled_back":
            conversation.note(Happening.REWIND)
        elif payload.get("type") == "token_count" and not self._has_records:
            yield from self._counted(line, mapping(payload.get("info")), time)

    def finish(self) -> Iterator[Found]:
        yield from ()

    def _begin(self, meta: Json) -> None:
        self._origin = string(meta.get("id"))
        if self._origin == self._own_id:
            self._conversation.note(Happening.RESTART)
        elif self._origin in self._parents:
            return
        else:
            spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
            parent = string(spawn.get("parent_thread_id"))
            self._conversation = Conversation(_CLIENT, parent or self._origin, parent and self._origin)
            self._own_id, self._total, self._has_records = self._origin, {}, False
        self._parents |= {string(meta.get("forked_from_id"))} - {""}
        self._provider = string(meta.get("model_provider"))
        self._conversation.describe(meta.get("cwd"), meta.get("cli_version"), mapping(meta.get("git")).get("branch"))

    def _note_settings(self, context: Json) -> None:
        mode = mapping(context.get("collaboration_mode"))
        self._model = string(context.get("model")) or self._model
        effort = context.get("effort") or mapping(mode.get("settings")).get("reasoning_effort")
        self._conversation.set(Happening.EFFORT, effort)
        self._conversation.set(Happening.MODE, mode.get("mode"))

    def _counted(self, line: int, info: Json, time: object) -> Iterator[Found]:
        """These events repeat, so only one that moves the running total is a call."""
        total = mapping(info.get("total_token_usage"))
        if total and total != self._total:
            self._total = total
            if usage := _usage(mapping(info.get("last_token_usage"))):
                call_id = f"{self._origin} {total.get('input_tokens')} {total.get('output_tokens')}"
                reply = Reply(usage, model=self._model)
                yield line, self._conversation.call(reply, end=time, provider=self._provider, call_id=call_id)


def _words(item: Json) -> object:
    return item.get("content") if item.get("role") == "user" else None


def _usage(counts: Json) -> Usage | None:
    return usage_inside(*map(counts.get, _COUNTS))


FORMAT = (RecordsInOrder(recognises, Rollout, renames_calls=True),)
