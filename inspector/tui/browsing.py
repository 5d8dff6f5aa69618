"""Where the user is in a log: the filter, the search, the left side, and the way back."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from inspector.analysis.feed import Snapshot
from inspector.analysis.result import Analysis
from inspector.breakdown.names import telling_label
from inspector.diagnosis.verdict import Verdict
from inspector.tui.pair import Pair
from inspector.tui.selection import Selection, chosen_from, costliness


class Place(NamedTuple):
    selection: Selection
    pane: str


@dataclass
class Browsing:
    selection: Selection = field(default_factory=Selection)
    earlier: list[Place] = field(default_factory=list)
    by_loss: bool = False
    relation: str = "baseline"
    pinned: int | None = None
    mended: bool = False  # the diff shows the request as sent beside the request as mended
    search: str = ""
    matches: frozenset[int] = frozenset()
    label: str = ""  # if the user chose one

    @property
    def flags(self) -> dict[int, str]:
        return dict.fromkeys(self.matches, "/") | ({self.pinned: "⚑"} if self.pinned else {})

    @property
    def note(self) -> str:
        notes = []
        if self.search and not self.selection.matches:
            notes.append(f"{len(self.matches):,} hold “{self.search}” (n next, & only)")
        if self.by_loss:
            notes.append("by loss")
        return " · ".join(notes)

    @property
    def escape(self) -> str:
        """What that key would do."""
        return "back" if self.earlier else "clear" if self.selection.description or self.search else ""

    def follow(self, snapshot: Snapshot) -> None:
        """In a growing log, a finding gains requests."""
        if (chosen := self.selection.finding) and snapshot.planned:
            for finding in snapshot.analysis.findings:
                if finding.id == chosen.id:
                    self.selection = replace(self.selection, finding=chosen_from(snapshot.analysis, finding))

    def listed(self, analysis: Analysis) -> list[Verdict]:
        return sorted(analysis.timeline, key=costliness, reverse=True) if self.by_loss else list(analysis.timeline)

    def label_for(self, snapshot: Snapshot) -> str:
        analysis = snapshot.analysis
        if chosen := self.label or "".join(analysis.questions.by[:1]):
            return chosen
        findings = analysis.findings[:1] if snapshot.planned else ()
        return telling_label(
            analysis.labels, [name for one in findings for name in analysis.story(one).concentrated_in]
        )

    def pair(self, analysis: Analysis, right: Verdict) -> Pair:
        diagnosis = analysis.diagnosis
        if self.pinned:
            return Pair(analysis, right, diagnosis[self.pinned], "pinned")
        previous = diagnosis[right.number - 1] if right.number > 1 else None
        return Pair(
            analysis, right, diagnosis.baseline(right) if self.relation == "baseline" else previous, self.relation
        )


def opening(snapshot: Snapshot) -> tuple[str, Verdict]:
    """The pane and the request to start on."""
    analysis = snapshot.analysis
    findings = analysis.findings if snapshot.planned else ()
    sizes = {family.number: len(family.calls) for family in analysis.diagnosis.families}
    verdict = max(analysis.timeline, key=lambda one: (costliness(one), sizes.get(one.family or 0, 0), one.continues))
    if findings and (findings[0].stands_out or findings[0].lost_tokens):
        verdict = analysis.diagnosis[findings[0].example]
    is_one_fault = sum([finding.stands_out for finding in findings]) == 1 and bool(findings[0].remedies)
    is_simple = is_one_fault and len(analysis.diagnosis.families) == 1 and verdict.reading.prompt is not None
    return "diff" if is_simple else "overview", verdict
