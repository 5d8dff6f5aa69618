"""A conversation gets the provider's own breakpoint back, which also finds the entries of its earlier turns."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.verdict import Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes import showing
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage


def propose(case: Case) -> Iterator[Fix]:
    patterns = case.open_patterns((Cause.NO_BREAKPOINT, Cause.DISABLED), (Spot.ANYWHERE,))
    if patterns and case.family.turns and any(map(_declines_it, case.calls)):
        yield ImplicitMode(case, patterns)


class ImplicitMode(Fix):
    name = "add_breakpoint"
    stage = Stage.SETTINGS

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        return [_implicit(call) if _declines_it(call) else call for call in calls]

    def advice(self, voice: Voice) -> Advice:
        explicit = next(filter(_declines_it, self.case.calls)).scheme.only_explicit()
        change = (
            f"Leave out {showing.inline(explicit, voice)}. With it, a request finds only the entries at its own "
            "markers. Without it, the provider marks the newest message too, and finds the previous turn's entry."
        )
        return Advice("let the provider mark the newest message", next(iter(explicit)), change)


def _declines_it(call: Call) -> bool:
    return call.prompt.asked.explicit_only and bool(call.scheme.only_explicit())


def _implicit(call: Call) -> Call:
    prompt = call.prompt.replace(asked=call.prompt.asked._replace(explicit_only=False))
    return call.with_prompt(prompt, call.scheme.breakpoints(call.request, prompt))
