"""The inspector as an application, with its command palette."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from textual.app import SystemCommand
from textual.screen import Screen

from inspector.analysis.feed import Feed
from inspector.tui.base_app import BaseApp
from inspector.tui.keys import GLOBAL_KEYS
from inspector.tui.screen import MainScreen


class Inspector(BaseApp[None]):
    def __init__(self, feed: Feed, wanted: str = "") -> None:
        super().__init__()
        self.main = MainScreen(feed, wanted)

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
