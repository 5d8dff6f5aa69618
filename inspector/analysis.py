"""One unchanging result, which feeds the screen, the markdown and the JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from inspector.diagnosis.assumptions import assumptions
from inspector.diagnosis.conversations import Idle, conversation_labels, idle_before
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.differences import Divergence, divergence
from inspector.diagnosis.totals import Totals, add_up
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import counted
from inspector.fixes.findings import Finding, narrowed
from inspector.fixes.planner import Plan, make_plan
from inspector.fixes.repeats import Repeats, find_repeats
from inspector.fixes.wording import Adviser
from inspector.logs.exchange import Unreadable
from inspector.tokens.passages import PassageStore
from inspector.tokens.vocabulary import ROUGH


@dataclass(frozen=True, eq=False)
class Analysis:
    diagnosis: Diagnosis  # always of the whole log
    names: tuple[str, ...]  # the logs as the user named them
    timeline: Sequence[Verdict]  # those that are shown, in order of start
    unreadable: Sequence[Unreadable] = ()
    without_calls: Sequence[str] = ()  # of the named files
    duplicates: int = 0
    rules_date: str = ""
    used_ctok: bool = False
    selection: str = ""  # describes the filter, if this is only a part of the log
    whole: "Analysis | None" = None

    @property
    def store(self) -> PassageStore:
        return self.diagnosis.store

    @cached_property
    def verdicts(self) -> Sequence[Verdict]:
        """In log order."""
        return sorted(self.timeline, key=lambda verdict: verdict.number) if self.whole else self.diagnosis.verdicts

    @cached_property
    def totals(self) -> Totals:
        return add_up(self.timeline)

    @cached_property
    def plan(self) -> Plan:
        """A part of a log has no steps, since the requests left out shaped the cache too."""
        if self.whole is None:
            return make_plan(self.diagnosis, self.totals)
        findings = narrowed(self.diagnosis, self.whole.findings, {verdict.number for verdict in self.timeline})
        return Plan(findings, (), (), self.totals)

    @property
    def findings(self) -> Sequence[Finding]:
        return self.plan.findings

    @cached_property
    def repeats(self) -> Repeats:
        return find_repeats(self.store, self.timeline)

    @cached_property
    def conversations(self) -> dict[int, str]:
        return self.whole.conversations if self.whole else conversation_labels(self.timeline)

    @cached_property
    def idles(self) -> list[Idle]:
        return [idle for verdict in self.timeline if (idle := idle_before(self.diagnosis, verdict))]

    def prepare(self) -> None:
        """Works out now what would otherwise be worked out on first use."""
        _ = self.totals, self.conversations, self.idles

    def prepare_plan(self) -> None:
        _ = self.plan, self.repeats

    def adviser(self, voice: Voice) -> Adviser:
        return Adviser(self.diagnosis, {finding.key: finding for finding in self.findings}, voice)

    def divergence(self, verdict: Verdict, other: Verdict | None = None) -> Divergence | None:
        """From its baseline, or from `other`."""
        other = other or self.diagnosis.baseline(verdict)
        if other is None or other.reading.prompt is None:
            return None
        return divergence(self.store, verdict.reading, other.reading.prompt)

    def only(self, verdicts: Sequence[Verdict], selection: str) -> "Analysis":
        timeline = sorted(verdicts, key=lambda verdict: verdict.rank)
        return replace(self, timeline=timeline, selection=selection, whole=self.whole or self)

    def assumptions(self, voice: Voice) -> list[str]:
        found = list(assumptions(self.timeline, self.diagnosis.lessons, voice))
        found += [f"No model call was found in {voice.name(name)}." for name in self.without_calls]
        if self.duplicates:
            found.append(f"{counted(self.duplicates, 'record')} repeated a call that was already counted.")
        name = self.store.vocabulary.name
        counts = "No vocabulary was loaded, so token counts are rougher than usual"
        if name != ROUGH:
            counts = f"Token counts and boundaries come from a stand-in vocabulary, {voice.name(name)}"
        scaled = "calibrated with ctok" if self.used_ctok else "scaled to billed usage where there is any"
        found.append(f"{counts}; they are {scaled}, and marked ~.")
        return [*found, f"Cache rules are as of {self.rules_date}. Dollars cover input tokens only."]
