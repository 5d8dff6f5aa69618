"""Requests go to an endpoint that has a cache, or stop turning it off."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Assignment, Call
from inspector.diagnosis.patterns import Pattern
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.quoting import Quoting
from inspector.rules.clients import Client


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.DISABLED,))
    if patterns and case.example(patterns[0])[0].request.has_no_cache:
        yield TurnOn(case, patterns)


class TurnOn(Fix):
    name = "turn_on"
    stage = Stage.SETTINGS

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        super().__init__(case, patterns)
        self.changes_requests = not case.example(patterns[0])[0].request.rules.disabled

    def edit(self, call: Call) -> Call:
        return _turned_on(call) if call.request.has_no_cache else call

    def is_open_to(self, client: Client) -> bool:
        return not self.changes_requests

    def advice(self, quoting: Quoting) -> Advice:
        call = self.case.example_call(self.patterns[0])
        if change := call.request.rules.disabled:
            if _turned_on(call).inferred_marks and not self.case.family.client:
                change += " Mark the system prompt and the newest block."
            return Advice("call an endpoint that has a cache", "url", change)
        field = quoting.path(call.request.turned_off)
        return Advice(f"leave out {field}", call.request.turned_off, f"Leave out {field}, which turns the cache off.")


def _turned_on(call: Call) -> Call:
    if call.request.turned_off:
        call = edits.assign(call, Assignment(call.request.turned_off, value=None))
    marks = call.scheme.breakpoints(call.request, call.prompt)
    return call.with_marks(marks) if marks else call.scheme.with_unlogged_marks(call)
