"""Every request of a family sends its tools the same way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Assignment, Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Spot
from inspector.fixes import edits
from inspector.fixes.carrying import sent_last
from inspector.fixes.case import Case
from inspector.fixes.edits import Blocks
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.layouts import PER_REQUEST, text_block
from inspector.prompts.compare import block_label
from inspector.prompts.model import Block
from inspector.prompts.parts import make_block
from inspector.prompts.quoting import Quoting
from inspector.text.runs import own_spans


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.CHANGED,), (Spot.TOOL_ORDER, Spot.TOOLS))
    edited = next((pattern for pattern in patterns if pattern.key.site.spot == Spot.TOOLS), None)
    if patterns:
        tools = _Tools(case, freezes=edited is not None)
        if edited and tools.names_differ:
            yield StableTools(case, patterns, edited, tools, whole_list=True)
        yield StableTools(case, patterns, edited, tools, whole_list=False)


class _Tools:
    """A family's tools by name, in the order that they first had. With `freezes`, what varies in one is taken out."""

    def __init__(self, case: Case, freezes: bool) -> None:
        self._case = case
        self.names: dict[int, str] = {}  # these two by the digest of a tool as it was sent
        self.notes: dict[int, Block] = {}
        versions: defaultdict[str, list[Block]] = defaultdict(list)
        lists = {call.prompt.tool_digests: call for call in case.calls}
        for call in lists.values():
            for index, tool in enumerate(_tools_of(call)):
                if tool.digest not in self.names:
                    self.names[tool.digest] = name = block_label(case.diagnosis.store, tool)
                    versions[name].append(_resized(tool, 0 if index else -call.request.rules.toolset_tokens))
        self.names_differ = len({frozenset(map(self.names.__getitem__, digests)) for digests in lists}) > 1
        self.firsts = {name: own[0].digest for name, own in versions.items()}
        self.stable = {tool.digest: tool for own in versions.values() for tool in own}
        for name, own in versions.items():
            if freezes and len(own) > 1:
                self.stable |= dict.fromkeys([tool.digest for tool in own], self._frozen(name, own))

    def _frozen(self, name: str, versions: Sequence[Block]) -> Block:
        """One user's value must not stay in the tool that all users get."""
        layouts, store, fields = self._case.layouts, self._case.diagnosis.store, list(versions[0].fields)
        for at, field in enumerate(fields):
            alike = [tool for tool in versions if tool.fields[at:] and tool.fields[at].name == field.name]
            spans = own_spans(self._case.family.index, [tool.fields[at].passage for tool in alike])
            for tool in [tool for tool in alike if spans[tool.fields[at].passage]]:
                title = layouts.written(f"About {name}: ", PER_REQUEST).block
                parts = [title, layouts.excerpt(tool, spans[tool.fields[at].passage], "user", at)]
                parts += [self.notes[tool.digest]] if tool.digest in self.notes else []
                text = store.excerpt([(one.fields[0].passage, 0, one.fields[0].passage.size) for one in parts])
                note = text_block("user", text, sum([one.tokens for one in parts]))
                self.notes[tool.digest] = note.replace(ends_message=True)
            if field.form == "text" and (own := spans[field.passage]):
                edges = [0, *[edge for span in own for edge in span], field.passage.size]
                rest = layouts.excerpt(versions[0], list(zip(edges[::2], edges[1::2], strict=True)), "tools", at)
                fields[at] = field.replace(passage=rest.fields[0].passage, tokens=rest.tokens)
        frozen = make_block("tools", "tool", tuple(fields))
        return _resized(frozen, versions[0].tokens - sum([field.tokens for field in versions[0].fields]))


class StableTools(Fix):
    stage = Stage.TOOLS

    def __init__(
        self, case: Case, patterns: Sequence[Pattern], edited: Pattern | None, tools: _Tools, whole_list: bool
    ) -> None:
        super().__init__(case, patterns)
        self.choice, self.name = StableTools, "move_volatile" if tools.notes and not whole_list else "stable_order"
        self._edited, self._tools, self._whole_list = edited, tools, whole_list
        self._ranks = {name: rank for rank, name in enumerate(tools.firsts)}

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        lists = {digests: self._list(call) for digests, call in {one.prompt.tool_digests: one for one in calls}.items()}
        notes = [tuple(filter(None, map(self._tools.notes.get, call.prompt.tool_digests))) for call in calls]
        frozen = [_with(call, lists[call.prompt.tool_digests]) for call in calls]
        return sent_last(frozen, notes, self.case.family.turns, self.case.keeps_what_is_added)

    def advice(self, quoting: Quoting) -> Advice:
        named = self.case.named(self._edited or self.patterns[0])
        path, root = named.place.path, named.place.path.partition("[")[0]
        if self._edited is None:
            change = f"Send {quoting.path(root)} in one fixed order on every request, for example sorted by name."
            return Advice(f"keep {quoting.path(root)} in one order", root, change)
        if self._whole_list:
            change = "Send one fixed list that holds every tool, each always written the same way, on every request."
            if call := next((call for call in self.case.calls if not call.prompt.tools), None):
                field = quoting.name(call.request.spelling.no_tools[0])
                change += f" Where the model must not call any, keep the list and say so with {field}."
            return Advice(f"send all {quoting.path(root)} every time", root, change)
        change = f"Write {quoting.path(path)} the same way on every request, and keep the tools in one order."
        if self.name == "move_volatile":
            change = (
                f"Take what varies out of {quoting.path(path)}, such as {named.what_varies(quoting)}, "
                "and send it at the very end of the prompt."
            )
        return Advice(f"keep {quoting.path(path)} the same", path, change)

    def _list(self, call: Call) -> Blocks:
        tools, digests = self._tools, call.prompt.tool_digests
        if self._whole_list and (digests or call.request.spelling.no_tools[0]):
            digests = tuple(tools.firsts.values())
        ordered = [tools.stable[one] for one in sorted(digests, key=lambda digest: self._ranks[tools.names[digest]])]
        return (*[_resized(tool, call.request.rules.toolset_tokens) for tool in ordered[:1]], *ordered[1:])


def _resized(tool: Block, tokens: int) -> Block:
    return tool.replace(tokens=tool.tokens + tokens)


def _tools_of(call: Call) -> Blocks:
    return call.prompt.blocks[call.prompt.tools.start : call.prompt.tools.stop]


def _with(call: Call, tools: Blocks) -> Call:
    prompt = call.prompt
    if prompt.tool_digests == tuple([tool.digest for tool in tools]):
        return call
    if prompt.tools:
        return edits.freeze(call, prompt.tools.start, prompt.tools.stop, tools)
    at = prompt.system_end if call.request.rules.tools_follow_system else 0
    return edits.assign(edits.freeze(call, at, at, tools), Assignment(*call.request.spelling.no_tools))
