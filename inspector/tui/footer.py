"""The line of keys at the bottom."""

from collections.abc import Sequence

from rich.style import Style
from rich.text import Text
from textual import events
from textual.widgets import Static

from inspector.tui.palette import BOLD, palette_of

_BETWEEN = " │ "
_PRESSED_AS = {"esc": "escape", "?": "question_mark", "/": "slash", ":": "colon", "←→": "right", "+-": "plus"}


class Footer(Static):
    def show(self, keys: Sequence[tuple[str, str]], always: int = 2) -> None:
        """Where the width runs out, the keys in front of the last `always` go first."""
        palette, shown = palette_of(self), list(keys)
        while len(shown) > always and len(_BETWEEN.join(map(" ".join, shown))) > self.app.size.width - 2:
            del shown[-always - 1]
        items = [Text.assemble((key, BOLD + palette.accent), f" {meaning}") for key, meaning in shown]
        for item, (key, _) in zip(items, shown, strict=True):
            item.stylize(Style(meta={"key": _PRESSED_AS.get(key, key)}))
        self.update(Text.assemble((_BETWEEN, palette.muted)).join(items), layout=False)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)
