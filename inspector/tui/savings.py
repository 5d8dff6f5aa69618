"""What caching saved and what was lost."""

from collections.abc import Hashable, Iterator
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from inspector.analysis.feed import Snapshot
from inspector.analysis.result import Analysis
from inspector.basics.display import dollars
from inspector.fixes.findings import Finding
from inspector.prompts.quoting import PLAIN
from inspector.reports import sentences
from inspector.tui.messages import FindingChosen
from inspector.tui.pair import PaneInput
from inspector.tui.palette import BOLD, Palette, bar, palette_of
from inspector.tui.table import Column, Table, TableCell
from inspector.wording.advice import finding_headline


class Losses(Table[Finding]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "open", show=False)]

    def __init__(self) -> None:
        super().__init__("losses")
        self._analysis: Analysis | None = None

    def show(self, view: Snapshot) -> None:
        self._analysis = view.analysis
        self.list(sorted(view.analysis.findings if view.planned else (), key=self._amount, reverse=True))

    def action_open(self) -> None:
        if self.selected:
            self.post_message(FindingChosen(self.selected))

    def identity(self, item: Finding) -> Hashable:
        return item.id

    def columns(self) -> dict[str, Column]:
        return {
            "lost": Column("lost", 8, right=True),
            "bar": Column("", self.app.size.width // 8),
            "kind": Column("kind", 11),
            "what": Column("finding", 0),
        }

    def cells(self, item: Finding) -> dict[str, TableCell]:
        assert self._analysis is not None
        palette, share = palette_of(self), self._amount(item) / (self._amount(self.items[0]) or 1)
        return {
            "lost": palette.loss(item.lost_usd, item.lost_tokens),
            "bar": Text(bar(share, self.app.size.width // 8), palette.bad if item.stands_out else palette.muted),
            "kind": item.kind,
            "what": finding_headline(self._analysis.diagnosis, item, PLAIN),
        }

    def _amount(self, finding: Finding) -> float:
        return (finding.lost_usd or 0) if self._analysis and self._analysis.totals.lost_usd else finding.lost_tokens


class Savings(Vertical):
    def __init__(self) -> None:
        super().__init__(id="savings")
        self._costs, self._losses = Static(classes="text"), Losses()

    def compose(self) -> ComposeResult:
        yield from (self._costs, self._losses)

    def show(self, shown: PaneInput) -> None:
        view, palette = shown.view, palette_of(self)
        analysis, totals = view.analysis, view.analysis.totals
        is_priced, steps = totals.cost_usd is not None, analysis.plan.steps if view.planned else ()
        uncached = totals.uncached_usd if is_priced else totals.input_tokens
        actual = totals.cost_usd if is_priced else totals.input_tokens - totals.read_tokens
        costs = [("with no cache", uncached or 0, palette.muted)]
        costs.append(("as predicted" if totals.predicted else "as billed", actual or 0, palette.warning))
        if steps:
            unread = totals.input_tokens * (1 - steps[-1].hit_rate_after)
            costs.append(
                (
                    "with the fixes",
                    (actual or 0) - (analysis.plan.saves_usd or 0) if is_priced else unread,
                    palette.good,
                )
            )
        dearest = max(cost for _, cost, _ in costs) or 1
        lines = [Text("Input cost" if is_priced else "Tokens of prefill", BOLD)]
        for name, cost, style in costs:
            figure = dollars(cost) if is_priced else f"{cost:,.0f}"
            lines.append(
                Text.assemble(f"{name:<15}{figure:>12} ", (bar(cost / dearest, self.app.size.width // 2), style))
            )
        outlook = sentences.projection(analysis) if view.planned else "Findings come once the log has loaded."
        if view.planned and (waiting := sentences.waiting(analysis)):
            lines.append(Text(waiting, palette.warning))
        lines += [Text(outlook, palette.muted), Text()]
        self._costs.update(Group(*lines, *(_other_models(analysis, palette) if view.planned else ())))
        self._losses.show(view)


def _other_models(analysis: Analysis, palette: Palette) -> Iterator[RenderableType]:
    if analysis.what_ifs:
        (first, *figures), rows = sentences.other_models(analysis, PLAIN)
        grid = Grid(first, box=None, header_style=BOLD, pad_edge=False)
        for name in figures:
            grid.add_column(name, justify="right")
        for row in rows:
            grid.add_row(*map(Text, row))
        yield from (grid, Text(" ".join(sentences.about_other_models(analysis, PLAIN)), palette.muted), Text())
