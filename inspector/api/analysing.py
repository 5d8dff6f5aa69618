"""The Python API. The command line is built on it, and docs/reference/python.md describes it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

from inspector.analysis.loading import Loader, Options
from inspector.analysis.result import Analysis, Questions
from inspector.api.progress import progress_bar
from inspector.basics.display import counted, dollars
from inspector.basics.errors import InputError
from inspector.breakdown.scope import Condition, Moment, Scope, condition
from inspector.breakdown.search import request_named
from inspector.caches.entries import Cause
from inspector.diagnosis.verdict import Verdict
from inspector.logs.exchange import Json
from inspector.logs.given import Logs, sources_of
from inspector.prompts.labels import spelled
from inspector.prompts.quoting import Quoting
from inspector.reports import sentences
from inspector.reports.formats import Format, format_for, report_as
from inspector.reports.gate import gate_failures
from inspector.reports.markup import code
from inspector.reports.one_request import difference, request_report
from inspector.reports.saving import save
from inspector.results import model
from inspector.results.values import Values

AnyPath = str | os.PathLike[str]
Where = str | Iterable[str] | Mapping[str, Any]
_MOST_PRINTED = 3  # faults


class Result:
    """The attributes have the names and the contents of the JSON report's fields."""

    def __init__(self, analysis: Analysis, redact: bool, loader: Loader) -> None:
        self._analysis, self._redact, self._loader = analysis, redact, loader
        self._values = Values(analysis, redact)

    @property
    def selection(self) -> str | None:
        return self._values.selection()

    @cached_property
    def summary(self) -> model.Summary:
        return self._values.summary()

    @cached_property
    def findings(self) -> tuple[model.Finding, ...]:
        return self._values.findings()

    @property
    def faults(self) -> tuple[model.Finding, ...]:
        """The findings that a fix wins back, the one that loses most first."""
        return tuple(finding for finding in self.findings if finding.kind == "fault")

    @cached_property
    def plan(self) -> tuple[model.Step, ...]:
        return self._values.plan()

    @cached_property
    def what_if(self) -> tuple[model.WhatIf, ...]:
        return self._values.what_if()

    @cached_property
    def trade_offs(self) -> tuple[model.TradeOff, ...]:
        return self._values.trade_offs()

    @cached_property
    def groups(self) -> tuple[model.Group, ...]:
        return self._values.groups()

    @cached_property
    def families(self) -> tuple[model.Family, ...]:
        return self._values.families()

    @cached_property
    def projection_30_days(self) -> model.Projection | None:
        return self._values.projection()

    @cached_property
    def ttl_choices(self) -> tuple[model.TtlChoice, ...]:
        return self._values.ttl_choices()

    @cached_property
    def repeats(self) -> model.Repeats:
        return self._values.repeats()

    @cached_property
    def assumptions(self) -> tuple[str, ...]:
        return self._values.assumptions()

    @cached_property
    def unreadable(self) -> tuple[model.Unreadable, ...]:
        return self._values.unreadable()

    @cached_property
    def requests(self) -> tuple[model.Request, ...]:
        return tuple(self._values.requests())

    @property
    def missing(self) -> tuple[str, ...]:
        """A sentence for each part of this result that a fault in prompt-diff took away."""
        return tuple(self._analysis.setbacks.sentences)

    def failures(self, min_hit_rate: float | None = None, fail_on: str | Iterable[str] = ()) -> list[str]:
        """A message for each gate that fails, as the command's options of the same names give them."""
        causes = {cause.strip() for given in _several(fail_on) for cause in given.split(",")}
        if unknown := causes.difference(Cause):
            raise InputError(f"{min(unknown)!r} is not one of {', '.join(Cause)}")
        return gate_failures(self._analysis, min_hit_rate, causes, self._redact)

    def request(self, name: int | str) -> model.Request:
        """By its number, or by an id that it has."""
        return self._values.request(self._verdict(name))

    def explain(self, name: int | str) -> str:
        """One request's explanation and diff, as markdown."""
        return request_report(self._analysis, self._verdict(name), self._redact)

    def report(self, format: Format = "markdown") -> str:
        return "".join(self.pieces(format))

    def pieces(self, format: Format = "markdown") -> Iterator[str]:
        """The report in pieces, so that a large one is never held whole."""
        return report_as(format, self._analysis, self._redact)

    def save(self, path: AnyPath, format: Format | None = None) -> None:
        """Without a format, a name that ends in .json or .html gives that."""
        save(self.pieces(format or format_for(Path(path))), Path(path), self._loader.sources)

    def _verdict(self, name: int | str) -> Verdict:
        verdicts = self._analysis.diagnosis.verdicts
        if (found := request_named(verdicts, str(name))) is None:
            raise InputError(f"no request has the number or id {name}; the log has {counted(len(verdicts), 'request')}")
        return found

    def _repr_html_(self) -> str:
        """For a notebook."""
        from inspector.reports.page import summary_table

        return summary_table(self._analysis, self._redact)

    def __repr__(self) -> str:
        analysis, totals, quoting = self._analysis, self._analysis.totals, self._values.quoting
        faults = [finding for finding in analysis.findings if finding.remedies]
        lines = [
            f"{counted(totals.requests, 'request')}, hit rate {totals.about}{totals.hit_rate:.0%}, "
            f"input {dollars(totals.cost_usd)}",
            *(
                f"fault: {sentences.title(analysis, one, quoting)}; {sentences.stake(one)}"
                for one in faults[:_MOST_PRINTED]
            ),
            f"and {len(faults) - _MOST_PRINTED:,} more" if len(faults) > _MOST_PRINTED else "",
            sentences.reservations(analysis).strip() if faults else sentences.headline(analysis, quoting),
        ]
        return "\n".join(filter(None, lines))


def analyse(
    logs: Logs,
    *,
    by: str | Iterable[str] = (),
    where: Where = (),
    since: Moment | None = None,
    until: Moment | None = None,
    source: AnyPath | None = None,
    framework: str | None = None,
    as_model: str | Iterable[str] = (),
    requests_per_day: int | None = None,
    redact: bool = False,
    rules: AnyPath | None = None,
    tokenizer: AnyPath | None = None,
    chat_template: AnyPath | None = None,
    input_format: str | None = None,
    progress: bool = False,
    workers: bool = False,
) -> Result:
    """Diagnoses paths, records or bare request bodies: one, or any iterable of them.

    The options are those of `prompt-diff report`. `progress` draws a bar on standard error. `workers` lets
    other processes read large logs; a script then needs the guard `if __name__ == "__main__"`.
    Raises `InputError` for a log or an option that cannot be used.
    """
    asked = questions(
        by=by,
        where=where,
        since=since,
        until=until,
        source=source,
        framework=framework,
        as_model=as_model,
        requests_per_day=requests_per_day,
    )
    loader = loader_for(logs, rules, tokenizer, chat_template, input_format, asked)
    with progress_bar(loader) if progress else nullcontext() as on_item:
        analysis = loader.load(on_item, workers)
        analysis.check_questions(redact)
        analysis.prepare_plan()
    return Result(analysis, redact, loader)


def loader_for(
    logs: Logs,
    rules: AnyPath | None,
    tokenizer: AnyPath | None,
    chat_template: AnyPath | None,
    input_format: str | None,
    asked: Questions,
) -> Loader:
    rules_file, template = (Path(given) if given else None for given in (rules, chat_template))
    options = Options(_tokenizer(tokenizer), rules_file, input_format, questions=asked, chat_template=template)
    return Loader(*sources_of(logs), options)


def questions(
    *,
    by: str | Iterable[str],
    where: Where,
    since: Moment | None,
    until: Moment | None,
    source: AnyPath | None,
    framework: str | None,
    as_model: str | Iterable[str],
    requests_per_day: int | None,
) -> Questions:
    if isinstance(where, Mapping):
        conditions = [Condition(name, "=", spelled(one)) for name, values in where.items() for one in _several(values)]
    else:
        conditions = [condition(text) for text in _several(where)]
    names = tuple(dict.fromkeys(name.strip() for given in _several(by) for name in given.split(",")))
    return Questions(
        scope=Scope(tuple(conditions), since, until),
        by=names,
        source=Path(source) if source else None,
        framework=framework,
        as_models=tuple(dict.fromkeys(_several(as_model))),
        requests_per_day=requests_per_day,
    )


def _tokenizer(given: AnyPath | None) -> str | None:
    return os.fspath(given) if given else os.environ.get("PROMPT_DIFF_TOKENIZER") or None


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def only_record(result: Result) -> Json | None:
    """Of a log that holds one request, and its body."""
    requests = [verdict.request for verdict in result._analysis.timeline]
    found = next(result._loader.read_again(requests), None) if len(requests) == 1 else None
    if found is None:
        return None
    request, exchange = found
    return {"url": exchange.url, "request": {"model": request.rules.logged_model} | (exchange.body or {})}


def difference_of_two(result: Result) -> str:
    """Where the second request of a log leaves the first, as markdown."""
    (first, second), quoting = result._analysis.verdicts, Quoting(code, code, result._redact)
    return "\n\n".join(difference(result._analysis, second, first, quoting))
