"""Says what a request's blockers were: a few words for a list, and a sentence of evidence for each."""

from collections.abc import Callable

from inspector.basics.display import counted, duration
from inspector.caches import margins
from inspector.caches.entries import Cause
from inspector.diagnosis.blocker_names import name_of
from inspector.diagnosis.conversations import idle_before
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.verdict import EXPLICIT_CACHE, Blocker, Outcome, Site, Spot, Verdict
from inspector.families.family import Family
from inspector.logs.exchange import Gap
from inspector.prompts.model import ON_AN_EMPTY_MESSAGE
from inspector.prompts.quoting import Quoting
from inspector.prompts.settings import ACCOUNT
from inspector.wording import change_evidence, event_evidence, host_evidence

_LONGEST_ERROR = 160
_HEADLINES = {
    Cause.DISABLED: "no cache for this request",
    Cause.COMPACTED: "history compacted",
    Cause.NO_BREAKPOINT: "no breakpoint after the shared prefix",
    Cause.TOO_SHORT: "under the minimum",
    Cause.LOOKBACK: "entry beyond the lookback",
    Cause.EXPIRED: "cache expired",
    Cause.EVICTED: host_evidence.HEADLINES[Spot.CROWDED],
    Cause.RACED: "raced the first write",
    Cause.REROUTED: "sent to another host",
    Cause.NEVER_READ: "a write fee for entries that nothing reads",
    Cause.UNEXPLAINED: "unexplained",
}


def reasons(verdict: Verdict) -> list[Blocker]:
    """A blocker for each of the verdict's causes, in their order. `changed` can have more than one."""
    found = []
    for cause in verdict.causes:
        found += [blocker for blocker in verdict.blockers if blocker.cause == cause] or [Blocker(cause)]
    return found


def request_headline(diagnosis: Diagnosis, verdict: Verdict, quoting: Quoting) -> str:
    """On what lost the most."""
    if verdict.outcome == Outcome.FAILED:
        return f"status {verdict.request.status}" if (verdict.request.status or 0) >= 400 else "error response"
    if verdict.unjudged:
        return "not judged"
    blocker = max(reasons(verdict), key=lambda blocker: blocker.tokens, default=None)
    return headline(diagnosis, verdict, blocker, quoting) if blocker else ""


def headline(
    diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting, path: str | None = None
) -> str:
    if deed := event_evidence.headline(diagnosis, verdict, blocker, quoting):
        return deed
    if blocker.difference:
        return change_evidence.headline(name_of(diagnosis, verdict, blocker), blocker.site, quoting, path)
    if blocker.cause == Cause.SETTING_CHANGED and blocker.setting:
        return f"{quoting.path(blocker.setting.path)} changed"
    if blocker.setting and blocker.setting.name == ACCOUNT:
        return "a conversation moves between accounts"
    if blocker.site == EXPLICIT_CACHE:
        return "an explicit cache turns the implicit one off"
    if blocker.site.spot in host_evidence.HEADLINES:
        return host_evidence.headline(blocker.site, quoting)
    if blocker.site.spot == Spot.STORAGE:
        return "a cache is stored long after its last use"
    if blocker.site.spot == Spot.GROWING_BLOCK:
        return "a transcript grows inside one block"
    if blocker.cause == Cause.NEVER_READ and blocker.site.spot == Spot.SETTING:
        return "a longer TTL than the gaps need"
    return _HEADLINES.get(blocker.cause, "nothing cached yet")


def evidence(
    diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting, path: str | None = None
) -> str:
    if blocker.difference:
        return change_evidence.of_text(name_of(diagnosis, verdict, blocker), verdict, quoting)
    if blocker.setting:
        return change_evidence.of_setting(
            diagnosis, blocker.setting, spot=blocker.site.spot, verdict=verdict, quoting=quoting
        )
    if blocker.site.spot == Spot.RECORDED:
        return event_evidence.of_record(diagnosis, verdict, blocker, quoting)
    if blocker.site.spot in host_evidence.HEADLINES:
        return host_evidence.of_habit(verdict, blocker, quoting)
    if blocker.site == EXPLICIT_CACHE:
        return (
            f"With {quoting.name('cachedContent')} it reads that cache and no more, so ~{blocker.tokens:,} tokens of "
            "history that it had sent before were billed in full."
        )
    if blocker.cause == Cause.DISABLED:
        return host_evidence.of_a_disabled_cache(verdict, quoting)
    if blocker.cause == Cause.UNEXPLAINED:
        return host_evidence.unexplained(diagnosis, verdict, quoting)
    if blocker.cause == Cause.NEVER_READ:
        return _never_read(verdict, blocker, quoting, path)
    return _SENTENCES[blocker.cause](diagnosis, verdict, blocker, quoting)


def chances(diagnosis: Diagnosis, family: Family, site: Site) -> int:
    """How many of a family's requests could have had a blocker there."""
    verdicts = [verdict for verdict in diagnosis.members(family) if verdict.baseline]
    if site.spot in (Spot.WINDOW, Spot.HISTORY, Spot.GROWING_BLOCK):
        return sum([verdict.continues for verdict in verdicts])
    if site.spot != Spot.SLOT:
        return len(verdicts)
    cuts = family.template.cuts
    holders = {digest for digest, stretches in cuts.items() if site.name in [one.filling.slot for one in stretches]}
    prompts = [verdict.reading.call.prompt for verdict in verdicts]
    return sum([not holders.isdisjoint(prompt.digests[prompt.tools_end :]) for prompt in prompts])


def summary(verdict: Verdict) -> str:
    """What the request read, and on whose word."""
    tokens, source = verdict.reading.tokens, verdict.reading.source
    if verdict.outcome == Outcome.FAILED:
        return "The call failed and has no usage, so it wrote nothing and is outside every total."
    about = "~" if verdict.is_predicted else ""
    read = f"read {about}{tokens.read:,} of {'' if verdict.reading.is_exact else about}{tokens.input:,} tokens"
    if source:
        read += f", written by #{source.writer}"
    elif tokens.read and verdict.reading.prompt and not verdict.reading.hit:
        read += ", written outside this log"
    wrote = f"; wrote {about}{tokens.write:,}" if tokens.write else ""
    return f"{'Predicted' if verdict.is_predicted else 'Billed'}: {read}{wrote}."


def caveats(verdict: Verdict, quoting: Quoting) -> list[str]:
    """What limits this verdict, and what the provider said itself."""
    reading, request, found = verdict.reading, verdict.request, event_evidence.just_before(verdict, quoting)
    if request.reply.miss_reason:
        found.append(f"The provider's own diagnosis: {quoting.term(request.reply.miss_reason)}.")
    if request.failed and request.stores_for:
        found.append(refusal(verdict, quoting))
    if reading.doubt:
        found.append(f"Its {reading.doubt.value}.")
    if verdict.unjudged:
        found.append(f"No loss was judged: {_why_unjudged(verdict)}.")
    if reading.seems_cut:
        found.append("It was billed for far more than the logged prompt, so the log may be cut.")
    if hangs_on_an_estimate(verdict):
        found.append(f"This hangs on an estimate: the prefix is near the minimum of {request.rules.minimum:,} tokens.")
    return found


def refusal(verdict: Verdict, quoting: Quoting) -> str:
    """Says why a call to create an explicit cache failed."""
    request = verdict.request
    told = "The call to create a cache was refused"
    told += f": {quoting.quote(request.reply.error, _LONGEST_ERROR)}." if request.reply.error else "."
    if verdict.reading.predicted.input < request.rules.minimum:
        told += f" Its content is under the minimum of {request.rules.minimum:,} tokens, so stop trying to cache it."
    return told


def hangs_on_an_estimate(verdict: Verdict) -> bool:
    reading = verdict.reading
    if reading.measured:
        return False
    ends, least = reading.call.prompt.ends, reading.use.least
    is_near = reading.hit is not None and margins.is_near(reading.hit.reach, least)
    for mark in reading.call.marks:
        is_near = is_near or margins.is_near(ends[mark.position], least)
    return is_near and verdict.is_predicted and verdict.request.prompt is not None and not reading.is_exact


def _why_unjudged(verdict: Verdict) -> str:
    reading = verdict.reading
    if reading.prompt is None:
        lacking = "usage that shows its reads" if verdict.request.session else "anything to tie it to an earlier call"
        return f"the log has neither its prompt nor {lacking}"
    if Gap.TEMPLATE in verdict.request.gaps:
        return Gap.TEMPLATE.value
    if not reading.call.complete:
        return Gap.HISTORY.value
    if reading.doubt:
        return "its usage does not show what the prompt itself read"
    return "the log leaves out its markers or some of its text, and has no bill to go by"


def _cold(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    request = verdict.request
    if request.stores_for:
        return f"This call creates an explicit cache that lasts {duration(request.stores_for)}."
    if verdict.unjudged:
        return "It read nothing, and the log does not show whether it could have."
    if request.prompt is None and verdict.baseline is None:
        return "No earlier call in the log belongs to the same conversation."
    if verdict.baseline and request.rules.whole_units:
        return f"What it shares with #{verdict.baseline} is stored only now that two requests have had it."
    return "No earlier request of its kind in the log shares enough with it to cache."


def _compacted(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    if verdict.request.reply.cleared_history or verdict.request.reply.miss_reason.endswith("_compacted"):
        return "The response says that the server cleared some of the history, as the request asked it to."
    return (
        event_evidence.of_a_compaction(verdict) or f"A summary has replaced history that #{verdict.baseline} still had."
    )


def _no_breakpoint(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    call, end, baseline = verdict.reading.call, blocker.shared_end, f"#{verdict.baseline}"
    assert end is not None
    path = quoting.path(call.prompt.path(end.block))
    if blocker.site.spot == Spot.GROWING_BLOCK:
        return f"{path} begins with the transcript that {baseline} sent, but an entry can end only where a block does."
    if not blocker.tokens:
        return f"{baseline} has no breakpoint where the shared content ends, at {path}."
    asked = call.prompt.asked
    earlier = diagnosis[verdict.baseline or verdict.number].reading.call
    if any(marker.field == ON_AN_EMPTY_MESSAGE for marker in asked.markers + earlier.prompt.asked.markers):
        why = "a marker stands on a message with no content, which this host ignores; it belongs on a content part"
    elif len(earlier.marks) > len(earlier.written_marks):
        why = (
            f"{baseline} has {len(earlier.marks)} breakpoints, "
            f"and only the latest {len(earlier.written_marks)} are written"
        )
    elif not call.marks and (asked.markers or asked.top_level is not None):
        field = asked.markers[0].field if asked.markers else "cache_control"
        why = f"{call.request.spelling.name} does not read {quoting.name(field)} there"
    elif not call.marks:
        why = "this request sends no breakpoint"
    elif blocker.entry:
        why = "this request has no breakpoint that reaches the entry there"
    else:
        why = f"{baseline} wrote no entry there"
    shared = f"~{blocker.tokens:,} unread tokens, up to {'a point in ' if end.inside else ''}{path}"
    return f"{shared}, are the same as in {baseline}, but {why}."


def _too_short(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    rules, points = verdict.request.rules, verdict.reading.breakpoints()
    marked = bool(points) and not points[-1].mark.automatic
    size = points[-1].tokens if marked else verdict.reading.tokens.input
    what = "The prefix up to the last breakpoint" if marked else "The prompt"
    if blocker.tokens:
        what, size, marked = "What it shares with earlier requests", blocker.tokens, True
    about = "~" if (marked or verdict.is_predicted) and not verdict.reading.is_exact else ""
    limit = f"{quoting.term(rules.model)} caches nothing under {rules.minimum:,}"
    if size >= rules.minimum:
        limit = f"nothing was billed as written, so the real minimum seems to be above the documented {rules.minimum:,}"
    return f"{what} has {about}{size:,} tokens, and {limit}."


def _lookback(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    call, found, lookback = verdict.reading.call, blocker.entry, verdict.request.rules.lookback
    assert found is not None
    mark = next(mark for mark in call.marks if mark.position > found.position)
    distance = call.scheme.distance(call, found.position, mark.position)
    edge = " (so close to the limit that it could go either way)" if distance <= lookback + 1 else ""
    return (
        f"The entry that #{found.entry.writer} wrote at {quoting.path(call.prompt.path(found.position - 1))} is "
        f"{distance} positions behind the next breakpoint, and the provider checks only {lookback}{edge}."
    )


def _expired(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    idle = idle_before(diagnosis, verdict)
    if idle is None:
        return "No request of its kind had used the entry within its TTL."
    used = f"#{idle.previous} last used the entry {duration(idle.seconds)} earlier"
    if verdict.reading.strict or idle.seconds <= _longest_life(diagnosis[idle.previous]):
        return f"{used}, and this cache may drop an entry after {duration(idle.ttl_seconds)}, so it probably expired."
    late = duration(max(idle.seconds - idle.ttl_seconds, 0))
    told = f"{used}, so with a TTL of {duration(idle.ttl_seconds)} it expired {late} before this request."
    if blocker.entry and (ttl := blocker.entry.entry.ttl).instead_of:
        told += f" Its writer asked for {quoting.name(ttl.instead_of)}, but the bills show {quoting.name(ttl.name)}."
    return told


def _evicted(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    rules, user = verdict.request.rules, blocker.entry.entry.user if blocker.entry else verdict.baseline
    room = counted(rules.slots, "slot") if rules.slots else f"room for {rules.cache_blocks * rules.step:,} tokens"
    return f"#{user} left this prefix in the cache, but the server has {room}, and other requests took its place."


def _longest_life(verdict: Verdict) -> float:
    """The longest that an entry can live, in a log without prompts. With prompts, the replay judges an expiry."""
    marks = verdict.reading.call.marks
    return marks[-1].ttl.at_most if marks and verdict.request.prompt is None else 0


def _raced(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    writer = blocker.entry.entry.writer if blocker.entry else verdict.baseline or verdict.number
    ready = blocker.entry.entry.ready if blocker.entry else diagnosis[writer].reading.call.ready
    early = duration(ready - (verdict.request.start or ready))
    return f"It started {early} before the response to #{writer} began, which makes an entry readable."


def _never_read(verdict: Verdict, blocker: Blocker, quoting: Quoting, path: str | None) -> str:
    tokens = verdict.reading.tokens
    if blocker.site.spot == Spot.STORAGE:
        return (
            f"It pays to store {tokens.input:,} tokens for {duration(verdict.request.stores_for or 0)}, "
            "long after their last use."
        )
    if blocker.site.spot == Spot.SETTING:
        return (
            f"It wrote {tokens.long_write:,} tokens at the longer TTL's price, and few gaps in this log need that TTL."
        )
    return f"The breakpoint at {quoting.path(path or '')} pays a write fee, and no later request read what it wrote."


_SENTENCES: dict[Cause, Callable[[Diagnosis, Verdict, Blocker, Quoting], str]] = {
    Cause.COLD: _cold,
    Cause.COMPACTED: _compacted,
    Cause.NO_BREAKPOINT: _no_breakpoint,
    Cause.TOO_SHORT: _too_short,
    Cause.LOOKBACK: _lookback,
    Cause.EXPIRED: _expired,
    Cause.EVICTED: _evicted,
    Cause.RACED: _raced,
}
