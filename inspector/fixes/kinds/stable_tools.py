"""Every request of a family sends its tools the same way."""

from collections.abc import Iterator, Sequence
from copy import copy

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Change, Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes.case import Case
from inspector.fixes.editing import shifted, with_blocks
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.compare import block_label
from inspector.prompts.model import Block


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.CHANGED,), (Spot.TOOL_ORDER, Spot.TOOLS))
    edited = [pattern for pattern in patterns if pattern.key.site.spot == Spot.TOOLS]
    if edited:
        if _names_differ(case):
            yield StableTools(case, patterns, edited[0], whole_list=True)
        yield StableTools(case, patterns, edited[0], whole_list=False)
    elif patterns:
        yield StableTools(case, patterns, None, whole_list=False)


class StableTools(Fix):
    """Tools keep the order that they first had, and if `edited`, their first definitions too."""

    name = "stable_order"
    stage = Stage.TOOLS

    def __init__(self, case: Case, patterns: Sequence[Pattern], edited: Pattern | None, whole_list: bool) -> None:
        super().__init__(case, patterns)
        self.choice = StableTools
        self._edited, self._whole_list = edited, whole_list
        if edited and not whole_list and case.change(edited) == Change.VOLATILE_VALUE:
            self.name = "move_volatile"

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        lists = {call.prompt.tool_digests: call for call in calls}
        names: dict[int, str] = {}
        bare: dict[int, Block] = {}
        first: dict[str, int] = {}
        for call in lists.values():
            for index, tool in enumerate(_tools_of(call)):
                if tool.digest not in names:
                    names[tool.digest] = name = block_label(self.case.diagnosis.store, tool)
                    bare[tool.digest] = _resized(tool, -call.request.rules.toolset_tokens * (index == 0))
                    first.setdefault(name, tool.digest)
        ranks = {name: rank for rank, name in enumerate(first)}

        def stable(digests: tuple[int, ...], call: Call) -> tuple[Block, ...]:
            ordered = sorted(first.values() if self._whole_list else digests, key=lambda digest: ranks[names[digest]])
            tools = [bare[first[names[digest]] if self._edited else digest] for digest in ordered]
            return (*(_resized(tool, call.request.rules.toolset_tokens) for tool in tools[:1]), *tools[1:])

        mended = {digests: stable(digests, call) for digests, call in lists.items()}
        same = {digests for digests, tools in mended.items() if digests == tuple(tool.digest for tool in tools)}
        return [
            call if (digests := call.prompt.tool_digests) in same else _with(call, mended[digests]) for call in calls
        ]

    def advice(self, voice: Voice) -> Advice:
        path = self.case.named(self._edited or self.patterns[0]).place.path
        root = path.partition("[")[0]
        if self._edited is None:
            change = f"Send {voice.path(root)} in one fixed order on every request, for example sorted by name."
            return Advice(f"keep {voice.path(root)} in one order", root, change)
        if self._whole_list:
            change = "Send one fixed list that holds every tool, each always written the same way, on every request."
            return Advice(f"send all {voice.path(root)} every time", root, change)
        change = f"Write {voice.path(path)} the same way on every request, and keep the tools in one order."
        if self.name == "move_volatile":
            value = voice.quote(self.case.named(self._edited).naming.after)
            change = f"Take {value} out of {voice.path(path)}, and send it at the very end of the prompt."
        return Advice(f"keep {voice.path(path)} the same", path, change)


def _names_differ(case: Case) -> bool:
    tools = map(_tools_of, {call.prompt.tool_digests: call for call in case.calls}.values())
    return len({frozenset(block_label(case.diagnosis.store, tool) for tool in own) for own in tools}) > 1


def _resized(tool: Block, tokens: int) -> Block:
    tool = copy(tool)
    tool.tokens += tokens
    return tool


def _tools_of(call: Call) -> tuple[Block, ...]:
    return call.prompt.blocks[call.prompt.tools.start : call.prompt.tools.stop]


def _with(call: Call, tools: tuple[Block, ...]) -> Call:
    prompt, follow = call.prompt, call.request.rules.tools_follow_system and not call.prompt.tools_end
    old = prompt.tools or range(prompt.system_end * follow, prompt.system_end * follow)
    more = len(tools) - len(old)
    marks = [shifted(mark, more * (mark.position >= old.stop)) for mark in call.marks] if more else call.marks
    rest = tools + prompt.blocks[old.stop :]
    return with_blocks(call, old.start, rest, 0 if follow else len(tools), prompt.system_end + more, marks)
