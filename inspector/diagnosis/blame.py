"""Gives each token that a request lost to what kept it from being read.

A token is lost if the baseline had it and it stands behind the read. Each blocker claims a span of the prompt. The
claims are heard in order, and a token goes to the first that covers it.
"""

import math
from bisect import bisect_left
from collections.abc import Container, Iterator
from itertools import pairwise

from inspector.basics.value import Value
from inspector.caches.entries import Candidate, Cause
from inspector.caches.margins import FULL_HIT, LEAST_LOSS, SAME_BILL, SAME_PLACE, error_in
from inspector.caches.reading import Reading
from inspector.diagnosis.baselines import Baseline
from inspector.diagnosis.reported import reported
from inspector.diagnosis.verdict import ANYWHERE, OWN_START, Blocker, Difference, SharedEnd, Site, Spot
from inspector.families.family import Family
from inspector.families.sharing import Per
from inspector.prompts.settings import SettingChange, changed_settings

TokenRange = tuple[float, float]
_NEED_LOGGED_MARKERS = (Cause.NO_BREAKPOINT, Cause.LOOKBACK)


class Claim(Value, frozen=True):
    blocker: Blocker
    start: float
    end: float


def read_through(family: Family, reading: Reading, baseline: Baseline) -> set[Site]:
    """The sites at which a turn differs from the one before, although its bill shows that it read that turn's entry.

    A longer read proves nothing, since a request that is not in the log may have written it.
    """
    reach, earlier, rules = reading.use.reach, baseline.reading, reading.request.rules
    if not (reading.measured and earlier.measured) or reading.request.number not in family.turns:
        return set()
    left = earlier.call.scheme.left_in_the_cache(earlier.tokens)
    is_its_entry = -SAME_BILL <= left - reading.tokens.read <= rules.step + SAME_BILL
    if not is_its_entry or (reading.hit and reading.hit.reach + LEAST_LOSS >= reach):
        return set()
    return {one.site for one in baseline.comparison.differences if one.start + error_in(one.start) < reach}


def blame(
    family: Family, reading: Reading, baseline: Baseline, habit: Blocker | None, harmless: Container[Site]
) -> list[Blocker]:
    """`habit` is what the host's bills show to be behind a read that falls short of the rules.

    At the `harmless` sites, the cache has read through a difference.
    """
    reach, lost = reading.use.reach, []
    for one in baseline.comparison.held:
        if one.start < one.end > reach:
            lost.append((max(one.start, reach), one.end))
    if not lost or _size(lost, 0, math.inf) * reading.use.scale < LEAST_LOSS:
        return []
    shares: dict[tuple[Cause, Site], tuple[Blocker, float]] = {}
    left, size = lost, reading.ruler().tokens_at
    for claim in _Case(family, reading, baseline, lost, harmless).claims(habit):
        blocker, start, end = claim.blocker, claim.start, claim.end
        taken, left = _parted(left, start, end)
        if taken or _size(lost, start, end) >= LEAST_LOSS:
            first, tokens = shares.get(key := (blocker.cause, blocker.site), (blocker, 0.0))
            shares[key] = first, tokens + sum([size(high) - size(low) for low, high in taken])
    estimate = sum([tokens for _, tokens in shares.values()])
    total = _within_the_bills(reading, baseline, estimate)
    if total < LEAST_LOSS or (not reading.tokens.read and total < reading.request.rules.minimum):
        return []
    blockers, counted, given = [], 0.0, 0
    for blocker, tokens in shares.values():
        counted += tokens
        share = round(total * counted / estimate) - given
        blockers.append(blocker.replace(tokens=share))
        given += share
    return blockers


def setting_blocker(change: SettingChange) -> Blocker:
    cause = Cause.REROUTED if change.setting.row and change.setting.row.routes else Cause.SETTING_CHANGED
    return Blocker(cause, Site(Spot.SETTING, change.name), setting=change)


def _within_the_bills(reading: Reading, baseline: Baseline, estimate: float) -> int:
    """Two bills outrank the estimates."""
    tokens, earlier, comparison = reading.tokens, baseline.reading, baseline.comparison
    if (
        estimate
        and reading.measured
        and earlier.measured
        and reading.request.rules.cache == earlier.request.rules.cache
    ):
        held = earlier.tokens.input - tokens.read
        read_an_entry = reading.source is not None and reading.source.exact and reading.call.scheme.bills_writes
        outran_the_rules = reading.use.reach > (reading.hit.reach if reading.hit else 0)
        is_only_rounded = outran_the_rules and held <= reading.request.rules.slack
        if not read_an_entry and (is_only_rounded or tokens.read >= FULL_HIT * earlier.tokens.input):
            return 0
        is_whole = not comparison.differences and comparison.held[-1].old_end >= earlier.call.prompt.ends[-1]
        if is_whole or (tokens.read and not read_an_entry):
            estimate = held if is_whole and estimate > held / 2 else min(estimate, held)
    return round(min(estimate, tokens.input - tokens.read))


def _parted(spans: list[TokenRange], start: float, end: float) -> tuple[list[TokenRange], list[TokenRange]]:
    """What lies between the two places, and what does not."""
    inside, outside = [], []
    for low, high in spans:
        if low >= end or high <= start:
            outside.append((low, high))
            continue
        if low < start:
            outside.append((low, start))
            low = start
        if end < high:
            outside.append((end, high))
            high = end
        inside.append((low, high))
    return inside, outside


def _size(spans: list[TokenRange], start: float, end: float) -> float:
    size = 0.0
    for low, high in spans:
        if low < end and high > start:
            size += (high if high < end else end) - (low if low > start else start)
    return size


class _Case:
    def __init__(
        self, family: Family, reading: Reading, baseline: Baseline, lost: list[TokenRange], harmless: Container[Site]
    ) -> None:
        self._harmless = harmless
        self._family, self._reading, self._baseline, self._lost = family, reading, baseline, lost
        self._turn = family.turns.get(reading.request.number)
        earlier, held = baseline.reading, baseline.comparison.held
        settings, old_settings = reading.call.prompt.settings, earlier.call.prompt.settings
        self._settings = [] if settings is old_settings else changed_settings(old_settings, settings)
        cached = self._readable(max([span.old_end for span in held]))
        # Up to here the request would have read the baseline's entries, had the two been the same.
        self._covered = max(
            [one.end - max(one.old_end - cached, 0) for one in held if one.old_end - (one.end - one.start) <= cached],
            default=0,
        )
        self._in_the_way = [item for item in baseline.comparison.differences if self._stands_in_the_way(item)]

    def claims(self, habit: Blocker | None) -> Iterator[Claim]:
        reading, covered = self._reading, self._covered
        prompt, reach = reading.call.prompt, reading.use.reach
        settings = [
            Claim(setting_blocker(change), prompt.ends[prompt.section_start(change.section)], math.inf)
            for change in self._settings
        ]
        differences = self._in_the_way
        first = differences[0].start if differences else math.inf
        expiry = list(self._expiry())

        if reading.call.is_disabled:
            yield Claim(Blocker(Cause.DISABLED), 0, math.inf)
            yield from (Claim(self._changed(item), 0, math.inf) for item in differences)
            return
        if unread := reading.unread:
            yield Claim(self._why_unread(habit).replace(entry=unread), reach, unread.reach)
        # An old entry for this very prefix is beside the point if the baseline's would have served but for a change.
        blocked = None if self._has_a_live_turn(expiry) else reading.blocked
        if blocked and (
            blocked.reach <= min([first, *(claim.start for claim in settings)]) or self._holds_all(blocked)
        ):
            for cause in blocked.obstacles:
                yield from self._judged(
                    Blocker(cause, entry=blocked, shared_end=self._end(blocked.reach)), 0, blocked.reach
                )
        yield from (claim.replace(end=covered) for claim in settings + expiry)
        yield from self._unmarked(first)
        borders = [0, *(item.start for item in differences[1:]), math.inf]
        for item, (start, end) in zip(differences, pairwise(borders), strict=False):
            yield Claim(self._changed(item), start, end)
        # One with little behind it takes nothing here, but would lose tokens by itself.
        yield from (Claim(self._changed(item), 0, math.inf) for item in differences)
        if not differences and not settings:
            # The cache read through every difference from another entry, but this request's own lay behind one.
            for item in [one for one in self._baseline.comparison.differences if one.start < reach][-1:]:
                yield Claim(self._changed(item), 0, covered)
        yield from self._unmarked(math.inf)
        yield from settings + expiry
        yield from self._race()
        if reading.measured and self._baseline.reading.was_denied_a_write:
            yield Claim(Blocker(Cause.UNEXPLAINED), self._baseline.reading.use.stored, covered)

    def _has_a_live_turn(self, expiry: list[Claim]) -> bool:
        """While the previous turn's entry lives, it is no matter that one from before that has expired."""
        blocked = self._reading.blocked
        if not self._turn or expiry or blocked is None or Cause.EXPIRED not in blocked.obstacles:
            return False
        return (blocked.entry.used_at or 0) < (self._baseline.reading.request.start or 0)

    def _readable(self, shared: float) -> float:
        earlier = self._baseline.reading
        return earlier.call.scheme.readable_end(earlier.call, earlier.use.least, shared)

    def _holds_all(self, blocked: Candidate) -> bool:
        return _size(self._lost, blocked.reach, self._covered) < LEAST_LOSS

    def _stands_in_the_way(self, difference: Difference) -> bool:
        reach = self._reading.use.reach
        if reach >= (difference.end if difference.end > difference.start else difference.start + LEAST_LOSS):
            return False
        if _size(self._lost, difference.start, math.inf) >= LEAST_LOSS:
            return True
        # Little stands behind it, but so does the breakpoint of all that is in front of it.
        held, start = self._baseline.comparison.held, difference.start + SAME_PLACE
        old_start = max([span.old_end for span in held if span.start < span.end <= start], default=0)
        slack = 0 if difference.start in self._reading.call.prompt.ends else 1  # a token, inside a block
        unreadable = old_start - self._readable(old_start - slack)
        return difference.start < self._covered + slack and unreadable >= LEAST_LOSS

    def _changed(self, difference: Difference) -> Blocker:
        site = difference.site
        if site in self._harmless:
            now, earlier = self._reading.request.start, self._baseline.reading.request
            has_lapsed = now and earlier.start and now - earlier.start > earlier.rules.ttl().seconds
            return Blocker(Cause.EXPIRED if has_lapsed else Cause.UNEXPLAINED)
        if self._turn and self._turn.compacted:
            varies_anyway = site.spot == Spot.SLOT and self._family.template.slots[int(site.name)] == Per.REQUEST
            if not varies_anyway and site.spot != Spot.TOOL_ORDER:
                return Blocker(Cause.COMPACTED)
        if not self._turn and self._family.client and difference.blocks.start >= self._reading.call.prompt.system_end:
            site = OWN_START
        return Blocker(Cause.CHANGED, site, difference=difference)

    def _why_unread(self, habit: Blocker | None) -> Blocker:
        if self._turn and self._turn.compacted:
            return Blocker(Cause.COMPACTED)
        return reported(self._reading.request.reply) or habit or Blocker(Cause.UNEXPLAINED)

    def _unmarked(self, end: float) -> Iterator[Claim]:
        if self._reading.call.scheme.takes_breakpoints and _size(self._lost, self._covered, end) >= LEAST_LOSS:
            site = Site(Spot.GROWING_BLOCK) if self._turn and self._turn.in_one_block else ANYWHERE
            shared_end = self._end(min(end, self._lost[-1][1]))
            yield from self._judged(Blocker(Cause.NO_BREAKPOINT, site, shared_end=shared_end), self._covered, end)

    def _end(self, place: float) -> SharedEnd:
        ends = self._reading.call.prompt.ends
        position = min(max(bisect_left(ends, place), 1), len(ends) - 1)
        if position > 1 and place < ends[position] and place - ends[position - 1] < LEAST_LOSS:
            return SharedEnd(position - 2, inside=False)
        return SharedEnd(position - 1, inside=place < ends[position])

    def _judged(self, blocker: Blocker, start: float, end: float) -> Iterator[Claim]:
        """Breakpoints that the log does not show cannot be blamed."""
        is_guess = self._reading.call.inferred_marks or self._baseline.reading.call.inferred_marks
        if not is_guess or blocker.cause not in _NEED_LOGGED_MARKERS:
            yield Claim(blocker, start, end)
        elif not self._in_the_way:
            yield Claim(Blocker(Cause.UNEXPLAINED), start, end)

    def _expiry(self) -> Iterator[Claim]:
        """Other conversations of the family keep its tools and its system prompt alive."""
        prompt, earlier = self._reading.call.prompt, self._baseline.reading
        system_end = prompt.ends[prompt.system_end]
        for user, start, end in ((self._baseline.latest or earlier, 0, system_end), (earlier, system_end, math.inf)):
            now, then, marks = self._reading.request.start, user.request.start, user.call.marks
            if now is None or then is None:
                continue
            alive = [mark.position for mark in marks if now - then <= mark.ttl.at_most]
            if len(alive) < len(marks) or (not marks and now - then > user.request.rules.ttl().at_most):
                yield Claim(Blocker(Cause.EXPIRED), max(start, user.call.prompt.ends[max(alive, default=0)]), end)

    def _race(self) -> Iterator[Claim]:
        earlier, now = self._baseline.reading, self._reading.request.start
        if now is not None and now < earlier.call.ready:
            # With no breakpoint at all nothing was written, but one would not have been ready either.
            end = min(earlier.use.stored, self._covered) if earlier.call.marks else math.inf
            yield Claim(Blocker(Cause.RACED), earlier.use.reach, end)
