"""What the caches share that write entries only at breakpoints."""

import math
from bisect import bisect_right
from dataclasses import replace
from functools import cache
from typing import ClassVar

from inspector.caches import margins
from inspector.caches.entries import Candidate, Cause, Entry, Lookup, Mark, expiry
from inspector.caches.scheme import Call, Kept, Marks, Scheme, Use
from inspector.logs.exchange import Tokens
from inspector.prompts.model import Prompt, Request
from inspector.rules.model import Rules, Ttl
from inspector.tokens.passages import PassageStore


class BreakpointCache(Scheme):
    takes_breakpoints: ClassVar[bool] = True
    bills_writes: ClassVar[bool] = True
    can_lose: ClassVar[bool] = True

    def __init__(self, store: PassageStore) -> None:
        super().__init__(store)
        self._entries: dict[int, Entry] = {}

    @classmethod
    def out_of_reach(cls, call: Call, position: int) -> tuple[Cause, ...]:
        """Why the call's breakpoints do not find an entry at this position, if they do not."""
        raise NotImplementedError

    @classmethod
    def with_unlogged_marks(cls, call: Call) -> Call:
        """Most clients mark the system prompt and the newest block."""
        prompt, rules, usage = call.prompt, call.request.rules, call.request.reply.usage
        ttl = rules.ttls[-1] if usage and usage.tokens.long_write else rules.ttl()
        positions = sorted({prompt.system_end, len(prompt.blocks)} - {0})
        return call.replace(marks=tuple(Mark(at, ttl, automatic=True) for at in positions), inferred_marks=True)

    @classmethod
    def as_billed(cls, call: Call, billed: Tokens, splits_writes: bool) -> tuple[Call, Tokens]:
        """Usage that splits its writes by TTL outranks the markers. Otherwise the markers say how it splits."""
        if not billed.write or not any([mark.ttl.long for mark in call.marks]):  # noqa: C419
            return call, billed
        ends, scale = call.prompt.ends, billed.input / call.prompt.tokens
        long_ends = [ends[mark.position] for mark in call.marks if mark.ttl.long]
        if not splits_writes:
            size = round(long_ends[-1] * scale)
            if call.marks[-1].ttl.long:
                long_write = billed.write
            else:
                long_write = size - billed.read if size >= call.request.rules.minimum else 0
            return call, billed.replace(long_write=min(max(long_write, 0), billed.write))
        if billed.long_write == billed.write or not call.marks[-1].ttl.long:
            return call, billed
        # What was read keeps the TTL that it had, so no mark in front of the write is judged.
        held = billed.read + billed.long_write
        last_long = min([0, *long_ends[:-1]], key=lambda end: abs(end * scale - held))
        short = call.request.rules.ttls[0]
        marks = [
            mark.replace(ttl=_in_place_of(short, mark.ttl)) if ends[mark.position] > last_long else mark
            for mark in call.marks
        ]
        return call.with_marks(tuple(marks)), billed

    @classmethod
    def fitted(cls, prompt: Prompt, marks: Marks, rules: Rules) -> Marks:
        """Past the limit, those go that stand closest behind another, since they protect the least."""
        if len(marks) <= rules.most_breakpoints:
            return marks
        kept = list(marks)
        while len(kept) > rules.most_breakpoints:
            ends = [0, *(prompt.ends[mark.position] for mark in kept)]
            del kept[min(range(len(kept) - 1), key=lambda index: ends[index + 1] - ends[index])]
        return tuple(kept)

    @classmethod
    def readable_end(cls, call: Call, least: float, shared: float) -> float:
        ends = call.prompt.ends
        for mark in reversed(call.written_marks):
            if least <= ends[mark.position] <= shared + 0.5:
                return ends[mark.position]
        return 0

    def look_up(self, call: Call, strict: bool) -> Lookup:
        prompt, now, entries = call.prompt, call.request.start, self._entries
        keys, blocked = prompt.keys, None
        for position in range(len(keys) - 1, 0, -1):
            if keys[position] not in entries:
                continue
            entry = entries[keys[position]]
            obstacles = entry.obstacles(now, strict)
            if obstacles and blocked:
                continue
            if not (obstacles := self.out_of_reach(call, position) + obstacles):
                return Lookup(Candidate(position, prompt.ends[position], entry), blocked)
            blocked = blocked or Candidate(position, prompt.ends[position], entry, obstacles)
        return Lookup(hit=None, blocked=blocked)

    def expect(self, call: Call, hit: Candidate | None, least: float, scale: float) -> Use:
        reach = hit.reach if hit else 0
        last = call.prompt.ends[call.marks[-1].position] if call.marks else 0
        return Use(reach, last if reach < last >= least else reach, least, scale)

    def predict(self, call: Call, hit: Candidate | None, use: Use) -> Tokens:
        reach, scale = use.reach, use.scale
        read = hit.entry.size if hit and hit.entry.exact else reach * scale
        end, long_end = fee_ends(call, use)
        written = round((end - reach) * scale) if end > reach else 0
        long_written = round((long_end - reach) * scale) if long_end > reach else 0
        total, read = round(read + (call.prompt.tokens - reach) * scale), self.rounded(read, call.request.rules)
        return Tokens(max(total, read + written, 1), read, written, long_written)

    def observe(self, call: Call, hit: Candidate | None, billed: Tokens) -> Use:
        prompt, request = call.prompt, call.request
        scale = billed.input / prompt.tokens
        reach, least = self._end_of_read(call, hit, billed), request.rules.minimum / scale
        sizes: dict[float, float] = {reach: billed.read}
        passed = reach
        if hit and not reach and not hit.entry.exact and not margins.surely_reaches(hit.reach, least):
            # The entry that it did not read was too short to have been written.
            passed, least = hit.reach, max(least, hit.reach + 1)
        marks = [mark for mark in call.marks if prompt.ends[mark.position] > passed]
        if not _reports_writes(request):
            least = min(least, reach or least)
            stored = self.expect(call, hit=None, least=least, scale=scale).stored
            return Use(reach, stored=max(stored, reach), least=least, scale=scale, billed_sizes=sizes)
        if not billed.write or not marks:
            unproven = margins.minimum_above(prompt.ends[marks[-1].position], least) if marks else least
            return Use(
                reach, stored=reach, least=min(least, reach) if reach else unproven, scale=scale, billed_sizes=sizes
            )

        plain = billed.input - billed.read - billed.write
        # Far more was billed at full price than follows the last breakpoint: the write stopped earlier.
        while len(marks) > 1 and plain > margins.most_billed((prompt.tokens - prompt.ends[marks[-1].position]) * scale):
            marks.pop()
        ends = [prompt.ends[mark.position] for mark in marks]
        if billed.long_write:
            long_ends = [end for end, mark in zip(ends, marks, strict=True) if mark.ttl.long]
            sizes |= dict.fromkeys(long_ends[-1:], billed.read + billed.long_write)
        sizes[ends[-1]] = billed.read + billed.write
        first = next(end for end in ends if end in sizes or margins.may_reach(end, least))
        return Use(reach, stored=ends[-1], least=min(least, reach or first), scale=scale, billed_sizes=sizes)

    def held_to(self, call: Call, reach: float) -> float:
        return min(reach, call.prompt.ends[call.marks[-1].position]) if call.marks else 0

    def keep(self, call: Call, lookup: Lookup, use: Use) -> None:
        request, keys, ends, entries = call.request, call.prompt.keys, call.prompt.ends, self._entries
        reach, start, number, sizes = use.reach, request.start, request.number, use.billed_sizes
        position = bisect_right(ends, reach) - 1 if reach else 0
        if position and ends[position] == reach and (source := entries.get(key := keys[position])):
            entries[key] = _refreshed(source, request, sizes.get(reach) if sizes else None)
        for mark in call.written_marks:
            if not use.least <= (end := ends[at := mark.position]) <= use.stored:
                continue
            entry = entries.get(key := keys[at])
            if end > reach:
                ready = call.ready
                if entry and entry.ready < ready and Cause.RACED in entry.obstacles(start, strict=False):
                    ready = entry.ready
            elif entry and at == position:
                continue
            elif entry and ((start or 0) <= entry.expires or Cause.EXPIRED not in entry.obstacles(start, strict=False)):
                entries[key] = _refreshed(entry, request, billed_size=None)
                continue
            else:
                ready = 0
            billed, ttl = sizes.get(end) if sizes else None, mark.ttl
            size, expires = billed or end * use.scale, expiry(start, ttl.seconds)
            entries[key] = Entry(
                size=size,
                exact=billed is not None,
                writer=number,
                user=number,
                used_at=start,
                ttl=ttl,
                expires=expires,
                ready=ready,
            )

    def kept(self, call: Call, lookup: Lookup, use: Use) -> Kept:
        keys, ends, kept = call.prompt.keys, call.prompt.ends, []
        for mark in call.written_marks:
            if use.least <= ends[mark.position] <= use.stored:
                kept.append((mark.position, self._entries[keys[mark.position]]))
        return tuple(kept)

    def _end_of_read(self, call: Call, hit: Candidate | None, billed: Tokens) -> float:
        prompt, read = call.prompt, billed.read
        if not read:
            return 0
        if hit and hit.entry.exact and abs(hit.entry.size - read) <= margins.SAME_BILL:
            return hit.reach
        if hit and margins.may_reach(read, call.request.rules.most_cached):
            return hit.reach
        keys, scale = prompt.keys, billed.input / prompt.tokens
        unsized = {mark.position for mark in call.marks}
        for position in range(len(keys) - 1, 0, -1):
            if (entry := self._entries.get(keys[position])) is None:
                continue
            if not entry.exact:
                unsized.add(position)
            elif abs(entry.size - read) <= margins.SAME_BILL:
                return prompt.ends[position]
            else:
                unsized.discard(position)
        by_distance = sorted(unsized, key=lambda position: abs(prompt.ends[position] * scale - read))
        # An estimate alone does not overrule the entry that the rules expect.
        likeliest = by_distance[:1]
        if hit and hit.position in unsized:
            likeliest.insert(0, hit.position)
        for position in likeliest:
            guess = prompt.ends[position] * scale
            if abs(guess - read) <= margins.margin((guess + read) / 2, billed.input, bool(prompt.tools_end)):
                return prompt.ends[position]
        if hit is None or not hit.entry.exact:
            return read / scale
        size = hit.entry.size
        if read <= size or billed.input <= size:
            return hit.reach * min(read / size, 1)
        return hit.reach + (prompt.tokens - hit.reach) * (read - size) / (billed.input - size)


def fee_ends(call: Call, use: Use) -> tuple[float, float]:
    """Where the tokens that pay a write fee end, and those that pay the longer TTL's."""
    written = 0.0
    for mark in reversed(call.marks):
        ttl = mark.ttl
        if written and not ttl.long:
            continue
        if use.least <= (end := call.prompt.ends[mark.position]) <= use.stored and ttl.write_rate > 1:
            if ttl.long:
                return written or end, end
            written = end
    return written, 0.0


@cache
def _in_place_of(short: Ttl, asked: Ttl) -> Ttl:
    return replace(short, instead_of=asked.name) if asked.long else asked


def _reports_writes(request: Request) -> bool:
    usage = request.reply.usage
    return usage is not None and usage.reports_writes and request.rules.ttl().write_rate > 1


def _refreshed(entry: Entry, request: Request, billed_size: float | None) -> Entry:
    start, ttl = request.start, entry.ttl
    if start is None:
        expires = math.inf
    elif ttl.long and (extension := request.rules.read_extends_by):
        expires = max(start + extension, 0 if entry.used_at is None else entry.expires)
    else:
        expires = start + ttl.seconds
    return Entry(
        size=entry.size if billed_size is None else billed_size,
        exact=entry.exact or billed_size is not None,
        writer=entry.writer,
        user=request.number,
        used_at=start,
        ttl=ttl,
        expires=expires,
        ready=0,
    )
