"""The calls that some steps of the plan would make."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.diagnosis.diagnose import Diagnosis
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Fix, in_order_of_use
from inspector.fixes.planner import Step
from inspector.fixes.trials import Trials


class Mended(NamedTuple):
    sent: Call  # the request that it stands for, or that it repeats
    call: Call
    is_added: bool = False


def mended_traffic(diagnosis: Diagnosis, steps: Sequence[Step]) -> list[Mended]:
    """All calls as they would be sent with these steps, in order of start."""
    calls = {verdict.number: verdict.reading.call for verdict in diagnosis.timeline}
    traffic, added = {number: Mended(call, call) for number, call in calls.items()}, list[Mended]()
    for case, fixes in fixes_by_case(steps).items():
        readings = mended_readings(case, fixes)
        traffic |= {call.request.number: Mended(calls[call.request.number], call) for call in _waiting(readings, calls)}
        for fix in fixes:
            added += [Mended(calls[call.request.number], call, is_added=True) for call in fix.added(readings)]
            for number in fix.needless([reading.call for reading in readings]):
                traffic.pop(number, None)
    found = [*traffic.values(), *added]
    is_timed = all(one.call.request.start is not None for one in found)
    return sorted(
        found, key=lambda one: one.call.request.start or 0 if is_timed else diagnosis[one.sent.request.number].rank
    )


def fixes_by_case(steps: Sequence[Step]) -> dict[Case, tuple[Fix, ...]]:
    fixes: defaultdict[Case, list[Fix]] = defaultdict(list)
    for gain in [gain for step in steps for gain in step.gains]:
        fixes[gain.fix.case] += gain.fixes
    return {case: in_order_of_use(own) for case, own in fixes.items()}


def mended_readings(case: Case, fixes: Sequence[Fix]) -> list[Reading]:
    calls = case.calls
    for fix in fixes:
        calls = fix.apply(calls)
    return list(Trials(case).replayed(calls, fixes))


def _waiting(readings: Sequence[Reading], sent: dict[int, Call]) -> Iterator[Call]:
    """A call that was told to wait starts once what it reads can be read."""
    ready: dict[int, float] = {}
    for reading in readings:
        call, number, start = reading.call, reading.request.number, reading.request.start
        ready[number] = sent[number].ready
        if start is not None and reading.source and (wait := ready.get(reading.source.writer, start) - start) > 0:
            call, ready[number] = edits.schedule(call, start + wait), ready[number] + wait
        yield call
