"""The keys that work everywhere, and the help page made from all bindings."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.keys import format_key

PANES = ("diff", "timeline", "savings", "fixes", "breakpoints")


def _key(keys: str, action: str, meaning: str, footer: str = "") -> Binding:
    # A key that opens a text box is dealt with before the next key is routed, or fast typing would run as commands.
    opens_a_box = action in ("search", "filter", "export")
    return Binding(keys, action, footer or meaning, show=bool(footer), tooltip=meaning, priority=opens_a_box)


GLOBAL_KEYS = [
    _key("question_mark,f1", "help", "Show the keys", "help"),
    _key("e", "miss(1)", "Next miss", "next miss"),
    _key("E", "miss(-1)", "Previous miss"),
    _key("slash", "search", "Search in prompt text", "search"),
    _key("n", "match(1)", "Next match"),
    _key("N", "match(-1)", "Previous match"),
    _key("f", "filter", "Filter by outcome, cause, family, model or conversation", "filter"),
    _key("escape", "clear", "Clear the filter and the search"),
    _key("s", "sort", "Sort by time or by loss"),
    _key("b", "baseline", "Compare with the baseline or the previous request", "baseline"),
    _key("p", "pin", "Pin this request as the left side, or unpin"),
    _key("right_square_bracket", "step(1, False)", "Next difference"),
    _key("left_square_bracket", "step(-1, False)", "Previous difference"),
    _key("right_curly_bracket", "step(1, True)", "Next breakpoint"),
    _key("left_curly_bracket", "step(-1, True)", "Previous breakpoint"),
    _key("z", "folds", "Unfold or fold all identical stretches"),
    _key("t", "tokens", "Show token boundaries", "tokens"),
    _key("H", "hex", "Show the bytes at the divergence in hex"),
    *(_key(str(number), f"pane('{pane}')", f"Show the {pane} pane") for number, pane in enumerate(PANES, 1)),
    _key("m", "enlarge", "Give the pane the whole screen, or restore it"),
    _key("u", "unreadable", "List the unreadable lines"),
    _key("c", "copy", "Copy the explanation"),
    _key("x", "export", "Export the report", "export"),
    _key("T", "app.theme", "Switch between the dark and the light theme"),
    _key("q", "app.quit", "Quit", "quit"),
]


def help_page(groups: dict[str, Iterable[BindingType]]) -> Table:
    table = Table.grid(padding=(0, 2))
    for title, bindings in groups.items():
        table.add_row("", Text(title, "bold underline"))
        for binding in bindings:
            if isinstance(binding, Binding):
                keys = " ".join(format_key(key) for key in binding.key.split(","))
                table.add_row(Text(keys, "bold"), Text(binding.tooltip or binding.description))
        table.add_row()
    return table
