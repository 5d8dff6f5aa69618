"""A scrolling widget that draws only the lines in view, and has a cursor."""

from functools import lru_cache
from itertools import pairwise
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip

from inspector.tui.base_app import setbacks_of
from inspector.tui.palette import palette_of

NARROW_UNDER, WIDE_FROM = 98, 160  # columns
SHORT_UNDER = 32  # lines
_HEADING = -1
_MOST_ROWS_KEPT = 500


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

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._drawn: dict[int, Strip] = {}
        self._base: Style | None = None
        # Kept from the last resize, since asking the layout for every line is slow.
        self.text_width = 0
        self.rows_in_view = 1  # under a heading that does not scroll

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

    def redraw(self, *indexes: int) -> None:
        """Some rows, or with none given every row that now looks different."""
        top, width, height = self.scroll_offset.y, self.text_width, self.rows_in_view + 1
        if not width:
            return
        before = self._drawn
        self._drawn = {index: strip for index, strip in before.items() if indexes and index not in indexes}
        for index in indexes or (_HEADING, *range(top, top + height - 1)):
            y = 0 if index == _HEADING else index - top + 1
            if (index == _HEADING or 0 < y < height) and self.render_line(y) is not before.get(index):
                self.refresh(Region(0, y, width, 1))

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._drawn, self._base = {}, None

    def on_resize(self) -> None:
        self.text_width, height = self.scrollable_content_region.size
        self.rows_in_view, self._drawn = max(height - 1, 1), {}
        with setbacks_of(self).around(f"a part of the {self.id}"):
            self.fit()
        self.refresh()

    def fit(self) -> None:
        """Called when the size has changed."""

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y - 1 if y else _HEADING
        if index not in self._drawn:
            if len(self._drawn) > _MOST_ROWS_KEPT:
                self._drawn = {}
            base = self._base = self._base or self.rich_style
            text = self._text_of(index)
            if not y:
                base += palette_of(self).focused if self.has_focus else palette_of(self).band
            self._drawn[index] = as_strip(text.plain, tuple(text.spans), base, self.text_width)
        return self._drawn[index]

    def _text_of(self, index: int) -> Text:
        with setbacks_of(self).around(f"a line of the {self.id}"):
            return self.heading() if index == _HEADING else self.draw(index)
        return Text.assemble((setbacks_of(self).latest, palette_of(self).bad))

    def reveal(self, index: int, above: int | None = None) -> None:
        """Puts a row `above` lines from the top, or if it is out of view, in the middle."""
        top = self.scroll_offset.y
        if above is None:
            above = index - top if 0 <= index - top < self.rows_in_view else self.rows_in_view // 2
        wanted = index - above
        if wanted != top:
            self.scroll_to(y=max(wanted, 0), animate=False, immediate=True, force=True)


@lru_cache(maxsize=_MOST_ROWS_KEPT)
def as_strip(plain: str, spans: tuple[Span, ...], base: Style, width: int) -> Strip:
    """Most lines of one request's diff look like those of the last."""
    cuts = sorted({0, len(plain), *(min(edge, len(plain)) for span in spans for edge in span[:2])})
    segments = []
    for start, end in pairwise(cuts):
        style = base
        for first, last, layer in spans:
            if first <= start < last and isinstance(layer, Style):
                style += layer
        segments.append(Segment(plain[start:end], style))
    return Strip(Segment.adjust_line_length(segments, width, base), width)
