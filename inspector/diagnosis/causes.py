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
            causes += self._hidden_causes() if causes else [self._why_no_entry()]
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
        marked = earlier.ends[earlier.marks[-1].position] if earlier.marks else 0
        unmarked = (self._overlap.total - marked) * reading.scale
        if request.rules.has_breakpoints and Gap.MARKERS not in request.gaps and unmarked >= LEAST_LOSS:
            hidden.append(Cause.NO_BREAKPOINT)
        stored = earlier.ends[self._baseline.reading.stored_to]
        if request.start is not None and before.start is not None and earlier.marks and stored > reading.reach:
            if request.start - before.start > earlier.marks[-1].ttl.at_most:
                hidden.append(Cause.EXPIRED)
            elif before.first_byte is not None and request.start < before.first_byte:
                hidden.append(Cause.RACED)
        return hidden

    def _why_no_entry(self) -> Cause:
        """For an intact prefix at whose end the cache holds nothing."""
        if not self._reading.request.rules.has_breakpoints:
            return Cause.UNEXPLAINED
        for point in self._baseline.reading.breakpoints():
            if point.denied and self._reading.reach < self._earlier.ends[point.mark.position] <= self._overlap.intact:
                return Cause.UNEXPLAINED
        return Cause.NO_BREAKPOINT


def _setting_cause(change: SettingChange) -> Cause:
    return Cause.REROUTED if change.name == UPSTREAM else Cause.SETTING_CHANGED
