"""Claude's cache, and those like it: an entry at each marker, found by looking back some blocks from a later one."""

from functools import lru_cache

from inspector.caches.entries import Cause, Mark
from inspector.caches.scheme import Call, Marks
from inspector.caches.schemes.breakpoints import BreakpointCache
from inspector.logs.exchange import Json, Tokens
from inspector.prompts.circumstances import needs_output
from inspector.prompts.model import FOLDED, PASSING, STORED, Asked, Block, Prompt, Request
from inspector.rules.model import Rules, Ttl

_RUNS = ("tool_use", "tool_result")


class MarkerCache(BreakpointCache):
    @classmethod
    def breakpoints(cls, request: Request, prompt: Prompt) -> Marks:
        asked, rules, spelling = prompt.asked, request.rules, request.spelling
        marks = _marks(asked, rules, spelling.marker_field)
        if asked.top_level is None or spelling.marker_stands_alone:
            return marks
        blocks = prompt.blocks
        last = next((at for at in range(len(blocks), 0, -1) if blocks[at - 1].kind not in ("thinking", PASSING)), 0)
        if last <= (marks[-1].position if marks else 0):
            return marks
        return (*marks, Mark(last, rules.ttl(asked.top_level), automatic=True))

    @classmethod
    def marker(cls, request: Request, ttl: Ttl | None = None) -> Json:
        spelling = request.spelling
        return {spelling.marker_field: {"type": spelling.marker_type} | ({"ttl": ttl.name} if ttl else {})}

    @classmethod
    def spelled(cls, call: Call, sent: Call) -> tuple[dict[int, Json], Json]:
        """The marker on the body stays only while its breakpoint is still on the last block."""
        markers, on_the_body = {}, None
        for mark in call.marks:
            ttl = call.request.rules.ttl(mark.ttl.instead_of) if mark.ttl.instead_of else mark.ttl
            marker = cls.marker(call.request, ttl if ttl.long else None)
            if mark.automatic and mark.position == len(call.prompt.blocks) and call.prompt.asked.top_level is not None:
                on_the_body = marker.get("cache_control")
            elif not (call.inferred_marks and mark in sent.marks):
                markers[mark.position] = marker
        return markers, {} if call.prompt.asked.top_level is None else {"cache_control": on_the_body}

    @classmethod
    def left_in_the_cache(cls, billed: Tokens) -> int:
        return billed.read + billed.write

    @classmethod
    def rounded(cls, read: float, rules: Rules) -> int:
        return round(min(read, rules.most_cached))

    @classmethod
    def can_mark(cls, request: Request, block: Block) -> bool:
        return block.kind not in ("thinking", "name", PASSING, FOLDED, STORED, *request.rules.unmarked_kinds)

    @classmethod
    def ping(cls, request: Request) -> Json:
        if request.spelling.marker_stands_alone or request.batch or needs_output(request):
            return {}
        return {"max_tokens": 0, "stream": None}

    @classmethod
    def distance(cls, call: Call, entry_position: int, mark_position: int) -> int:
        blocks, between = call.prompt.blocks, range(entry_position, mark_position)
        if not call.request.rules.merges_tool_runs:
            return len(between)
        return sum([not (blocks[at].kind in _RUNS and blocks[at - 1].kind == blocks[at].kind) for at in between])

    @classmethod
    def out_of_reach(cls, call: Call, position: int) -> tuple[Cause, ...]:
        for mark in call.marks:
            if mark.position == position:
                return ()
            if mark.position > position:
                lookback = call.request.rules.lookback
                near = mark.position - position < lookback or cls.distance(call, position, mark.position) < lookback
                return () if near else (Cause.LOOKBACK,)
        return (Cause.NO_BREAKPOINT,)


@lru_cache(maxsize=4096)
def _marks(asked: Asked, rules: Rules, field: str) -> Marks:
    named = {position: ttl or asked.ttl for position, ttl in asked.read_as(field, rules.converts_markers)}
    return tuple(Mark(position, rules.ttl(ttl)) for position, ttl in named.items())
