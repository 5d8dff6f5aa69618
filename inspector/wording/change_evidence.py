"""The words for a change in text or in a setting."""

from inspector.basics.display import spelled_out
from inspector.diagnosis.blocker_names import Named
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.differences import DROPPED_THINKING, SIGNED_URL
from inspector.diagnosis.verdict import Site, Spot, Verdict
from inspector.prompts.quoting import Quoting
from inspector.prompts.settings import ACCOUNT, IMAGES, MODEL, PLATFORM, UPSTREAM, SettingChange
from inspector.text.changes import KEYS, ROWS, Change

_HEADLINES = {
    Change.VOLATILE_VALUE: "{subject} changes in {place}",
    Change.REORDERED: "{subject} reordered at {place}",
    Change.WHITESPACE: "{subject} changed in {place}",
    Change.INSERTED: "{subject} inserted at {place}",
    Change.REMOVED: "{subject} removed at {place}",
    Change.WINDOW_SLID: "history trimmed at {place}",
    Change.EDITED: "{subject} changes in {place}",
}
_WITHOUT_QUOTES = {
    DROPPED_THINKING: (
        "this model drops earlier thinking or reasoning once a plain user message follows the tool results"
    ),
    SIGNED_URL: "the same URL has another query string, as when it is signed anew",
    KEYS: "the same JSON has its keys in another order",
    ROWS: "the same JSON has the items of a list in another order",
    "Unicode form": "the same text is in another Unicode form",
}
_OF_THE_SAME_WORDS = (Change.WHITESPACE, Change.REORDERED)
_SCOPES = ("all that it cached", "what it cached from the system prompt on", "the messages that it cached")
_NEVER_PRIVATE = (ACCOUNT, MODEL, PLATFORM, UPSTREAM, "effort", "verbosity", "tier")


def headline(named: Named, site: Site, quoting: Quoting, path: str | None) -> str:
    naming, path = named.naming, path or named.place.path
    if site.spot == Spot.TOOL_ORDER or (site.spot == Spot.WINDOW and named.place.field is None):
        path = path.partition("[")[0]
    place, subject = quoting.path(path.removesuffix(".text")), naming.subject
    if site.spot == Spot.RELEASE:
        return f"a release changed {place}"
    if site.spot == Spot.GROWING_BLOCK:
        return f"new lines go in front of older ones in {place}"
    if site.spot == Spot.TOOL_ORDER:
        return f"{place} reordered"
    if (named.new_line or named.old_line) and not quoting.redact and naming.change not in _OF_THE_SAME_WORDS:
        subject = named.what_varies(quoting)
    return _HEADLINES[naming.change].format(subject=subject, place=place)


def of_text(named: Named, verdict: Verdict, quoting: Quoting) -> str:
    place = named.place
    byte = f" at byte {place.logged_byte:,}" if place.byte is not None and place.field is not None else ""
    return f"{quoting.path(place.path)} differs from #{verdict.baseline}{byte}: {_what(named, quoting)}."


def of_setting(diagnosis: Diagnosis, change: SettingChange, spot: Spot, verdict: Verdict, quoting: Quoting) -> str:
    baseline, path = f"#{verdict.baseline}", quoting.path(change.path)
    if change.name == IMAGES:
        happened = "has its first image" if change.after else "no longer has any image"
        return f"Unlike {baseline}, this request {happened}, which invalidates the cached messages."
    if change.before == "present" or change.after == "present":
        return (
            f"Unlike {baseline}, this request has {path} turned {'on' if change.after else 'off'}, "
            f"which rules out {_SCOPES[change.section]}."
        )
    old, new = ((value or "").strip('"') for value in (change.before, change.after))
    before, after = map(quoting.term, (old, new)) if change.name in _NEVER_PRIVATE else quoting.contrast(old, new)
    if change.name == ACCOUNT:
        return f"It goes on with the history of {baseline} on another account, and accounts do not share a cache."
    if change.name == UPSTREAM:
        return f"The gateway sent {baseline} to {before} and this request to {after}, and hosts do not share a cache."
    if spot == Spot.FIELD:
        return f"It sets {path} to {after}. On this host the calls that do so miss, and none of them hit."
    effect = f"rules out {_SCOPES[change.section]}"
    if change.setting.learnt:
        doubt = "can split the cache" if change.setting.row else "may split the cache, though no rule says so"
        effect = f"{doubt}: in this log its changes go with misses, and never with hits"
        if not diagnosis.was_ever_read(verdict):
            effect = f"{doubt}. It changes on every miss, but nothing was ever read, so the cache may also be off"
    old_items, new_items = (set(value.strip("[]").replace('"', "").split(",")) for value in (old, new))
    if old_items & new_items and old_items != new_items and not old.startswith("{"):
        parts = [
            f"{verb} {', '.join(map(quoting.quote, sorted(items)))}"
            for verb, items in (("adds", new_items - old_items), ("drops", old_items - new_items))
            if items
        ]
        return f"Against {baseline}, {path} {' and '.join(parts)}, which {effect}."
    before, after = before if old else "at its default", after if new else "at its default"
    return f"{path} was {before} in {baseline} and is {after} here, which {effect}."


def _what(named: Named, quoting: Quoting) -> str:
    change, subject, old, new = named.naming
    if subject in _WITHOUT_QUOTES:
        return _WITHOUT_QUOTES[subject]
    if change == Change.WHITESPACE:
        return (
            f"only the {subject} changed, from {quoting.quote(spelled_out(old))} to {quoting.quote(spelled_out(new))}"
        )
    if change in (Change.VOLATILE_VALUE, Change.EDITED) and named.old_line and named.new_line:
        old, new = named.old_line, named.new_line
    before, after = quoting.contrast(old, new)
    if quoting.redact and change == Change.VOLATILE_VALUE:
        return f"{subject} changed"
    return {
        Change.VOLATILE_VALUE: f"{before} became {after}",
        Change.REORDERED: f"the {subject} are in another order, with {after} where {before} was",
        Change.INSERTED: f"{after} was inserted",
        Change.REMOVED: f"{before} was removed",
        Change.WINDOW_SLID: f"the oldest history, from {before} on, was dropped",
        Change.EDITED: f"{before} became {after}",
    }[change]
