"""The row of panes."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.widgets import Static

from inspector.tui.keys import PANES
from inspector.tui.palette import BOLD, palette_of
from inspector.tui.rows import NARROW_UNDER

_SHORTER = {"timeline": "time", "breakdown": "labels"}


class Tabs(Static):
    def show(self, current: str) -> None:
        palette, is_narrow = palette_of(self), self.app.size.width < NARROW_UNDER + 2
        line = Text(" " if is_narrow else "", no_wrap=True, overflow="crop")
        for pane, key in PANES.items():
            edge = "" if is_narrow else " "
            name = _SHORTER.get(pane, pane) if is_narrow else pane
            tab = Text.assemble(edge, (key, "" if pane == current else palette.accent), f" {name.title()}{edge}")
            tab.stylize(Style(meta={"key": key}) + (BOLD + Style(reverse=True) if pane == current else None))
            line.append_text(tab).append(" ")
        self.update(line, layout=False)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
