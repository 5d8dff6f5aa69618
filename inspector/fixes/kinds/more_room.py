"""A server whose limit the rules give gets more slots, or a larger cache."""

from collections.abc import Iterator
from dataclasses import replace

from inspector.basics.display import counted
from inspector.caches.entries import Cause
from inspector.caches.registry import scheme_of
from inspector.caches.replay import replay
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Spot
from inspector.fixes.case import Case
from inspector.fixes.fix import UNLIMITED, Advice, Fix, Stage
from inspector.prompts.quoting import Quoting
from inspector.rules.clients import Client
from inspector.rules.model import Rules

_MORE_SLOTS, _TIMES_THE_BLOCKS = (1, 2, 3, 5, 7, 15, 31), (1.25, 1.5, 2, 3, 4, 8, 16)
_ENOUGH = 0.95  # of the tokens that evictions lost


def propose(case: Case) -> Iterator[Fix]:
    for pattern in case.open_patterns((Cause.EVICTED,), (Spot.ANYWHERE,)):
        yield MoreRoom(case, pattern)


class MoreRoom(Fix):
    """The size is found by replaying all of the server's traffic, since other families take up room too."""

    name = "larger_cache"
    stage = Stage.SETTINGS
    changes_requests = False

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        self._rules = self.shared_as = case.example(pattern)[0].request.rules
        served = [verdict for verdict in case.diagnosis.timeline if verdict.request.rules is self._rules]
        lost = {one.number: blocker.tokens for one in served if (blocker := one.blocker(Cause.EVICTED))}
        self._lost, self._wins = sum(lost.values()), []
        for rules in _larger(self._rules):
            readings = replay(case.diagnosis.store, [_under(rules, verdict.reading.call) for verdict in served])
            kept = lost.keys() - {reading.request.number for reading in readings if reading.was_evicted}
            self.reads = dict.fromkeys(kept, UNLIMITED)
            self._wins.append((rules, sum([lost[number] for number in kept])))
            if self._wins[-1][1] >= _ENOUGH * self._lost:
                break

    def edit(self, call: Call) -> Call:
        return _under(self._wins[-1][0], call) if call.request.rules is self._rules else call

    def is_open_to(self, client: Client) -> bool:
        return True

    def advice(self, quoting: Quoting) -> Advice:
        (first, first_wins), (best, wins) = self._wins[0], self._wins[-1]
        if best.slots:
            change = f"Start the server with {counted(best.slots, 'slot')} (--parallel {best.slots})."
        elif best.cache_blocks:
            change = f"Give the server's cache room for {best.cache_blocks * best.step:,} tokens."
        elif self._rules.slots:
            change = (
                "More slots are not enough, since a request takes the slot that is most like it. "
                "Pin each conversation to a slot of its own with id_slot, and have a slot for each."
            )
        else:
            change = "Give the server's cache room for every open conversation."
        change += f" That wins back {wins:,} of the {self._lost:,} evicted tokens."
        if first is not best:
            change += f" {'One more slot' if first.slots else 'A quarter more room'} wins {first_wins:,}."
        return Advice("give the server's cache more room", path=None, change=change)


def _larger(rules: Rules) -> list[Rules]:
    """The last has no limit."""
    if rules.slots:
        sizes = [replace(rules, slots=rules.slots + more) for more in _MORE_SLOTS]
    else:
        sizes = [replace(rules, cache_blocks=round(rules.cache_blocks * times)) for times in _TIMES_THE_BLOCKS]
    return [*sizes, replace(rules, slots=0, cache_blocks=0)]


def _under(rules: Rules, call: Call) -> Call:
    return call.replace(request=call.request.replace(rules=rules), scheme=scheme_of(rules))
