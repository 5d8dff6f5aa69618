"""The diff pane: folding, stepping and scrolling."""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from operator import is_
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size

from inspector.basics.display import visible
from inspector.tokens.counting import UNCOUNTED
from inspector.tui.diff.bills import bills
from inspector.tui.diff.drawing import Painter, heading
from inspector.tui.diff.hex import hex_row
from inspector.tui.diff.model import Row, RowKind
from inspector.tui.diff.prompts import PromptDiff
from inspector.tui.pair import Pair, PaneInput
from inspector.tui.palette import palette_of
from inspector.tui.rows import NARROW_UNDER, Rows


class DiffView(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "toggle_fold", "Unfold or fold the stretch", show=False)]

    def __init__(self) -> None:
        super().__init__(id="diff")
        self.rows: list[Row] = []
        self.cursor = 0  # a line of the screen
        self.show_tokens = False
        self.show_hex = False
        self._search = ""
        self._pair: Pair | None = None
        self._painter: Painter | None = None
        self._starts = [0]
        self._bills: list[Text] = []

    @property
    def current(self) -> int:
        """The index of the row under the cursor."""
        return bisect_right(self._starts, self.cursor) - 1

    def show(self, shown: PaneInput) -> None:
        before, pair, self._pair = self._pair, shown.pair, shown.pair
        if before and pair and self.rows and _identity(before) == _identity(pair):
            return  # a new snapshot of the same two requests: the reader keeps their place
        self.rows = []  # if the new ones cannot be made, these must not pass for them
        self._rebuild()

    def action_toggle_tokens(self) -> None:
        self.show_tokens = not self.show_tokens
        self._rebuild()

    def action_toggle_hex(self) -> None:
        self.show_hex = not self.show_hex
        self._rebuild()

    def action_toggle_all_folds(self) -> None:
        if any(row.folded_from for row in self.rows):
            self._rebuild()
            return
        row = self.rows[self.current] if self.rows else None
        self._unfold_where(lambda _: True)
        self._go_to(self.rows.index(row) if row in self.rows else 0)

    def step(self, direction: int, to_breakpoint: bool) -> bool:
        """Moves to the next or previous difference or breakpoint, if there is one."""
        for index in range(self.current + direction, len(self.rows) if direction > 0 else -1, direction):
            row = self.rows[index]
            starts_a_difference = row.differs and (index == 0 or not self.rows[index - 1].differs)
            if row.kind == RowKind.BREAKPOINT if to_breakpoint else starts_a_difference:
                self._go_to(index)
                return True
        return False

    def find(self, text: str) -> None:
        """Highlights a text, and opens the first stretch that holds it."""
        self._search = text

        def holds(row: Row) -> bool:
            if row.unfold:
                return any(map(holds, row.unfold()))
            return bool(
                row.right
                and row.kind in (RowKind.SAME, RowKind.CHANGED)
                and text.casefold() in row.right.text.casefold()
            )

        while text and (index := next((i for i, row in enumerate(self.rows) if holds(row)), None)) is not None:
            if self.rows[index].unfold is None:
                self._lay_out()
                self._go_to(index)
                return
            self._unfold_where(partial(is_, self.rows[index]))
        self._lay_out()

    def action_toggle_fold(self) -> None:
        if not self.rows:
            return
        index = self.current
        row = self.rows[index]
        if row.unfold:
            self._unfold_where(partial(is_, row))
        elif fold := row.folded_from:
            inside = [i for i, other in enumerate(self.rows) if _came_from(other, fold)]
            index = inside[0]
            self.rows[index : inside[-1] + 1] = [fold]
            self._lay_out()
        self.move(self._starts[index] - self.cursor)

    def move(self, steps: int) -> None:
        previous, self.cursor = self.cursor, min(max(self.cursor + steps, 0), max(self._starts[-1] - 1, 0))
        self.reveal(self.cursor)
        self.redraw(previous, self.cursor)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y:
            self.move(self.scroll_offset.y + offset.y - 1 - self.cursor)
            if self.rows and self.rows[self.current].unfold:
                self.action_toggle_fold()

    def fit(self) -> None:
        if self._painter is None or self._painter.width != self.text_width:
            index = self.current
            self._lay_out()
            self._go_to(index)

    def notify_style_update(self) -> None:
        super().notify_style_update()
        if self._painter:
            self._painter.palette = palette_of(self)

    def heading(self) -> Text:
        pair = self._pair
        if pair is None or self._painter is None:
            return Text()
        left = f"#{pair.left.number} {pair.relation}" if pair.left else f"no {pair.relation}"
        if pair.mending and pair.left and pair.right.reading.prompt:
            read = f"read {'~' if pair.left.is_predicted else ''}{pair.left.reading.tokens.read:,}"
            return heading(f"{left}, {read}", pair.mending.title, self._painter)
        counting = pair.analysis.store.countings.of(pair.right.request.rules) if self.show_tokens else UNCOUNTED
        whose = "its own vocabulary" if counting.is_own else "a stand-in"
        tokens = f"   tokens of {whose}, {visible(counting.vocabulary.name)}"
        model = f"  {visible(pair.right.request.rules.model)}"
        if pair.right.reading.prompt is None:
            return Text(" The log has no prompts, so these are the two bills")
        return heading(left, f"#{pair.right.number}{tokens if self.show_tokens else model}", self._painter)

    def draw(self, index: int) -> Text:
        if self._pair and self._pair.right.reading.prompt is None:
            return Text.assemble(*self._bills[index : index + 1])
        if self._painter is None or index >= self._starts[-1]:
            return Text()
        at = bisect_right(self._starts, index) - 1
        return self._painter.line(self.rows[at], index - self._starts[at], self.has_focus and index == self.cursor)

    def _rebuild(self) -> None:
        pair = self._pair
        prompt = pair.right.reading.prompt if pair else None
        self._bills = bills(pair, self.app.size.width, palette_of(self)) if pair and not prompt else []
        self.rows = PromptDiff(pair, prompt, indents_json=not self.show_tokens).rows() if pair and prompt else []
        first = next((index for index, row in enumerate(self.rows) if row.diverges_at is not None), None)
        earlier = pair.left.reading.prompt if pair and pair.left else None
        if first is not None and self.show_hex and pair and prompt and earlier:
            self.rows.insert(first + 1, hex_row(pair, earlier, prompt))
        self._measure()
        self._go_to(first or 0)

    def _unfold_where(self, wanted: Callable[[Row], object]) -> None:
        rows = []
        waiting = self.rows[::-1]
        while waiting:
            row = waiting.pop()
            if row.unfold is None or not wanted(row):
                rows.append(row)
                continue
            inner = list(row.unfold())
            for shown in inner:
                shown.folded_from = row
            waiting += inner[::-1]
        self.rows = rows
        self._lay_out()

    def _lay_out(self) -> None:
        self._measure()
        self.redraw()

    def _measure(self) -> None:
        if pair := self._pair:
            readings = (pair.left.reading if pair.left else None, pair.right.reading)
            width = self.text_width or self.app.size.width
            countings, rules = pair.analysis.store.countings, pair.right.request.rules
            vocabulary, stacked = lambda: countings.of(rules).vocabulary, self.app.size.width < NARROW_UNDER
            self._painter = Painter(
                palette=palette_of(self),
                vocabulary=vocabulary,
                readings=readings,
                width=width,
                stacked=stacked,
                show_tokens=self.show_tokens,
                search=self._search,
                is_mended=bool(pair.mending),
            )
        self._starts = list(accumulate(map(self._painter.height, self.rows), initial=0)) if self._painter else [0]
        self.virtual_size = Size(0, max(self._starts[-1], self.rows_in_view) + 1)

    def _go_to(self, index: int) -> None:
        index = min(index, len(self.rows) - 1)
        inside = self._painter.line_of_divergence(self.rows[index]) if self._painter and self.rows else 0
        self.cursor = self._starts[max(index, 0)] + inside
        self.reveal(self.cursor, above=min(self.rows_in_view // 3, 5))
        self.redraw()


def _identity(pair: Pair) -> object:
    left = (pair.left.request, pair.left.reading.tokens) if pair.left else None
    return pair.right.request, pair.right.reading.tokens, left, pair.mending


def _came_from(row: Row, fold: Row) -> bool:
    return row.folded_from is not None and (row.folded_from is fold or _came_from(row.folded_from, fold))
