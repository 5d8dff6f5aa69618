"""The first screen: where the input went, what broke, since when and for whom."""

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Static

from inspector.fixes.findings import Finding
from inspector.prompts.quoting import PLAIN
from inspector.reports import sentences
from inspector.tui import shares, summaries
from inspector.tui.base_app import setbacks_of, zone_of
from inspector.tui.chart import Chart
from inspector.tui.finding_list import FindingList
from inspector.tui.layout import layout_of
from inspector.tui.messages import RequestChosen
from inspector.tui.pair import PaneInput
from inspector.tui.palette import palette_of
from inspector.tui.rows import SHORT_UNDER

_MARGIN = 10
_MOST_FAMILIES = 100


class Overview(Vertical):
    def __init__(self) -> None:
        super().__init__(id="overview")
        self.findings, self._plot, self._details = FindingList(self._follow_the_cursor), Static(), Static()
        self._shares, self._rest = Static(classes="text"), Static()
        self._shown: PaneInput | None = None

    def compose(self) -> ComposeResult:
        yield from (self._shares, self.findings, self._plot)
        yield VerticalScroll(self._details, self._rest, classes="text")

    def show(self, shown: PaneInput) -> None:
        before, self._shown = self._shown, shown
        if before and shown.looks_like(before) and shown.view.planned:
            return
        (width, height), chart = self.app.size, Chart(shown.view)
        self._show_shares(shown)
        self.findings.show(shown.view)
        rows = max(height // 11, 3)
        self._plot.update(
            chart.draw(
                chart.whole(width - _MARGIN - 1), rows, margin=_MARGIN, palette=palette_of(self), zone=zone_of(self)
            )
        )
        self._show_details(shown)

    def _show_shares(self, shown: PaneInput) -> None:
        """What has no room at the top follows the details, where it can be scrolled to."""
        analysis, palette, (width, height) = shown.view.analysis, palette_of(self), self.app.size
        totals, room = analysis.totals, 0 if height < SHORT_UNDER else height // 9
        top, rest = [shares.of_the_whole(totals, width - 2, palette)], list[Text]()
        if shown.view.planned:
            families = len(analysis.family_totals)
            if families > 1 and room:
                top.append(shares.by_family(analysis, room, width - 2, palette))
            if repeat := sentences.largest_repeat(analysis, PLAIN):
                # On a short screen, a finding's fix comes first.
                (top if room or not analysis.plan.steps else rest).append(Text(repeat, palette.warning))
            if families > max(room, 1):
                rest.append(shares.by_family(analysis, _MOST_FAMILIES, width - 3, palette))
        rest.append(Text(sentences.ceiling(totals), palette.muted))
        self._shares.update(Group(*top, Text()) if room else Group(*top))
        self._rest.update(Group(*(part for text in rest for part in (Text(), text))))
        self._shares.display = self._rest.display = totals.input_tokens > 0

    def _follow_the_cursor(self) -> None:
        if shown := self._shown:
            self._details.update()
            with setbacks_of(self).around("the details of a finding"):
                self._show_details(shown)
            if isinstance(finding := self.findings.selected, Finding):
                self.post_message(RequestChosen(shown.view.analysis.diagnosis[finding.example]))

    def _show_details(self, shown: PaneInput) -> None:
        analysis, palette, item = shown.view.analysis, palette_of(self), self.findings.selected
        if not shown.view.planned:
            self._details.update(summaries.while_loading(shown.pair, palette) if shown.pair else "")
            return
        parts: list[RenderableType]
        is_short = self.app.size.height < SHORT_UNDER
        if isinstance(item, Finding):
            parts = [summaries.of_a_finding(analysis, item, palette, zone=zone_of(self), brief=is_short)]
            family = item.key.family
        else:
            parts = [summaries.of_the_log(analysis, item or (), palette)]
            family = shown.selected.family or 0 if shown.selected else 0
        if family and not is_short and analysis.shape(family):
            parts += [Text(), layout_of(analysis, family, self.app.size.width, palette)]
        self._details.update(Group(*parts))
