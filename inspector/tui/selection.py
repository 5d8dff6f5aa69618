"""Which requests are shown and totalled, and in what order they are listed."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.analysis.result import Analysis
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.findings import Finding
from inspector.prompts.quoting import PLAIN
from inspector.wording.advice import finding_headline

_MOST_CHOICES = 200  # of each kind


class Facet(NamedTuple):
    name: str
    value: str | None  # None for the requests without the label
    is_a_label: bool = True  # otherwise an outcome or a cause

    def __str__(self) -> str:
        return f"{self.name}={self.value or ''}" if self.is_a_label else f"{self.name} {self.value}"

    def fits(self, analysis: Analysis, verdict: Verdict) -> bool:
        if self.is_a_label:
            return analysis.labels.value(verdict, self.name) == self.value
        return self.value in (verdict.causes if self.name == "cause" else (verdict.outcome,))


class Chosen(NamedTuple):
    """The requests of a finding, or those that a search found."""

    id: str
    title: str
    requests: frozenset[int]


@dataclass(frozen=True)
class Selection:
    facets: tuple[Facet, ...] = ()
    finding: Chosen | None = None
    matches: Chosen | None = None

    @property
    def description(self) -> str:
        """Empty when nothing is hidden."""
        return ", ".join([*map(str, self.facets), *(one.title for one in (self.finding, self.matches) if one)])

    def narrowed(self, facet: Facet) -> "Selection":
        return replace(self, facets=(*(old for old in self.facets if old.name != facet.name), facet))

    def apply(self, analysis: Analysis) -> Analysis:
        if not self.description:
            return analysis
        verdicts = analysis.timeline
        for chosen in filter(None, (self.finding, self.matches)):
            verdicts = [verdict for verdict in verdicts if verdict.number in chosen.requests]
        for facet in self.facets:
            verdicts = [verdict for verdict in verdicts if facet.fits(analysis, verdict)]
        return analysis.only(verdicts, self.description)


def chosen_from(analysis: Analysis, finding: Finding) -> Chosen:
    return Chosen(finding.id, finding_headline(analysis.diagnosis, finding, PLAIN), frozenset(finding.requests))


def costliness(verdict: Verdict) -> tuple[float, int]:
    return verdict.lost_usd or 0, verdict.lost_tokens


def choices(analysis: Analysis) -> list[tuple[Facet, int]]:
    """The facets that the log has, with how many requests have each."""
    outcomes = Counter([verdict.outcome for verdict in analysis.timeline])
    causes = Counter([cause for verdict in analysis.timeline for cause in verdict.causes])
    found = [(Facet("outcome", value, is_a_label=False), count) for value, count in outcomes.most_common()]
    found += [(Facet("cause", value, is_a_label=False), count) for value, count in causes.most_common()]
    for name, values in sorted(analysis.labels.counts.items(), key=lambda item: len(item[1])):
        found += [(Facet(name, value), count) for value, count in values.most_common(_MOST_CHOICES)]
    return found
