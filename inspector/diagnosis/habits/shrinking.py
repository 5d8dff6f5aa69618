"""The billed input grows by less than the body does, so the server has left something out of the prompt."""

from inspector.caches import margins
from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.diagnosis.habits.traffic import HostTraffic
from inspector.diagnosis.verdict import Blocker, Site, Spot

_LEAST_TRUNCATED = 2


def explain(traffic: HostTraffic) -> dict[int, Blocker]:
    limit = max(reading.tokens.input for reading in traffic.readings.values() if reading.measured)
    reasoning: dict[int, float] = {}  # by number, the tokens that are missing if that is more than an estimate's error
    truncated: dict[int, float] = {}
    for reading in traffic.drops:
        previous = next(traffic.earlier_turns(reading), None)
        if previous is None or reading.hit is None or reading.hit.reach < previous.call.prompt.ends[-1]:
            continue
        added = (reading.call.prompt.tokens - previous.call.prompt.tokens) * previous.use.scale
        missing = previous.tokens.input + added - reading.tokens.input
        if _ends_at_reasoning(traffic, reading, previous):
            reasoning[reading.request.number] = missing if missing > margins.error_in(added) else 0
        elif _may_be_cut(reading, previous.tokens.input + added + margins.error_in(added), limit):
            truncated[reading.request.number] = missing if missing > margins.error_in(added) else 0
    # Once some bills show the habit beyond doubt, it also accounts for the reads that look like theirs.
    found: dict[int, Blocker] = {}
    if sum(map(bool, truncated.values())) >= _LEAST_TRUNCATED:
        found |= dict.fromkeys(truncated, Blocker(Cause.CHANGED, Site(Spot.TRUNCATION), figure=limit))
    if any(reasoning.values()):
        found |= {
            number: Blocker(Cause.CHANGED, Site(Spot.THINKING), figure=gone) for number, gone in reasoning.items()
        }
    return found


def _may_be_cut(reading: Reading, most_tokens: float, limit: int) -> bool:
    """Hosted APIs refuse a prompt that is too long. And none is cut that is shorter than one which was billed whole."""
    return reading.request.rules.evicts and most_tokens > limit


def _ends_at_reasoning(traffic: HostTraffic, reading: Reading, previous: Reading) -> bool:
    """A user turn is new, and the read ends in front of the first reasoning since the one before it."""
    blocks, old = reading.call.prompt.blocks, previous.call.prompt
    if not any(block.is_user_input for block in blocks[len(old.blocks) :]):
        return False
    turn_start = max((at for at, block in enumerate(old.blocks) if block.is_user_input), default=0)
    first = next((at for at in range(turn_start, len(old.blocks)) if old.blocks[at].kind == "thinking"), None)
    if first is None:
        return False
    opener = next((one for one in traffic.earlier_turns(reading) if len(one.call.prompt.blocks) <= first), previous)
    place = old.ends[first] * opener.use.scale
    tolerance = margins.margin(place, previous.tokens.input, bool(old.tools)) + reading.request.rules.step
    return abs(reading.tokens.read - place) <= tolerance or place < reading.request.rules.minimum
