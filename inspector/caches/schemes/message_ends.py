"""The cache of GPT-5.6 and later: an entry at each explicit breakpoint, and one at the latest end of a message."""

from collections.abc import Sequence

from inspector.caches.entries import Cause, Mark
from inspector.caches.scheme import Call, Marks
from inspector.caches.schemes.breakpoints import BreakpointCache
from inspector.logs.exchange import Json
from inspector.prompts.model import FOLDED, STORED, Block, Prompt, Request
from inspector.prompts.spelling import RESPONSES
from inspector.rules.model import Rules, Ttl

_FIELD = "prompt_cache_breakpoint"
_OPTIONS = "prompt_cache_options"


class MessageEndCache(BreakpointCache):
    looks_back_by_messages = True

    @classmethod
    def breakpoints(cls, request: Request, prompt: Prompt) -> Marks:
        asked, rules = prompt.asked, request.rules
        marks = {at: Mark(at, rules.ttl(ttl or asked.ttl)) for at, ttl in asked.read_as(_FIELD, rules.converts_markers)}
        if not asked.explicit_only and (last := _last_message_end(prompt.blocks)):
            marks[last] = Mark(last, marks[last].ttl if last in marks else rules.ttl(asked.ttl), automatic=True)
        return tuple(marks[at] for at in sorted(marks))

    @classmethod
    def fitted(cls, prompt: Prompt, marks: Marks, rules: Rules) -> Marks:
        """The provider's own breakpoint follows the end of the prompt, so the place that it left has to be marked."""
        automatic, last = next((mark for mark in marks if mark.automatic), None), _last_message_end(prompt.blocks)
        if automatic and last and automatic.position != last:
            placed = {mark.position: Mark(mark.position, mark.ttl) for mark in marks}
            placed[last] = automatic.replace(position=last)
            marks = tuple(placed[at] for at in sorted(placed))
        return super().fitted(prompt, marks, rules)

    @classmethod
    def marker(cls, request: Request, ttl: Ttl | None = None) -> Json:
        return {_FIELD: {"mode": "explicit"}}

    @classmethod
    def spelled(cls, call: Call, sent: Call) -> tuple[dict[int, Json], Json]:
        markers = {mark.position: cls.marker(call.request) for mark in call.marks if not mark.automatic}
        fields: Json = {}
        if (is_explicit := len(markers) == len(call.marks)) != sent.prompt.asked.explicit_only:
            fields[f"{_OPTIONS}.mode"] = "explicit" if is_explicit else None
        if call.marks and (ttl := call.marks[-1].ttl.name) != call.request.rules.ttl(sent.prompt.asked.ttl).name:
            fields[f"{_OPTIONS}.ttl"] = ttl
        return markers, fields

    @classmethod
    def asking_for(cls, request: Request, ttl: Ttl) -> Json:
        return {_OPTIONS: {"ttl": ttl.name}}

    @classmethod
    def only_explicit(cls) -> Json:
        return {_OPTIONS: {"mode": "explicit"}}

    @classmethod
    def can_mark(cls, request: Request, block: Block) -> bool:
        if block.role == "assistant":
            return block.kind == "text" and request.spelling is not RESPONSES
        return block.kind not in ("tool", "name", FOLDED, STORED)

    @classmethod
    def ping(cls, request: Request) -> Json:
        return {f"{_OPTIONS}.prewarm": True, "stream": None} if request.spelling is RESPONSES else {}

    @classmethod
    def distance(cls, call: Call, entry_position: int, mark_position: int) -> int:
        return sum(_is_message_end(call.prompt.blocks, at + 1) for at in range(entry_position, mark_position))

    @classmethod
    def out_of_reach(cls, call: Call, position: int) -> tuple[Cause, ...]:
        if any(mark.position == position for mark in call.marks):
            return ()
        automatic = next((mark for mark in call.marks if mark.automatic and mark.position > position), None)
        if automatic is None or not _is_message_end(call.prompt.blocks, position):
            return (Cause.NO_BREAKPOINT,)
        near = cls.distance(call, position, automatic.position) <= call.request.rules.lookback
        return () if near or position == call.prompt.system_end else (Cause.LOOKBACK,)


def _is_message_end(blocks: Sequence[Block], position: int) -> bool:
    """After a user message, or after a run of tool results or system messages."""
    block = blocks[position - 1]
    if not block.ends_message or block.role == "assistant":
        return False
    return block.role == "user" or position == len(blocks) or blocks[position].role != block.role


def _last_message_end(blocks: Sequence[Block]) -> int:
    return next((position for position in range(len(blocks), 0, -1) if _is_message_end(blocks, position)), 0)
