"""Says what a request's hurdles were: a few words for a list, and a sentence of evidence for each."""

from collections.abc import Callable

from inspector.caches import margins
from inspector.caches.entries import Cause
from inspector.diagnosis import change_evidence
from inspector.diagnosis.conversations import idle_before
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.families.family import Family
from inspector.diagnosis.hurdle_names import name_of
from inspector.diagnosis.verdict import Hurdle, Outcome, Site, Spot, Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import duration
from inspector.logs.exchange import Gap

CAPTURE_ADVICE = "Capture the prompts with prompt-diff record -o calls.jsonl -- YOUR_COMMAND to see what differs."
_RACE_SECONDS = 2
_HEADLINES = {
    Cause.COMPACTED: "history compacted",
    Cause.NO_BREAKPOINT: "no breakpoint after the shared prefix",
    Cause.TOO_SHORT: "under the minimum",
    Cause.LOOKBACK: "entry beyond the lookback",
    Cause.EXPIRED: "cache expired",
    Cause.RACED: "raced the first write",
    Cause.REROUTED: "sent to another host",
    Cause.NEVER_READ: "a write fee for entries that nothing reads",
    Cause.UNEXPLAINED: "unexplained",
}


def reasons(verdict: Verdict) -> list[Hurdle]:
    """One for each cause, in their order. `changed` can stand more than once."""
    found = []
    for cause in verdict.causes:
        found += [hurdle for hurdle in verdict.hurdles if hurdle.cause == cause] or [Hurdle(cause)]
    return found


def request_headline(diagnosis: Diagnosis, verdict: Verdict, voice: Voice) -> str:
    """On what lost the most."""
    if verdict.outcome == Outcome.FAILED:
        return f"status {verdict.request.status}" if (verdict.request.status or 0) >= 400 else "error response"
    if verdict.unjudged:
        return "not judged"
    hurdle = max(reasons(verdict), key=lambda hurdle: hurdle.tokens, default=None)
    return headline(diagnosis, verdict, hurdle, voice) if hurdle else ""


def headline(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice, path: str | None = None) -> str:
    if hurdle.difference:
        return change_evidence.headline(name_of(diagnosis, verdict, hurdle), hurdle.site, voice, path)
    if hurdle.cause == Cause.SETTING_CHANGED and hurdle.setting:
        return f"{voice.path(hurdle.setting.path)} changed"
    if hurdle.site.spot == Spot.GROWING_BLOCK:
        return "a transcript grows inside one block"
    if hurdle.cause == Cause.NEVER_READ and hurdle.site.spot == Spot.SETTING:
        return "a longer TTL than the gaps need"
    return _HEADLINES.get(hurdle.cause, "nothing cached yet")


def evidence(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice, path: str | None = None) -> str:
    if hurdle.difference:
        return change_evidence.of_text(name_of(diagnosis, verdict, hurdle), verdict, voice)
    if hurdle.setting:
        return change_evidence.of_setting(hurdle.setting, verdict, voice)
    if hurdle.cause == Cause.NEVER_READ:
        return _never_read(verdict, hurdle, voice, path)
    return _SENTENCES[hurdle.cause](diagnosis, verdict, hurdle, voice)


def chances(diagnosis: Diagnosis, family: Family, site: Site) -> int:
    """How many of a family's requests could have had a hurdle there."""
    verdicts = [verdict for call in family.calls if (verdict := diagnosis[call.request.number]).baseline]
    if site.spot in (Spot.WINDOW, Spot.HISTORY, Spot.GROWING_BLOCK):
        return sum([verdict.continues for verdict in verdicts])
    if site.spot != Spot.SLOT:
        return len(verdicts)
    cuts = family.template.cuts
    holders = {digest for digest, stretches in cuts.items() if site.name in [one.filling.slot for one in stretches]}
    return sum([not holders.isdisjoint(verdict.reading.call.prompt.digests) for verdict in verdicts])


def summary(verdict: Verdict) -> str:
    """What the request read, and on whose word."""
    tokens, source = verdict.reading.tokens, verdict.reading.source
    if verdict.outcome == Outcome.FAILED:
        return "The call failed and has no usage, so it wrote nothing and is outside every total."
    about = "~" if verdict.is_predicted else ""
    read = f"read {about}{tokens.read:,} of {about}{tokens.input:,} tokens"
    if source:
        read += f", written by #{source.writer}"
    elif tokens.read and verdict.reading.prompt and not verdict.reading.hit:
        read += ", written outside this log"
    wrote = f"; wrote {about}{tokens.write:,}" if tokens.write else ""
    return f"{'Predicted' if verdict.is_predicted else 'Billed'}: {read}{wrote}."


def caveats(verdict: Verdict, voice: Voice) -> list[str]:
    """What limits this verdict, and what the provider said itself."""
    reading, request, found = verdict.reading, verdict.request, []
    if request.reply.miss_reason:
        found.append(f"The provider's own diagnosis: {voice.term(request.reply.miss_reason)}.")
    if reading.doubt:
        found.append(f"Its {reading.doubt.value}.")
    if verdict.unjudged:
        found.append(f"No loss was judged: {_why_unjudged(verdict)}.")
    if reading.seems_cut:
        found.append("It was billed for far more than the logged prompt, so the log may be cut.")
    if hangs_on_an_estimate(verdict):
        found.append(f"This hangs on an estimate: the prefix is near the minimum of {request.rules.minimum:,} tokens.")
    return found


def hangs_on_an_estimate(verdict: Verdict) -> bool:
    reading = verdict.reading
    if not verdict.is_predicted or verdict.request.prompt is None:
        return False
    ends, least = reading.call.prompt.ends, reading.use.least
    for mark in reading.call.marks:
        if margins.is_near(ends[mark.position], least):
            return True
    return reading.hit is not None and margins.is_near(reading.hit.reach, least)


def what_to_check(diagnosis: Diagnosis, verdict: Verdict) -> str:
    """For a miss that the log does not explain."""
    baseline = diagnosis.baseline(verdict)
    if baseline is None or verdict.reading.prompt is None or _gaps(verdict, baseline) or verdict.reading.seems_cut:
        return CAPTURE_ADVICE
    if _was_denied_a_write(baseline):
        return "Check that no gateway or SDK removes the marker on its way to the provider."
    if verdict.gap is not None and verdict.gap < _RACE_SECONDS and not _rules_out_a_race(verdict, baseline):
        return f"It started just after #{baseline.number} and may have raced it; try sending that one first."
    if verdict.request.rules.best_effort:
        return "This cache is best effort, so the miss may be nobody's fault; change nothing for it."
    return "Change nothing yet; if it recurs, check that both calls use one workspace and no proxy edits them."


def _why_unjudged(verdict: Verdict) -> str:
    reading = verdict.reading
    if reading.prompt is None:
        lacking = "usage that shows its reads" if verdict.request.session else "anything to tie it to an earlier call"
        return f"the log has neither its prompt nor {lacking}"
    if not reading.call.complete:
        return Gap.HISTORY.value
    if reading.doubt:
        return "its usage does not show what the prompt itself read"
    return "the log leaves out its markers or some of its text, and has no bill to go by"


def _cold(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    request, call = verdict.request, verdict.reading.call
    if request.stores_for:
        return f"This call creates an explicit cache that lasts {duration(request.stores_for)}."
    if not call.scheme.can_lose and not call.marks:
        return f"{voice.term(request.rules.model)} has no prompt cache."
    if verdict.unjudged:
        return "It read nothing, and the log does not show whether it could have."
    if request.prompt is None and verdict.baseline is None:
        return "No earlier call in the log belongs to the same conversation."
    if verdict.baseline and request.rules.whole_units:
        return f"What it shares with #{verdict.baseline} is stored only now that two requests have had it."
    return "No earlier request of its kind in the log shares enough with it to cache."


def _compacted(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    if verdict.request.reply.cleared_history:
        return "The response says that the server cleared some of the history, as the request asked it to."
    return f"A summary has replaced history that #{verdict.baseline} still had."


def _no_breakpoint(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    call, end, baseline = verdict.reading.call, hurdle.shared_end, f"#{verdict.baseline}"
    assert end is not None
    path = voice.path(call.prompt.path(end.block))
    if hurdle.site.spot == Spot.GROWING_BLOCK:
        return f"{path} begins with the transcript that {baseline} sent, but an entry can end only where a block does."
    if not hurdle.tokens:
        return f"{baseline} has no breakpoint where the shared content ends, at {path}."
    asked = call.prompt.asked
    if not call.marks and (asked.markers or asked.top_level is not None):
        field = asked.markers[0].field if asked.markers else "cache_control"
        why = f"{call.request.spelling.name} does not read {voice.name(field)} there"
    elif not call.marks:
        why = "this request sends no breakpoint"
    elif hurdle.entry:
        why = "this request has no breakpoint that reaches the entry there"
    else:
        why = f"{baseline} wrote no entry there"
    shared = f"~{hurdle.tokens:,} unread tokens, up to {'a point in ' * end.inside}{path}"
    return f"{shared}, are the same as in {baseline}, but {why}."


def _too_short(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    rules, points = verdict.request.rules, verdict.reading.breakpoints()
    marked = bool(points) and not points[-1].mark.automatic
    size = points[-1].tokens if marked else verdict.reading.tokens.input
    what = "The prefix up to the last breakpoint" if marked else "The prompt"
    about = "~" if marked or verdict.is_predicted else ""
    limit = f"{voice.term(rules.model)} caches nothing under {rules.minimum:,}"
    if size >= rules.minimum:
        limit = f"nothing was billed as written, so the real minimum seems to be above the documented {rules.minimum:,}"
    return f"{what} has {about}{size:,} tokens, and {limit}."


def _lookback(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    call, found, lookback = verdict.reading.call, hurdle.entry, verdict.request.rules.lookback
    assert found is not None
    mark = next(mark for mark in call.marks if mark.position > found.position)
    distance = call.scheme.distance(call, found.position, mark.position)
    edge = " (so close to the limit that it could go either way)" if distance <= lookback + 1 else ""
    return (
        f"The entry that #{found.entry.writer} wrote at {voice.path(call.prompt.path(found.position - 1))} is "
        f"{distance} positions behind the next breakpoint, and the provider checks only {lookback}{edge}."
    )


def _expired(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    idle = idle_before(diagnosis, verdict)
    if idle is None:
        return "No request of its kind had used the entry within its TTL."
    used = f"#{idle.previous} last used the entry {duration(idle.seconds)} earlier"
    if verdict.reading.strict:
        return f"{used}, and this cache may drop an entry after {duration(idle.ttl_seconds)}, so it probably expired."
    late = duration(max(idle.seconds - idle.ttl_seconds, 0))
    return f"{used}, so with a TTL of {duration(idle.ttl_seconds)} it expired {late} before this request."


def _raced(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    writer = hurdle.entry.entry.writer if hurdle.entry else verdict.baseline or verdict.number
    ready = hurdle.entry.entry.ready if hurdle.entry else diagnosis[writer].reading.call.ready
    early = duration(ready - (verdict.request.start or ready))
    return f"It started {early} before the response to #{writer} began, which makes an entry readable."


def _never_read(verdict: Verdict, hurdle: Hurdle, voice: Voice, path: str | None) -> str:
    tokens = verdict.reading.tokens
    if hurdle.site.spot == Spot.SETTING:
        return (
            f"It wrote {tokens.long_write:,} tokens at the longer TTL's price, and few gaps in this log need that TTL."
        )
    return f"The breakpoint at {voice.path(path or '')} pays a write fee, and no later request read what it wrote."


def _unexplained(diagnosis: Diagnosis, verdict: Verdict, hurdle: Hurdle, voice: Voice) -> str:
    request, reading, baseline = verdict.request, verdict.reading, diagnosis.baseline(verdict)
    assert baseline is not None
    if reading.prompt is None:
        other_model = baseline.request.rules.model != request.rules.model
        shrank = reading.tokens.input < baseline.reading.tokens.input
        hint = "; the model differs" if other_model else "; the prompt got shorter, as after compaction" * shrank
        return f"It read less than #{baseline.number} left in the cache, with no gap past the TTL{hint}."
    if gaps := _gaps(verdict, baseline):
        return f"It was billed as a miss, and the cause may be hidden because {gaps[0].value}."
    if reading.seems_cut:
        return "It was billed for far more than the logged prompt, so the log may leave out what changed."
    if _was_denied_a_write(baseline):
        return f"#{baseline.number} has a breakpoint on the shared prefix, but its usage shows no write there."
    ruled_out = ["a change in the prefix", "a change in the settings that the rules know", "the minimum"]
    ruled_out += ["a missing breakpoint", "the lookback"] * bool(reading.call.scheme.most_breakpoints)
    unknown: list[str] = []
    (ruled_out if verdict.gap is not None and request.rules.ttl().at_most < 86400 else unknown).append("expiry")
    (ruled_out if _rules_out_a_race(verdict, baseline) else unknown).append("a race")
    open_questions = f"; the log cannot settle {' or '.join(unknown)}" if unknown else ""
    return f"The rules say it should have read more; ruled out are {', '.join(ruled_out)}{open_questions}."


def _gaps(verdict: Verdict, baseline: Verdict) -> list[Gap]:
    return sorted((verdict.request.gaps | baseline.request.gaps) & {Gap.MARKERS, Gap.TOOLS, Gap.CUT})


def _was_denied_a_write(verdict: Verdict) -> bool:
    return any(point.denied for point in verdict.reading.breakpoints())


def _rules_out_a_race(verdict: Verdict, baseline: Verdict) -> bool:
    began, start = baseline.request.first_byte or baseline.request.end, verdict.request.start
    return began is not None and start is not None and began <= start


_SENTENCES: dict[Cause, Callable[[Diagnosis, Verdict, Hurdle, Voice], str]] = {
    Cause.COLD: _cold,
    Cause.COMPACTED: _compacted,
    Cause.NO_BREAKPOINT: _no_breakpoint,
    Cause.TOO_SHORT: _too_short,
    Cause.LOOKBACK: _lookback,
    Cause.EXPIRED: _expired,
    Cause.RACED: _raced,
    Cause.UNEXPLAINED: _unexplained,
}
