"""Claude Code's session transcripts. Newer ones hold each request too."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from inspector.logs.agents.claude_code_requests import MISSING, Requests
from inspector.logs.agents.conversation import Conversation
from inspector.logs.counts import NO_INPUT_COUNT, lacks_its_input
from inspector.logs.exchange import Exchange, Gap, Happening, Json, RecordError, Reply
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.values import mapping, string

CLIENT = "Claude Code"
_MARKS = {
    "compact_boundary": Happening.COMPACTION,
    "microcompact_boundary": Happening.CLEARING,
    "deferred_tools_delta": Happening.TOOLS,
    "mcp_instructions_delta": Happening.TOOLS,
}
_REQUEST_LINES = ("api-request", "api-request-shape", "api-request-blob")
_TITLE_LINES = ("ai-title", "custom-title")
_OF_THE_BILL = ("usage", "model", "diagnostics", "context_management")
_EXIT = "<command-name>/exit<"
_QUOTED = "a subagent's usage is quoted here, and is counted only from the subagent's own file, which is missing"


def recognises(record: Json) -> bool:
    if "sessionId" in record and ("parentUuid" in record or record.get("type") in _TITLE_LINES):
        return True
    return record.get("type") in _REQUEST_LINES


class Transcript:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._requests = Requests()
        self._conversations: dict[tuple[str, str], Conversation] = {}
        self._threads: dict[Any, str] = {}  # by line id, for subagents that have no id of their own
        self._calls_before: dict[Any, int] = {}  # by line id, on the line's own branch
        self._latest_call: dict[Conversation, int] = {}
        self._counted: set[tuple[Any, Any]] = set()
        self._open: tuple[tuple[Any, Any], int, Exchange] | None = None  # a reply that may have more lines
        self._latest_bill: list[Any] = []
        self._quoted: set[str] = set()
        self._side_request: Json = {}
        self._named_by_the_user: set[str] = set()

    def take(self, line: int, record: Json) -> Iterator[Found]:
        kind, message = record.get("type"), mapping(record.get("message"))
        identity = message.get("id") or record.get("uuid") or line, record.get("requestId")
        if self._open and self._open[0] != identity:
            yield from self.finish()
        self._requests.take(line, record)
        if kind in _TITLE_LINES:
            self._entitle(record)
        if "parentUuid" not in record:
            return
        conversation = self._conversation(record)
        self._follow_branch(conversation, record)
        attachment = mapping(record.get("attachment"))
        if kind == "assistant":
            self._reply(line, record, conversation, identity)
        elif kind == "user":
            _note_input(conversation, record, message.get("content"))
        elif kind == "progress":
            yield from self._quotation(line, mapping(record.get("data")))
        elif attachment.get("type") == "model_call":
            yield from self._side_call(line, record, attachment, conversation)
        elif what := _MARKS.get(string(record.get("subtype") or attachment.get("type"))):
            conversation.note(what)
        elif attachment.get("hookName") == "SessionStart:resume":
            conversation.note(Happening.RESTART)

    def finish(self) -> Iterator[Found]:
        if self._open:
            (identity, line, exchange), self._open = self._open, None
            self._counted.add(identity)
            yield line, exchange if exchange.reply.usage else RecordError(NO_INPUT_COUNT)

    def _entitle(self, record: Json) -> None:
        session = string(record.get("sessionId"))
        if "customTitle" in record:
            self._named_by_the_user.add(session)
            self._conversation(record).entitle(record["customTitle"])
        elif session not in self._named_by_the_user:
            self._conversation(record).entitle(record.get("aiTitle"))

    def _conversation(self, record: Json) -> Conversation:
        subagent = ""
        if record.get("isSidechain"):
            thread = self._threads.get(record["parentUuid"]) or string(record.get("uuid") or "subagent")
            self._threads[record.get("uuid")] = thread
            subagent = string(record.get("agentId")) or thread
        key = string(record.get("sessionId")), subagent
        if key not in self._conversations:
            self._conversations[key] = Conversation(CLIENT, *key)
        conversation = self._conversations[key]
        conversation.describe(record.get("cwd"), record.get("version"), record.get("gitBranch"))
        return conversation

    def _follow_branch(self, conversation: Conversation, record: Json) -> None:
        """A prompt whose parent lies in front of the latest call goes back to an earlier point."""
        latest = self._latest_call.get(conversation, 0)
        before = self._calls_before[record.get("uuid")] = self._calls_before.get(record["parentUuid"] or "", latest)
        if before < latest and record.get("type") == "user" and _is_typed(record, record["message"].get("content")):
            conversation.note(Happening.REWIND)

    def _reply(self, line: int, record: Json, conversation: Conversation, identity: tuple[Any, Any]) -> None:
        message = record["message"]
        bill = [message.get(key) for key in _OF_THE_BILL]
        if not self._open and identity not in self._counted:
            reply = read_reply(message)
            if reply.usage or lacks_its_input(mapping(message.get("usage"))):
                self._open = identity, *self._call(line, record, conversation, reply)
                self._latest_call[conversation] = line
        # A reply's lines mostly repeat its usage, but behind a gateway only the last may have all of it.
        elif self._open and bill != self._latest_bill and (reply := read_reply(message)).usage:
            exchange = self._open[2]
            exchange.reply = reply.replace(miss_reason=reply.miss_reason or exchange.reply.miss_reason)
        self._latest_bill = bill
        self._calls_before[record.get("uuid")] = self._latest_call.get(conversation, 0)
        if any(block.get("name") == "ToolSearch" for block in _blocks(message.get("content"))):
            conversation.note(Happening.TOOL_SEARCH)

    def _call(self, line: int, record: Json, conversation: Conversation, reply: Reply) -> tuple[int, Exchange]:
        conversation.set(Happening.EFFORT, record.get("effort"))
        sent = self._requests.answered(record.get("requestRef"))
        exchange = conversation.call(reply, sent and sent.time, record.get("timestamp"))
        if sent is None:
            return line, exchange
        exchange.body = sent.body
        if not sent.is_whole:
            exchange.gaps, exchange.cut_mark = exchange.gaps | {Gap.CUT}, MISSING
        return sent.line, exchange

    def _side_call(self, line: int, record: Json, call: Json, conversation: Conversation) -> Iterator[Found]:
        if "sent" in call:
            self._side_request = record
        came = mapping(call.get("came"))
        model = mapping(mapping(self._side_request.get("attachment")).get("sent")).get("model")
        if (reply := read_reply({"id": came.get("requestId"), "model": model, "usage": came.get("usage")})).usage:
            side = conversation.side_call(string(call.get("source")), line)
            yield line, side.call(reply, self._side_request.get("timestamp"), record.get("timestamp"))

    def _quotation(self, line: int, progress: Json) -> Iterator[Found]:
        agent, name = string(progress.get("agentId")), PurePath(self._source.name).name.partition(".")[0]
        if agent not in self._quoted and mapping(mapping(progress.get("message")).get("message")).get("usage"):
            self._quoted.add(agent)
            if not any(self._source.beside(f"{folder}agent-{agent}.jsonl") for folder in (f"{name}/subagents/", "")):
                yield line, RecordError(_QUOTED)


def _note_input(conversation: Conversation, record: Json, content: Any) -> None:
    is_typed = _is_typed(record, content)
    words = content if is_typed and not record.get("isCompactSummary") else None
    conversation.asked(record.get("timestamp"), is_typed, words)
    if mode := record.get("permissionMode"):  # the other modes only say what needs approval
        conversation.set(Happening.MODE, "plan" if mode == "plan" else "normal")
    if record.get("isCompactSummary"):
        conversation.note(Happening.COMPACTION)
    if isinstance(content, str) and _EXIT in content:
        conversation.note(Happening.RESTART)


def _is_typed(record: Json, content: Any) -> bool:
    return not record.get("isMeta") and all(block.get("type") != "tool_result" for block in _blocks(content))


def _blocks(content: Any) -> list[Json]:
    return [mapping(block) for block in content] if isinstance(content, list) else []


FORMAT = (RecordsInOrder(recognises, Transcript, renames_calls=True),)
