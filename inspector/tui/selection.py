"""Which requests the list shows, and in what order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.analysis import Analysis
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import PLAIN
from inspector.display import family_name
from inspector.fixes.findings import Finding
from inspector.fixes.wording import finding_headline

_MOST_CHOICES = 200  # of each kind


class Facet(NamedTuple):
    kind: str  # outcome, cause, family, model or chat
    value: str


class Chosen(NamedTuple):
    """A finding whose requests are listed."""

    id: str
    title: str
    requests: frozenset[int]


@dataclass(frozen=True)
class Selection:
    facets: tuple[Facet, ...] = ()
    finding: Chosen | None = None
    by_loss: bool = False

    @property
    def description(self) -> str:
        """Empty when nothing is hidden."""
        named = [self.finding.title] if self.finding else []
        return ", ".join(named + [f"{kind} {value}" for kind, value in self.facets])

    def narrowed(self, facet: Facet) -> "Selection":
        return replace(self, facets=(*(old for old in self.facets if old.kind != facet.kind), facet))

    def apply(self, analysis: Analysis) -> list[Verdict]:
        verdicts = list(analysis.timeline)
        if self.finding:
            verdicts = [verdict for verdict in verdicts if verdict.number in self.finding.requests]
        for facet in self.facets:
            verdicts = [verdict for verdict in verdicts if facet in facets_of(analysis, verdict)]
        return sorted(verdicts, key=costliness, reverse=True) if self.by_loss else verdicts


def chosen_from(analysis: Analysis, finding: Finding) -> Chosen:
    return Chosen(finding.id, finding_headline(analysis.diagnosis, finding, PLAIN), frozenset(finding.requests))


def costliness(verdict: Verdict) -> tuple[float, int]:
    return verdict.lost_usd or 0, verdict.lost_tokens


def facets_of(analysis: Analysis, verdict: Verdict) -> Iterator[tuple[str, str]]:
    yield "outcome", verdict.outcome
    for cause in verdict.causes:
        yield "cause", cause
    if verdict.family:
        yield "family", family_name(verdict.family)
    yield "model", verdict.request.rules.model
    if label := analysis.conversations[verdict.number]:
        yield "chat", label


def choices(analysis: Analysis) -> list[tuple[Facet, int]]:
    """The facets that the log has, with how many requests have each."""
    counts = Counter(facet for verdict in analysis.timeline for facet in facets_of(analysis, verdict)).most_common()
    found = []
    for kind in ("outcome", "cause", "family", "model", "chat"):
        found += [(Facet(*facet), count) for facet, count in counts if facet[0] == kind][:_MOST_CHOICES]
    return found
