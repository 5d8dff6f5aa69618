"""One unchanging result, which feeds the screen, the markdown and the JSON."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from inspector.analysis.what_if import WhatIf, what_if
from inspector.basics.display import counted, family_name
from inspector.basics.errors import InputError
from inspector.basics.setbacks import Setbacks
from inspector.breakdown.groups import Group, groups
from inspector.breakdown.labels import LabelIndex, LabelQuoting
from inspector.breakdown.names import family_title
from inspector.breakdown.projection import Projection, at_volume, project
from inspector.breakdown.scope import Scope
from inspector.breakdown.shape import Shape, shape_of
from inspector.breakdown.source_lines import Sought, SourceMatch, find_lines
from inspector.breakdown.story import Story, story_of
from inspector.caches.entries import Cause
from inspector.diagnosis.conversations import Idle, idle_before
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.differences import Divergence, divergence
from inspector.diagnosis.patterns import PatternKey
from inspector.diagnosis.shares import Repeat, largest_repeat
from inspector.diagnosis.totals import Totals, add_up
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.warmth import Warmth, warmth
from inspector.fixes.findings import Finding, FindingKind
from inspector.fixes.planner import Plan, Step, make_plan, narrow_plan
from inspector.fixes.repeats import Repeats, find_repeats
from inspector.fixes.trade_offs import TradeOff, trade_offs
from inspector.logs.exchange import Unreadable
from inspector.prompts.quoting import Quoting
from inspector.recipes.book import FRAMEWORK_NAMES
from inspector.recipes.choosing import Recipe, recipe_for
from inspector.rules.model import Rules
from inspector.tokens.counting import Counting
from inspector.tokens.passages import PassageStore
from inspector.wording.advice import Adviser
from inspector.wording.assumptions import about_proxies, about_the_counts, assumptions


@dataclass(frozen=True)
class Questions:
    """What the user asks of a log, beyond its diagnosis."""

    scope: Scope = field(default_factory=Scope)
    by: tuple[str, ...] = ()
    source: Path | None = None
    framework: str | None = None
    as_models: tuple[str, ...] = ()
    requests_per_day: int | None = None

    def __post_init__(self) -> None:
        if self.source and not self.source.is_dir():
            raise InputError(f"{self.source}: this is no folder to search for source code")
        if self.requests_per_day is not None and self.requests_per_day < 1:
            raise InputError("the requests per day must be 1 or more")
        if self.framework and self.framework not in FRAMEWORK_NAMES:
            raise InputError(f"{self.framework!r} is not one of {', '.join(FRAMEWORK_NAMES)}")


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
    questions: Questions = field(default_factory=Questions)
    files: frozenset[Path] = frozenset()  # the logs, resolved
    countings: Mapping[Rules, Counting] = field(default_factory=dict)  # those that the diagnosis used
    taken_for_proxies: frozenset[Rules] = frozenset()
    other_models: Sequence[Rules] = ()  # those that the questions name
    selection: str = ""  # describes the filter, if this is only a part of the log
    whole: "Analysis | None" = None

    @property
    def store(self) -> PassageStore:
        return self.diagnosis.store

    @property
    def setbacks(self) -> Setbacks:
        return self.diagnosis.setbacks

    @cached_property
    def unreadable_calls(self) -> int:
        return sum(line.is_a_call for line in self.unreadable)

    @property
    def logged_calls(self) -> int:
        """In the whole log, whether they could be read or not."""
        return len(self.diagnosis.timeline) + self.unreadable_calls

    @cached_property
    def verdicts(self) -> Sequence[Verdict]:
        """In log order."""
        return sorted(self.timeline, key=lambda verdict: verdict.number) if self.whole else self.diagnosis.verdicts

    @cached_property
    def totals(self) -> Totals:
        return add_up(self.timeline)

    @cached_property
    def plan(self) -> Plan:
        if self.whole is None:
            return make_plan(self.diagnosis, self.totals)
        return narrow_plan(self.diagnosis, self.whole.plan, {verdict.number for verdict in self.timeline}, self.totals)

    @property
    def findings(self) -> Sequence[Finding]:
        return self.plan.findings

    @cached_property
    def repeats(self) -> Repeats:
        with self.setbacks.around("the search for repeated requests"):
            return find_repeats(self.store, self.timeline)
        return Repeats(0, None, 0, None)

    @cached_property
    def family_totals(self) -> dict[int, Totals]:
        """By family number."""
        members: defaultdict[int, list[Verdict]] = defaultdict(list)
        for verdict in self.timeline:
            if verdict.family:
                members[verdict.family].append(verdict)
        return {number: add_up(members[number]) for number in sorted(members)}

    @cached_property
    def largest_repeat(self) -> Repeat | None:
        """Only where much is repeated."""
        with self.setbacks.around("the search for repeated text"):
            if self.totals.has_much_repeated:
                family = max(self.family_totals, key=lambda number: self.family_totals[number].repeated_tokens)
                own = [verdict for verdict in self.timeline if verdict.family == family]
                return largest_repeat(self.diagnosis.families[family - 1].index, own)
        return None

    @property
    def conversations(self) -> dict[int, str]:
        return self.labels.conversations

    @cached_property
    def idles(self) -> list[Idle]:
        return [idle for verdict in self.timeline if (idle := idle_before(self.diagnosis, verdict))]

    @cached_property
    def labels(self) -> LabelIndex:
        return self.whole.labels if self.whole else LabelIndex(self.timeline)

    @cached_property
    def projection(self) -> Projection | None:
        if volume := self.questions.requests_per_day:
            return at_volume(self.plan, self.timeline, volume)
        return project(self.plan, self.timeline, self.story)

    @cached_property
    def warmth(self) -> Warmth | None:
        """Only of a coding agent's conversation."""
        return warmth([verdict for verdict in self.timeline if verdict.request.client])

    @cached_property
    def lost_seconds(self) -> float | None:
        return self.diagnosis.seconds_for((verdict.request, verdict.lost_tokens) for verdict in self.timeline)

    @cached_property
    def what_ifs(self) -> list[WhatIf]:
        found, shown = [], {verdict.number for verdict in self.timeline} if self.whole and self.other_models else None
        for rules in self.other_models:
            with self.setbacks.around("the replay as another model"):
                found.append(what_if(self.diagnosis, rules, shown))
        return found

    @cached_property
    def trade_offs(self) -> list[TradeOff]:
        with self.setbacks.around("the trade-offs"):
            return list(trade_offs(self.diagnosis, self.timeline))
        return []

    def label_quoting(self, redact: bool) -> LabelQuoting:
        return self._label_quotings[redact]

    def groups(self, name: str) -> list[Group]:
        return groups(self.timeline, self.labels, name)

    def story(self, finding: Finding) -> Story:
        return (self.whole or self)._stories[finding.key]

    def recipe(self, step: Step) -> Recipe | None:
        with self.setbacks.around(f"the recipe for {step.fix.name}"):
            return recipe_for(step, self.questions.framework)
        return None

    def family_title(self, number: int, redact: bool = False) -> str:
        if redact:
            return family_name(number)
        titles = (self.whole or self)._family_titles
        if number not in titles:
            titles[number] = family_title(self.diagnosis.families[number - 1], self.labels)
        return titles[number]

    def shape(self, number: int) -> Shape | None:
        whole = self.whole or self
        if number not in whole._shapes:
            family = self.diagnosis.families[number - 1]
            findings = [finding for finding in whole.findings if finding.key.family == number]
            fixes = whole.plan.fixes_of(number)
            whole._shapes[number] = None
            with self.setbacks.around("a layout"):
                whole._shapes[number] = shape_of(self.diagnosis, family, findings, fixes)
        return whole._shapes[number]

    def source_lines(self, finding: Finding, quoting: Quoting) -> list[SourceMatch]:
        """One for each value that was looked for. A redacted report has none, since the names of files are private."""
        return [] if quoting.redact else (self.whole or self)._source_lines.get(finding.key, [])

    @cached_property
    def _family_titles(self) -> dict[int, str]:
        return {}

    @cached_property
    def _shapes(self) -> dict[int, Shape | None]:
        return {}

    @cached_property
    def _label_quotings(self) -> dict[bool, LabelQuoting]:
        asked_for = (*self.questions.by, *(one.name for one in self.questions.scope.where))
        return {redact: LabelQuoting(self.labels, redact, asked_for) for redact in (False, True)}

    @cached_property
    def _stories(self) -> dict[PatternKey, Story]:
        causes = Counter([finding.cause for finding in self.findings])
        return {one.key: story_of(self.diagnosis, self.labels, one, causes[one.cause]) for one in self.findings}

    @cached_property
    def _source_lines(self) -> dict[PatternKey, list[SourceMatch]]:
        if self.questions.source is None:
            return {}
        sought = [
            (finding.key, Sought(variable, self.diagnosis.families[finding.key.family - 1].constant_lines))
            for finding in self.findings
            for variable in finding.varies
            if finding.kind == FindingKind.FAULT and finding.cause == Cause.CHANGED
        ]
        found: dict[PatternKey, list[SourceMatch]] = {}
        lines = find_lines(self.questions.source, [one for _, one in sought], self.files)
        for (key, _), line in zip(sought, lines, strict=True):
            if line not in found.setdefault(key, []):
                found[key].append(line)
        return found

    def prepare(self) -> None:
        """Works out now what would otherwise be worked out on first use."""
        _ = self.totals, self.conversations, self.idles

    def prepare_plan(self) -> None:
        whole = self.whole or self
        _ = (
            self.plan,
            self.repeats,
            self.family_totals,
            self.largest_repeat,
            self.projection,
            self.lost_seconds,
            self.what_ifs,
            self.trade_offs,
            whole._stories,
            whole._source_lines,
        )

    def prepare_shapes(self) -> None:
        """Those of the families with faults, which take a pass over their requests."""
        for finding in self.findings:
            if finding.remedies:
                self.shape(finding.key.family)

    def adviser(self, quoting: Quoting) -> Adviser:
        return Adviser(self.diagnosis, {finding.key: finding for finding in self.findings}, quoting)

    def divergence(self, verdict: Verdict, other: Verdict | None = None) -> Divergence | None:
        """From its baseline, or from `other`."""
        other = other or self.diagnosis.baseline(verdict)
        if other is None or other.reading.prompt is None:
            return None
        return divergence(self.store, verdict.reading, other.reading.prompt)

    def only(self, verdicts: Sequence[Verdict], selection: str) -> "Analysis":
        timeline = sorted(verdicts, key=lambda verdict: verdict.rank)
        selection = ", ".join(filter(None, [self.selection, selection]))
        return replace(self, timeline=timeline, selection=selection, whole=self.whole or self)

    def in_scope(self) -> "Analysis":
        scope = self.questions.scope
        return self.only(scope.choose(self.timeline, self.labels), scope.describe()) if scope.describe() else self

    def check_questions(self, redact: bool = False) -> None:
        """Once the whole log has been read."""
        for name in self.questions.by:
            self.labels.require(name, redact)
        if self.questions.scope.describe():
            self.questions.scope.check(self.diagnosis.timeline, self.labels, redact)

    def assumptions(self, quoting: Quoting) -> list[str]:
        found = list(assumptions(self.timeline, self.diagnosis.lessons, quoting))
        found += [f"No model call was found in {quoting.name(name)}." for name in self.without_calls]
        scope = self.questions.scope
        if self.selection:
            found.append(
                "The whole log was replayed. Evidence, times and labels of a finding are those of the whole log."
            )
        if (scope.since is not None or scope.until is not None) and (
            untimed := sum([verdict.request.start is None for verdict in self.diagnosis.timeline])
        ):
            found.append(f"The filter leaves out {counted(untimed, 'request')} with no time.")
        if self.duplicates:
            found.append(f"{counted(self.duplicates, 'record')} repeated a call that was already counted.")
        found += [
            f"Each token that {quoting.term(model)} does not read adds {pace * 1000:.2g} ms before its answer begins, "
            "going by this log's own times."
            for model, pace in self.diagnosis.seconds_per_token.items()
        ]
        found += about_proxies(self.taken_for_proxies, quoting)
        found += about_the_counts(self.countings, self.used_ctok, quoting)
        return [*found, f"Cache rules are as of {self.rules_date}. Dollars cover input tokens only."]
