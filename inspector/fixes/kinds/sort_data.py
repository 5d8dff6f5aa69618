"""JSON or other data in a prompt's text keeps the order that it first had."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis import json_order
from inspector.diagnosis.families.originals import with_originals
from inspector.diagnosis.verdict import Spot
from inspector.diagnosis.voice import Voice
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage

_CHANGES = {
    json_order.KEYS: "Write the JSON in {} with its keys sorted, as Python's sort_keys=True does.",
    json_order.ROWS: "Write the JSON in {} with its keys sorted, and its lists in one order, such as by id.",
}
_ANY_DATA = "Write the data in {} with its rows, and the fields of each, in one order on every request."


def propose(case: Case) -> Iterator[Fix]:
    if patterns := case.open_patterns((Cause.CHANGED,), (Spot.DATA_ORDER,)):
        yield SortData(case, patterns)


class SortData(Fix):
    name = "stable_order"
    stage = Stage.DATA_ORDER

    def apply(self, calls: Sequence[Call]) -> Sequence[Call]:
        return with_originals(calls, self.case.family.originals)

    def advice(self, voice: Voice) -> Advice:
        named = self.case.named(self.patterns[0])
        path = named.place.path.removesuffix(".text")
        change = _CHANGES.get(named.naming.subject, _ANY_DATA).format(voice.path(path))
        return Advice(f"sort the data in {voice.path(path)}", path, change).with_doubt(self.doubt())

    def doubt(self) -> str:
        if self.case.named(self.patterns[0]).naming.subject == json_order.KEYS:
            return ""
        return "If the order carries meaning, as in a ranking, there is nothing to fix."
