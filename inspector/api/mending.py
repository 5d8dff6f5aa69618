"""`inspector.mend`, on which the command of that name is built."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from inspector.analysis.result import Questions
from inspector.api.analysing import AnyPath, loader_for
from inspector.api.progress import progress_bar
from inspector.basics.errors import InputError
from inspector.logs.given import Logs
from inspector.logs.rereading import keep_copies_of_pipes
from inspector.mending.log import Mending, refuse_to_mend_into, write_mended_log
from inspector.results.values import Values


def mend(
    logs: Logs,
    output: AnyPath,
    *,
    steps: Iterable[int] = (),
    rules: AnyPath | None = None,
    tokenizer: AnyPath | None = None,
    chat_template: AnyPath | None = None,
    input_format: str | None = None,
    progress: bool = False,
) -> Mending:
    """Writes the requests as the plan would send them. `steps` chooses some of its steps, counted from 1.

    Raises `InputError` for a log, an option or an output file that cannot be used.
    """
    loader = loader_for(logs, rules, tokenizer, chat_template, input_format, Questions())
    refuse_to_mend_into(Path(output), loader)
    keep_copies_of_pipes(loader.sources)
    with progress_bar(loader) if progress else nullcontext() as on_item:
        analysis = loader.load(on_item)
        analysis.prepare_plan()
        if missing := analysis.setbacks.sentences:
            raise InputError(f"nothing was written, since the plan is not whole. {missing[0]}")
        return write_mended_log(loader, analysis, Path(output), set(steps), Values(analysis, False).quoting)
