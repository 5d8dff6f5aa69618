"""One unchanging result, which feeds the screen, the markdown and the JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from inspector.diagnosis.assumptions import assumptions
from inspector.diagnosis.conversations import Idle, conversation_labels, idle_before
from inspector.diagnosis.differences import Divergence, divergence
from inspector.diagnosis.findings import Finding, find
from inspector.diagnosis.totals import Totals, add_up
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import counted
from inspector.logs.exchange import Unreadable
from inspector.plan.planner import Plan, make_plan
from inspector.plan.repeats import Repeats, find_repeats
from inspector.tokens.passages import PassageStore
from inspector.tokens.vocabulary import ROUGH


@dataclass(frozen=True, eq=False)
class Analysis:
    store: PassageStore
    names: tuple[str, ...]  # the logs as the user named them
    timeline: Sequence[Verdict]  # in order of start
    unreadable: Sequence[Unreadable] = ()
    duplicates: int = 0
    rules_date: str = ""
    used_ctok: bool = False
    selection: str = ""  # describes the filter, if this is only a part of the log

    @cached_property
    def verdicts(self) -> list[Verdict]:
        """In log order."""
        return sorted(self.timeline, key=lambda verdict: verdict.request.number)

    @cached_property
    def totals(self) -> Totals:
        return add_up(self.timeline)

    @cached_property
    def findings(self) -> list[Finding]:
        return find(self.verdicts)

    @cached_property
    def plan(self) -> Plan:
        """Empty for a part of a log, since the requests left out shaped the cache too."""
        return make_plan(self.store, () if self.selection else self.timeline, self.totals)

    @cached_property
    def repeats(self) -> Repeats:
        return find_repeats(self.store, self.timeline)

    @cached_property
    def conversations(self) -> dict[int, str]:
        return conversation_labels(self.timeline)

    @cached_property
    def idles(self) -> list[Idle]:
        return [idle for verdict in self.timeline if (idle := idle_before(verdict))]

    def prepare(self) -> None:
        """Works out now what would otherwise be worked out on first use."""
        _ = self.verdicts, self.totals, self.findings, self.conversations, self.idles

    def prepare_plan(self) -> None:
        _ = self.plan, self.repeats

    def divergence(self, verdict: Verdict, other: Verdict | None = None) -> Divergence | None:
        """From its baseline, or from `other`."""
        other = other or verdict.baseline
        if other is None or other.reading.prompt is None:
            return None
        known = verdict.difference if other is verdict.baseline else None
        return divergence(self.store, verdict.reading, other.reading.prompt, known)

    def only(self, verdicts: Sequence[Verdict], selection: str) -> "Analysis":
        part = replace(self, timeline=sorted(verdicts, key=lambda verdict: verdict.rank), selection=selection)
        part.__dict__["conversations"] = self.conversations  # the letters stay those of the whole log
        return part

    def assumptions(self, voice: Voice) -> list[str]:
        found = list(assumptions(self.timeline, voice))
        if self.duplicates:
            found.append(f"{counted(self.duplicates, 'record')} repeated a call that was already counted.")
        name = self.store.vocabulary.name
        counts = "No vocabulary was loaded, so token counts are rougher than usual"
        if name != ROUGH:
            counts = f"Token counts and boundaries come from a stand-in vocabulary, {voice.name(name)}"
        scaled = "calibrated with ctok" if self.used_ctok else "scaled to billed usage where there is any"
        found.append(f"{counts}; they are {scaled}, and marked ~.")
        return [*found, f"Cache rules are as of {self.rules_date}. Dollars cover input tokens only."]
