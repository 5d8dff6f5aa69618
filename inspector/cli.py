"""The command line. Everything else is imported late, so that --help loads none of the heavy libraries."""

import gc
import math
import os
import signal
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from inspector.display import counted, visible
from inspector.errors import InputError, sentence_for

if TYPE_CHECKING:
    from inspector.loading import Loader

GATE_FAILED = 1
ANY_OTHER_FAILURE = 2
# Spelled out so that --help imports neither the readers nor the replay.
CAUSES = (
    "cold disabled changed compacted setting_changed no_breakpoint too_short lookback expired evicted raced rerouted "
    "never_read unexplained"
)
INPUT_FORMATS = (
    "native claude-trace claude-tap har otlp litellm bedrock helicone openhands claude-code-bodies "
    "claude-code-transcript home-made mitmproxy anthropic-debug"
)
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100}

Command = TypeVar("Command", bound=Callable[..., Any])


def _reads_logs(command: Command) -> Command:
    for decorate in (
        click.option(
            "--input-format",
            type=click.Choice(INPUT_FORMATS.split()),
            metavar="NAME",
            help=f"Read the logs as one format, instead of detecting it: {', '.join(INPUT_FORMATS.split())}.",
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
            help="A Hugging Face model, a tokenizer.json, or 'rough' to load none.",
        ),
        click.argument("logs", nargs=-1, metavar="LOG..."),
    ):
        command = decorate(command)
    return command


def _causes(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> set[str]:
    causes = {cause.strip() for value in given for cause in value.split(",")}
    if unknown := causes - set(CAUSES.split()):
        raise click.BadParameter(f"{min(unknown)!r} is not one of {', '.join(CAUSES.split())}")
    return causes


def _a_number(context: click.Context, option: click.Parameter, given: float | None) -> float | None:
    if given is not None and math.isnan(given):
        raise click.BadParameter("nan is not a number")
    return given


@click.command(context_settings=_CONTEXT)
@_reads_logs
@click.option("-f", "--follow", is_flag=True, help="Keep reading as the logs grow.")
@click.version_option(package_name="prompt-diff-inspector")
def inspect(logs: tuple[str, ...], follow: bool, **reading: Any) -> None:
    """Find out why an LLM prompt cache is not hitting.

    \b
      prompt-diff LOG...                 open the inspector
      prompt-diff report LOG...          print a report; can fail a CI job
      prompt-diff record -o LOG -- CMD   run CMD and log its API calls

    A LOG is a file, a folder, or - for standard input; a pipe needs no argument. Several logs form one timeline.
    When standard output is not a terminal, the markdown report is printed instead of the inspector.
    """
    if sys.stdout.isatty():
        from inspector.tui.launch import launch

        logs = _or_standard_input(logs)
        launch(lambda stdin_descriptor: _loader(logs, stdin_descriptor, follow=follow, **reading))
    elif follow:
        raise click.UsageError("--follow needs a terminal on standard output")
    else:
        click.get_current_context().invoke(report, logs=logs, **reading)


@click.command(context_settings=_CONTEXT)
@_reads_logs
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["markdown", "json"]),
    help="The default is markdown, or JSON for a FILE that ends in .json.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Write to a file instead of standard output.",
)
@click.option("--redact", is_flag=True, help="Leave out all prompt text.")
@click.option(
    "--min-hit-rate",
    type=click.FloatRange(0, 1),
    callback=_a_number,
    metavar="RATE",
    help="Exit 1 under this hit rate, such as 0.8.",
)
@click.option(
    "--fail-on",
    multiple=True,
    callback=_causes,
    metavar="CAUSES",
    help=f"Exit 1 for one of these causes, separated by commas: {', '.join(CAUSES.split())}. "
    "Of changed, setting_changed and no_breakpoint only faults count.",
)
def report(
    logs: tuple[str, ...],
    output_format: str | None,
    output: Path | None,
    redact: bool,
    min_hit_rate: float | None,
    fail_on: set[str] | None,
    **reading: Any,
) -> None:
    """Report on the cache hits and misses in LOG.

    Exit status: 0 done, 1 a gate failed, 2 anything else went wrong.
    """
    if hasattr(signal, "SIGPIPE"):  # under `| head`, end quietly, and not with the status of a failed gate
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.disable()  # almost all that a run makes lives to its end, so collecting only costs time
    from inspector.logs.sources import refuse_to_overwrite
    from inspector.progress import progress_bar
    from inspector.reports.gate import gate_failures
    from inspector.reports.json_report import json_report
    from inspector.reports.markdown import markdown_report
    from inspector.reports.saving import print_report, save

    loader = _loader(_or_standard_input(logs), None, **reading)
    if output and str(output) != "-":
        refuse_to_overwrite(output, loader.sources)
    with progress_bar(loader) if sys.stderr.isatty() else nullcontext() as on_item:
        analysis = loader.load(on_item)
        analysis.prepare_plan()  # while the bar still shows
    is_json = output_format == "json" if output_format else bool(output and output.suffix == ".json")
    pieces = (json_report if is_json else markdown_report)(analysis, redact)
    if output and str(output) != "-":
        save(pieces, output, loader.sources)
    else:
        print_report(pieces)
    failures = gate_failures(analysis, min_hit_rate, fail_on or (), redact)
    for failure in failures:
        _tell(f"gate failed: {failure}")
    if fail_on and not failures and (unjudged := analysis.totals.unjudged):
        _tell(f"the gate could not judge {counted(unjudged, 'request')}")
    os._exit(GATE_FAILED if failures else 0)  # all is flushed, and freeing a large analysis takes a while


@click.command(context_settings=_CONTEXT | {"allow_interspersed_args": False})
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="LOG", required=True, help="The log to append to."
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Listen here instead of on a free port."
)
@click.option(
    "--upstream",
    metavar="URL",
    help="Forward http://127.0.0.1:N to this base URL, for a client that has its base URL in a file.",
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- CMD...]")
def record(output: Path, port: int, upstream: str | None, command: tuple[str, ...]) -> None:
    """Run CMD and log its Anthropic, OpenAI and Gemini calls.

    CMD gets ANTHROPIC_BASE_URL, OPENAI_BASE_URL and GOOGLE_GEMINI_BASE_URL pointing at a proxy on loopback, and its
    exit status is passed on. Codex, Claude Code, Gemini CLI and aider get what else they need for this one run.
    With no CMD, the variables are printed and the proxy runs until interrupted.
    """
    from inspector.recorder.run import run

    sys.exit(run(output, command, dict(os.environ), port, upstream))


def _or_standard_input(logs: tuple[str, ...]) -> tuple[str, ...]:
    if not logs and sys.stdin.isatty():
        raise click.UsageError("name a log, or pipe one in. To make one: prompt-diff record -o calls.jsonl -- CMD")
    return logs or ("-",)


def _loader(logs: tuple[str, ...], stdin_descriptor: int | None, **options: Any) -> "Loader":
    from inspector.loading import Loader, Options
    from inspector.logs.sources import find_sources

    names = ["stdin" if log == "-" else log for log in logs]
    return Loader(names, find_sources(logs, stdin_descriptor), Options(**options))


def _tell(message: str) -> None:
    with suppress(OSError):  # the exit status still says it
        click.echo(f"prompt-diff: {visible(message)}", err=True)


def main() -> None:
    """Click would give status 1 for an interruption, and Python would for an error. That status is for gates."""
    arguments, command, name = sys.argv[1:], inspect, "prompt-diff"
    if arguments and (chosen := {"report": report, "record": record}.get(arguments[0])):
        arguments, command, name = arguments[1:], chosen, f"{name} {arguments[0]}"
    try:
        if command is not record and (
            sys.stdout is None or (sys.stdin is None and ("-" in arguments or not arguments))
        ):
            raise InputError("standard input or output is closed")
        with command.make_context(name, arguments) as context:
            command.invoke(context)
        return
    except click.exceptions.Exit as done:
        sys.exit(done.exit_code)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    except click.UsageError as error:
        with suppress(OSError):
            error.show()
    except Exception as error:
        _tell(sentence_for(error))
    os._exit(ANY_OTHER_FAILURE)  # flushing a full disk again would print another error
