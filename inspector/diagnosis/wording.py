"""Says why a request hit or missed: one sentence of evidence and one of advice for each cause."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.caches.breakpoints import lookback_distance
from inspector.caches.entries import NEAR_MINIMUM, Cause
from inspector.diagnosis import change_wording
from inspector.diagnosis.causes import breakpoint_place
from inspector.diagnosis.conversations import idle_before
from inspector.diagnosis.findings import Finding
from inspector.diagnosis.verdict import Outcome, Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import duration
from inspector.logs.exchange import Gap
from inspector.prompts.settings import IMAGES

Sentences = tuple[str, str]  # evidence and advice

CAPTURE_ADVICE = "Capture the prompts with prompt-diff record -o calls.jsonl -- YOUR_COMMAND to see what differs."
_RACE_SECONDS = 2
_HEADLINES = {
    Cause.NO_BREAKPOINT: "no breakpoint after the shared prefix",
    Cause.TOO_SHORT: "under the minimum",
    Cause.LOOKBACK: "entry beyond the lookback",
    Cause.EXPIRED: "cache expired",
    Cause.RACED: "raced the first write",
    Cause.REROUTED: "sent to another host",
    Cause.UNEXPLAINED: "unexplained",
}


class Reason(NamedTuple):
    cause: Cause
    evidence: str
    advice: str


def headline(verdict: Verdict, voice: Voice, cause: Cause | None = None, path: str | None = None) -> str:
    """A few words on the cause that lost the most, or on `cause`."""
    if verdict.outcome == Outcome.FAILED:
        return f"status {verdict.request.status}" if (verdict.request.status or 0) >= 400 else "error response"
    if not verdict.causes:
        return ""
    cause = cause or max(verdict.causes, key=lambda cause: verdict.loss.shares.get(cause, 0))
    if cause == Cause.CHANGED and verdict.difference:
        place = voice.name((path or verdict.difference.path).removesuffix(".text"))
        return change_wording.headline(verdict.difference.naming, place)
    if cause == Cause.SETTING_CHANGED and verdict.loss.setting:
        return f"{voice.name(verdict.loss.setting.path)} changed"
    if cause == Cause.COLD:
        return "another agent starts" if verdict.loss.another_agent else "nothing cached yet"
    return _HEADLINES[cause]


def finding_headline(finding: Finding, voice: Voice) -> str:
    return headline(finding.example, voice, finding.cause, finding.path)


def reasons(verdict: Verdict, voice: Voice) -> list[Reason]:
    return [reason(verdict, cause, voice) for cause in verdict.causes]


def reason(verdict: Verdict, cause: Cause, voice: Voice) -> Reason:
    return Reason(cause, *_SENTENCES[cause](verdict, voice))


def summary(verdict: Verdict) -> str:
    """What the request read, and on whose word."""
    tokens, source = verdict.reading.tokens, verdict.reading.source
    if verdict.outcome == Outcome.FAILED:
        return "The call failed and has no usage, so it wrote nothing and is outside every total."
    about = "~" if verdict.is_predicted else ""
    read = f"read {about}{tokens.read:,} of {about}{tokens.input:,} tokens"
    if source:
        read += f", written by #{source.writer.number}"
    elif tokens.read and verdict.reading.prompt:
        read += ", written outside this log"
    wrote = f"; wrote {about}{tokens.write:,}" if tokens.write else ""
    return f"{'Predicted' if verdict.is_predicted else 'Billed'}: {read}{wrote}."


def caveats(verdict: Verdict, voice: Voice) -> list[str]:
    """What limits this verdict, and what the provider said itself."""
    reading, request, found = verdict.reading, verdict.request, []
    if request.reply.miss_reason:
        found.append(f"The provider's own diagnosis: {voice.name(request.reply.miss_reason)}.")
    if reading.doubt:
        found.append(f"Its {reading.doubt.value}.")
    if not reading.complete:
        found.append(f"No loss was judged: {Gap.HISTORY.value}.")
    if reading.seems_cut:
        found.append("It was billed for far more than the logged prompt, so the log may be cut.")
    if hangs_on_an_estimate(verdict):
        found.append(f"This hangs on an estimate: the prefix is near the minimum of {request.rules.minimum:,} tokens.")
    return found


def hangs_on_an_estimate(verdict: Verdict) -> bool:
    if not verdict.is_predicted or verdict.reading.prompt is None:
        return False
    minimum, scale, prompt = verdict.request.rules.minimum, verdict.reading.scale, verdict.reading.prompt
    low, high = (1 - NEAR_MINIMUM) * minimum / scale, (1 + NEAR_MINIMUM) * minimum / scale
    for mark in prompt.marks:
        if low <= prompt.ends[mark.position] <= high:
            return True
    return verdict.overlap is not None and low <= verdict.overlap.total <= high


def _baseline(verdict: Verdict) -> str:
    return f"#{verdict.baseline.number}" if verdict.baseline else "its baseline"


def _cold(verdict: Verdict, voice: Voice) -> Sentences:
    request, advice = verdict.request, "Nothing to change: this is not a loss."
    if request.stores_for:
        return f"This call creates an explicit cache that lasts {duration(request.stores_for)}.", advice
    if request.rules.scheme == "none":
        return f"{voice.name(request.rules.model)} has no prompt cache.", "Use a model that caches prompts."
    if verdict.loss.another_agent:
        return f"Another agent starts: its system prompt and history differ from those of {_baseline(verdict)}.", advice
    if verdict.reading.prompt is None and verdict.baseline is None:
        return "No earlier call in the log belongs to the same conversation.", advice
    if verdict.reading.first_sighting:
        return f"The prefix shared with {_baseline(verdict)} is stored only now that two requests have had it.", advice
    return "No earlier request in the log shares enough with it to cache.", advice


def _changed(verdict: Verdict, voice: Voice) -> Sentences:
    assert verdict.difference is not None
    return change_wording.sentences(verdict, verdict.difference, _baseline(verdict), voice)


def _setting_changed(verdict: Verdict, voice: Voice) -> Sentences:
    change = verdict.loss.setting
    assert change is not None
    if change.name == IMAGES:
        happened = "has its first image" if change.after else "no longer has any image"
        return (
            f"Unlike {_baseline(verdict)}, this request {happened}, which invalidates the cached messages.",
            "Once a conversation has an image, keep one in it; adding the first costs one rewrite.",
        )
    show = voice.name if change.name in ("model", "platform", "effort", "verbosity") else voice.quote
    before, after = ("unset" if value is None else show(value.strip('"')) for value in (change.before, change.after))
    scope = ("all that it cached", "what it cached from the system prompt on", "the messages that it cached")[
        change.section
    ]
    effect = f"rules out {scope}" if change.certain else "may invalidate the cache, though the provider does not say"
    return (
        f"{voice.name(change.path)} was {before} in {_baseline(verdict)} and is {after} here, which {effect}.",
        "Each model has its own cache, so switch models only where that is worth a rewrite."
        if change.name in ("model", "platform")
        else f"Keep {voice.name(change.path)} the same for requests that share a prefix.",
    )


def _no_breakpoint(verdict: Verdict, voice: Voice) -> Sentences:
    prompt, overlap, request = verdict.reading.prompt, verdict.overlap, verdict.request
    assert prompt is not None and overlap is not None
    hidden, (block, inside) = not verdict.loss.shares[Cause.NO_BREAKPOINT], breakpoint_place(verdict)
    path = prompt.path(block)
    advice = where_to_mark(verdict, path, inside, voice)
    if hidden:
        evidence = f"{_baseline(verdict)} has no breakpoint where the shared content ends, at {voice.name(path)}."
        return evidence, f"Once the prefix is stable: {advice[0].lower()}{advice[1:]}"
    if request.ignored_marker:
        why = f"Converse does not read {voice.name('cache_control')}"
    elif not prompt.marks:
        why = "this request sends no breakpoint"
    elif verdict.loss.entry and Cause.NO_BREAKPOINT in verdict.loss.entry.obstacles:
        why = "this request has no breakpoint that reaches the entry there"
    else:
        why = f"{_baseline(verdict)} wrote no entry there"
    if Cause.EXPIRED in verdict.causes:
        advice = "A breakpoint alone would only add a write fee, since the entry would expire; see the fix plan."
    elif not verdict.continues and not inside and block >= prompt.system_end:
        advice = f"{advice[:-1]}, if such repeats are common; the fix plan shows whether it pays."
    shared = f"~{verdict.reading.tokens_at(overlap.intact):,} tokens, up to {'a point in ' * inside}{voice.name(path)}"
    return f"{shared}, are the same as in {_baseline(verdict)}, but {why}.", advice


def where_to_mark(verdict: Verdict, path: str, inside: bool, voice: Voice) -> str:
    marker, place = voice.name(marker_name(verdict)), voice.name(path)
    if path == "instructions":
        return f"Move the stable text of {place}, which cannot be marked, into a developer message with {marker}."
    if inside:
        return f"Split {place} where it starts to vary, and put {marker} on the part that stays the same."
    if verdict.continues:
        return f"Put {marker} on the newest block of every request."
    return f"Put {marker} on {place}, the last block that stays the same."


def marker_name(verdict: Verdict) -> str:
    if verdict.request.rules.scheme == "message_ends":
        return "prompt_cache_breakpoint"
    return "cachePoint" if verdict.request.uses_cache_points else "cache_control"


def _too_short(verdict: Verdict, voice: Voice) -> Sentences:
    rules, points = verdict.request.rules, verdict.reading.breakpoints()
    marked = bool(points) and not points[-1].mark.automatic
    size = points[-1].tokens if marked else verdict.reading.tokens.input
    what = "The prefix up to the last breakpoint" if marked else "The prompt"
    about = "~" if marked or verdict.is_predicted else ""
    limit = f"{voice.name(rules.model)} caches nothing under {rules.minimum:,}"
    if size >= rules.minimum:
        limit = f"nothing was billed as written, so the real minimum seems to be above the documented {rules.minimum:,}"
    advice = "Nothing to change unless this prefix repeats often; then mark a longer one, or add stable content to it."
    return f"{what} has {about}{size:,} tokens, and {limit}.", advice


def _lookback(verdict: Verdict, voice: Voice) -> Sentences:
    prompt, found, rules = verdict.reading.prompt, verdict.loss.entry, verdict.request.rules
    assert prompt is not None and found is not None
    mark = next(mark for mark in prompt.marks if mark.position > found.position)
    distance = lookback_distance(prompt, rules, found.position, mark.position)
    place = voice.name(prompt.path(found.position - 1))
    edge = " (so close to the limit that it could go either way)" if distance <= rules.lookback + 1 else ""
    return (
        f"The entry that #{found.entry.writer.number} wrote at {place} is {distance} positions behind "
        f"the next breakpoint, and the provider checks only {rules.lookback}{edge}.",
        f"Keep a breakpoint at {place}, the end of the previous request, when a turn adds many blocks.",
    )


def _expired(verdict: Verdict, voice: Voice) -> Sentences:
    idle, rules, prompt = idle_before(verdict), verdict.request.rules, verdict.reading.prompt
    assert idle is not None
    ttl = prompt.marks[-1].ttl if prompt and prompt.marks else rules.ttl()
    used = f"#{idle.previous} last used the entry {duration(idle.seconds)} earlier"
    if ttl.at_most > ttl.seconds and idle.seconds <= ttl.at_most:
        evidence = (
            f"{used}, and this cache may drop an entry after {duration(idle.ttl_seconds)}, so it probably expired."
        )
    else:
        late = duration(idle.seconds - idle.ttl_seconds)
        evidence = f"{used}, so with a TTL of {duration(idle.ttl_seconds)} it expired {late} before this request."
    longer = rules.ttls[-1]
    if longer.seconds > idle.ttl_seconds and idle.seconds <= longer.at_most:
        return evidence, f"The {voice.name(longer.name)} TTL would cover this gap; the fix plan shows whether it pays."
    return evidence, "No TTL on offer covers this gap; send related requests closer together, or accept the miss."


def _raced(verdict: Verdict, voice: Voice) -> Sentences:
    found, start = verdict.loss.entry, verdict.request.start or 0
    if found and Cause.RACED in found.obstacles:
        writer, ready = f"#{found.entry.writer.number}", found.entry.ready
    else:
        writer, ready = _baseline(verdict), (verdict.baseline and verdict.baseline.request.first_byte) or start
    return (
        f"It started {duration(ready - start)} before the response to {writer} began, which makes an entry readable.",
        "Send one request first, and the rest once its response has begun.",
    )


def _rerouted(verdict: Verdict, voice: Voice) -> Sentences:
    change = verdict.loss.setting
    assert change is not None
    return (
        f"The gateway sent {_baseline(verdict)} to {voice.name(change.before or '?')} and this request to "
        f"{voice.name(change.after or '?')}, and hosts do not share a cache.",
        f"Pin one host; on OpenRouter, send a {voice.name('session_id')}, or name a single provider without fallbacks.",
    )


def _unexplained(verdict: Verdict, voice: Voice) -> Sentences:
    request, reading, baseline = verdict.request, verdict.reading, verdict.baseline
    assert baseline is not None
    if reading.prompt is None:
        other_model = baseline.request.rules.model != request.rules.model
        shrank = reading.tokens.input < baseline.reading.tokens.input
        hint = "; the model differs" if other_model else "; the prompt got shorter, as after compaction" * shrank
        return (
            f"It read less than #{baseline.number} left in the cache, with no gap past the TTL{hint}.",
            CAPTURE_ADVICE,
        )
    if gaps := sorted((request.gaps | baseline.request.gaps) & {Gap.MARKERS, Gap.TOOLS, Gap.CUT}):
        return f"It was billed as a miss, and the cause may be hidden because {gaps[0].value}.", CAPTURE_ADVICE
    if reading.seems_cut:
        return (
            "It was billed for far more than the logged prompt, so the log may leave out what changed.",
            CAPTURE_ADVICE,
        )
    if any(point.denied for point in baseline.reading.breakpoints()):
        return (
            f"#{baseline.number} has a breakpoint on the shared prefix, but its usage shows no write there.",
            "Check that no gateway or SDK removes the marker on its way to the provider.",
        )
    ruled_out = ["a change in the prefix", "a changed setting", "the minimum"]
    ruled_out += ["a missing breakpoint", "the lookback"] * request.rules.has_breakpoints
    unknown: list[str] = []
    timed = request.start is not None and baseline.request.start is not None
    (ruled_out if timed and request.rules.ttl().at_most < 86400 else unknown).append("expiry")
    began = baseline.request.first_byte or baseline.request.end
    (ruled_out if timed and began and began <= (request.start or 0) else unknown).append("a race")
    open_questions = f"; the log cannot settle {' or '.join(unknown)}" if unknown else ""
    evidence = f"The rules say it should have read more; ruled out are {', '.join(ruled_out)}{open_questions}."
    if timed and "a race" in unknown and (verdict.gap or 0) < _RACE_SECONDS:
        return evidence, f"It started just after #{baseline.number} and may have raced it; try sending that one first."
    if request.rules.best_effort:
        return evidence, "This cache is best effort, so the miss may be nobody's fault; change nothing for it."
    return (
        evidence,
        "Change nothing yet; if it recurs, check that both calls use one workspace and no proxy edits them.",
    )


_SENTENCES: dict[Cause, Callable[[Verdict, Voice], Sentences]] = {
    Cause.COLD: _cold,
    Cause.CHANGED: _changed,
    Cause.SETTING_CHANGED: _setting_changed,
    Cause.NO_BREAKPOINT: _no_breakpoint,
    Cause.TOO_SHORT: _too_short,
    Cause.LOOKBACK: _lookback,
    Cause.EXPIRED: _expired,
    Cause.RACED: _raced,
    Cause.REROUTED: _rerouted,
    Cause.UNEXPLAINED: _unexplained,
}
