"""A read that ends exactly where an older turn did comes from a replica that has not seen the turns since."""

from collections import Counter
from itertools import islice

from inspector.caches.entries import Cause
from inspector.caches.margins import SAME_BILL
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.idling import LEAST_LIFETIME, idle
from inspector.diagnosis.habits.traffic import HostTraffic, reads_history
from inspector.diagnosis.verdict import Blocker, Site, Spot
from inspector.hosts.odds import is_doubtful_hit
from inspector.prompts.circumstances import have_other_keys

_MOST_REPLICAS = 16
_LEAST_STALE = 3
_LEAST_TURN = 3  # times the rounding; behind shorter turns any read would end near one of them


def explain(traffic: HostTraffic) -> dict[int, Blocker]:
    # A stale read can lose too little to be a drop, and still shows the replica.
    short = [*traffic.drops, *filter(is_doubtful_hit, traffic.readings.values())]
    lags = {reading.request.number: lag for reading in short if (lag := _turns_behind(traffic, reading))}
    partial = [reading for reading in short if reads_history(reading)]
    if len(lags) < _LEAST_STALE or 2 * len(lags) <= len(partial) or _keys_explain_it(traffic):
        return {}
    # A replica that the conversation has not been to holds no more than the opening. So does one after a long gap.
    survived = max([idle(reading) or 0 for reading in traffic.readings.values() if reads_history(reading)])
    may_have_expired = max(2 * survived, LEAST_LIFETIME)
    usual = Counter(lags.values()).most_common(1)[0][0]
    return {
        reading.request.number: Blocker(Cause.REROUTED, Site(Spot.REPLICAS), figure=usual)
        for reading in traffic.drops
        if reading.request.number in lags or (not reads_history(reading) and (idle(reading) or 0) < may_have_expired)
    }


def _keys_explain_it(traffic: HostTraffic) -> bool:
    """Keys of two workspaces that are taken in turn give the same reads."""
    turns = [(reading, next(traffic.earlier_turns(reading), None)) for reading in traffic.drops]
    return all(have_other_keys(reading.request, earlier.request) for reading, earlier in turns if earlier)


def _turns_behind(traffic: HostTraffic, reading: Reading) -> int:
    """0 if the read does not end where an older turn did."""
    read, rounding = reading.tokens.read, reading.request.rules.step + SAME_BILL
    later = reading.tokens.input
    for lag, earlier in enumerate(islice(traffic.earlier_turns(reading), _MOST_REPLICAS), 1):
        tokens = earlier.tokens
        held = tokens.read + tokens.write if earlier.call.scheme.bills_writes else tokens.input
        usage = earlier.request.reply.usage
        for end in (held, held + (usage.output if usage else 0)):  # some servers keep the reply too
            if lag > 1 and -SAME_BILL <= end - read <= rounding <= (later - end) / _LEAST_TURN:
                return lag if reads_history(reading) else 0
        later = held
    return 0
