"""At each new user turn, the read ends exactly where the turn before began: the chat template writes that anew."""

from inspector.caches.entries import Cause
from inspector.caches.margins import SAME_BILL
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import HostTraffic, reads_history
from inspector.diagnosis.verdict import Blocker, Site, Spot


def explain(traffic: HostTraffic) -> dict[int, Blocker]:
    partial = [reading for reading in traffic.drops if reads_history(reading)]
    rewritten = [reading.request.number for reading in partial if _ends_at_the_last_turn(traffic, reading)]
    # Replicas give such reads too, but also in the middle of a turn.
    if not all(_opens_a_turn(traffic, reading) for reading in partial):
        return {}
    return dict.fromkeys(rewritten, Blocker(Cause.CHANGED, Site(Spot.THINKING)))


def _opens_a_turn(traffic: HostTraffic, reading: Reading) -> bool:
    previous = next(traffic.earlier_turns(reading), None)
    added = reading.call.prompt.blocks[len(previous.call.prompt.blocks) :] if previous else ()
    return any(block.is_user_input for block in added)


def _ends_at_the_last_turn(traffic: HostTraffic, reading: Reading) -> bool:
    opener = next((one for one in traffic.earlier_turns(reading) if one.call.prompt.blocks[-1].is_user_input), None)
    if opener is None or not reading.call.prompt.may_drop_reasoning or opener is next(traffic.earlier_turns(reading)):
        return False
    return -SAME_BILL <= opener.tokens.input - reading.tokens.read <= reading.request.rules.step + SAME_BILL
