"""The totals for each value of a label."""

from collections.abc import Hashable
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Static

from inspector.analysis.result import Analysis
from inspector.basics.display import dollars, visible
from inspector.breakdown.groups import Group
from inspector.tui.messages import FacetChosen, LabelChosen
from inspector.tui.pair import PaneInput
from inspector.tui.palette import BOLD, bar, palette_of
from inspector.tui.rows import NARROW_UNDER
from inspector.tui.selection import Facet
from inspector.tui.table import Column, Table, TableCell

_NONE = "(none)"


class GroupTable(Table[Group]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Show only these requests", show=False),
        Binding("l,right", "label(1)", "Next label", show=False),
        Binding("h,left", "label(-1)", "Previous label", show=False),
    ]

    def __init__(self) -> None:
        super().__init__("groups")
        self._analysis: Analysis | None = None
        self._label = ""
        self._worst = 1.0

    def show(self, analysis: Analysis, label: str) -> None:
        groups = analysis.groups(label)
        self._analysis, self._label = analysis, label
        self._worst = max(map(self._loss, groups), default=0) or 1
        self.list(groups)

    def action_choose(self) -> None:
        if group := self.selected:
            self.post_message(FacetChosen(Facet(group.by, group.value)))

    def action_label(self, step: int) -> None:
        if self._analysis:
            names = list(self._analysis.labels.counts)
            at = names.index(self._label) + step if self._label in names else 0
            self.post_message(LabelChosen(names[at % len(names)]))

    def identity(self, item: Group) -> Hashable:
        return item.by, item.value

    def columns(self) -> dict[str, Column]:
        widest = max([len(self._label), *(cell_len(self._value_of(group)) for group in self.items[:200])])
        columns = {
            "value": Column(visible(self._label), min(widest, self.app.size.width // 2 - 12)),
            "requests": Column("requests", 8, right=True),
            "rate": Column("hit rate", 8, right=True),
        }
        if self.app.size.width >= NARROW_UNDER:
            columns |= {"read": Column("", 10), "tokens": Column("input tokens", 14, right=True)}
        return columns | {
            "cost": Column("input", 9, right=True),
            "lost": Column("lost", 9, right=True),
            "bar": Column("", 0),
        }

    def cells(self, item: Group) -> dict[str, TableCell]:
        totals, palette = item.totals, palette_of(self)
        return {
            "value": self._value_of(item),
            "requests": f"{totals.requests:,}",
            "rate": f"{totals.about}{totals.hit_rate:.0%}",
            "read": Text(bar(totals.hit_rate, 10), palette.good),
            "tokens": f"{totals.about}{totals.input_tokens:,}",
            "cost": dollars(totals.cost_usd),
            "lost": palette.loss(totals.lost_usd, totals.lost_tokens),
            "bar": Text(bar(self._loss(item) / self._worst, self.app.size.width // 8).rstrip(), palette.bad),
        }

    def _value_of(self, group: Group) -> str:
        if self._analysis and group.by == "family" and group.value:
            return self._analysis.family_title(int(group.value[1:]))
        return visible(group.value or _NONE)

    def _loss(self, group: Group) -> float:
        is_priced = self._analysis is not None and bool(self._analysis.totals.lost_usd)
        return (group.totals.lost_usd or 0) if is_priced else group.totals.lost_tokens


class Breakdown(Vertical):
    def __init__(self) -> None:
        super().__init__(id="breakdown")
        self._labels, self._groups = Static(classes="text"), GroupTable()

    def compose(self) -> ComposeResult:
        yield from (self._labels, self._groups)

    def show(self, shown: PaneInput) -> None:
        analysis, palette = shown.view.analysis, palette_of(self)
        names = [
            Text(f"[{visible(name)}]", BOLD + palette.accent) if name == shown.label else Text(f" {visible(name)} ")
            for name in analysis.labels.counts
        ]
        self._labels.update(Text.assemble(("By ", palette.muted), *names))
        self._groups.show(analysis, shown.label)
