"""One family's traffic and its troubles, from which fixes are proposed."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.costs.prices import Rates, usual_rates
from inspector.diagnosis.blocker_names import Named, name_of, usual_change
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.patterns import Pattern, example_of
from inspector.diagnosis.verdict import Blocker, Spot, Verdict
from inspector.families.family import Family
from inspector.fixes.carrying import must_stay
from inspector.fixes.layouts import Layouts
from inspector.text.changes import Change


class Case:
    """`lends` is true if another family reads entries that this one wrote."""

    def __init__(self, diagnosis: Diagnosis, family: Family, patterns: Sequence[Pattern], lends: bool) -> None:
        self.diagnosis, self.family, self.patterns, self.lends = diagnosis, family, patterns, lends
        verdicts = [verdict for verdict in diagnosis.members(family) if _can_be_replayed(verdict)]
        self.is_priced = any(verdict.rates for verdict in verdicts)
        self.verdicts = [verdict for verdict in verdicts if verdict.rates or not self.is_priced]
        self.calls: Sequence[Call] = [verdict.reading.call for verdict in self.verdicts]
        self.rates: dict[int, Rates] = {
            verdict.request.number: verdict.rates or usual_rates(verdict.request.rules) for verdict in self.verdicts
        }

    @cached_property
    def layouts(self) -> Layouts:
        return Layouts(self.family)

    @cached_property
    def places_breakpoints(self) -> bool:
        """Whether its code says where they go, and the log shows that."""
        return any(map(places_its_own, self.calls))

    @cached_property
    def has_stored_history(self) -> bool:
        return any(call.request.continues_a_history for call in self.calls)

    @cached_property
    def keeps_what_is_added(self) -> bool:
        """Whether text that a fix adds to one turn has to stay in the history."""
        return any(map(must_stay, self.calls))

    def open_patterns(self, causes: Collection[Cause], spots: Collection[Spot] = tuple(Spot)) -> list[Pattern]:
        """The patterns with these causes and spots, apart from those that the user meant."""
        return [
            pattern
            for pattern in self.patterns
            if pattern.key.cause in causes and pattern.key.site.spot in spots and not pattern.is_meant
        ]

    def blockers(self, pattern: Pattern) -> Iterator[tuple[Verdict, Blocker]]:
        for number in pattern.requests:
            if blocker := (verdict := self.diagnosis[number]).blocker(pattern.key.cause, pattern.key.site):
                yield verdict, blocker

    def example(self, pattern: Pattern) -> tuple[Verdict, Blocker]:
        return example_of(self.diagnosis, pattern.key, pattern.example)

    def example_call(self, pattern: Pattern) -> Call:
        return self.example(pattern)[0].reading.call

    def leading_up_to(self, number: int) -> list[Call]:
        """What a fix needs to see in order to edit this call: the family's first, and its earlier turns."""
        wanted = {self.calls[0].request.number, number}
        while turn := self.family.turns.get(number):
            wanted.add(number := turn.previous)
        return [call for call in self.calls if call.request.number in wanted]

    def named(self, pattern: Pattern) -> Named:
        return name_of(self.diagnosis, *self.example(pattern))

    def change(self, pattern: Pattern) -> Change | None:
        return usual_change(self.diagnosis, pattern.requests, pattern.key.site)


def places_its_own(call: Call) -> bool:
    return call.scheme.takes_breakpoints and not call.inferred_marks and not call.request.has_no_cache


def _can_be_replayed(verdict: Verdict) -> bool:
    reading = verdict.reading
    is_sized = reading.tokens.input > 0 and (reading.measured or not reading.doubt)
    return (
        is_sized
        and (reading.call.scheme.can_lose or bool(verdict.request.stores_for or verdict.request.continues))
        and not verdict.unjudged
    )
