"""The findings of two logs, side by side."""

from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar

from rich.console import Group
from rich.table import Table as Grid
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.basics.display import dollars, visible
from inspector.comparing import reports
from inspector.comparing.comparison import Compared, Comparison
from inspector.tui.base_app import BaseApp
from inspector.tui.footer import Footer
from inspector.tui.palette import BOLD, palette_of
from inspector.tui.summaries import fields
from inspector.tui.table import Column, Table, TableCell

_STATUS_WIDTH, _LOST_WIDTH = 9, 7


class ComparedList(Table[Compared]):
    def __init__(self, names: Sequence[str], on_move: Callable[[], None]) -> None:
        super().__init__("compared", on_move)
        self._names = [visible(name.rstrip("/").rpartition("/")[2]) for name in names]

    def identity(self, item: Compared) -> Hashable:
        return item.id, item.status

    def columns(self) -> dict[str, Column]:
        side = max((self.text_width - _STATUS_WIDTH - 2 * _LOST_WIDTH - 7) // 2, 1)
        return {
            "old lost": Column("lost", _LOST_WIDTH, right=True),
            "old": Column(f"old: {self._names[0]}", side),
            "status": Column("", _STATUS_WIDTH),
            "new lost": Column("lost", _LOST_WIDTH, right=True),
            "new": Column(f"new: {self._names[1]}", side),
        }

    def cells(self, item: Compared) -> dict[str, TableCell]:
        palette, is_expected = palette_of(self), item.kind == "expected"
        title = Text(f"expected: {item.title}" if is_expected else item.title, palette.muted if is_expected else "")
        style = {"fixed": palette.good, "new": palette.bad}.get(item.status, palette.warning)
        status = "not sent" if item.not_sent else "gone" if is_expected and item.status == "fixed" else item.status
        return {
            "old lost": "" if item.old_lost_usd is None else dollars(item.old_lost_usd),
            "old": "" if item.status == "new" else title,
            "status": Text(status, palette.muted if is_expected or item.not_sent else BOLD + style),
            "new lost": "" if item.new_lost_usd is None else dollars(item.new_lost_usd),
            "new": "" if item.status == "fixed" else title,
        }


class ComparisonApp(BaseApp[None]):
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#compared"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("T", "theme"), Binding("q,escape", "quit")]

    def __init__(self, comparison: Comparison, names: Sequence[str]) -> None:
        super().__init__()
        self._comparison, self.table = comparison, ComparedList(names, self._show_details)
        self._figures, self._details, self._footer = Static(classes="text"), Static(), Footer()

    def compose(self) -> ComposeResult:
        yield from (self._figures, self.table, VerticalScroll(self._details, classes="text"), self._footer)

    def on_mount(self) -> None:
        self.table.list(self._comparison.findings)
        self.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self._show))
        self._show()

    def _show(self) -> None:
        (header, rows), palette = reports.figures(self._comparison), palette_of(self.table)
        figures = Grid(*header, box=None, header_style=palette.muted, pad_edge=False)
        for column in figures.columns[1:]:
            column.justify = "right"
        for row in rows:
            figures.add_row(*map(Text, row))
        self._figures.update(Group(Text(reports.headline(self._comparison), BOLD), figures, Text()))
        self._footer.show([("↑↓", "finding"), ("T", "theme"), ("q", "quit")])
        self._show_details()

    def _show_details(self) -> None:
        rows = []
        if one := self.table.selected:
            status = f"{one.kind}, {one.status}" + (f"; but {reports.NOT_SENT}" if one.not_sent else "")
            source = ", ".join(f"{place.file}:{place.line}" for place in one.source)
            rows = [("What", one.title), ("Status", status), ("Source", source)]
            rows += [("Evidence", one.evidence), ("Advice", "" if one.status == "fixed" else one.advice)]
        rows.append(("Note", " ".join(reports.remarks(self._comparison))))
        self._details.update(Group(Text(), fields(rows, palette_of(self.table))))
