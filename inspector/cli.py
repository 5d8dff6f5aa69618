"""The command line. Everything else is imported late, so that --help loads none of the heavy libraries."""

import gc
import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

import inspector
from inspector.api import completion, options
from inspector.basics.display import counted, visible
from inspector.basics.errors import InputError, sentence_for

if TYPE_CHECKING:
    from inspector.reports.formats import Format

GATE_FAILED = 1
ANY_OTHER_FAILURE = 2
_CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_NO_TRANSCRIPTS = """\
prompt-diff found no coding agent's transcripts in your home folder.
Other ways to start:

  prompt-diff LOG                            open a log or a folder of them
  YOUR_COMMAND | prompt-diff                 pipe a log in
  prompt-diff record -o calls.jsonl -- CMD   run CMD and log its API calls"""


@click.command(context_settings=_CONTEXT)
@options.logs
@options.by
@options.framework
@options.scales
@options.filters
@options.reads_logs
@click.option("-f", "--follow", is_flag=True, help="Keep reading as the logs grow.")
@click.option("--request", default="", metavar="N|ID", help="Open on this request, by its number or its id.")
@click.version_option(package_name="prompt-diff-inspector")
def inspect(logs: tuple[str, ...], follow: bool, request: str, **asked: Any) -> None:
    """Find out why an LLM prompt cache is not hitting.

    \b
      prompt-diff                        choose one of your coding agents' transcripts
      prompt-diff LOG...                 open the inspector
      prompt-diff report LOG...          print a report; can fail a CI job
      prompt-diff mend LOG... -o FILE    write the requests as the plan would send them
      prompt-diff compare OLD NEW        see what a change fixed or broke
      prompt-diff record -o LOG -- CMD   run CMD and log its API calls

    A LOG is a file, a folder, or - for standard input; a pipe needs no argument. Several logs form one timeline.
    When standard output is not a terminal, the markdown report is printed instead of the inspector.
    """
    if sys.stdout.isatty():
        from inspector.tui.launch import launch

        if not logs and not sys.stdin.isatty():
            logs = ("-",)
        if not launch(logs, follow, request, **asked):
            click.echo(_NO_TRANSCRIPTS, err=True)
            sys.exit(ANY_OTHER_FAILURE)
    elif follow:
        raise click.UsageError("--follow needs a terminal on standard output")
    else:
        click.get_current_context().invoke(report, logs=logs, request=request, **asked)


@click.command(context_settings=_CONTEXT)
@options.logs
@options.by
@options.framework
@options.scales
@options.filters
@options.writes_a_report
@click.option(
    "--min-hit-rate",
    type=click.FloatRange(0, 1),
    callback=options.a_number,
    metavar="RATE",
    help="Exit 1 under this hit rate, such as 0.8.",
)
@click.option(
    "--fail-on",
    multiple=True,
    callback=options.causes,
    metavar="CAUSES",
    help=f"Exit 1 for one of these causes, separated by commas: {', '.join(options.CAUSES.split())}. "
    "Of changed, setting_changed and no_breakpoint only faults count.",
)
@click.option("--request", default="", metavar="N|ID", help="Explain only this request, with its diff.")
@options.reads_logs
def report(
    logs: tuple[str, ...],
    request: str,
    output_format: "Format | None",
    output: Path | None,
    min_hit_rate: float | None,
    fail_on: set[str] | None,
    **asked: Any,
) -> None:
    """Report on the cache hits and misses in LOG.

    Exit status: 0 done, 1 a gate failed, 2 anything else went wrong.
    """
    import orjson

    from inspector.reports.formats import format_for
    from inspector.reports.gate import what_was_not_read

    form = output_format or format_for(output)
    if request and form == "html":
        raise click.UsageError("one request is explained as markdown or JSON")
    _begin(logs := _or_standard_input(logs), output)
    result = inspector.analyse(logs, progress=sys.stderr.isatty(), workers=True, **asked)
    if not request:
        _write(result.pieces(form), output)
    elif form == "json":
        _write([orjson.dumps(result.request(request), option=orjson.OPT_INDENT_2).decode(), "\n"], output)
    else:
        _write([result.explain(request)], output)
    failures = result.failures(min_hit_rate, fail_on or ())
    if fail_on and not failures and (unjudged := result.summary.unjudged):
        _tell(f"the gate could not judge {counted(unjudged, 'request')}")
    for sentence in what_was_not_read(result.summary):
        _tell(sentence)
    _end(failures, result.missing)


@click.command(context_settings=_CONTEXT)
@options.logs
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", required=True, help="The log to write."
)
@click.option(
    "--step", "steps", type=click.IntRange(1), multiple=True, metavar="N", help="Use only this step. Can be repeated."
)
@click.option("--redact", is_flag=True, hidden=True)
@options.reads_logs
def mend(logs: tuple[str, ...], output: Path, redact: bool, **asked: Any) -> None:
    """Write the requests in LOG as the plan would send them.

    Read the result, run `prompt-diff report` on it, or send it through your own evaluation before you change code.
    It holds whole prompts, so only you can read the file. Nothing is sent anywhere.
    """
    if redact:
        raise click.UsageError("a mended log is made of whole prompts, so it cannot be redacted")
    _begin(logs := _or_standard_input(logs), None)
    done = inspector.mend(logs, output, progress=sys.stderr.isatty(), **asked)
    for note in done.notes:
        _tell(note)
    added = f", and {counted(done.added, 'call')} that the plan adds" if done.added else ""
    _tell(f"wrote {counted(done.requests, 'request')} to {output}, {done.changed:,} of them changed{added}")
    _end([], ())


@click.command(context_settings=_CONTEXT)
@click.argument("old", type=click.Path(readable=False))
@click.argument("new", type=click.Path(readable=False))
@click.option("--fail-on-new", is_flag=True, help="Exit 1 if NEW has a fault that OLD does not.")
@options.writes_a_report
@options.filters
@options.reads_logs
def compare(
    old: str, new: str, fail_on_new: bool, output_format: "Format | None", output: Path | None, **asked: Any
) -> None:
    """Show which faults are fixed, new and remaining from OLD to NEW.

    Each is a log, a folder, a saved JSON report, or - for standard input. In a terminal they open side by side,
    unless you give --format, --output or --fail-on-new.
    Exit status: 0 done, 1 the gate failed, 2 anything else went wrong.
    """
    from inspector.comparing.reports import comparison_json, comparison_markdown, gate_failures
    from inspector.reports.formats import format_for
    from inspector.reports.gate import what_was_not_read

    if old == new == "-":
        raise click.UsageError("only one side can be standard input")
    if (form := output_format or format_for(output)) == "html":
        raise click.UsageError("a comparison is written as markdown or JSON")
    _begin((old, new), output)
    comparison = inspector.compare(old, new, progress=sys.stderr.isatty(), **asked)
    if sys.stdout.isatty() and not (output or output_format or fail_on_new or comparison.difference):
        from inspector.tui.launch import show_comparison

        show_comparison(comparison, (old, new))
        _end([], comparison.missing)
    _write([comparison_json(comparison) if form == "json" else comparison_markdown(comparison, (old, new))], output)
    for word, summary in (("old", comparison.old), ("new", comparison.new)):
        for sentence in what_was_not_read(summary):
            _tell(f"on the {word} side, {sentence}")
    _end(gate_failures(comparison) if fail_on_new else [], comparison.missing)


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
@click.option(
    "--via",
    type=click.Choice(["proxy", "base-url"]),
    help="Be CMD's HTTPS proxy, or its base URL. The default is the proxy for a CMD that is known to honour one.",
)
@click.option(
    "--host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="As a proxy, also record the calls to this host, such as your gateway. Can be repeated.",
)
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- CMD...]")
def record(
    output: Path, port: int, upstream: str | None, via: str | None, hosts: tuple[str, ...], command: tuple[str, ...]
) -> None:
    """Run CMD and log its calls to models. Its exit status is passed on.

    Python programs and known coding agents get an HTTPS proxy on loopback, and a certificate authority for this one
    run, so they send what they always send. Only model hosts are opened. Any other CMD gets ANTHROPIC_BASE_URL,
    OPENAI_BASE_URL and GOOGLE_GEMINI_BASE_URL. With no CMD, the variables are printed and the recorder runs until
    interrupted.
    """
    if sys.platform == "win32":
        raise InputError("record does not run on Windows; run it under WSL, or open a log from another tool")
    from inspector.recorder.run import run

    sys.exit(run(output, command, dict(os.environ), port, upstream, via, hosts))


def _or_standard_input(logs: tuple[str, ...]) -> tuple[str, ...]:
    if not logs and sys.stdin.isatty():
        raise click.UsageError("name a log, or pipe one in. To make one: prompt-diff record -o calls.jsonl -- CMD")
    return logs or ("-",)


def _begin(logs: tuple[str, ...], output: Path | None) -> None:
    from inspector.logs.sources import find_sources
    from inspector.reports.saving import refuse_to_overwrite

    if hasattr(signal, "SIGPIPE"):  # under `| head`, end quietly, and not with the status of a failed gate
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.disable()  # almost all that a run makes lives to its end, so collecting only costs time
    if output:
        refuse_to_overwrite(output, find_sources(logs))


def _write(pieces: Iterable[str], output: Path | None) -> None:
    from inspector.reports.saving import print_report, save

    if output:
        save(pieces, output, ())
    else:
        print_report(pieces)


def _end(failures: list[str], missing: tuple[str, ...]) -> NoReturn:
    """A gate fails for anything that is `missing`, but cannot tell whose fault that is."""
    for sentence in missing:
        _tell(sentence)
    for failure in failures:
        if failure not in missing:
            _tell(f"gate failed: {failure}")
    status = ANY_OTHER_FAILURE if missing else GATE_FAILED
    os._exit(status if failures else 0)  # all is flushed, and freeing a large analysis takes a while


def _tell(message: str) -> None:
    with suppress(OSError):  # the exit status still says it
        click.echo(f"prompt-diff: {visible(message)}", err=True)


def _expanded(arguments: list[str]) -> list[str]:
    """Windows' shells leave `~` and `*` to the program."""
    paths = map(os.path.expanduser, arguments)
    return [match for path in paths for match in ([path] if os.path.exists(path) else sorted(glob(path)) or [path])]


def main() -> None:
    """Click would give status 1 for an interruption, and Python would for an error. That status is for gates."""
    arguments, command, name = sys.argv[1:], inspect, "prompt-diff"
    commands = {one.name: one for one in (report, mend, compare, record) if one.name}
    if instruction := os.environ.get(completion.VARIABLE):
        sys.exit(completion.complete(name, inspect, commands, instruction))
    if arguments and (chosen := commands.get(arguments[0])):
        arguments, command, name = arguments[1:], chosen, f"{name} {arguments[0]}"
    if sys.platform == "win32":
        arguments = _expanded(arguments)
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
