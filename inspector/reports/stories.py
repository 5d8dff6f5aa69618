"""Sentences on when a finding began and whom it hits, for both the markdown and the screen."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, tzinfo

from inspector.analysis.result import Analysis
from inspector.basics.display import clock, listed
from inspector.breakdown.source_lines import SourceLine
from inspector.fixes.findings import Finding
from inspector.prompts.quoting import Quoting

_MOST_LABELS, _MOST_VALUES = 3, 4
_LONGEST_TITLE = 48


def time_pattern(analysis: Analysis, zone: tzinfo | None = UTC) -> str:
    """The format for times. It has the date only if the log covers more than one day."""
    totals = (analysis.whole or analysis).totals
    days = {clock(start, "%F", zone) for start in (totals.first_start, totals.last_start)}
    return "%b %d %H:%M" if len(days) > 1 else "%H:%M"


def when(analysis: Analysis, finding: Finding, zone: tzinfo | None = UTC) -> str:
    story, pattern = analysis.story(finding), time_pattern(analysis, zone) + " %Z"
    first = f"with #{story.first}" if finding.first_seen is None else f"at {clock(finding.first_seen, pattern, zone)}"
    if not story.began_mid_log or story.hit_rate_before is None or story.hit_rate_since is None:
        told = f"It was first seen {first}, and nothing shows that it is new."
    else:
        before, since = f"{story.hit_rate_before:.0%}", f"{story.hit_rate_since:.0%}"
        told = f"It began {first}, and the hit rate of such requests went from {before} to {since}."
    if story.has_stopped:
        ending = f" since {clock(finding.last_seen, pattern, zone)}" if finding.last_seen else ""
        told += f" It has stopped{ending}."
    return told


def for_whom(analysis: Analysis, finding: Finding, quoting: Quoting, most_values: int = _MOST_VALUES) -> str:
    """Such as "release = v2; tenant = Birch and Fir". Empty if no label sets its requests apart."""
    labels, parts = analysis.label_quoting(quoting.redact), []
    for name, values in list(analysis.story(finding).concentrated_in.items())[:_MOST_LABELS]:
        shown = [quoting.name(labels.value(name, value)) for value in values]
        parts.append(f"{quoting.name(labels.name(name))} = {listed(shown, most_values)}")
    return "; ".join(parts)


def where_in_the_code(analysis: Analysis, finding: Finding, quoting: Quoting) -> str:
    """Empty if no code was searched for it."""
    found = analysis.source_lines(finding, quoting)
    if sure := [one.sure for one in found if one.sure]:
        return f"See {_places(sure, quoting)}."
    if doubtful := [place for one in found for place in one.doubtful]:
        return f"No line of code is a sure match; it may be {_places(doubtful, quoting)}."
    return "No line of code was found that writes it." if found else ""


def conversations(analysis: Analysis, finding: Finding, quoting: Quoting, zone: tzinfo | None = UTC) -> str:
    """Names a coding agent's conversations that lost most, as their user knows them."""
    if not finding.client or quoting.redact:
        return ""
    losses: Counter[int] = Counter()
    latest = {}  # a title can come late
    for verdict in map(analysis.diagnosis.__getitem__, finding.requests):
        losses[verdict.conversation] += verdict.lost_tokens
        latest[verdict.conversation] = verdict.request.labels
    names = []
    for number, _ in losses.most_common():
        labels, began = latest[number], analysis.diagnosis[number].request.start
        about = [quoting.name(labels["project"])] if "project" in labels else []
        if began:
            about.append(clock(began, "%b %d %H:%M", zone))
        name = quoting.quote(labels["title"], _LONGEST_TITLE) if "title" in labels else analysis.conversations[number]
        names.append(f"{name} ({', '.join(about)})" if about else name)
    return listed(names, _MOST_VALUES)


def _places(places: Sequence[SourceLine], quoting: Quoting) -> str:
    return listed([quoting.set_name(f"{file}:{line}") for file, line in dict.fromkeys(places)], _MOST_VALUES)
