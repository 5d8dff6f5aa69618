"""Picks the requests that a simulation can say something about."""

from collections.abc import Sequence

from inspector.caches.entries import Cause
from inspector.costs.prices import usual_rates
from inspector.diagnosis.losses import seconds_held
from inspector.diagnosis.verdict import Verdict
from inspector.plan.fixes import Call
from inspector.prompts.model import Block, Mark, Prompt, Settings, running_tokens

_NO_SETTINGS = Settings({}, (0, 0, 0))


def replayable(timeline: Sequence[Verdict]) -> list[Call]:
    """Unpriced requests count only in a log with no price at all."""
    any_priced = any(verdict.rates for verdict in timeline)
    calls: dict[Verdict | None, Call] = {}
    for verdict in timeline:
        request, reading = verdict.request, verdict.reading
        explicit = request.stores_for or (request.continues and request.continues.path == "cachedContent")
        if (
            request.failed
            or explicit
            or (reading.doubt and not reading.measured)
            or not reading.complete
            or request.rules.scheme == "none"
        ):
            continue
        if (any_priced and verdict.rates is None) or not reading.tokens.input:
            continue
        baseline = calls.get(verdict.baseline)
        prompt = reading.prompt or _from_usage(verdict, baseline)
        rates = verdict.rates or usual_rates(request.rules)
        scale = reading.tokens.input / prompt.tokens
        least = request.rules.minimum / scale
        if reading.measured and reading.cacheable_from < len(prompt.ends):  # the bill shows what was long enough
            least = min(least, prompt.ends[reading.cacheable_from]) if reading.cacheable_from else least
        calls[verdict] = Call(verdict, prompt, baseline, rates, scale, least)
    return list(calls.values())


def _from_usage(verdict: Verdict, baseline: Call | None) -> Prompt:
    """A stand-in prompt that continues the previous call's, unless the bill says that it did not."""
    tokens, rules = verdict.reading.tokens, verdict.request.rules
    cached = tokens.read + tokens.write if rules.has_breakpoints else tokens.input
    continues = baseline and Cause.UNEXPLAINED not in verdict.causes and baseline.prompt.ends[-1] <= cached
    blocks = baseline.prompt.blocks if baseline and continues else ()
    held = baseline.prompt.ends[-1] if baseline and continues else 0
    blocks += (Block(hash(("usage", verdict.number)), "user", "text", (), cached - held, ends_message=True),)
    seconds = seconds_held(verdict)
    mark = Mark(len(blocks), next((ttl for ttl in rules.ttls if ttl.seconds == seconds), rules.ttl()), automatic=True)
    digests = tuple(block.digest for block in blocks)
    return Prompt(blocks, digests, running_tokens(blocks), tokens.input, 0, 0, (mark,), _NO_SETTINGS, (), "messages")
