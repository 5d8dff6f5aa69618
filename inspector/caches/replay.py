"""Runs requests, in order of start, through a model of each one's cache."""

import dataclasses

from inspector.caches.billing import locate_read, usable_bill, written_marks
from inspector.caches.breakpoints import BreakpointCache
from inspector.caches.entries import Entry, expiry, forecast, valid_marks
from inspector.caches.prefix import PrefixCache, rounded_read
from inspector.caches.reading import Reading
from inspector.caches.sizing import Sizer
from inspector.caches.stored import StoredContent
from inspector.logs.exchange import Doubt, Gap, Tokens
from inspector.prompts.model import Link, Mark, Prompt, Request
from inspector.tokens.claude_counter import ClaudeCounter
from inspector.tokens.passages import PassageStore

_NOTHING = Tokens(0)
_DOUBTFUL_MINIMUM = 2  # a model has been seen to need twice its documented minimum


class Replay:
    def __init__(self, store: PassageStore, counter: ClaudeCounter | None) -> None:
        self._breakpoints = BreakpointCache()
        self._prefixes = PrefixCache(store, lenient=True)
        self._stored = StoredContent(store)
        self._sizer = Sizer(counter)

    def copy(self) -> "Replay":
        twin = object.__new__(Replay)
        twin.__dict__ = {name: part.copy() for name, part in self.__dict__.items()}
        return twin

    def step(self, request: Request) -> Reading:
        prompt, usage = request.prompt, request.reply.usage
        if prompt is None:
            return Reading(
                request, None, _NOTHING, usage.tokens if usage else _NOTHING, doubt=usage.doubt if usage else None
            )
        complete = True
        if request.continues:
            prompt, complete = self._stored.rebuild(request, prompt, request.continues)
        scale = self._sizer.scale(request, prompt)
        if request.failed:
            return Reading(request, prompt, Tokens(round(prompt.tokens * scale)), _NOTHING, scale)

        billed, doubt = usable_bill(request, prompt, scale) if usage else (None, None)
        if request.stores_for:
            reading = _creation(request, prompt, scale)
        elif request.continues and request.continues.path == "cachedContent":
            reading = self._explicit_read(request, prompt, request.continues, scale)
        elif request.rules.has_breakpoints:
            reading = self._at_breakpoints(request, prompt, scale, billed)
        else:
            reading = self._by_prefix(request, prompt, scale, billed)
        reading.doubt, reading.complete = doubt, complete
        if billed and doubt == Doubt.INCLUSIVE:
            reading.tokens, reading.measured = billed, True
        elif usage and usage.reports_reads:
            reading.tokens, reading.measured = usage.tokens, doubt is None
        elif usage and not (request.rules.scheme == "markers" and prompt.marks):  # Claude's count leaves out the cache
            reading.tokens = _resized(reading.predicted, usage.tokens.input)
        if usage and complete and not doubt and reading.tokens.input == usage.tokens.input:
            self._sizer.learn(request, prompt, usage.tokens.input)
        self._stored.keep(request, prompt, complete)
        return reading

    def _at_breakpoints(self, request: Request, prompt: Prompt, scale: float, billed: Tokens | None) -> Reading:
        cache, rules, keys = self._breakpoints, request.rules, prompt.keys()
        inferred = Gap.MARKERS in request.gaps and rules.scheme == "markers"
        if inferred:
            prompt = _with_usual_marks(request, prompt)
        hit, blocked = cache.look_up(request, prompt, prompt.marks, keys)
        marks = valid_marks(prompt, prompt.marks, rules.minimum / scale)
        if hit:
            size = hit.entry.size if hit.entry.exact else hit.reach * scale
            predicted = forecast(prompt, marks, hit.reach, size, scale)
        else:
            predicted = forecast(prompt, marks, 0, 0, scale)
        reading = Reading(request, prompt, predicted, predicted, scale, blocked=blocked)

        if billed is None:
            position, reach, read = (hit.position, hit.reach, predicted.read) if hit else (0, 0, 0)
            written = [(mark, prompt.ends[mark.position] * scale, False) for mark in marks if mark.position > position]
        else:
            if not prompt.marks and (billed.read or billed.write):  # a gateway added markers
                reading.prompt = prompt = _with_usual_marks(request, prompt)
                inferred = True
                hit, reading.blocked = cache.look_up(request, prompt, prompt.marks, keys)
            reading.scale = scale = billed.input / prompt.tokens
            marks = valid_marks(prompt, prompt.marks, rules.minimum / scale)
            position, reach = locate_read(prompt, keys, cache.entries, hit, billed)
            read = billed.read
            reading.unread = hit if hit and hit.reach > reach else None
            if request.reply.usage and request.reply.usage.reports_writes and rules.ttl().write_rate > 1:
                written = written_marks(prompt, reach, billed, rules.minimum)
                marks = _marks_after_bill(prompt, marks, written, reach, rules.minimum / scale)
            else:
                written = [(m, prompt.ends[m.position] * scale, False) for m in marks if m.position > position]

        for mark in marks:
            if mark.position < position or (mark.position == position and reach > prompt.ends[position]):
                cache.write(request, keys[mark.position], mark, prompt.ends[mark.position] * scale, False, True)
        if read:
            reading.source = self._note_read(request, prompt, keys, position, reach, read, billed is not None)
        for mark, size, exact in written:
            cache.write(request, keys[mark.position], mark, size, exact, was_read=False)
        reading.kept = tuple(
            [(mark.position, entry) for mark in marks if (entry := cache.entries.get(keys[mark.position]))]
        )
        reading.reach, reading.inferred_marks = reach, inferred
        reading.cacheable_from = marks[0].position if marks else len(keys)
        reading.stored_to = written[-1][0].position if written else position
        return reading

    def _note_read(
        self, request: Request, prompt: Prompt, keys: list[int], position: int, reach: float, read: int, billed: bool
    ) -> Entry | None:
        """Refreshes the entry that was read, and returns it if the log holds its writer."""
        cache, key = self._breakpoints, keys[position]
        if reach != prompt.ends[position]:
            return None
        entry = cache.entries.get(key)
        if entry is not None:
            cache.refresh(request, key, entry, read, billed or entry.exact)
        elif mark := next((mark for mark in prompt.marks if mark.position == position), None):
            cache.write(request, key, mark, read, billed, was_read=True)
        return entry

    def _by_prefix(self, request: Request, prompt: Prompt, scale: float, billed: Tokens | None) -> Reading:
        rules, keys = request.rules, prompt.keys()
        if not prompt.marks:
            predicted = Tokens(round(prompt.tokens * scale))
            return Reading(request, prompt, predicted, predicted, scale, cacheable_from=len(keys))
        matched, blocked = found = self._prefixes.look_up(request, prompt, keys)
        hit = self._prefixes.whole_unit(request, prompt, keys, matched) if matched and rules.whole_units else matched
        total = max(round(prompt.tokens * scale), 1)
        held = hit.reach * (hit.entry.size if hit.entry.exact else scale) + rules.request_tokens if hit else 0
        predicted = Tokens(total, rounded_read(min(held, total - 1), rules))
        reading = Reading(request, prompt, predicted, predicted, scale, first_sighting=hit is not matched)
        if billed:
            reading.scale = scale = billed.input / prompt.tokens
        read = billed.read if billed else predicted.read
        reading.reach = min(read / scale, prompt.tokens)
        if hit and read:
            reading.source = hit.entry
            if read >= held - rules.step:
                reading.reach = max(reading.reach, hit.reach)
        if hit and billed and predicted.read and read < predicted.read:
            reading.unread = hit
        if blocked and blocked.reach * scale >= rules.minimum:
            reading.blocked = blocked
        self._prefixes.store(request, prompt, keys, prompt.marks[-1].ttl, found, scale)
        reading.cacheable_from = 0 if prompt.tokens * scale >= rules.minimum else len(keys)
        reading.stored_to = len(prompt.blocks)
        return reading

    def _explicit_read(self, request: Request, prompt: Prompt, link: Link, scale: float) -> Reading:
        creator = self._stored.parent(request, link)
        own = request.prompt.tokens if request.prompt else 0
        reach = prompt.tokens - own
        position = len(prompt.blocks) - len(request.prompt.blocks if request.prompt else ())
        ttl = request.rules.ttl()
        source, size = None, reach * scale
        if creator and creator.stores_for:
            size = creator.reply.usage.tokens.input if creator.reply.usage else size
            ttl = dataclasses.replace(ttl, name="explicit", seconds=creator.stores_for, at_most=creator.stores_for)
            expires = creator.reply.expires or expiry(creator, creator.stores_for)
            source = Entry(size, True, creator, creator, ttl, expires, 0)
        # The API refuses a cache that has expired, so a request that succeeded has read it.
        predicted = Tokens(max(round(size + own * scale), 1), round(size))
        prompt = dataclasses.replace(prompt, marks=(Mark(position, ttl),))
        return Reading(request, prompt, predicted, predicted, scale, reach, source, stored_to=position)


def _creation(request: Request, prompt: Prompt, scale: float) -> Reading:
    size, seconds = round(prompt.tokens * scale), request.stores_for or 0
    ttl = dataclasses.replace(request.rules.ttl(), name="explicit", seconds=seconds, at_most=seconds)
    prompt = dataclasses.replace(prompt, marks=(Mark(len(prompt.blocks), ttl),) if prompt.blocks else ())
    predicted = Tokens(size, write=size)
    return Reading(request, prompt, predicted, predicted, scale, stored_to=len(prompt.blocks))


def _with_usual_marks(request: Request, prompt: Prompt) -> Prompt:
    """Most clients mark the system prompt and the newest block."""
    usage = request.reply.usage
    ttl = request.rules.ttls[-1] if usage and usage.tokens.long_write else request.rules.ttl()
    positions = sorted({prompt.system_end, len(prompt.blocks)} - {0})
    return dataclasses.replace(prompt, marks=tuple(Mark(position, ttl, automatic=True) for position in positions))


def _marks_after_bill(
    prompt: Prompt, marks: tuple[Mark, ...], written: list[tuple[Mark, float, bool]], reach: float, least: float
) -> tuple[Mark, ...]:
    """The breakpoints that were long enough. The bill outranks an estimate either way."""
    if not written and not reach:
        return valid_marks(prompt, marks, _DOUBTFUL_MINIMUM * least)
    return valid_marks(prompt, prompt.marks, min(least, reach or prompt.ends[written[0][0].position]))


def _resized(predicted: Tokens, total: int) -> Tokens:
    """For usage that gives the input but is silent about the cache."""
    read, write, long_write = (count * total // predicted.input for count in predicted[1:])
    return Tokens(total, read, write, long_write)
