"""Rows of items in columns, one of which is selected."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.geometry import Size

from inspector.tui.palette import palette_of
from inspector.tui.rows import Rows

Item = TypeVar("Item")
TableCell = str | Text
_ROOMY_FROM = 110  # columns


class Column(NamedTuple):
    title: TableCell
    width: int  # 0 takes the room that the others leave
    right: bool = False


class Table(Rows, Generic[Item]):
    def __init__(self, id: str, on_move: Callable[[], None] = lambda: None) -> None:
        """`on_move` is called at once, not through a message, so that all panes change in one frame."""
        super().__init__(id=id)
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self._on_move = on_move
        self._columns: dict[str, Column] = {}
        self._latest: tuple[Item, Text] | None = None  # the row under the cursor is drawn again when that moves on

    def columns(self) -> dict[str, Column]:
        """Those that the present width has room for."""
        raise NotImplementedError

    def cells(self, item: Item) -> dict[str, TableCell]:
        raise NotImplementedError

    def identity(self, item: Item) -> Hashable:
        raise NotImplementedError

    def flag_of(self, item: Item) -> str:
        return ""

    @property
    def selected(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    def list(self, items: Sequence[Item]) -> None:
        """The selected item stays selected, and on the same line of the screen."""
        selected, line = self.selected, self.cursor - self.scroll_offset.y
        self.items, self.virtual_size = items, Size(0, len(items) + 1)
        self.cursor = 0 if selected is None else self.index_of(self.identity(selected)) or 0
        self._columns, self._latest = {}, None
        self.reveal(self.cursor, above=line)
        self.redraw()

    def index_of(self, identity: Hashable) -> int | None:
        if self.cursor < len(self.items) and self.identity(self.items[self.cursor]) == identity:
            return self.cursor
        return next((index for index, item in enumerate(self.items) if self.identity(item) == identity), None)

    def select(self, index: int, centre: bool = False) -> None:
        if not self.items:
            return
        previous, self.cursor = self.cursor, min(max(index, 0), len(self.items) - 1)
        self.reveal(self.cursor, self.rows_in_view // 2 if centre else None)
        self.redraw(previous, self.cursor)
        self._on_move()

    def move(self, steps: int) -> None:
        self.select(self.cursor + steps)

    async def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and 0 < offset.y <= len(self.items) - self.scroll_offset.y:
            self.select(self.scroll_offset.y + offset.y - 1)
            if event.chain > 1:
                self.app.simulate_key("enter")

    def fit(self) -> None:
        self._columns, self._latest = {}, None
        self.reveal(self.cursor)

    def heading(self) -> Text:
        line = Text("  ").append_text(self._line({name: column.title for name, column in self._fitted().items()}))
        line.stylize_before(palette_of(self).muted)
        return line

    def draw(self, index: int) -> Text:
        if index >= len(self.items):
            return Text()
        item = self.items[index]
        cells = self._latest[1] if self._latest and self._latest[0] is item else self._line(self.cells(item))
        line = Text(f"{'▸' if index == self.cursor else ' '}{self.flag_of(item):<1}").append_text(cells)
        if index == self.cursor:
            self._latest = item, cells
            line.stylize_before(palette_of(self).selected)
        return line

    @property
    def _gap(self) -> int:
        return 1 if self.text_width < _ROOMY_FROM else 2

    def _fitted(self) -> dict[str, Column]:
        if not self._columns:
            columns = self.columns()
            room = max(self.text_width - 2 - sum(column.width + self._gap for column in columns.values()), 1)
            self._columns = {name: column._replace(width=column.width or room) for name, column in columns.items()}
        return self._columns

    def _line(self, cells: dict[str, TableCell]) -> Text:
        line = Text()
        for name, (_, width, right) in self._fitted().items():
            cell = cells.get(name, "")
            text = Text(cell) if isinstance(cell, str) else Text.assemble(cell)
            text.truncate(width, overflow="ellipsis")
            text.align("right" if right else "left", width)
            line.append_text(text).append(" " * self._gap)
        return line
