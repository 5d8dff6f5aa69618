"""What caching saved and what was lost."""

from collections.abc import Sequence

from rich.cells import set_cell_size
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import ScrollableContainer, VerticalScroll
from textual.widgets import OptionList, Static

from inspector.analysis import Analysis
from inspector.diagnosis.voice import PLAIN
from inspector.display import clock, dollars, shorten, visible
from inspector.feed import Snapshot
from inspector.fixes.findings import Finding, Kind
from inspector.fixes.wording import finding_headline
from inspector.reports import sentences
from inspector.tui.header import hit_rates
from inspector.tui.messages import FindingChosen
from inspector.tui.palette import BOLD, bar, palette_of

_MOST_BARS = 50
_CHART_POINTS = 60
_LABEL_WIDTH = 34
_BAR_WIDTH = 16


class Savings(ScrollableContainer):
    def __init__(self) -> None:
        super().__init__(id="savings")
        self._findings: Sequence[Finding] = ()

    def compose(self) -> ComposeResult:
        from textual_plotext import PlotextPlot

        with VerticalScroll(id="bars", can_focus=False):
            yield Static(id="costs")
            yield OptionList(id="findings", compact=True)
            yield Static(id="models")
        yield PlotextPlot(id="chart")

    def show(self, snapshot: Snapshot) -> None:
        analysis, palette = snapshot.analysis, palette_of(self)
        totals = analysis.totals
        costs = [("with no cache", totals.uncached_usd, palette.muted)]
        costs.append(("as predicted" if totals.predicted else "as billed", totals.cost_usd, palette.warning))
        if snapshot.planned and totals.cost_usd is not None:
            costs.append(("with the plan applied", totals.cost_usd - (analysis.plan.saves_usd or 0), palette.good))
        dearest = max(cost or 0 for _, cost, _ in costs)
        lines = [_bar(name, cost or 0, dearest, dollars(cost), style) for name, cost, style in costs]
        findings = analysis.findings if snapshot.planned else ()
        title = "Lost by finding (enter filters the list)" if findings else "Nothing was lost."
        title = title if snapshot.planned else "Findings are listed once the log has loaded."
        self.query_one("#costs", Static).update(Text("\n").join([Text("Input cost", BOLD), *lines, Text(title, BOLD)]))
        self._show_findings(analysis, findings)
        self._show_groups(analysis)
        self._show_chart(analysis)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.post_message(FindingChosen(self._findings[event.option_index]))

    def _show_findings(self, analysis: Analysis, findings: Sequence[Finding]) -> None:
        self._findings = findings[:_MOST_BARS]
        priced = bool(analysis.totals.lost_usd)
        sizes = [(finding.lost_usd or 0) if priced else finding.lost_tokens for finding in self._findings]
        options = self.query_one(OptionList)
        highlighted = options.highlighted or 0
        options.set_options(
            _bar(
                "expected: " * (found.kind == Kind.EXPECTED) + finding_headline(analysis.diagnosis, found, PLAIN),
                size,
                max(sizes),
                _loss(found.lost_usd, found.lost_tokens),
                palette_of(self).muted if found.kind == Kind.EXPECTED else palette_of(self).bad,
            )
            for found, size in zip(self._findings, sizes, strict=True)
        )
        options.highlighted = min(highlighted, len(sizes) - 1) if sizes else None

    def _show_groups(self, analysis: Analysis) -> None:
        lines = []
        for name in analysis.questions.by or ("model",):
            groups = [
                group
                for group in analysis.groups(name)[:_MOST_BARS]
                if group.totals.lost_tokens or analysis.questions.by
            ]
            sizes = [
                (one.totals.lost_usd or 0) if analysis.totals.lost_usd else one.totals.lost_tokens for one in groups
            ]
            lines += [Text(f"Lost by {visible(name)}", BOLD)] * bool(groups)
            for (_, value, totals), size in zip(groups, sizes, strict=True):
                figure = _loss(totals.lost_usd, totals.lost_tokens)
                lines.append(_bar(visible(value or "(none)"), size, max(sizes), figure, palette_of(self).bad))
        self.query_one("#models", Static).update(Text("\n").join(lines))

    def _show_chart(self, analysis: Analysis) -> None:
        from textual_plotext import PlotextPlot

        chart = self.query_one(PlotextPlot)
        points = hit_rates(analysis.timeline, _CHART_POINTS)
        timed = bool(analysis.totals.span) and all(verdict.request.start is not None for verdict, _ in points)
        places = [verdict.request.start or 0 if timed else verdict.rank + 1 for verdict, _ in points]
        chart.plt.clear_data()
        if points:
            chart.plt.plot(places, [100 * rate for _, rate in points], marker="hd", color="green")
            ends = sorted({places[0], places[-1]})
            chart.plt.xticks(ends, [clock(place) if timed else f"#{place}" for place in ends])
        chart.plt.title("Hit rate over time, %")
        chart.plt.ylim(0, 100)
        chart.plt.yticks([0, 50, 100])
        chart.refresh()


def _loss(usd: float | None, tokens: int) -> str:
    return sentences.loss(usd, tokens) if tokens else "–"


def _bar(label: str, size: float, largest: float, figure: str, style: Style) -> Text:
    name = set_cell_size(shorten(label, _LABEL_WIDTH), _LABEL_WIDTH)
    return Text.assemble(f"{name} ", (bar(size / (largest or 1), _BAR_WIDTH), style), f" {figure}", no_wrap=True)
