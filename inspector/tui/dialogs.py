"""The screens that open over the inspector. None of them reads log text as markup."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.containers import Vertical, VerticalScroll
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Checkbox, Input, OptionList, Static

from inspector.basics.display import visible
from inspector.tui.selection import Facet

Answer = TypeVar("Answer")
_MOST_LISTED = 300


class Commands(CommandPalette):
    """Textual's own would run its command, and close, once for each of two Enters that arrive together."""

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def ignore_once_closed(self, event: Message) -> None:
        if not self.is_active:
            event.prevent_default().stop()


class Dialog(ModalScreen[Answer | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "Close")]

    def on_mount(self) -> None:
        for field in self.query(Input):
            self.set_focus(field)

    def dismiss(self, result: Answer | None = None) -> AwaitComplete:
        """Keys that arrive together can each ask for this, and the second would close the screen below."""
        return super().dismiss(result) if self.is_active else AwaitComplete()

    def box(self, title: str) -> Vertical:
        box = Vertical(classes="dialog")
        box.border_title, box.border_subtitle = title, "esc closes"
        return box


class Page(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"scroll({lines})") for key, lines in (("j", 1), ("k", -1), ("G", 9999), ("g", -9999))
    ]

    def __init__(self, title: str, body: RenderableType) -> None:
        super().__init__()
        self._heading, self._body = title, body

    def compose(self) -> ComposeResult:
        with self.box(self._heading), VerticalScroll():
            yield Static(self._body)

    def action_scroll(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


class Question(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss(True)"), Binding("n", "dismiss(False)")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        with self.box("Are you sure?"):
            yield Static(Text(f"{visible(self._question)}  y / n"))


class TextDialog(Dialog[str]):
    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def compose(self) -> ComposeResult:
        with self.box(self._heading):
            yield Input(compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class FilterDialog(Dialog[Facet]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "move(1)"), Binding("up", "move(-1)")]

    def __init__(self, choices: Sequence[tuple[Facet, int]]) -> None:
        super().__init__()
        self._choices = self._shown = choices

    def compose(self) -> ComposeResult:
        with self.box("Show only"):
            yield Input(placeholder="type to narrow", compact=True)
            yield OptionList(compact=True)

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def on_input_submitted(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._shown[event.option_index][0])

    def action_move(self, step: int) -> None:
        options = self.query_one(OptionList)
        options.highlighted = ((options.highlighted or 0) + step) % options.option_count if self._shown else None

    def _narrow(self, typed: str) -> None:
        words = typed.lower().split()
        self._shown = [choice for choice in self._choices if all(word in str(choice[0]).lower() for word in words)]
        options = self.query_one(OptionList)
        options.set_options(Text(f"{visible(str(facet))}  ({count:,})") for facet, count in self._shown[:_MOST_LISTED])
        options.highlighted = 0 if self._shown else None


class Export(NamedTuple):
    path: Path
    filtered: bool
    redact: bool


class Tick(Checkbox):
    """Textual's own box shows an X either way, and tells on from off by colour alone."""

    def watch_value(self) -> None:
        self.BUTTON_INNER = "X" if self.value else " "
        super().watch_value()

    def on_mount(self) -> None:
        self.BUTTON_INNER = "X" if self.value else " "


class ExportDialog(Dialog[Export]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "save", priority=True)]

    def __init__(self, selection: str) -> None:
        super().__init__()
        self._selection = selection

    def compose(self) -> ComposeResult:
        with self.box("Export the report"):
            yield Static("A name can end in .json or .html. Enter saves; tab and space change the options.")
            yield Input("cache-report.md", compact=True)
            only = Text(f"Only the current filter: {visible(self._selection) or 'none'}")
            yield Tick(only, bool(self._selection), id="filtered", compact=True, disabled=not self._selection)
            yield Tick("Leave out prompt text", id="redact", compact=True)

    def action_save(self) -> None:
        self.query_one(Input).call_later(self._save)  # behind the keys that it has yet to take

    def _save(self) -> None:
        if name := self.query_one(Input).value.strip():
            filtered, redact = (self.query_one(f"#{option}", Checkbox).value for option in ("filtered", "redact"))
            self.dismiss(Export(Path(os.path.expanduser(name)), filtered, redact))
