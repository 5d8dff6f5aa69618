"""The billed input grows by less than the body does, so the server has left something out of the prompt."""

from inspector.caches import margins
from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import Traffic
from inspector.diagnosis.verdict import Hurdle, Site, Spot

_NEAR_THE_LIMIT = 0.75  # of the largest input, since whole messages are dropped
_LEAST_TRUNCATED = 2


def explain(traffic: Traffic) -> dict[int, Hurdle]:
    limit = max(reading.tokens.input for reading in traffic.readings.values() if reading.measured)
    found, truncated = {}, {}
    for reading in traffic.drops:
        previous = next(traffic.earlier_turns(reading), None)
        if previous is None or reading.hit is None or reading.hit.reach < previous.call.prompt.ends[-1]:
            continue
        added = (reading.call.prompt.tokens - previous.call.prompt.tokens) * previous.use.scale
        missing = previous.tokens.input + added - reading.tokens.input
        if missing <= margins.error_in(added):
            continue
        if _ends_at_reasoning(reading, previous):
            found[reading.request.number] = Hurdle(Cause.CHANGED, Site(Spot.THINKING), figure=missing)
        elif reading.tokens.input >= _NEAR_THE_LIMIT * limit:
            truncated[reading.request.number] = Hurdle(Cause.CHANGED, Site(Spot.TRUNCATION), figure=limit)
    return found | (truncated if len(truncated) >= _LEAST_TRUNCATED else {})


def _ends_at_reasoning(reading: Reading, previous: Reading) -> bool:
    """A user turn is new, and the read ends in front of the first reasoning since the one before it."""
    blocks, old = reading.call.prompt.blocks, previous.call.prompt
    if not any(block.is_user_input for block in blocks[len(old.blocks) :]):
        return False
    turn_start = max((at for at, block in enumerate(old.blocks) if block.is_user_input), default=0)
    first = next((at for at in range(turn_start, len(old.blocks)) if old.blocks[at].kind == "thinking"), None)
    if first is None:
        return False
    place = old.ends[first] * previous.use.scale
    tolerance = margins.margin(place, previous.tokens.input, bool(old.tools)) + reading.request.rules.step
    return abs(reading.tokens.read - place) <= tolerance or place < reading.request.rules.minimum
