"""A fan-out waits until its first response has begun."""

from collections.abc import Iterator

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.blocker_names import path_of
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.prompts.quoting import Quoting


def propose(case: Case) -> Iterator[Fix]:
    if patterns := case.open_patterns((Cause.RACED,)):
        yield WarmFirst(case, patterns)


class WarmFirst(Fix):
    name = shared_as = "warm_first"
    stage = Stage.TIMING

    def edit(self, call: Call) -> Call:
        return edits.schedule(call)

    def advice(self, quoting: Quoting) -> Advice:
        change = "Of requests that start together, send one first, and the rest as soon as its response has begun."
        path = path_of(self.case.diagnosis, *self.case.example(self.patterns[0]))
        return Advice("warm the cache before a fan-out", path, change)
