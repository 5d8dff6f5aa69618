"""Breakpoints whose entries are not read are left out, with their write fee."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern, PatternKey
from inspector.diagnosis.verdict import ANYWHERE, Site, Verdict
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage, inline, marker_name
from inspector.prompts.quoting import Quoting

LEAST_REQUESTS = 3


def propose(case: Case) -> Iterator[Fix]:
    # Entries that the bill denies may have a cheaper cure, and those that others read are not this family's to drop.
    if not case.places_breakpoints or case.lends:
        return
    writers = [verdict for verdict in case.verdicts if verdict.reading.tokens.write and verdict.reading.call.marks]
    were_read = {(source.writer, v.reading.use.reach) for v in case.verdicts if (source := v.reading.source)}
    unread = [verdict for verdict in writers if (verdict.number, verdict.reading.use.stored) not in were_read]
    if len(unread) < LEAST_REQUESTS or 2 * len(unread) <= len(writers):
        return
    pattern = _explanation(case, unread) or fee_pattern(case, unread)
    if pattern.key.cause == Cause.UNEXPLAINED:
        return
    most = max(len(verdict.reading.call.marks) for verdict in unread)
    yield from (DropBreakpoint(case, pattern, kept) for kept in range(most - 1, -1, -1))


def fee_pattern(case: Case, verdicts: Sequence[Verdict], site: Site = ANYWHERE) -> Pattern:
    """What is lost is what the fix wins back, which is not known yet."""
    example = max(verdicts, key=lambda verdict: verdict.reading.tokens.write)
    key = PatternKey(case.family.number, Cause.NEVER_READ, site)
    numbers = tuple([verdict.number for verdict in verdicts])
    return Pattern(key, numbers, example.number, lost_tokens=0, lost_usd=None)


def _explanation(case: Case, unread: Sequence[Verdict]) -> Pattern | None:
    """The cause, if any, that lost most of what they wrote."""
    written = sum([verdict.reading.tokens.write for verdict in unread])
    pattern = max(case.open_patterns(tuple(Cause)), key=lambda pattern: pattern.lost_tokens, default=None)
    return pattern if pattern and 2 * pattern.lost_tokens >= written else None


class DropBreakpoint(Fix):
    """Each request keeps its first `kept` breakpoints."""

    stage = Stage.FEES
    eager = False

    def __init__(self, case: Case, pattern: Pattern, kept: int) -> None:
        super().__init__(case, [pattern])
        self.name = "drop_breakpoint" if kept else "drop_breakpoints"
        self.choice = DropBreakpoint
        self.shared_as = None if kept else (self.name, case.calls[0].request.rules.model)
        self._kept = kept
        self.wins_only_fees = all(len(call.marks) <= call.request.rules.most_breakpoints for call in case.calls)

    def edit(self, call: Call) -> Call:
        return edits.unmark(call, self._kept)

    def advice(self, quoting: Quoting) -> Advice:
        calls = [self.case.diagnosis[number].reading.call for number in self.patterns[0].requests]
        call = max(calls, key=lambda call: len(call.marks))
        dropped = call.marks[self._kept :] or call.marks
        index = dropped[0].position - 1 if dropped else 0
        path, marker = call.prompt.path(index), marker_name(call, quoting)
        if not any(mark.automatic for mark in dropped):
            how = f"Remove {marker} from {quoting.path(path)}"
            how += " and from every block behind it" if len(dropped) > 1 else ""
        elif call.scheme.only_explicit():
            option = inline(call.scheme.only_explicit(), quoting)
            how = f"Send {option}, with no breakpoint from {quoting.path(path)} on"
        else:
            how = f"Remove the top-level {marker}"
            how += f", and any from {quoting.path(path)} on" if len(dropped) > 1 else ""
        change = f"{how}: what is written there is read too rarely to repay the write fee."
        if self._kept and index >= call.prompt.system_end and not self.case.family.turns:
            change += " Keep it if these requests open conversations that go on outside this log."
        title = f"drop the breakpoint at {quoting.path(path)}" if self._kept else "stop caching"
        return Advice(title, path, change)
