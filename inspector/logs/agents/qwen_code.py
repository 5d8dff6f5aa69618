"""Qwen Code's chat files. A telemetry line comes before each reply, and is all that a subagent's call leaves."""

from collections.abc import Iterator

from inspector.logs.agents.conversation import Conversation, usage_inside
from inspector.logs.exchange import Happening, Json, Reply
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.values import mapping, string

_CLIENT = "Qwen Code"
_OF_TELEMETRY = ("input_token_count", "cached_content_token_count", "output_token_count")
_OF_A_REPLY = ("promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount")
_MARKS = {"chat_compression": Happening.COMPACTION, "rewind": Happening.REWIND}


def recognises(record: Json) -> bool:
    if "sessionId" not in record or "parentUuid" not in record:
        return False
    return "systemPayload" in record or "usageMetadata" in record or "parts" in mapping(record.get("message"))


class Chat:
    def __init__(self, source: Source) -> None:
        self._conversations: dict[tuple[str, str], Conversation] = {}
        self._start: float | None = None

    def take(self, line: int, record: Json) -> Iterator[Found]:
        event = mapping(mapping(record.get("systemPayload")).get("uiEvent"))
        counts, time = mapping(record.get("usageMetadata")), record.get("timestamp")
        subagent = string(event.get("subagent_name") and string(event.get("prompt_id")).rstrip("0123456789"))
        conversation = self._conversation(record, subagent or string(record.get("agentId")))
        start, model, sizes = self._start, record.get("model"), None
        if record.get("type") in ("user", "tool_result"):
            conversation.asked(time, record["type"] == "user", mapping(record.get("message")).get("parts"))
        elif record.get("subtype") == "custom_title":
            conversation.entitle(mapping(record.get("systemPayload")).get("customTitle"))
        elif what := _MARKS.get(string(record.get("subtype"))):
            conversation.note(what)
        elif string(event.get("event.name")).endswith("api_response"):
            start, model = shifted(moment(time), event.get("duration_ms"), -0.001), event.get("model")
            if subagent:
                sizes = [event.get(key) for key in _OF_TELEMETRY]
            else:
                self._start = start
        elif counts:
            sizes, self._start = [counts.get(key) for key in _OF_A_REPLY], None
        if sizes and (usage := usage_inside(sizes[0], sizes[1] or 0, output=sizes[2])):
            # A subagent's own file shares nothing but its counts with the telemetry in its parent's.
            is_main = conversation.labels["agent"] == "main"
            call_id = string(record.get("uuid")) if is_main else f"{record.get('sessionId')} {usage.tokens}"
            yield line, conversation.call(Reply(usage, model=string(model)), start, time, call_id=call_id)

    def finish(self) -> Iterator[Found]:
        yield from ()

    def _conversation(self, record: Json, subagent: str) -> Conversation:
        key = string(record.get("sessionId")), subagent
        if key not in self._conversations:
            self._conversations[key] = Conversation(_CLIENT, *key)
        self._conversations[key].describe(record.get("cwd"), record.get("version"), record.get("gitBranch"))
        return self._conversations[key]


FORMAT = (RecordsInOrder(recognises, Chat, renames_calls=True),)
