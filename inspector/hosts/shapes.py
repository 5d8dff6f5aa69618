"""Learns the shape of a cache: the blocks that it reads in, where it puts the tools, and the TTL that it grants."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from inspector.caches.reading import Reading
from inspector.hosts.fit import Amendment, Fit, refit
from inspector.logs.exchange import Gap
from inspector.prompts.builder import with_tools_behind
from inspector.prompts.model import Request
from inspector.tokens.passages import PassageStore

_BY_CHANCE = 0.01
_LEAST_EXPLAINED = 2  # bills


def shapes(store: PassageStore, fit: Fit) -> Iterator[tuple[Amendment, str]]:
    """The amendments to a host's rules that its bills call for, each with the words that tell the user of it."""
    call, rules = fit.readings[0].call, fit.readings[0].request.rules
    least = 1 if rules.evicts else _LEAST_EXPLAINED  # on a server of one's own, either order is as likely
    if not call.scheme.can_lose:
        return
    if call.scheme.takes_breakpoints:
        if _drops_the_long_ttl(store, fit):
            yield _with_short_writes, "its entries live no longer than the shortest TTL, whatever they ask for"
        elif _marks_only_the_end(store, fit):
            yield _with_a_mark_at_the_end, "something behind the log puts one breakpoint on each request's last block"
    elif step := _block_size(fit):
        yield (
            _with_rules(step=step, slack=min(rules.slack, step), minimum=max(rules.minimum, step)),
            f"its cache reads in blocks of {step:,} tokens",
        )
    elif len(fit.short | fit.beyond) >= least and any(map(_may_have_its_tools_behind, fit.readings)):
        amendment = _tools_behind()
        other = refit(store, fit.readings, amendment)
        if len(other.explains(fit)) >= least and other.short <= fit.short:
            yield amendment, "its host puts the tools behind the system prompt"


def _may_have_its_tools_behind(reading: Reading) -> bool:
    return bool(reading.call.prompt.tools_end) and not reading.call.prompt.is_rendered


def _block_size(fit: Fit) -> int:
    """The reads share a divisor that chance would not give them. 0 if it is the one in the rules."""
    reads = {reading.tokens.read for reading in fit.readings if reading.measured} - {0}
    step, known = math.gcd(*reads), fit.readings[0].request.rules.step
    return step if step > known and (known / step) ** (len(reads) - 1) <= _BY_CHANCE else 0


def _drops_the_long_ttl(store: PassageStore, fit: Fit) -> bool:
    """Whether the misses, and no hits, came after the shortest TTL. For bills that do not split writes by TTL."""
    entries = [item.hit.entry for item in fit.readings if item.request.number in fit.short and item.hit]
    if sum(entry.ttl.long for entry in entries) < _LEAST_EXPLAINED:
        return False
    return len(refit(store, fit.readings, _with_short_writes).explains(fit)) >= max(len(entries), _LEAST_EXPLAINED)


def _marks_only_the_end(store: PassageStore, fit: Fit) -> bool:
    """Whether the markers that the log leaves out are only on the newest block, and not on the system prompt too."""
    guessed = {one.request.number for one in fit.readings if one.call.inferred_marks} & fit.short
    if len(guessed) < _LEAST_EXPLAINED:
        return False
    return refit(store, fit.readings, _with_a_mark_at_the_end).explains(fit) >= guessed


def _with_a_mark_at_the_end(request: Request) -> Request:
    if request.prompt is None or request.prompt.asked.markers:
        return request
    prompt = request.prompt.replace(asked=request.prompt.asked._replace(top_level=""))
    return request.replace(prompt=prompt, gaps=request.gaps - {Gap.MARKERS})


def _with_short_writes(request: Request) -> Request:
    usage = request.reply.usage.replace(splits_writes=True) if request.reply.usage else None
    return request.replace(reply=request.reply.replace(usage=usage))


def _with_rules(**changes: Any) -> Amendment:
    """Each spelling of the model's name keeps its own price."""
    changed = cache(partial(replace, **changes))
    return lambda request: request.replace(rules=changed(request.rules))


def _tools_behind() -> Amendment:
    with_rules = _with_rules(tools_follow_system=True)

    def amended(request: Request) -> Request:
        prompt = with_tools_behind(request.prompt) if request.prompt and not request.continues else request.prompt
        return with_rules(request).replace(prompt=prompt)

    return amended
