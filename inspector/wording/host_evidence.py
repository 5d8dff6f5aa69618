"""The words for a miss that lies with the host, and for one that nothing in the log explains."""

from inspector.basics.display import counted, duration
from inspector.caches.margins import SAME_BILL
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.verdict import ADDS_A_SYSTEM_MESSAGE, Blocker, Site, Spot, Verdict
from inspector.hosts.traits import HARMLESS, differing, rewritten_unseen, row_for
from inspector.logs.exchange import Gap
from inspector.prompts.circumstances import circumstances, has_headers, have_other_keys, shown_path
from inspector.prompts.quoting import Quoting

CAPTURE_ADVICE = "Capture the prompts with prompt-diff record -o calls.jsonl -- YOUR_COMMAND to see what differs."
HEADLINES = {
    Spot.REPLICAS: "calls go to several replicas",
    Spot.CROWDED: "pushed out by other traffic",
    Spot.IDLE: "dropped by the host when idle",
    Spot.TRUNCATION: "the server truncates the prompt",
    Spot.THINKING: "the server drops earlier reasoning",
    Spot.REPORTED: "the provider reports a change",
    Spot.ADDED: "calls that add {} miss",
    Spot.UNSEEN: "{} changes in earlier messages",
}
_ADDED = {"system": "a system message", "user": "a user message", "assistant": "a reply", "image": "an image"}
_RACE_SECONDS = 2
_MOST_NAMED = 4
_A_DAY = 86400


def headline(site: Site, quoting: Quoting) -> str:
    return HEADLINES[site.spot].format(_subject(site, quoting))


def _subject(site: Site, quoting: Quoting) -> str:
    name = str(site.name)
    if site.spot == Spot.ADDED:
        return _ADDED.get(name) or f"a block of the kind {quoting.path(name)}"
    return quoting.path(name) if site.spot == Spot.UNSEEN else ""


def of_habit(verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    (spot, name), figure = blocker.site, round(blocker.figure)
    if spot == Spot.REPLICAS:
        return (
            f"On this host, reads end where an older turn did, most often the one {figure} calls before. "
            "So the calls go to replicas that each have a cache of their own."
        )
    if spot == Spot.CROWDED:
        between = (
            counted(figure, "other conversation") if name == "conversations" else f"{figure:,} tokens of other traffic"
        )
        return f"On this host, a request misses once at least {between} came between two uses of its entry."
    if spot in (Spot.ADDED, Spot.UNSEEN):
        does = f"{'adds' if spot == Spot.ADDED else 'rewrites'} {_subject(blocker.site, quoting)}"
        told = f"It {does}. On this host {counted(figure, 'call')} that did so missed, and none hit."
        if blocker.site == ADDS_A_SYSTEM_MESSAGE:
            return f"{told} So the host moves such a message up to the system prompt."
        return f"{told} So the model gets to see it here." if spot == Spot.UNSEEN else told
    if spot == Spot.IDLE:
        return f"On this host, a request misses after {duration(figure)} or more without a use of its entry."
    if spot == Spot.TRUNCATION:
        return (
            f"The body grew, but the billed input stays at or under {figure:,} tokens. "
            "So the server truncates the prompt to its context length, by dropping the oldest messages."
        )
    if spot == Spot.THINKING:
        if verdict.reading.prompt is None:
            return "It follows a message from the user, and this model then drops the reasoning of the turn before."
        billed = f"It was billed for ~{figure:,} tokens less than it added. " if figure else ""
        return (
            f"{billed}It opens a new user turn, and the read ends where the replies of the turn before begin. "
            "So the server's chat template writes those anew, as one does that drops their reasoning, even if empty."
        )
    told = f"The provider gives the reason {quoting.term(str(name))}"
    if verdict.reading.prompt is not None:
        told += ", though the log shows no such change, so something may edit the request after it is logged"
    return f"{told}."


def of_a_disabled_cache(verdict: Verdict, quoting: Quoting) -> str:
    request = verdict.request
    if request.rules.disabled:
        return f"{quoting.term(request.rules.model)} has no cache at this endpoint."
    if request.turned_off:
        return f"The request turns caching off with {quoting.path(request.turned_off)}."
    if verdict.reading.call.is_disabled:
        return "The request asks for explicit breakpoints only, and has none, which turns caching off."
    return f"{quoting.term(request.rules.model)} has no prompt cache."


def unexplained(diagnosis: Diagnosis, verdict: Verdict, quoting: Quoting) -> str:
    request, reading, baseline = verdict.request, verdict.reading, diagnosis.baseline(verdict)
    assert baseline is not None
    if reading.prompt is None:
        return _without_a_prompt(diagnosis, verdict, baseline)
    if gaps := _gaps(verdict, baseline):
        return f"It was billed as a miss, and the cause may be hidden because {gaps[0].value}."
    if reading.seems_cut:
        return "It was billed for far more than the logged prompt, so the log may leave out what changed."
    if baseline.reading.was_denied_a_write:
        return f"#{baseline.number} has a breakpoint on the shared prefix, but its usage shows no write there."
    other = _last_user(diagnosis, verdict)
    changed = differing(request, other.request)
    same = len(circumstances(request).keys() - set(changed))
    ruled_out, unknown = [], [] if has_headers(request) else ["a change in the headers"]
    if unseen := list(dict.fromkeys(rewritten_unseen(request, other.request))):
        unknown.append(f"whether the model sees {_names(unseen, quoting)}, which changed in an earlier message")
    else:
        ruled_out.append("a change in the prefix" if reading.hit else "a difference that the cache has read through")
    if same:
        ruled_out.append(f"a change in {same:,} of its other fields")
    ruled_out.append("the minimum")
    if reading.call.scheme.takes_breakpoints:
        ruled_out += ["a missing breakpoint", "the lookback"]
    (ruled_out if verdict.gap is not None and request.rules.ttl().at_most < _A_DAY else unknown).append("expiry")
    (ruled_out if _rules_out_a_race(verdict, other) else unknown).append("a race")
    told = f"The rules say it should have read more; ruled out are {', '.join(ruled_out)}"
    told += f"; the log cannot settle {' or '.join(unknown)}." if unknown else "."
    if cleared := [path for path in changed if path in diagnosis.cleared]:
        told += f" It differs from #{other.number} in {_names(cleared, quoting)}, but so do requests that hit."
    if still_open := [path for path in changed if path not in diagnosis.cleared]:
        told += (
            f" It differs from #{other.number} in {_names(still_open, quoting)}; "
            "the log has too few cases to show an effect."
        )
    return told


def what_to_check(diagnosis: Diagnosis, verdict: Verdict, quoting: Quoting, recurs: bool = False) -> str:
    """Advice for a miss that the log does not explain. It `recurs` if many requests of its family have it."""
    baseline, rules = diagnosis.baseline(verdict), verdict.request.rules
    if verdict.reading.prompt is None and _shows_no_cache(diagnosis, verdict):
        return (
            "See whether your host bills cached tokens. If it bills none, turn caching on there, or use another host."
        )
    if verdict.reading.prompt is None and (client := verdict.request.client):
        return (
            f"Either {client} changed an earlier part of the prompt, or the provider did not find its entry"
            + (", as happens now and then with this cache" if rules.best_effort else "")
            + f". {CAPTURE_ADVICE}"
        )
    if baseline is None or verdict.reading.prompt is None or _gaps(verdict, baseline) or verdict.reading.seems_cut:
        return CAPTURE_ADVICE
    if baseline.reading.was_denied_a_write:
        return "Check that no gateway or SDK removes the marker on its way to the provider."
    other = _last_user(diagnosis, verdict)
    if verdict.gap is not None and verdict.gap < _RACE_SECONDS and not _rules_out_a_race(verdict, other):
        return f"It started just after #{other.number} and may have raced it; try sending that one first."
    if have_other_keys(verdict.request, other.request):
        return (
            f"It was sent with another API key than #{other.number}. Keys of different workspaces or projects do not "
            "share a cache, so keep each conversation on one key."
        )
    suspects = [
        path
        for path in differing(verdict.request, other.request)
        if path not in diagnosis.cleared and ((row := row_for(rules, path)) is None or row.name != HARMLESS)
    ]
    to_try = f"See whether it stops when {_names(suspects, quoting)} stays the same." if suspects else ""
    if recurs and not diagnosis.was_ever_read(verdict):
        return (
            "No request to this model read anything. Check that its host has prompt caching turned on, "
            f"and keeps an entry through the gaps and the other traffic between two calls. {to_try}"
        ).rstrip()
    if to_try:
        return to_try
    if recurs and rules.best_effort:
        told = "This cache is best effort, but it misses too often to leave it at that."
        if verdict.request.may_be_self_hosted:
            told += " Check the server's block size, and that it has room for every open conversation."
        return f"{told} The calls may also go to several replicas. {rules.affinity_remedy}"
    if rules.best_effort:
        return "This cache is best effort, so the miss may be nobody's fault; change nothing for it."
    return "Change nothing yet; if it recurs, check that both calls use one workspace and no proxy edits them."


def _without_a_prompt(diagnosis: Diagnosis, verdict: Verdict, baseline: Verdict) -> str:
    if _shows_no_cache(diagnosis, verdict):
        return "No call to this model read anything. Either caching is off, or the host does not report it."
    told = f"It read less than #{baseline.number} left in the cache"
    told += "." if verdict.gap is None else f" {duration(verdict.gap)} earlier."
    if verdict.reading.tokens.input < baseline.reading.tokens.input:
        told += " The prompt got shorter, so some of it was rewritten."
    earlier, read = diagnosis.baseline(baseline), verdict.reading.tokens.read
    while earlier and earlier.reading.call.prompt.ends[-1] > read + max(verdict.request.rules.step, SAME_BILL):
        earlier = diagnosis.baseline(earlier)
    if earlier and read - earlier.reading.call.prompt.ends[-1] <= SAME_BILL:
        told += f" It read the older entry of #{earlier.number} instead."
    if verdict.request.client:
        told += " The transcript records nothing that accounts for it."
    return told


def _shows_no_cache(diagnosis: Diagnosis, verdict: Verdict) -> bool:
    return not diagnosis.was_ever_read(verdict) and not verdict.reading.tokens.write


def _last_user(diagnosis: Diagnosis, verdict: Verdict) -> Verdict:
    """The last request to use the entry that this one should have read."""
    hit = verdict.reading.hit
    return diagnosis[hit.entry.user if hit else verdict.baseline or verdict.number]


def _names(paths: list[str], quoting: Quoting) -> str:
    named = ", ".join(quoting.path(shown_path(path)) for path in paths[:_MOST_NAMED])
    return f"{named} and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else named


def _gaps(verdict: Verdict, baseline: Verdict) -> list[Gap]:
    return sorted((verdict.request.gaps | baseline.request.gaps) & {Gap.MARKERS, Gap.TOOLS, Gap.CUT})


def _rules_out_a_race(verdict: Verdict, baseline: Verdict) -> bool:
    began, start = baseline.request.first_byte or baseline.request.end, verdict.request.start
    return began is not None and start is not None and began <= start
