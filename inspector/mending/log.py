"""The mended log as a whole: which steps it holds, what it cannot hold, and its file."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from inspector.analysis.loading import Loader
from inspector.analysis.result import Analysis
from inspector.basics.display import counted
from inspector.basics.errors import InputError
from inspector.fixes.planner import Step
from inspector.logs.exchange import Gap
from inspector.logs.formats.native import is_mended
from inspector.mending.records import mended_lines
from inspector.mending.traffic import Mended, mended_traffic
from inspector.prompts.quoting import Quoting
from inspector.reports.saving import refuse_to_overwrite, replace_file

_OWNER_ONLY = 0o600
_NOT_AS_SENT = (Gap.MARKERS, Gap.TOOLS, Gap.CUT)


class Mending(NamedTuple):
    """What `mend` wrote."""

    requests: int
    changed: int
    added: int
    notes: tuple[str, ...]  # a sentence for each thing that the file does not hold


def refuse_to_mend_into(target: Path, loader: Loader) -> None:
    refuse_to_overwrite(target, loader.sources, is_mended, "mended log")


def write_mended_log(
    loader: Loader, analysis: Analysis, target: Path, chosen: Collection[int], quoting: Quoting
) -> Mending:
    """`chosen` are the numbers of steps. With none, the whole plan is used."""
    if not any(verdict.request.prompt for verdict in analysis.verdicts):
        raise InputError(
            "the log holds no request bodies, so there is nothing to rewrite; `prompt-diff record` logs them"
        )
    steps = dict(enumerate(analysis.plan.steps, 1))
    if unknown := set(chosen).difference(steps):
        raise InputError(f"there is no step {min(unknown)}: the plan has {counted(len(steps), 'step')}")
    steps = {number: step for number, step in steps.items() if number in chosen or not chosen}
    traffic = mended_traffic(analysis.diagnosis, list(steps.values()))
    replace_file(mended_lines(loader, analysis.diagnosis, traffic), target, _OWNER_ONLY)
    own = [one for one in traffic if not one.is_added and one.sent.request.prompt]
    notes = (*_about_the_steps(steps, quoting), *_about_the_log(analysis, traffic))
    return Mending(len(own), sum(map(_is_changed, own)), sum([one.is_added for one in traffic]), notes)


def _is_changed(one: Mended) -> bool:
    sent, call = [
        (side.prompt.digests, side.assignments, side.request.start, side.scheme.spelled(side, one.sent))
        for side in one[:2]
    ]
    return sent != call


def _about_the_steps(steps: dict[int, Step], quoting: Quoting) -> Iterator[str]:
    if not steps:
        yield "the plan has no steps, so the requests are as they were logged"
    for number, step in steps.items():
        if not step.fix.changes_requests:
            yield f"step {number} ({step.told(quoting).title}) is no change to a request, so the file does not show it"
        if step.joint and number + 1 not in steps:
            yield f"step {number} pays only together with step {number + 1}"


def _about_the_log(analysis: Analysis, traffic: list[Mended]) -> Iterator[str]:
    gaps = Counter([gap for verdict in analysis.verdicts for gap in verdict.request.gaps])
    if gaps[Gap.PROMPT]:
        yield f"left out: {counted(gaps[Gap.PROMPT], 'request')} for which the log holds no body"
    if analysis.unreadable_calls:
        yield f"left out: {counted(analysis.unreadable_calls, 'call')} that could not be read"
    if needless := len(analysis.verdicts) - sum([not one.is_added for one in traffic]):
        yield f"left out: {counted(needless, 'call')} that the plan no longer makes"
    for gap in filter(gaps.__getitem__, _NOT_AS_SENT):
        yield f"not fit to be sent again: {counted(gaps[gap], 'request')}, since {gap}"
