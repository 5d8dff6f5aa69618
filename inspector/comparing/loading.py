"""Opens the two sides of a comparison."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import orjson

from inspector.api.analysing import Result, analyse, difference_of_two, only_record
from inspector.basics.errors import InputError
from inspector.comparing.comparison import Comparison, compare_sides
from inspector.comparing.side import Side, side_of
from inspector.logs.given import Logs, sources_of
from inspector.logs.saved_reports import is_a_report, saved_report
from inspector.logs.streams import rereadable

_FILTERS = ("where", "since", "until")
_HOW_TO_READ = ("redact", "rules", "tokenizer", "chat_template")


class _Opened(NamedTuple):
    side: Side
    result: Result | None  # if it was analysed here, with the options given


def compare(old: Logs | Result, new: Logs | Result, **options: Any) -> Comparison:
    """Each side is a result, a saved JSON report, or whatever `analyse` takes, with the same options."""
    earlier, later = _opened(old, options), _opened(new, options)
    unredacted = [one.side for one in (earlier, later) if one.result is None]
    comparison = compare_sides(earlier.side, later.side, unredacted if options.get("redact") else ())
    records = [record for one in (earlier, later) if one.result and (record := only_record(one.result))]
    if len(records) < 2:
        return comparison
    reading = {name: options[name] for name in _HOW_TO_READ if name in options}
    # Each gets an id, or two equal bodies would count as one call.
    both = analyse(
        [record | {"request_id": side} for side, record in zip(("old", "new"), records, strict=True)], **reading
    )
    return replace(comparison, difference=difference_of_two(both))


def _opened(given: Any, options: dict[str, Any]) -> _Opened:
    name, report = "the report", given if is_a_report(given) else None
    if isinstance(given, str | os.PathLike):
        (name,), sources = sources_of(given)
        if not sources[0].in_folder:
            given = rereadable(sources[0])
            report = saved_report(given)
    if report is None and not isinstance(given, Result):
        result = analyse(given, **options)
        return _Opened(side_of(_head(result), name), result)
    if report and not report.get("selection") and any(options.get(option) for option in _FILTERS):
        raise InputError(f"{name}: a saved report cannot be filtered; save it with the same filter")
    return _Opened(side_of(report or _head(given), name), result=None)


def _head(result: Result) -> Any:
    """The first piece of a JSON report has all but the requests."""
    return orjson.loads(next(result.pieces("json")) + "]}")
