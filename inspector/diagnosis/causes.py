"""Gives each stretch of a request's lost tokens to what kept it from being read."""

from inspector.caches.entries import NEAR_MINIMUM, Cause, Found
from inspector.caches.reading import Reading
from inspector.diagnosis.overlap import Overlap
from inspector.diagnosis.verdict import ESTIMATE_ERROR, LEAST_LOSS, NO_LOSS, Loss, Verdict
from inspector.logs.exchange import Gap
from inspector.prompts.model import Prompt
from inspector.prompts.settings import UPSTREAM, SettingChange, changed_settings

_ORDER = tuple(Cause)
_NEED_LOGGED_MARKERS = (Cause.NO_BREAKPOINT, Cause.LOOKBACK)


class Blame:
    """Walks on from the end of the read: over an entry that the bill denied, one that was blocked, then the rest."""

    def __init__(self, reading: Reading, prompt: Prompt, baseline: Verdict, earlier: Prompt, overlap: Overlap) -> None:
        self._reading = reading
        self._prompt = prompt
        self._baseline = baseline
        self._earlier = earlier
        self._overlap = overlap
        same = prompt.settings is earlier.settings
        self._settings = [] if same else changed_settings(earlier.settings, prompt.settings)

    def share_out(self, lost: int, changed: bool) -> Loss:
        reading, overlap = self._reading, self._overlap
        shares: dict[Cause, int] = {}
        setting, entry, given = None, None, 0
        invalidating = self._invalidating()

        if reading.unread and (cause := self._why_unread(reading.unread)):
            given = self._lost_up_to(reading.unread, lost, changed)
            if given and cause == Cause.UNEXPLAINED and self._settings:
                setting = self._settings[0]
                cause = _setting_cause(setting)
            if given:
                shares[cause], entry = given, reading.unread

        blocked = reading.blocked
        # Behind a change, an old entry for this prefix is beside the point unless it held all that was lost.
        if blocked and (blocked.reach >= overlap.total - LEAST_LOSS or not (changed or invalidating)):
            share = self._lost_up_to(blocked, lost, changed) - given
            if share > 0:
                self._give(shares, blocked.obstacles, share)
                given, entry = given + share, blocked

        if given < lost:
            causes = [Cause.CHANGED] if changed else []
            if invalidating and (changed or self._cached_behind(invalidating)):
                setting = invalidating
                causes.append(_setting_cause(invalidating))
            if causes:
                causes += self._hidden_causes()
            elif (cause := self._why_no_entry()) == Cause.NO_BREAKPOINT and self._outlasted_the_ttl():
                causes = [cause, Cause.EXPIRED]
            else:
                causes = [cause]
            self._give(shares, tuple(causes), lost - given)

        if not reading.measured:  # only a bill can contradict the rules
            shares.pop(Cause.UNEXPLAINED, None)
        if not any(shares.values()):
            return NO_LOSS
        ordered = shares if len(shares) == 1 else {cause: shares[cause] for cause in _ORDER if cause in shares}
        return Loss(ordered, setting, entry)

    def _give(self, shares: dict[Cause, int], causes: tuple[Cause, ...], tokens: int) -> None:
        """The first cause takes the tokens, and hides the others."""
        for cause in causes:
            if cause in _NEED_LOGGED_MARKERS and (
                self._reading.inferred_marks or self._baseline.reading.inferred_marks
            ):
                if not tokens:
                    continue
                cause = Cause.UNEXPLAINED
            shares[cause] = shares.get(cause, 0) + tokens
            tokens = 0

    def _lost_up_to(self, found: Found, lost: int, changed: bool) -> int:
        reading = self._reading
        tokens = round((found.reach - reading.reach) * reading.scale)
        if found.entry.exact and reading.measured and reading.request.rules.has_breakpoints:
            tokens = round(found.entry.size) - reading.tokens.read
        ends_the_prefix = not changed and (self._overlap.intact - found.reach) * reading.scale < LEAST_LOSS
        if ends_the_prefix or lost - tokens < max(LEAST_LOSS, reading.request.rules.step):
            return lost
        return tokens if tokens >= LEAST_LOSS else 0

    def _why_unread(self, unread: Found) -> Cause | None:
        """For an entry that the rules would have read. None if the estimate may be all that was wrong."""
        reading = self._reading
        rules, start, tokens = reading.request.rules, reading.request.start, reading.tokens
        size = unread.reach * reading.scale
        ends_at_a_change = not rules.has_breakpoints and bool(self._overlap.held)
        if (ends_at_a_change or not unread.entry.exact) and size < rules.minimum * (1 + NEAR_MINIMUM):
            return None
        if ends_at_a_change and tokens.read:
            error = ESTIMATE_ERROR * min(size, tokens.input - size)
            if size - tokens.read <= rules.slack + error:
                return None
        return Cause.EXPIRED if start is not None and start > unread.entry.expires else Cause.UNEXPLAINED

    def _invalidating(self) -> SettingChange | None:
        """The first changed setting that stands in front of shared content."""
        for change in self._settings:
            start = self._prompt.section_start(change.section)
            intact_behind = self._overlap.intact > max(self._prompt.ends[start], self._reading.reach)
            if change.certain and (intact_behind or any(index >= start for index in self._overlap.held)):
                return change
        return None

    def _cached_behind(self, change: SettingChange) -> bool:
        stored_to = self._baseline.reading.stored_to
        return stored_to > self._earlier.section_start(change.section)

    def _hidden_causes(self) -> list[Cause]:
        """What would still lose tokens if the prompt and the settings had stayed the same."""
        reading, earlier, before = self._reading, self._earlier, self._baseline.request
        request, hidden = reading.request, []
        if request.rules.has_breakpoints and Gap.MARKERS not in request.gaps:
            shared_to = _position_in_baseline(self._prompt, earlier, _last_shared_block(self._prompt, self._overlap))
            marked = max((mark.position for mark in earlier.marks if mark.position <= shared_to), default=0)
            if sum([block.tokens for block in earlier.blocks[marked:shared_to]]) * reading.scale >= LEAST_LOSS:
                hidden.append(Cause.NO_BREAKPOINT)
        if self._outlasted_the_ttl():
            hidden.append(Cause.EXPIRED)
        elif before.first_byte is not None and request.start is not None and request.start < before.first_byte:
            written_from = self._baseline.reading.reach
            if earlier.ends[self._baseline.reading.stored_to] > written_from < self._overlap.total - LEAST_LOSS:
                hidden.append(Cause.RACED)
        return hidden

    def _outlasted_the_ttl(self) -> bool:
        request, earlier, marks = self._reading.request, self._baseline.request.start, self._earlier.marks
        ttl = marks[-1].ttl if marks else request.rules.ttl()
        return request.start is not None and earlier is not None and request.start - earlier > ttl.at_most

    def _why_no_entry(self) -> Cause:
        """For an intact prefix at whose end the cache holds nothing."""
        if not self._reading.request.rules.has_breakpoints:
            return Cause.UNEXPLAINED
        for point in self._baseline.reading.breakpoints():
            if point.denied and self._reading.reach < self._earlier.ends[point.mark.position] <= self._overlap.intact:
                return Cause.UNEXPLAINED
        return Cause.NO_BREAKPOINT


def breakpoint_place(verdict: Verdict) -> tuple[int, bool]:
    """For `no_breakpoint`: the block that needs one, and whether it must be split first."""
    prompt, overlap = verdict.reading.prompt, verdict.overlap
    assert prompt is not None and overlap is not None
    if not verdict.loss.shares[Cause.NO_BREAKPOINT]:
        return max(_last_shared_block(prompt, overlap), 0), False
    inside = overlap.intact > prompt.ends[overlap.common]
    return max(overlap.common - (not inside), 0), inside


def _last_shared_block(prompt: Prompt, overlap: Overlap) -> int:
    """The last block that would be the same if the first difference were mended."""
    whole = [
        index for index, held in overlap.held.items() if held >= prompt.blocks[index].tokens or index == overlap.common
    ]
    return max(whole, default=overlap.common - 1)


def _position_in_baseline(prompt: Prompt, baseline: Prompt, block: int) -> int:
    if block < 0 or prompt.digests[block] not in baseline.digests:
        return min(block + 1, len(baseline.blocks))
    return len(baseline.digests) - baseline.digests[::-1].index(prompt.digests[block])


def _setting_cause(change: SettingChange) -> Cause:
    return Cause.REROUTED if change.name == UPSTREAM else Cause.SETTING_CHANGED
