"""Judges a log without prompts: a conversation should read what its previous call left in the cache."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.caches.margins import DOUBTFUL_MINIMUM, FULL_HIT, LEAST_LOSS, SAME_BILL
from inspector.caches.reading import Reading
from inspector.diagnosis.reported import reported, subject_of
from inspector.diagnosis.verdict import Blocker, Site, Spot
from inspector.families.family import Family
from inspector.logs.exchange import Happening
from inspector.prompts.settings import MODEL
from inspector.rules.client_settings import settings_of

SPEED = "speed"
# What can lie behind each change that a provider reports, the likeliest first.
_BEHIND = {
    "tools": (Happening.TOOL_SEARCH, Happening.UPDATE, Happening.RESTART, Happening.MODE, Happening.TOOLS),
    "system": (Happening.UPDATE, Happening.RESTART, Happening.MODE, Happening.INSTRUCTIONS, Happening.TOOLS),
    "messages": (Happening.REWIND, Happening.UPDATE, Happening.RESTART),
    "reasoning_effort": (Happening.EFFORT,),
}
_ANYWHERE = (Happening.REWIND, Happening.UPDATE, Happening.RESTART)
_IN_THE_OPENING = (Happening.EFFORT, Happening.MODE, Happening.TOOL_SEARCH, Happening.TOOLS, Happening.INSTRUCTIONS)


class _Past(NamedTuple):
    """What a conversation has been through, up to and including one call. Sizes are in tokens."""

    opening: int  # the smallest prompt, which is as much as other conversations can keep alive
    turn_start: int  # the first prompt since the user last spoke
    survived: float = 0  # the longest pause after which it lost nothing, in seconds


class UsageAlone:
    def __init__(self, family: Family, readings: Mapping[int, Reading]) -> None:
        self._family, self._readings = family, readings
        self._pasts: dict[int, _Past] = {}
        drops: Counter[Happening] = Counter()  # less the hits
        for call in family.calls:
            reading, happened = readings[call.request.number], _happened(readings[call.request.number])
            size, previous = reading.tokens.input, self._previous(reading)
            past = self._pasts[previous.request.number] if previous else _Past(size, size)
            turn_start = size if Happening.USER_TURN in happened else past.turn_start
            survived = _idle(reading, previous) if previous and not _lost(reading, previous) else 0
            self._pasts[call.request.number] = _Past(min(past.opening, size), turn_start, max(past.survived, survived))
            if previous:
                drops.update(dict.fromkeys(happened, 1 if _lost(reading, previous) else -1))
        # As with any suspect, what mostly goes with hits is not the cause of a miss.
        self._harmless = settings_of(family.client).keeps_cache
        self._suspects = {what for what, balance in drops.items() if balance >= 0 and what not in self._harmless}

    def blockers(self, reading: Reading, previous: Reading) -> list[Blocker]:
        happened, lost = _happened(reading), _lost(reading, previous)
        if Happening.COMPACTION in happened:  # what it did not read is a summary, and so new
            return [Blocker(Cause.COMPACTED), *_settings(reading, previous)]
        if not lost or (Happening.REWIND in happened and self._reads_an_earlier_turn(reading)):
            return []
        if first := next(causes := self._causes(reading, previous, happened), None):
            return [first.replace(tokens=lost), *[one for one in causes if one.cause != first.cause][:1]]
        return list(self._unannounced(reading, previous, happened, lost))

    def _causes(self, reading: Reading, previous: Reading, happened: set[Happening]) -> Iterator[Blocker]:
        """The first takes the loss, so those come first that would have lost it whatever else had happened."""
        past, marks = self._pasts[previous.request.number], previous.call.marks
        keeps_history, idle = reading.tokens.read > past.opening + SAME_BILL, _idle(reading, previous) if marks else 0
        # What it still read, another conversation kept warm; unless this one has outlived such a pause before.
        if idle and idle > max(marks[-1].ttl.at_most, past.survived if keeps_history else 0):
            yield Blocker(Cause.EXPIRED)
        yield from _settings(reading, previous)
        if Happening.CLEARING in happened:
            yield Blocker(Cause.COMPACTED)
        elif said := reported(reading.request.reply):
            behind = _BEHIND.get(subject_of(reading.request.reply.miss_reason), ())
            yield next((_recorded(what) for what in behind if what in happened and what not in self._harmless), said)
        elif idle and idle > marks[-1].ttl.seconds and not keeps_history:
            yield Blocker(Cause.EXPIRED)
        else:
            possible = _ANYWHERE if keeps_history else _ANYWHERE + _IN_THE_OPENING
            yield from (_recorded(what) for what in possible if what in happened and what in self._suspects)

    def _unannounced(
        self, reading: Reading, previous: Reading, happened: set[Happening], lost: int
    ) -> Iterator[Blocker]:
        tokens, rules = reading.tokens, reading.request.rules
        if Happening.USER_TURN in happened and not rules.keeps_thinking:
            turn_start = self._pasts[previous.request.number].turn_start
            in_front = min(max(turn_start - tokens.read, 0), lost)
            ends_there = abs(turn_start - tokens.read) <= max(rules.slack, rules.step, LEAST_LOSS)
            if (ends_there or tokens.input < previous.tokens.input) and lost > in_front:
                unexplained = 0 if ends_there else in_front
                yield Blocker(Cause.CHANGED, Site(Spot.THINKING), lost - unexplained)
                lost = unexplained
        if lost and tokens.read < FULL_HIT * _held(previous):
            yield Blocker(Cause.UNEXPLAINED, tokens=lost)

    def _previous(self, reading: Reading) -> Reading | None:
        turn = self._family.turns.get(reading.request.number)
        return self._readings[turn.previous] if turn else None

    def _reads_an_earlier_turn(self, reading: Reading) -> bool:
        rules, earlier = reading.request.rules, self._previous(reading)
        while earlier and abs(_held(earlier) - reading.tokens.read) > max(rules.slack, SAME_BILL):
            earlier = self._previous(earlier)
        return earlier is not None


def _happened(reading: Reading) -> set[Happening]:
    return {event.what for event in reading.request.events}


def _idle(reading: Reading, previous: Reading) -> float:
    now, then = reading.request.start, previous.request.start
    return 0 if now is None or then is None else now - then


def _held(reading: Reading) -> int:
    """What a call should have left in the cache. One that is far over the minimum should have left all of it."""
    cached, tokens = reading.call.prompt.ends[-1], reading.tokens
    return cached or (tokens.input if tokens.input >= DOUBTFUL_MINIMUM * reading.request.rules.minimum else 0)


def _lost(reading: Reading, previous: Reading) -> int:
    rules, tokens = reading.request.rules, reading.tokens
    lost = min(_held(previous), tokens.input) - tokens.read
    is_clear = lost >= max(LEAST_LOSS, rules.slack + 1) and lost + tokens.read >= rules.minimum
    return lost if is_clear and previous.measured else 0


def _settings(reading: Reading, previous: Reading) -> Iterator[Blocker]:
    usage, earlier = reading.request.reply.usage, previous.request.reply.usage
    if reading.request.rules.model != previous.request.rules.model:
        yield Blocker(Cause.SETTING_CHANGED, Site(Spot.RECORDED, MODEL))
    elif usage and earlier and usage.speed and earlier.speed and usage.speed != earlier.speed:
        yield Blocker(Cause.SETTING_CHANGED, Site(Spot.RECORDED, SPEED))


def _recorded(what: Happening) -> Blocker:
    return Blocker(
        Cause.SETTING_CHANGED if what == Happening.EFFORT else Cause.CHANGED, Site(Spot.RECORDED, what.value)
    )
