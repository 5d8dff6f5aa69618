"""The options that the commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from inspector.logs.formats import FORMAT_NAMES
from inspector.recipes.book import FRAMEWORK_NAMES

# Spelled out so that --help imports none of the replay.
CAUSES = (
    "cold disabled changed compacted setting_changed no_breakpoint too_short lookback expired evicted raced rerouted "
    "never_read unexplained"
)

Command = TypeVar("Command", bound=Callable[..., Any])

logs = click.argument("logs", nargs=-1, type=click.Path(readable=False), metavar="LOG...")
by = click.option("--by", multiple=True, metavar="LABEL", help="Add totals for each value of a label, such as tenant.")
framework = click.option(
    "--framework",
    type=click.Choice(FRAMEWORK_NAMES),
    metavar="NAME",
    help=f"Give each step as code for this framework, instead of detecting it: {', '.join(FRAMEWORK_NAMES)}.",
)


def scales(command: Command) -> Command:
    for decorate in (
        click.option(
            "--requests-per-day",
            type=click.IntRange(1),
            metavar="N",
            help="Project a month of this many requests a day, mixed as in the log.",
        ),
        click.option(
            "--as-model",
            multiple=True,
            metavar="NAME",
            help="Also price this traffic on another model. Can be repeated.",
        ),
    ):
        command = decorate(command)
    return command


def reads_logs(command: Command) -> Command:
    for decorate in (
        click.option(
            "--input-format",
            type=click.Choice(FORMAT_NAMES),
            metavar="NAME",
            help=f"Read the logs as one format, instead of detecting it: {', '.join(FORMAT_NAMES)}.",
        ),
        click.option(
            "--rules",
            type=click.Path(path_type=Path),
            metavar="FILE",
            help="Your own rules, prices and aliases (TOML).",
        ),
        click.option(
            "--tokenizer",
            envvar="PROMPT_DIFF_TOKENIZER",
            metavar="NAME|FILE",
            help="Count with this vocabulary: a Hugging Face model, a tokenizer.json, or 'rough' to load none.",
        ),
        click.option(
            "--chat-template",
            type=click.Path(path_type=Path),
            metavar="FILE",
            help="Build prompts as your own server does: a Jinja file or a tokenizer_config.json.",
        ),
    ):
        command = decorate(command)
    return command


def filters(command: Command) -> Command:
    for decorate in (
        click.option(
            "--source",
            type=click.Path(path_type=Path),
            metavar="DIR",
            help="Search this code for the line behind a fault.",
        ),
        click.option("--until", metavar="TIME", help="Only the requests before this time."),
        click.option(
            "--since", metavar="TIME", help="Only the requests from this time on, such as 7d, 13:00 or 2026-12-02."
        ),
        click.option(
            "--where",
            multiple=True,
            metavar="LABEL=VALUE",
            help="Only the requests with this label. The whole log is still replayed.",
        ),
    ):
        command = decorate(command)
    return command


def writes_a_report(command: Command) -> Command:
    for decorate in (
        click.option("--redact", is_flag=True, help="Leave out all prompt text, and number the labels' values."),
        click.option(
            "-o",
            "--output",
            type=click.Path(path_type=Path),
            callback=lambda _context, _option, path: None if str(path) == "-" else path,
            metavar="FILE",
            help="Write to a file instead of standard output.",
        ),
        click.option(
            "--format",
            "output_format",
            type=click.Choice(["markdown", "json", "html"]),
            help="The default is markdown, unless FILE ends in .json or .html.",
        ),
    ):
        command = decorate(command)
    return command


def causes(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> set[str]:
    causes = {cause.strip() for value in given for cause in value.split(",")}
    if unknown := causes - set(CAUSES.split()):
        raise click.BadParameter(f"{min(unknown)!r} is not one of {', '.join(CAUSES.split())}")
    return causes


def a_number(context: click.Context, option: click.Parameter, given: float | None) -> float | None:
    if given is not None and math.isnan(given):
        raise click.BadParameter("nan is not a number")
    return given
