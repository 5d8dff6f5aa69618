"""What a request lost against its baseline, and which causes lost it."""

from inspector.caches.entries import Cause, Found
from inspector.caches.reading import Reading
from inspector.diagnosis.overlap import Overlap
from inspector.diagnosis.verdict import LEAST_LOSS, NO_LOSS, Loss, Verdict
from inspector.logs.exchange import Doubt, Gap
from inspector.prompts.model import Prompt
from inspector.prompts.settings import UPSTREAM, SettingChange, changed_settings

NEAR_MINIMUM = 0.15  # an estimate this close to the minimum could fall on either side
_ESTIMATE_ERROR = 0.25
_ORDER = tuple(Cause)


def assess(reading: Reading, baseline: Verdict, overlap: Overlap) -> Loss:
    prompt, earlier, tokens = reading.prompt, baseline.reading.prompt, reading.tokens
    if prompt is None or earlier is None or (overlap.intact <= reading.reach and not overlap.held):
        return NO_LOSS
    if not _can_be_judged(reading):
        return NO_LOSS
    unread = _unread_prefix(reading, baseline.reading, overlap)
    displaced = _displaced(reading, prompt, earlier, overlap)
    lost = round(min(unread + displaced, tokens.input - tokens.read))
    if (
        reading.measured
        and baseline.reading.measured
        and (reading.source is None or not reading.request.rules.has_breakpoints)
    ):
        lost = min(lost, baseline.reading.tokens.input - tokens.read)  # the bills outrank the estimates
    if lost < LEAST_LOSS or (not tokens.read and lost < reading.request.rules.minimum):
        return NO_LOSS
    if overlap.common < prompt.system_end and _is_another_agent(reading, prompt, earlier, overlap):
        return Loss({}, another_agent=True)
    return _blame(reading, prompt, baseline, earlier, overlap, lost, changed=bool(displaced))


def assess_usage_alone(reading: Reading, baseline: Verdict) -> Loss:
    """Without prompts, a conversation should read what its previous call left in the cache."""
    rules, tokens, before = reading.request.rules, reading.tokens, baseline.reading.tokens
    usage = reading.request.reply.usage
    if usage is None or not usage.reports_reads or reading.doubt or baseline.reading.doubt:
        return NO_LOSS
    held = before.read + before.write if rules.has_breakpoints else before.input
    lost = min(held, tokens.input) - tokens.read
    if lost < max(LEAST_LOSS, rules.slack + 1) or lost + tokens.read < rules.minimum:
        return NO_LOSS
    start, previous = reading.request.start, baseline.request.start
    expired = start is not None and previous is not None and start - previous > seconds_held(baseline)
    return Loss({Cause.EXPIRED if expired else Cause.UNEXPLAINED: lost})


def seconds_held(verdict: Verdict) -> float:
    """The TTL of the longest entry that a request left."""
    prompt, rules = verdict.reading.prompt, verdict.request.rules
    if prompt and prompt.marks:
        return prompt.marks[-1].ttl.seconds
    writer: Verdict | None = verdict
    for _ in range(20):  # a call that only read shows no TTL, so ask the ones before it
        if writer and not writer.reading.tokens.write:
            writer = writer.baseline
    tokens = (writer or verdict).reading.tokens
    return (rules.ttls[-1] if tokens.long_write and tokens.long_write == tokens.write else rules.ttl()).seconds


def _can_be_judged(reading: Reading) -> bool:
    request = reading.request
    if request.rules.scheme == "none" or request.stores_for or not reading.complete:
        return False
    if request.continues and request.continues.path == "cachedContent":
        return False
    usage = request.reply.usage
    # Later passes read what the first one wrote, which hides what the first one read.
    hidden = reading.doubt == Doubt.PASSES and usage and usage.tokens.read and not usage.first_pass
    return not hidden and reading.doubt != Doubt.IMPOSSIBLE


def _unread_prefix(reading: Reading, earlier: Reading, overlap: Overlap) -> float:
    rules, tokens = reading.request.rules, reading.tokens
    unread = max(overlap.intact - reading.reach, 0) * reading.scale
    if unread < LEAST_LOSS or reading.first_sighting:
        return 0
    whole = earlier.prompt is not None and overlap.common == len(earlier.prompt.blocks)
    exact = whole and reading.measured and earlier.measured and rules is earlier.request.rules
    if exact:
        unread = max(earlier.tokens.input - tokens.read, 0)
    if rules.has_breakpoints:
        return unread
    intact = tokens.read + unread
    error = 0 if exact or not reading.measured else _ESTIMATE_ERROR * max(min(intact, tokens.input - intact), 0)
    if not tokens.read:
        return unread if not reading.measured or unread - error >= rules.minimum or overlap.held else 0
    explained = reading.blocked is not None and unread > rules.step
    return unread if explained or unread > max(rules.slack, rules.step) + error else 0


def _displaced(reading: Reading, prompt: Prompt, earlier: Prompt, overlap: Overlap) -> float:
    """Tokens that were the same but stood behind a difference."""
    if not overlap.held:
        return 0
    end = _start_of_trailer(prompt, earlier, overlap)
    ends, reach = prompt.ends, reading.reach
    displaced = sum(
        [
            min(held, ends[index + 1] - reach)
            for index, held in overlap.held.items()
            if index < end and ends[index + 1] > reach
        ]
    )
    displaced *= reading.scale
    return displaced if displaced >= LEAST_LOSS else 0


def _start_of_trailer(prompt: Prompt, earlier: Prompt, overlap: Overlap) -> int:
    """Text that a growing conversation carries along at its end is meant to stay out of the cache."""

    def end_of_cached(side: Prompt) -> int:
        last = side.marks[-1].position if side.marks else 0
        return last - 1 if last == len(side.blocks) and side.marks[-1].automatic else last

    end = end_of_cached(prompt)
    grew = any(block.role == "assistant" for block in prompt.blocks[overlap.common : end])
    keeps_history = overlap.common >= end_of_cached(earlier) > earlier.system_end
    return end if grew and keeps_history else len(prompt.blocks)


def _is_another_agent(reading: Reading, prompt: Prompt, earlier: Prompt, overlap: Overlap) -> bool:
    """It has its own system prompt and history, and little but tool definitions in common."""
    system = range(prompt.tools_end, prompt.system_end)
    shared_system = sum([held for index, held in overlap.held.items() if index in system])
    shared_system += max(overlap.intact - prompt.ends[prompt.tools_end], 0)
    own_system = prompt.ends[prompt.system_end] - prompt.ends[prompt.tools_end]
    if not own_system or shared_system >= own_system / 2:
        return False
    messages = {index: held for index, held in overlap.held.items() if index >= prompt.system_end}
    if any(
        held == prompt.blocks[index].tokens and prompt.blocks[index].role == "assistant"
        for index, held in messages.items()
    ):
        return False
    if _continues_the_opening(prompt, earlier):
        return False
    if set(prompt.digests[: prompt.tools_end]) != set(earlier.digests[: earlier.tools_end]):
        return True
    return (shared_system + sum(messages.values())) * reading.scale < max(reading.request.rules.minimum, 500)


def _continues_the_opening(prompt: Prompt, earlier: Prompt) -> bool:
    history = earlier.digests[earlier.system_end :]
    own = prompt.digests[prompt.system_end :]
    return bool(history) and len(own) > len(history) and own[: len(history)] == history


def _blame(
    reading: Reading, prompt: Prompt, baseline: Verdict, earlier: Prompt, overlap: Overlap, lost: int, changed: bool
) -> Loss:
    """Walks the lost tokens from the end of the read, giving each stretch to what kept it from being read."""
    shares: dict[Cause, int] = {}
    left = lost
    settings = [] if prompt.settings is earlier.settings else changed_settings(earlier.settings, prompt.settings)
    setting = None

    def give(causes: tuple[Cause, ...], up_to: float | None) -> None:
        nonlocal left
        share = left if up_to is None else min(round((up_to - reading.reach) * reading.scale) - (lost - left), left)
        share = left if left - share < max(LEAST_LOSS, reading.request.rules.step) or _is_within_error(up_to) else share
        if share >= LEAST_LOSS:
            left -= share
            for cause in causes:
                shares[cause] = shares.get(cause, 0) + share
                share = 0

    def _is_within_error(up_to: float | None) -> bool:
        return not changed and up_to is not None and (overlap.intact - up_to) * reading.scale < LEAST_LOSS

    if reading.unread and (causes := _why_unread(reading, reading.unread, baseline, overlap)):
        if causes == (Cause.UNEXPLAINED,) and settings:
            causes, setting = (_setting_cause(settings[0]),), settings[0]
        give(causes, reading.unread.reach)
    if reading.blocked and left:
        covers_all = reading.blocked.reach >= overlap.total - LEAST_LOSS
        if covers_all or not (changed or _invalidating(settings, prompt, reading, overlap)):
            give(reading.blocked.obstacles, reading.blocked.reach)
    if left:
        remaining = []
        if changed:
            remaining.append(Cause.CHANGED)
        if invalidating := _invalidating(settings, prompt, reading, overlap):
            if (
                changed
                or earlier.ends[baseline.reading.stored_to] > earlier.ends[earlier.section_start(invalidating.section)]
            ):
                remaining.append(_setting_cause(invalidating))
                setting = invalidating
        if remaining:
            remaining += _hidden_causes(reading, baseline, earlier, overlap)
        give(tuple(remaining) or (_why_no_entry(reading, baseline, earlier, overlap),), None)
    if not shares or (not reading.measured and Cause.UNEXPLAINED in shares and len(shares) == 1):
        return NO_LOSS
    if reading.inferred_marks or baseline.reading.inferred_marks:
        for cause in (Cause.NO_BREAKPOINT, Cause.LOOKBACK):
            if share := shares.pop(cause, 0):
                shares[Cause.UNEXPLAINED] = shares.get(Cause.UNEXPLAINED, 0) + share
    return Loss({cause: shares[cause] for cause in _ORDER if cause in shares} if len(shares) > 1 else shares, setting)


def _why_unread(reading: Reading, unread: Found, baseline: Verdict, overlap: Overlap) -> tuple[Cause, ...]:
    """For an entry that the rules would have read."""
    rules, start = reading.request.rules, reading.request.start
    size = unread.reach * reading.scale
    exact = unread.entry.exact and (rules.has_breakpoints or not overlap.held)
    if not exact and size < rules.minimum * (1 + NEAR_MINIMUM):
        return ()
    if not rules.has_breakpoints and reading.tokens.read and overlap.held:
        error = _ESTIMATE_ERROR * min(size, reading.tokens.input - size)
        if size - reading.tokens.read <= rules.slack + error:
            return ()
    return (Cause.EXPIRED,) if start is not None and start > unread.entry.expires else (Cause.UNEXPLAINED,)


def _invalidating(
    settings: list[SettingChange], prompt: Prompt, reading: Reading, overlap: Overlap
) -> SettingChange | None:
    """The first changed setting that stands in front of shared content."""
    for change in settings:
        start = prompt.section_start(change.section)
        shared_behind = overlap.intact > max(prompt.ends[start], reading.reach) or any(i >= start for i in overlap.held)
        if change.certain and shared_behind:
            return change
    return None


def _setting_cause(change: SettingChange) -> Cause:
    return Cause.REROUTED if change.name == UPSTREAM else Cause.SETTING_CHANGED


def _hidden_causes(reading: Reading, baseline: Verdict, earlier: Prompt, overlap: Overlap) -> list[Cause]:
    """What would still lose tokens if the prompt and the settings had stayed the same."""
    request, before = reading.request, baseline.request
    stored = earlier.ends[baseline.reading.stored_to]
    if request.rules.has_breakpoints and Gap.MARKERS not in request.gaps:
        marked = earlier.ends[earlier.marks[-1].position] if earlier.marks else 0
        hidden = [Cause.NO_BREAKPOINT] if (overlap.total - marked) * reading.scale >= LEAST_LOSS else []
    else:
        hidden = []
    if request.start is not None and before.start is not None and stored > reading.reach and earlier.marks:
        ttl = earlier.marks[-1].ttl
        if request.start - before.start > (ttl.seconds if ttl.at_most == ttl.seconds else ttl.at_most):
            hidden.append(Cause.EXPIRED)
        elif before.first_byte is not None and request.start < before.first_byte:
            hidden.append(Cause.RACED)
    return hidden


def _why_no_entry(reading: Reading, baseline: Verdict, earlier: Prompt, overlap: Overlap) -> Cause:
    """For an intact prefix at whose end the cache holds nothing."""
    if not reading.request.rules.has_breakpoints:
        return Cause.UNEXPLAINED
    for point in baseline.reading.breakpoints():
        if point.denied and reading.reach < earlier.ends[point.mark.position] <= overlap.intact:
            return Cause.UNEXPLAINED
    return Cause.NO_BREAKPOINT
