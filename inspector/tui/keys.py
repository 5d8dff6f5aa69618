"""The keys that work everywhere, and the help page made from all bindings."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.keys import format_key

PANES = {
    "overview": "o",
    "diff": "1",
    "timeline": "2",
    "savings": "3",
    "fixes": "4",
    "breakpoints": "5",
    "layout": "6",
    "breakdown": "7",
}
_OF_A_REQUEST = [("e", "next miss"), ("r", "record"), ("b", "baseline"), ("t", "tokens"), ("H", "hex")]
_FOOTERS = {
    "overview": [("enter", "its requests"), ("1", "request list")],
    "diff": _OF_A_REQUEST,
    "timeline": [("enter", "diff"), ("←→", "request"), ("+-", "zoom"), ("U", "UTC")],
    "savings": [("enter", "its requests")],
    "breakpoints": _OF_A_REQUEST[:2],
    "layout": [("←→", "family")],
    "breakdown": [("enter", "filter by it"), ("←→", "label")],
}
_EVERYWHERE = [("/", "search"), ("f", "filter"), (":", "go to"), ("x", "export"), ("?", "help"), ("q", "quit")]


def _key(keys: str, action: str, meaning: str) -> Binding:
    # A key that opens a text box is dealt with before the next key is routed, or fast typing would run as commands.
    return Binding(keys, action, meaning, tooltip=meaning, priority=action in ("search", "filter", "export", "go_to"))


GLOBAL_KEYS = [
    *(_key(key, f"pane('{pane}')", f"Show the {pane} pane") for pane, key in PANES.items()),
    _key("escape", "back", "Go back, or clear the filter and the search"),
    _key("e", "miss(1)", "Next miss"),
    _key("E", "miss(-1)", "Previous miss"),
    _key("colon,number_sign", "go_to", "Go to a request by its number or id"),
    _key("r", "record", "Show the request's record, labels and body"),
    _key("w", "why", "Show the whole explanation"),
    _key("slash", "search", "Search in prompts, labels and ids"),
    _key("n", "match(1)", "Next match"),
    _key("N", "match(-1)", "Previous match"),
    _key("ampersand", "only_matches", "Show only the matches, or all again"),
    _key("f", "filter", "Filter by outcome, cause or any label"),
    _key("s", "sort", "Sort by time or by loss"),
    _key("b", "baseline", "Compare with the baseline or the previous request"),
    _key("p", "pin", "Pin this request as the left side, or unpin"),
    _key("M", "mended", "Put the request as sent beside the request as mended, or go back"),
    _key("right_square_bracket", "step(1, False)", "Next difference"),
    _key("left_square_bracket", "step(-1, False)", "Previous difference"),
    _key("right_curly_bracket", "step(1, True)", "Next breakpoint"),
    _key("left_curly_bracket", "step(-1, True)", "Previous breakpoint"),
    _key("z", "in_diff('toggle_all_folds')", "Unfold or fold all identical stretches"),
    _key("t", "in_diff('toggle_tokens')", "Show token boundaries"),
    _key("H", "in_diff('toggle_hex')", "Show the bytes at the divergence in hex"),
    _key("m", "enlarge", "Give the diff the whole screen, or restore it"),
    _key("u", "unreadable", "List the unreadable lines"),
    _key("c", "copy", "Copy the explanation"),
    _key("x", "export", "Export the report"),
    _key("U", "zone", "Show times in UTC or in your own zone"),
    _key("T", "app.theme", "Switch between the dark and the light theme"),
    _key("question_mark,f1", "help", "Show the keys"),
    _key("q", "app.quit", "Quit"),
]


def footer_keys(pane: str, escape: str, is_mended: bool) -> list[tuple[str, str]]:
    """`escape` is what that key would do now."""
    keys = [("esc", escape)] if escape else []
    if pane == "diff":
        keys.append(("M", "leave mended" if is_mended else "mended"))
    return keys + _FOOTERS.get(pane, []) + _EVERYWHERE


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
