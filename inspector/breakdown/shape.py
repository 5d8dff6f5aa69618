"""One request of a family as a row of stretches, as it was sent and with the plan's fixes."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from inspector.basics.display import counted
from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.verdict import Verdict
from inspector.families.family import Family
from inspector.families.sharing import Per
from inspector.families.template import HISTORY
from inspector.fixes.findings import Finding
from inspector.fixes.fix import Fix, mended
from inspector.fixes.layouts import Layouts
from inspector.prompts.compare import shown_label, text_of
from inspector.prompts.model import Prompt

_OPENING_BYTES = 200
_HOW_OFTEN = {
    Per.CONSTANT: "never",
    Per.PERIOD: "now and then",
    Per.GROUP: "per group",
    Per.CONVERSATION: "per chat",
    Per.REQUEST: "per request",
}


class Portion(NamedTuple):
    place: str
    opening: str  # log text
    tokens: int
    per: Per
    versions: int  # of a group's text
    breakpoint: str = ""  # the TTL of one at its end

    @property
    def how_often(self) -> str:
        """How often it changes, in words."""
        return f"{_HOW_OFTEN[self.per]} ({self.versions})" if self.versions else _HOW_OFTEN[self.per]


class Shape(NamedTuple):
    example: int
    now: tuple[Portion, ...]
    best: tuple[Portion, ...]  # empty if no fix changes it


class _Span(NamedTuple):
    block: int
    tokens: float
    per: Per
    slot: int = 0
    start: int = 0  # bytes into its block
    name: str = ""  # for blocks that are shown together


def shape_of(diagnosis: Diagnosis, family: Family, findings: Sequence[Finding], fixes: Sequence[Fix]) -> Shape | None:
    """`findings` and `fixes` are the family's own. None if the log has no prompts."""
    if family.calls[0].request.prompt is None:
        return None
    example = _example(diagnosis, family, findings)
    layouts = fixes[0].case.layouts if fixes else Layouts(family)
    now = tuple(_portions(family, layouts, example.reading.call, example.reading))
    after = mended(fixes[0].case, fixes, example.number) if fixes else None
    best = tuple(_portions(family, layouts, after, example.reading)) if after else ()
    return Shape(example.number, now, () if best == now else best)


def _example(diagnosis: Diagnosis, family: Family, findings: Sequence[Finding]) -> Verdict:
    if faults := [finding for finding in findings if finding.remedies]:
        return diagnosis[faults[0].example]
    latest = family.calls[len(family.calls) // 2 :]
    return diagnosis[sorted(latest, key=lambda call: call.prompt.tokens)[len(latest) // 2].request.number]


def _portions(family: Family, layouts: Layouts, call: Call, sent: Reading) -> Iterator[Portion]:
    prompt, store = call.prompt, family.store
    ttls = {mark.position: mark.ttl.name for mark in call.marks if call.scheme.takes_breakpoints}

    def identity(span: _Span) -> tuple[object, ...]:
        marks_in_front = sum([position <= span.block for position in ttls])
        return span.per, span.slot, span.name, prompt.section_of(span.block), marks_in_front

    versions = cache(partial(_versions, family))
    runs = [list(run) for _, run in groupby(_spans(family, layouts, call, sent.call.prompt), identity)]
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        first, block = run[0], prompt.blocks[run[0].block]
        if first.name:
            place, opening = first.name, counted(len(run), "tool" if first.name == "tools" else "block")
        else:
            place, passage = block.role, text_of(block)
            text = store.quoted(passage, first.start, first.start + _OPENING_BYTES) if passage else None
            opening = text.decode(errors="ignore").strip().partition("\n")[0] if text else shown_label(store, block)
        ends_its_block = following is None or following[0].block > run[-1].block
        tokens = max(round(sum([span.tokens for span in run]) * _scale(sent, prompt.section_of(first.block))), 1)
        ttl = ttls.get(run[-1].block + 1, "") if ends_its_block else ""
        count = versions(first.slot) if first.per == Per.GROUP else 0
        yield Portion(place, opening, tokens, first.per, versions=count, breakpoint=ttl)


def _scale(sent: Reading, section: int) -> float:
    start, end = (sent.call.prompt.ends[sent.call.prompt.section_start(at)] for at in (section, section + 1))
    return (sent.tokens_at(end) - sent.tokens_at(start)) / (end - start) if end > start else sent.use.scale


def _spans(family: Family, layouts: Layouts, call: Call, sent: Prompt) -> Iterator[_Span]:
    prompt, front_end = call.prompt, layouts.front_end(call.prompt)
    behind_the_marks = call.marks[-1].position if call.scheme.takes_breakpoints and call.marks else 0
    history = set(sent.digests[: len(sent.digests) - family.trailer_blocks])
    tool_lists = {one.prompt.tool_digests for one in family.calls}
    tools_vary = len(tool_lists) > 1 and prompt.tool_digests in tool_lists and prompt.tool_digests == sent.tool_digests
    per_of_tools = _per_of_tools(family) if tools_vary else Per.CONSTANT
    for index, block in enumerate(prompt.blocks):
        tokens = prompt.ends[index + 1] - prompt.ends[index]
        stretches = [piece.stretch for piece in layouts.pieces(block)] if layouts.knows(block) else []
        if block.role == "tools":
            yield _Span(index, tokens, per_of_tools, name="tools")
        elif index < front_end or (stretches and all(one.filling.per == Per.REQUEST for one in stretches)):
            for one in [one for one in stretches if one.tokens]:
                name = "transcript" if one.filling is HISTORY else ""
                yield _Span(index, one.tokens, one.filling.per, one.filling.slot, one.start, name)
        elif not family.turns or (block.digest not in history and index >= behind_the_marks):
            yield _Span(index, tokens, Per.REQUEST)
        else:
            yield _Span(index, tokens, Per.CONVERSATION, name="history")


def _per_of_tools(family: Family) -> Per:
    tools = {call.request.number: call.prompt.tool_digests for call in family.calls}
    if sum(1 for _ in groupby(tools.values())) == len(set(tools.values())) <= len(tools) / 2:
        return Per.PERIOD
    is_steady = all(tools.get(turn.previous) == tools[number] for number, turn in family.turns.items())
    return Per.CONVERSATION if family.turns and is_steady else Per.REQUEST


def _versions(family: Family, slot: int) -> int:
    fillings = {stretch.filling for stretches in family.template.cuts.values() for stretch in stretches}
    groups = {one.group for one in fillings if (one.per, one.slot) == (Per.GROUP, slot)}
    return sum([not any(group < other for other in groups) for group in groups])
