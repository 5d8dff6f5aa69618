"""JSON in a prompt's text keeps the order that it first had."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis import json_order
from inspector.diagnosis.families.originals import with_originals
from inspector.diagnosis.verdict import Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage


def propose(case: Case) -> Iterator[Fix]:
    if patterns := case.open_patterns((Cause.CHANGED,), (Spot.JSON_ORDER,)):
        yield SortJson(case, patterns)


class SortJson(Fix):
    name = "stable_order"
    stage = Stage.JSON_ORDER

    def apply(self, calls: Sequence[Call]) -> Sequence[Call]:
        return with_originals(calls, self.case.family.originals)

    def advice(self, voice: Voice) -> Advice:
        named = self.case.named(self.patterns[0])
        path = named.place.path.removesuffix(".text")
        change = f"Write the JSON in {voice.path(path)} with its keys sorted, as Python's sort_keys=True does."
        if named.naming.subject == json_order.ROWS:
            change = f"Write the JSON in {voice.path(path)} with its rows in one order, for example sorted by id."
        return Advice(f"sort the JSON in {voice.path(path)}", path, change).with_doubt(self.doubt())

    def doubt(self) -> str:
        is_a_list = self.case.named(self.patterns[0]).naming.subject == json_order.ROWS
        return "If their order carries meaning, as in a ranking, there is nothing to fix." * is_a_list
