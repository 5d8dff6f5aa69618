"""The one replay: calls go through a model of each one's cache, in order of start.

A call as it was sent is held to its bill. A call with a fix applied is held to its precedent: what became of the
same request as it was sent. With no fix applied, both give the same tokens.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from inspector.basics.value import Thing
from inspector.caches.bills import usable_bill
from inspector.caches.entries import Candidate
from inspector.caches.reading import Reading, Ruler
from inspector.caches.scheme import Call, Scheme, Use
from inspector.caches.schemes.breakpoints import fee_ends
from inspector.caches.sizing import Sizer
from inspector.logs.exchange import Tokens
from inspector.tokens.close_counter import CloseCounter
from inspector.tokens.passages import PassageStore

_NOTHING = Tokens(0)


class Precedent(Thing):
    """What the log shows beyond the rules, which no fix can claim or undo. Places are in estimated tokens."""

    reading: Reading
    least_read: float  # it was warmed by traffic that is not being replayed
    most_read: float  # the bill denied it more
    most_stored: float
    fee_ends: tuple[float, float]
    known_ruler: Ruler | None = None

    def ruler(self) -> Ruler:
        self.known_ruler = self.known_ruler or self.reading.ruler()
        return self.known_ruler


def precedent(reading: Reading, replayed: Collection[int]) -> Precedent:
    """`replayed` holds the numbers of the requests that will be replayed with it."""
    call, use, source = reading.call, reading.use, reading.source
    is_own = source is not None and source.writer in replayed and source.user in replayed
    last = call.prompt.ends[call.marks[-1].position] if call.marks else 0
    return Precedent(
        reading,
        least_read=0 if is_own else use.reach,
        most_read=use.reach if reading.unread or reading.was_evicted else math.inf,
        most_stored=use.stored if use.stored < last >= use.least else math.inf,
        fee_ends=fee_ends(call, use),
    )


def replay(
    store: PassageStore,
    calls: Iterable[Call],
    precedents: Mapping[int, Precedent] | None = None,
    counter: CloseCounter | None = None,
    on_step: Callable[[], None] | None = None,
) -> Iterator[Reading]:
    caches: dict[type[Scheme], Scheme] = {}
    sizer = Sizer(counter)
    for call in calls:
        cache = caches.get(call.scheme)
        if cache is None:
            cache = caches[call.scheme] = call.scheme(store)
        if precedents is None:
            yield _held_to_its_bill(cache, sizer, call)
        else:
            yield _held_to_its_precedent(cache, call, precedents[call.request.number])
        if on_step:
            on_step()


def repriced(calls: Iterable[Call], precedents: Mapping[int, Precedent]) -> Iterator[Reading]:
    """What the replay gives for calls that are known to read and store the same as their precedents."""
    for call in calls:
        known = precedents[call.request.number]
        before = known.reading
        tokens = _rebilled(call, before.use, known)
        yield Reading(call, before.use, tokens, predicted=tokens, hit=before.hit, blocked=before.blocked)


def _held_to_its_bill(cache: Scheme, sizer: Sizer, call: Call) -> Reading:
    request, usage = call.request, call.request.reply.usage
    scale = sizer.scale(call) if request.prompt else 1.0
    least = request.rules.minimum / scale
    if request.failed:
        return Reading(call, Use(0, 0, least, scale), _NOTHING, Tokens(round(call.prompt.tokens * scale)))
    lookup = cache.look_up(call, strict=False)
    use = cache.expect(call, lookup.hit, least, scale)
    tokens = predicted = cache.predict(call, lookup.hit, use)
    if request.prompt is None:
        tokens, predicted = usage.tokens if usage else _NOTHING, _NOTHING
    if usage is None:
        cache.keep(call, lookup, use)
        return Reading(
            call=call,
            use=use,
            tokens=tokens,
            predicted=predicted,
            hit=lookup.hit,
            blocked=lookup.blocked,
            kept=cache.kept(call, lookup, use),
        )

    billed, doubt = usable_bill(call, scale)
    strict = False
    if billed:
        if not call.marks and (billed.read or billed.write):
            call = call.scheme.with_unlogged_marks(call)
            lookup = cache.look_up(call, strict=False)
        call, billed = call.scheme.as_billed(call, billed, usage.splits_writes)
        use = cache.observe(call, lookup.hit, billed)
        if strict := _has_lapsed(call, lookup.hit, use):
            lookup = cache.look_up(call, strict=True)
            use = cache.observe(call, lookup.hit, billed)
    if usage.reports_reads:
        tokens = billed if billed and not doubt else usage.tokens
    elif request.prompt and not (usage.leaves_out_cache and call.scheme.bills_writes and call.marks):
        tokens = _resized(predicted, usage.tokens.input)
    if request.prompt and call.complete and not doubt and tokens.input == usage.tokens.input:
        sizer.learn(request, call.prompt, tokens.input)
    measured = usage.reports_reads and doubt is None
    cache.keep(call, lookup, use)
    kept = cache.kept(call, lookup, use)
    return Reading(call, use, tokens, predicted, lookup.hit, lookup.blocked, kept, measured, doubt, strict)


def _held_to_its_precedent(cache: Scheme, call: Call, known: Precedent) -> Reading:
    lookup = cache.look_up(call, known.reading.strict)
    hit, before = lookup.hit, known.reading.use
    use = cache.expect(call, hit, before.least, before.scale)
    reach = hit.reach if hit and (hit.reach >= use.least or hit.reach == before.reach) else 0
    if known.least_read:
        reach = max(reach, cache.held_to(call, known.least_read))
    if reach > known.most_read:
        reach = known.most_read
    if reach != use.reach or known.most_stored < use.stored:
        use = Use(reach, max(min(use.stored, known.most_stored), reach), use.least, use.scale)
    tokens = _rebilled(call, use, known)
    cache.keep(call, lookup, use)
    return Reading(call, use, tokens, predicted=tokens, hit=hit, blocked=lookup.blocked)


def _rebilled(call: Call, use: Use, known: Precedent) -> Tokens:
    """Sizes come from the precedent's, so that an error in the estimates is no saving."""
    before, reach, fees = known.reading, use.reach, fee_ends(call, use)
    reads_as_much, is_as_long = reach == before.use.reach, call.prompt.tokens == before.call.prompt.tokens
    if reads_as_much and is_as_long and (fees == known.fee_ends or (fees[0] <= reach and not before.tokens.write)):
        return before.tokens
    ruler = known.ruler()
    read = before.tokens.read if reads_as_much else call.scheme.rounded(ruler.tokens_at(reach), call.request.rules)
    (fee_end, long_fee_end), write, long_write = fees, 0, 0
    is_free = not before.tokens.write and known.fee_ends[0] > before.use.reach  # this host does not bill the fee
    if fee_end > reach and not is_free:
        write = max(round(ruler.tokens_at(fee_end)) - read, 0)
        if long_fee_end > reach:
            long_write = write if long_fee_end == fee_end else max(round(ruler.tokens_at(long_fee_end)) - read, 0)
    total = before.tokens.input if is_as_long else round(ruler.tokens_at(call.prompt.tokens))
    return Tokens(total if total > read + write else read + write, read, write, long_write)


def _has_lapsed(call: Call, hit: Candidate | None, use: Use) -> bool:
    start = call.request.start
    return hit is not None and use.reach < hit.reach >= use.least and start is not None and start > hit.entry.expires


def _resized(predicted: Tokens, total: int) -> Tokens:
    """Scales a prediction to the billed input, for usage that gives the input but says nothing about the cache."""
    counts = predicted.read, predicted.write, predicted.long_write
    return Tokens(total, *(count * total // predicted.input for count in counts))
