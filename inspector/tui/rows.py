"""A scrolling widget that draws only the lines in view, and has a cursor."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.scroll_view import ScrollView
from textual.strip import Strip

NARROW_UNDER = 98  # columns


class Rows(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", "Down", show=False),
        Binding("k,up", "move(-1)", "Up", show=False),
        Binding("space,pagedown", "page(1)", "Page down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("ctrl+d", "page(0.5)", "Half a page down", show=False),
        Binding("ctrl+u", "page(-0.5)", "Half a page up", show=False),
        Binding("g,home", "move(-1e9)", "Top", show=False),
        Binding("G,end", "move(1e9)", "Bottom", show=False),
    ]

    @property
    def text_width(self) -> int:
        return self.scrollable_content_region.width

    @property
    def rows_in_view(self) -> int:
        """The first line is a heading that does not scroll."""
        return max(self.scrollable_content_region.height - 1, 1)

    def heading(self) -> Text:
        raise NotImplementedError

    def draw(self, index: int) -> Text:
        raise NotImplementedError

    def move(self, steps: int) -> None:
        raise NotImplementedError

    def action_move(self, steps: float) -> None:
        self.move(int(steps))

    def action_page(self, pages: float) -> None:
        self.move(int(pages * self.rows_in_view))

    def render_line(self, y: int) -> Strip:
        text = self.draw(self.scroll_offset.y + y - 1) if y else self.heading()
        strip = Strip(text.render(self.app.console))
        return strip.adjust_cell_length(self.text_width).apply_style(self.rich_style)

    def reveal(self, index: int, above: int | None = None) -> None:
        """Scrolls a row into view: just enough, or with `above` rows over it."""
        top = self.scroll_offset.y
        wanted = min(max(top, index - self.rows_in_view + 1), index) if above is None else index - above
        if wanted != top:
            self.scroll_to(y=max(wanted, 0), animate=False, immediate=True, force=True)
