"""Starts the inspector on a terminal."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspector.analysis.feed import Feed
from inspector.analysis.loading import Loader, Options
from inspector.analysis.survey import Survey, SurveyRow
from inspector.api.analysing import questions
from inspector.basics.errors import InputError
from inspector.breakdown.scope import Condition
from inspector.logs.agents.usual_folders import find_transcripts
from inspector.logs.given import sources_of
from inspector.logs.rereading import keep_copies_of_pipes

if TYPE_CHECKING:
    from inspector.comparing.comparison import Comparison
    from inspector.tui.base_app import BaseApp

_WAIT_FOR_FIRST_SECONDS = 1.5
_SWITCH_SECONDS = 0.001  # how soon a key press takes the interpreter from the loader


def launch(
    logs: Sequence[str],
    follow: bool,
    request: str,
    tokenizer: str | None,
    chat_template: Path | None,
    rules: Path | None,
    input_format: str | None,
    **asked: Any,
) -> bool:
    """With no log, offers the coding agents' transcripts. False if there are none."""
    # The analysis lives as long as the screen, so frequent collections would only make it stutter.
    gc.set_threshold(100_000, 50, 1000)
    wanted = questions(**asked)
    wanted = replace(wanted, scope=replace(wanted.scope, zone=None))
    options = Options(tokenizer, rules, input_format, follow, questions=wanted, chat_template=chat_template)
    if logs:
        _inspect(Loader(*sources_of(logs, _take_keys_from_the_terminal(), may_fill=follow), options), request)
    elif transcripts := find_transcripts():
        _pick(Survey(transcripts, options), options)
    else:
        return False
    gc.freeze()
    return True


def show_comparison(comparison: "Comparison", names: Sequence[str]) -> None:
    from inspector.tui.comparison import ComparisonApp

    if (piped := _take_keys_from_the_terminal()) is not None:
        os.close(piped)
    run(ComparisonApp(comparison, names))


def _pick(survey: Survey, options: Options) -> None:
    from inspector.tui.picker import Picker

    chosen: list[SurveyRow] = []
    while chosen := run(Picker(survey, *chosen[:1])).return_value or []:
        survey.running.clear()
        first, scope = chosen[0], options.questions.scope
        if first.session:
            scope = replace(scope, where=(*scope.where, Condition("session", "=", first.session)))
        _, sources = sources_of(dict.fromkeys(log for entry in chosen for log in entry.transcript.logs).keys())
        name = "all transcripts" if len(chosen) > 1 else f"{first.transcript.client} {first.project}".strip()
        if _inspect(Loader([name], sources, replace(options, questions=replace(options.questions, scope=scope)))):
            return


def _inspect(loader: Loader, request: str = "") -> bool:
    """Whether the user interrupted it."""
    keep_copies_of_pipes(loader.sources)
    feed, was_interrupted = Feed(loader), False
    feed.wait_for_first(_WAIT_FOR_FIRST_SECONDS)
    if feed.error is None:
        from inspector.tui.app import Inspector

        was_interrupted = run(Inspector(feed, request)).was_interrupted
    feed.close()
    if feed.error:
        raise feed.error
    return was_interrupted


def run(app: "BaseApp[Any]") -> "BaseApp[Any]":
    sys.setswitchinterval(_SWITCH_SECONDS)
    with _drawing_on_the_terminal():
        app.run()
    if app.failure:
        raise app.failure
    return app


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
