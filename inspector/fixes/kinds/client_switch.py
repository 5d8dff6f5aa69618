"""A coding agent leaves out a system block that keeps changing, where it has a setting for that."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.compare import text_of
from inspector.prompts.quoting import Quoting
from inspector.rules.clients import Client


def propose(case: Case) -> Iterator[Fix]:
    if case.family.client is None:
        return
    for opening, how in case.family.client.switches.items():
        patterns = [one for one in case.open_patterns((Cause.CHANGED,)) if _lies_in(case, one, opening)]
        if patterns:
            yield ClientSwitch(case, patterns, opening, how)


class ClientSwitch(Fix):
    name = "client_switch"
    stage = Stage.SETTINGS

    def __init__(self, case: Case, patterns: Sequence[Pattern], opening: str, how: str) -> None:
        super().__init__(case, patterns)
        self.shared_as, self._opening, self._how = how, opening, how

    def edit(self, call: Call) -> Call:
        at = _place(self.case, call, self._opening)
        return call if at is None else edits.freeze(call, at, at + 1, ())

    def is_open_to(self, client: Client) -> bool:
        return True

    def advice(self, quoting: Quoting) -> Advice:
        change = f"{self._how} It then leaves out the block that begins with {quoting.name(self._opening)}."
        return Advice("turn off a block that keeps changing", path=None, change=change)


def _lies_in(case: Case, pattern: Pattern, opening: str) -> bool:
    verdict, blocker = case.example(pattern)
    difference = blocker.difference
    return difference is not None and difference.blocks.start == _place(case, verdict.reading.call, opening)


def _place(case: Case, call: Call, opening: str) -> int | None:
    prompt, wanted = call.prompt, opening.encode()
    for at in range(prompt.tools_end, prompt.system_end):
        if (text := text_of(prompt.blocks[at])) and case.diagnosis.store.read_range(text, 0, len(wanted)) == wanted:
            return at
    return None
