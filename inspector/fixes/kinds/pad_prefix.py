"""A shared prefix that is at least half the minimum is made long enough to be cached."""

import math
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Verdict
from inspector.families.sharing import Per
from inspector.families.template import CONSTANT
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, marker_name
from inspector.fixes.kinds.add_breakpoint import MarkSharedText
from inspector.prompts.quoting import Quoting

_SPARE = 1.1  # times the minimum, since token counts are estimates
_PLACEHOLDER = "[Replace these lines with as much text that never changes and helps the model, such as examples.]\n"


def _may_win(verdicts: Sequence[Verdict]) -> bool:
    """Whether nothing was read, though most requests repeat between half the minimum and all of it."""
    near = [
        one for one in verdicts if 1 <= one.request.rules.minimum / max(one.repeated_tokens + one.lost_tokens, 1) <= 2
    ]
    return 2 * len(near) >= len(verdicts) and not any(
        one.reading.tokens.read or not one.request.prompt for one in verdicts
    )


def candidate(case: Case, patterns: Sequence[Pattern] = ()) -> Fix | None:
    fix = PadPrefix(case, patterns) if _may_win(case.verdicts) else None
    return fix if fix and fix.lines else None


def propose(case: Case) -> Iterator[Fix]:
    patterns = [pattern for pattern in case.open_patterns((Cause.TOO_SHORT,)) if pattern.lost_tokens]
    if patterns and (fix := candidate(case, patterns)):
        yield fix


class PadPrefix(MarkSharedText):
    name = "pad_prefix"

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        super().__init__(case, patterns, Per.CONSTANT, last=not case.family.turns)
        self.choice = PadPrefix
        reading = case.verdicts[-1].reading
        call, self._minimum = reading.call, reading.request.rules.minimum
        position, halves = self._boundary(call)
        self._shared = reading.tokens_at(call.prompt.ends[position] + (halves[0].tokens if halves else 0))
        line = case.layouts.written(_PLACEHOLDER, CONSTANT).stretch.tokens * reading.use.scale
        is_near = self._minimum / 2 <= self._shared < self._minimum * _SPARE
        self.lines = math.ceil((self._minimum * _SPARE - self._shared) / line) if is_near else 0

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        return [self._marked(call, self._last) for call in calls]

    def advice(self, quoting: Quoting) -> Advice:
        call = self._example()
        path = call.prompt.path(max(self._boundary(call)[0] - 1, call.prompt.tools_end))
        change = (
            f"These requests share ~{self._shared:,.0f} tokens, and {quoting.term(call.request.rules.model)} caches "
            f"nothing under {self._minimum:,}. Add ~{round(self._minimum * _SPARE - self._shared, -1):,.0f} tokens of "
            f"text that never changes and helps the model, such as examples, to {quoting.path(path)}"
        )
        change += f", and put {marker_name(call, quoting)} behind it." if call.scheme.takes_breakpoints else "."
        return Advice(f"lengthen the shared prefix to {self._minimum:,} tokens", path, change)

    def _marked(self, call: Call, last: bool) -> Call:
        at, halves = self._boundary(call)
        if halves:
            call, at = edits.split(call, at, halves), at + 1
        beside = call.prompt.blocks[max(at - 1, call.prompt.tools_end)]
        padding = self.case.layouts.written(_PLACEHOLDER * self.lines, CONSTANT)
        block = self.case.layouts.join([padding], beside.role, beside.ends_message and at > call.prompt.tools_end)
        if at > call.prompt.tools_end:  # a breakpoint on the shared text goes behind the padding
            return edits.mark(edits.split(call, at - 1, (beside.replace(ends_message=False), block)), at + 1, last)
        return edits.mark(edits.freeze(call, at, at, (block,)), at + 1, last)
