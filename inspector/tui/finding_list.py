"""The findings, with the expected ones folded into one line."""

from collections.abc import Callable, Hashable
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType

from inspector.analysis.feed import Snapshot
from inspector.analysis.result import Analysis
from inspector.basics.display import clock, dollars, short_count, visible
from inspector.fixes.findings import Finding, FindingKind, Remedy
from inspector.prompts.quoting import PLAIN
from inspector.reports import sentences, stories
from inspector.tui.base_app import zone_of
from inspector.tui.messages import FindingChosen
from inspector.tui.palette import palette_of
from inspector.tui.rows import NARROW_UNDER
from inspector.tui.table import Column, Table, TableCell
from inspector.wording.advice import finding_headline

Folded = tuple[Finding, ...]
_MOST_NAMED = 3  # values of a label


class FindingList(Table[Finding | Folded]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Show the finding's requests, or unfold the expected ones", show=False)
    ]

    def __init__(self, on_move: Callable[[], None]) -> None:
        super().__init__("findings", on_move)
        self._view: Snapshot | None = None
        self._is_unfolded = False
        self._ranks: dict[str, int] = {}

    def show(self, view: Snapshot) -> None:
        self._view, findings = view, view.analysis.findings if view.planned else ()
        self._ranks = {finding.id: rank for rank, finding in enumerate(findings, 1)}
        expected = tuple(finding for finding in findings if not finding.stands_out)
        rows: list[Finding | Folded] = [finding for finding in findings if finding.stands_out]
        if expected:
            rows.append(expected)
        if self._is_unfolded:
            rows += expected
        self.list(rows)
        self.styles.height = min(len(self.items) + 1, max(self.app.size.height // 4, 4))
        self.display = bool(self.items)

    def action_open(self) -> None:
        if isinstance(self.selected, Finding):
            self.post_message(FindingChosen(self.selected))
        elif self._view:
            self._is_unfolded = not self._is_unfolded
            self.show(self._view)

    def identity(self, item: Finding | Folded) -> Hashable:
        return item.id if isinstance(item, Finding) else None

    def columns(self) -> dict[str, Column]:
        rows = [self.cells(item) for item in self.items[:100] if isinstance(item, Finding)]

        def fitted(name: str, most: int) -> Column:
            return Column(name, min(max([len(name), *(cell_len(str(row[name])) for row in rows)]), most))

        has_fixes = any(isinstance(item, Finding) and item.remedies for item in self.items)
        width = self.app.size.width
        columns = {"rank": Column("", 2, right=True)}
        if has_fixes:
            columns["saves"] = Column("saves", 9, right=True)
        if width >= NARROW_UNDER or not has_fixes:
            columns["lost"] = Column("lost", 9, right=True)
        columns |= {"requests": Column("requests", 8, right=True), "since": fitted("since", 12)}
        if width >= NARROW_UNDER:
            columns["for whom"] = fitted("for whom", width // 3)
        return columns | {"what": Column("what", 0)}

    def cells(self, item: Finding | Folded) -> dict[str, TableCell]:
        assert self._view is not None and isinstance(item, Finding)
        analysis, palette = self._view.analysis, palette_of(self)
        what = finding_headline(analysis.diagnosis, item, PLAIN)
        return {
            "rank": str(self._ranks[item.id]),
            "saves": Text(_saving(item.remedies[0]) if item.remedies else "", palette.good),
            "lost": palette.loss(item.lost_usd, item.lost_tokens),
            "requests": f"{len(item.requests):,}",
            "since": self._since(analysis, item),
            "for whom": _whom(analysis, item),
            "what": Text(what, "" if item.stands_out else palette.muted),
        }

    def draw(self, index: int) -> Text:
        item = self.items[index] if index < len(self.items) else None
        if not isinstance(item, tuple):
            return super().draw(index)
        palette, is_selected = palette_of(self), index == self.cursor
        line = Text(f"{'▸' if is_selected else ' '}  {'-' if self._is_unfolded else '+'} {sentences.expected(item)}")
        line.truncate(self.text_width, overflow="ellipsis", pad=True)
        line.stylize(palette.muted + palette.selected if is_selected else palette.muted)
        return line

    def _since(self, analysis: Analysis, finding: Finding) -> str:
        story = analysis.story(finding)
        if not story.began_mid_log and finding.kind == FindingKind.FAULT and len(finding.requests) > 1:
            return "all along"
        if finding.first_seen is None:
            return f"#{story.first}"
        return clock(finding.first_seen, stories.time_pattern(analysis, zone_of(self)), zone_of(self))


def _saving(remedy: Remedy) -> str:
    if remedy.is_repeated:
        return "same fix"
    return f"{short_count(remedy.saves_tokens)} tok" if remedy.saves_usd is None else dollars(remedy.saves_usd)


def _whom(analysis: Analysis, finding: Finding) -> str:
    named = [
        f"{name} {', '.join(values)}" if len(values) <= _MOST_NAMED else f"{len(values)} of {name}"
        for name, values in analysis.story(finding).concentrated_in.items()
    ]
    return visible("; ".join(named[:2])) or analysis.family_title(finding.key.family)
