"""Starts the inspector on a terminal."""

import gc
import os
import sys
from collections.abc import Callable

from inspector.errors import InputError
from inspector.feed import Feed
from inspector.loading import Loader

_WAIT_FOR_FIRST_SECONDS = 1.5
_SWITCH_SECONDS = 0.001  # how soon a key press takes the interpreter from the loader


def launch(make_loader: Callable[[int | None], Loader]) -> None:
    # The analysis lives as long as the screen, so frequent collections would only make it stutter.
    gc.set_threshold(100_000, 50, 1000)
    feed = Feed(make_loader(_take_keys_from_the_terminal()))
    feed.wait_for_first(_WAIT_FOR_FIRST_SECONDS)
    if feed.error is None:
        from inspector.tui.app import Inspector

        sys.setswitchinterval(_SWITCH_SECONDS)
        app = Inspector(feed)
        app.run()
        if app.return_code:
            sys.exit(app.return_code)
    gc.freeze()
    if feed.error:
        raise feed.error


def _take_keys_from_the_terminal() -> int | None:
    """Moves a piped log off standard input, where the screen expects keys, and returns its new descriptor."""
    if sys.stdin.isatty():
        return None
    piped = os.dup(0)
    try:
        terminal = os.open("/dev/tty", os.O_RDONLY)
    except OSError as error:
        raise InputError("there is no terminal to read keys from; use prompt-diff report") from error
    os.dup2(terminal, 0)
    os.close(terminal)
    return piped
