"""Starts the inspector on a terminal."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from inspector.api import questions
from inspector.errors import InputError
from inspector.feed import Feed
from inspector.loading import Loader, Options
from inspector.logs.given import sources_of

_WAIT_FOR_FIRST_SECONDS = 1.5
_SWITCH_SECONDS = 0.001  # how soon a key press takes the interpreter from the loader


def launch(
    logs: Sequence[str], follow: bool, tokenizer: str | None, rules: Path | None, input_format: str | None, **asked: Any
) -> None:
    # The analysis lives as long as the screen, so frequent collections would only make it stutter.
    gc.set_threshold(100_000, 50, 1000)
    options = Options(tokenizer, rules, input_format, follow, questions(**asked))
    feed = Feed(Loader(*sources_of(logs, _take_keys_from_the_terminal()), options))
    feed.wait_for_first(_WAIT_FOR_FIRST_SECONDS)
    if feed.error is None:
        from inspector.tui.app import Inspector

        sys.setswitchinterval(_SWITCH_SECONDS)
        app = Inspector(feed)
        with _drawing_on_the_terminal():
            app.run()
        if app.failure:
            raise app.failure
    gc.freeze()
    if feed.error:
        raise feed.error


@contextmanager
def _drawing_on_the_terminal() -> Iterator[None]:
    """Textual draws on standard error, which may lead to a file. Standard output is known to be the terminal."""
    errors = os.dup(2)
    os.dup2(1, 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(errors, 2)
        os.close(errors)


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
