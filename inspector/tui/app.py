"""The application: themes, the command palette and quitting."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.worker import WorkerFailed

from inspector.feed import Feed
from inspector.tui.keys import GLOBAL_KEYS
from inspector.tui.screen import MainScreen


class _Untold(Exception):
    def __rich__(self) -> str:
        return ""


class Inspector(App[None]):
    TITLE = "prompt-diff"
    CSS_PATH = "style.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", "Quit", show=False, priority=True)]

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.main = MainScreen(feed)
        self.failure: Exception | None = None

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print every local variable, which takes minutes and shows the prompts."""
        cause = error.error if isinstance(error, WorkerFailed) else error
        self.failure = self.failure or (cause if isinstance(cause, Exception) else error)
        super()._handle_exception(_Untold(cause))

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        if screen is self.main:
            for binding in GLOBAL_KEYS:
                key = self.get_key_display(binding.with_key(binding.key.partition(",")[0]))
                yield SystemCommand(
                    binding.tooltip, f"Key: {key}".replace("[", "\\["), partial(screen.run_action, binding.action)
                )
        yield SystemCommand("Choose a theme", "From all of Textual's themes", self.action_change_theme)
