"""Judges a log without prompts: a conversation should read what its previous call left in the cache."""

from inspector.caches.entries import Cause
from inspector.caches.margins import LEAST_LOSS
from inspector.caches.reading import Reading
from inspector.diagnosis.reported import reported
from inspector.diagnosis.verdict import Hurdle


def shortfall(reading: Reading, previous: Reading) -> list[Hurdle]:
    rules, tokens = reading.request.rules, reading.tokens
    lost = min(previous.call.prompt.ends[-1], tokens.input) - tokens.read
    if previous.doubt or lost < max(LEAST_LOSS, rules.slack + 1) or lost + tokens.read < rules.minimum:
        return []
    now, then = reading.request.start, previous.request.start
    if now is not None and then is not None and now - then > previous.call.marks[-1].ttl.seconds:
        return [Hurdle(Cause.EXPIRED, tokens=lost)]
    return [(reported(reading.request.reply) or Hurdle(Cause.UNEXPLAINED))._replace(tokens=lost)]
