"""The first screen: what broke, since when and for whom."""

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from inspector.fixes.findings import Finding
from inspector.tui import summaries
from inspector.tui.base_app import setbacks_of, zone_of
from inspector.tui.chart import Chart
from inspector.tui.finding_list import FindingList
from inspector.tui.layout import layout_of
from inspector.tui.messages import RequestChosen
from inspector.tui.pair import Shown
from inspector.tui.palette import palette_of
from inspector.tui.rows import SHORT_UNDER

_MARGIN = 10


class Overview(Vertical):
    def __init__(self) -> None:
        super().__init__(id="overview")
        self.findings, self._plot, self._details = FindingList(self._follow_the_cursor), Static(), Static()
        self._shown: Shown | None = None

    def compose(self) -> ComposeResult:
        yield from (self.findings, self._plot)
        yield VerticalScroll(self._details, classes="text")

    def show(self, shown: Shown) -> None:
        before, self._shown = self._shown, shown
        if before and shown.looks_like(before) and shown.view.planned:
            return
        (width, height), chart = self.app.size, Chart(shown.view)
        self.findings.show(shown.view)
        rows = 3 if height < SHORT_UNDER else height // 8
        self._plot.update(chart.draw(chart.whole(width - _MARGIN - 1), rows, _MARGIN, palette_of(self), zone_of(self)))
        self._show_details(shown)

    def _follow_the_cursor(self) -> None:
        if shown := self._shown:
            self._details.update()
            with setbacks_of(self).around("the details of a finding"):
                self._show_details(shown)
            if isinstance(finding := self.findings.selected, Finding):
                self.post_message(RequestChosen(shown.view.analysis.diagnosis[finding.example]))

    def _show_details(self, shown: Shown) -> None:
        analysis, palette, item = shown.view.analysis, palette_of(self), self.findings.selected
        if not shown.view.planned:
            self._details.update(summaries.while_loading(shown.pair, palette) if shown.pair else "")
            return
        parts: list[RenderableType]
        is_short = self.app.size.height < SHORT_UNDER
        if isinstance(item, Finding):
            parts, family = [summaries.of_a_finding(analysis, item, palette, zone_of(self), is_short)], item.key.family
        else:
            parts = [summaries.of_the_log(analysis, item or (), palette)]
            family = shown.selected.family or 0 if shown.selected else 0
        if family and not is_short and analysis.shape(family):
            parts += [Text(), layout_of(analysis, family, self.app.size.width, palette)]
        self._details.update(Group(*parts))
