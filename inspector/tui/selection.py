"""Which requests the list shows, and in what order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.analysis import Analysis
from inspector.diagnosis.findings import Finding
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import PLAIN
from inspector.diagnosis.wording import finding_headline

_MOST_CHOICES = 200  # of each kind


class Facet(NamedTuple):
    kind: str  # outcome, cause, model or chat
    value: str


@dataclass(frozen=True)
class Selection:
    facets: tuple[Facet, ...] = ()
    finding: Finding | None = None
    by_loss: bool = False

    @property
    def description(self) -> str:
        """Empty when nothing is hidden."""
        named = [finding_headline(self.finding, PLAIN)] if self.finding else []
        return ", ".join(named + [f"{kind} {value}" for kind, value in self.facets])

    def narrowed(self, facet: Facet) -> "Selection":
        return replace(self, facets=(*(old for old in self.facets if old.kind != facet.kind), facet))

    def apply(self, analysis: Analysis) -> list[Verdict]:
        verdicts = list(analysis.timeline)
        if self.finding:
            # A growing log has new findings in each snapshot.
            members = {
                verdict for found in analysis.findings if found.key == self.finding.key for verdict in found.verdicts
            }
            verdicts = [verdict for verdict in verdicts if verdict in members]
        for facet in self.facets:
            verdicts = [verdict for verdict in verdicts if facet in facets_of(analysis, verdict)]
        return sorted(verdicts, key=costliness, reverse=True) if self.by_loss else verdicts


def costliness(verdict: Verdict) -> tuple[float, int]:
    return verdict.lost_usd or 0, verdict.lost_tokens


def facets_of(analysis: Analysis, verdict: Verdict) -> Iterator[tuple[str, str]]:
    yield "outcome", verdict.outcome
    for cause in verdict.causes:
        yield "cause", cause
    yield "model", verdict.request.rules.model
    if label := analysis.conversations[verdict.number]:
        yield "chat", label


def choices(analysis: Analysis) -> list[tuple[Facet, int]]:
    """The facets that the log has, with how many requests have each."""
    counts = Counter(facet for verdict in analysis.timeline for facet in facets_of(analysis, verdict)).most_common()
    found = []
    for kind in ("outcome", "cause", "model", "chat"):
        found += [(Facet(*facet), count) for facet, count in counts if facet[0] == kind][:_MOST_CHOICES]
    return found
