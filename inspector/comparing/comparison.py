"""What changed from one side to the other, and what the earlier plan had forecast."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from inspector.basics.display import visible
from inspector.comparing.matching import FindingPair, family_in, matches, was_not_sent, was_paid_before
from inspector.comparing.side import Side
from inspector.logs.masking import masked_text
from inspector.results.model import SourceLine, Summary
from inspector.rules.public import public_path

_ORDER = ("new", "remaining", "fixed")
_KINDS = ("fault", "unexplained", "expected")


@dataclass(frozen=True)
class Compared:
    id: str
    status: str
    kind: str
    cause: str
    path: str | None
    title: str
    old_lost_usd: float | None
    new_lost_usd: float | None
    not_sent: bool
    source: tuple[SourceLine, ...]
    evidence: str = field(repr=False)
    advice: str = field(repr=False)


@dataclass(frozen=True)
class Forecast:
    steps: int
    is_made: bool  # these steps' faults are fixed; otherwise this is the whole plan
    hit_rate: float
    cost_per_request_usd: float | None


@dataclass(frozen=True)
class Comparison:
    old: Summary = field(repr=False)
    new: Summary = field(repr=False)
    findings: tuple[Compared, ...]
    forecast: Forecast | None
    notes: tuple[str, ...]
    missing: tuple[str, ...] = ()
    difference: str | None = None  # as markdown, where each side is a single request

    @property
    def new_faults(self) -> tuple[Compared, ...]:
        return tuple(one for one in self.findings if one.status == "new" and one.kind == "fault")


def compare_sides(old: Side, new: Side, hidden: Collection[Side] = ()) -> Comparison:
    """Compares two reports. No log text of a `hidden` side is passed on."""
    pairs = list(matches(old, new))
    findings = [_compared(pair, old, new, hidden) for pair in pairs]
    findings.sort(key=lambda one: (_KINDS.index(one.kind) if one.kind in _KINDS else 0, _ORDER.index(one.status)))
    fixed = {one.id for one in findings if one.status == "fixed" and not one.not_sent}
    missing = tuple(dict.fromkeys(map(visible, old.missing + new.missing)))
    notes = tuple(_notes(old, new))
    return Comparison(
        old=old.summary,
        new=new.summary,
        findings=tuple(findings),
        forecast=_forecast(old, fixed),
        notes=notes,
        missing=missing,
    )


def cost_per_request(summary: Summary) -> float | None:
    return summary.cost_usd / summary.requests if summary.cost_usd is not None and summary.requests else None


def _compared(pair: FindingPair, old: Side, new: Side, hidden: Collection[Side]) -> Compared:
    earlier, later = pair
    shown, side = (later, new) if later else (earlier, old)
    assert shown is not None
    is_hidden = side in hidden
    path = shown.path
    if path:
        path = _passed_on(public_path(path) if is_hidden else path)
    title = shown.title
    if is_hidden or not title:
        title = f"{shown.cause} at {path}" if path else shown.cause
    return Compared(
        id=visible(shown.id),
        status="fixed" if later is None else "remaining" if earlier or was_paid_before(later, old, new) else "new",
        kind=visible(shown.kind),
        cause=visible(shown.cause),
        path=path,
        title=_passed_on(title),
        old_lost_usd=earlier.lost_usd if earlier else None,
        new_lost_usd=later.lost_usd if later else None,
        not_sent=later is None and was_not_sent(shown, old, new),
        source=() if is_hidden else shown.source,
        evidence="" if is_hidden else _passed_on(shown.evidence),
        advice="" if is_hidden else _passed_on(shown.advice),
    )


def _passed_on(text: str) -> str:
    """A report that an earlier release saved may quote whole keys."""
    return visible(masked_text(text))


def _forecast(old: Side, fixed: Collection[str]) -> Forecast | None:
    rates = [old.summary.hit_rate, *(step.hit_rate_after for step in old.plan)]
    steps = [(step, after - before) for step, (before, after) in zip(old.plan, pairwise(rates), strict=True)]
    made, held_up = [], set[str]()
    for step, gain in steps:
        # A step's figures take the earlier steps of its families as made.
        families = set(map(family_in, step.findings))
        if step.findings and all(name in fixed for name in step.findings) and held_up.isdisjoint(families):
            made.append((step, gain))
        else:
            held_up |= families
    if not (counted := made or steps):
        return None
    cost = cost_per_request(old.summary)
    if cost is not None:
        cost -= sum(step.saves_usd or 0 for step, _ in counted) / old.summary.requests
    return Forecast(len(counted), bool(made), old.summary.hit_rate + sum(gain for _, gain in counted), cost)


def _notes(old: Side, new: Side) -> Iterator[str]:
    for word, side in (("old", old), ("new", new)):
        summary = side.summary
        if side.families is None:
            yield f"The {word} report is from release 0.1.0, so findings were matched by cause and place alone."
        elif side.is_of_an_earlier_release:
            yield f"The {word} report is from an earlier release, which found fewer kinds of fault."
        if summary.unjudged:
            yield f"On the {word} side, {summary.unjudged:,} of {summary.requests:,} requests could not be judged."
        if summary.predicted_requests:
            yield f"On the {word} side, the figures of {summary.predicted_requests:,} requests are predicted."
    if bool(old.selection) != bool(new.selection):
        yield "Only one side is filtered."
