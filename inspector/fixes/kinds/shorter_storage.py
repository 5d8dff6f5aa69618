"""An explicit cache is stored only for about as long as it is used."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.scheme import Call
from inspector.costs.prices import storage_cost
from inspector.diagnosis.patterns import Key, Pattern
from inspector.diagnosis.verdict import Site, Spot
from inspector.diagnosis.voice import Voice
from inspector.display import duration
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage

_SPARE_SECONDS = 300


def propose(case: Case) -> Iterator[Fix]:
    creators = {call.request.number: call.request for call in case.calls if call.request.stores_for}
    if not creators or not case.is_priced:
        return
    last_uses = {
        source.writer: verdict.request.start
        for verdict in case.diagnosis.timeline
        if (source := verdict.reading.source) and source.writer in creators
    }
    used, idle = {}, {}
    for number, request in creators.items():
        if request.start is not None and (last_use := last_uses.get(number, request.start)) is not None:
            # Only the time that the log shows to be idle counts.
            end = min(request.start + (request.stores_for or 0), case.diagnosis.last_start or 0)
            if end > last_use + _SPARE_SECONDS:
                used[number], idle[number] = last_use - request.start, end - last_use - _SPARE_SECONDS
    if idle:
        key = Key(case.family.number, Cause.NEVER_READ, Site(Spot.STORAGE))
        example = max(idle, key=idle.__getitem__)
        yield ShorterStorage(case, Pattern(key, tuple(idle), example, 0, None), idle, used[example])


class ShorterStorage(Fix):
    name = "shorter_ttl"
    stage = Stage.LIFETIME
    has_fees = True

    def __init__(self, case: Case, pattern: Pattern, idle_seconds: dict[int, float], used_for: float) -> None:
        super().__init__(case, [pattern])
        self._idle_seconds, self._needed = idle_seconds, round(used_for + _SPARE_SECONDS)

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        return [call.replace() if call.request.number in self._idle_seconds else call for call in calls]

    def fees(self, readings: Sequence[Reading]) -> float:
        return -sum(
            storage_cost(reading.request, reading.tokens.input, self._idle_seconds.get(reading.request.number, 0))
            for reading in readings
        )

    def advice(self, voice: Voice) -> Advice:
        asked = round(self.case.example(self.patterns[0])[0].request.stores_for or 0)
        change = (
            f"Create the cache with a {voice.name('ttl')} of about {duration(self._needed)}, and extend it while it is "
            "in use. Deleting it early is not known to stop the charge."
        )
        return Advice("store the cache for less time", "ttl", change, {"ttl": f"{asked}s"}, {"ttl": f"{self._needed}s"})
