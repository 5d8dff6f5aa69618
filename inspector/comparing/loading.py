"""Opens the two sides of a comparison."""

import os
from typing import Any

import orjson

from inspector.api.analysing import Result, analyse
from inspector.basics.errors import InputError
from inspector.comparing.comparison import Comparison, compare_sides
from inspector.comparing.side import Side, side_of
from inspector.logs.given import Logs, sources_of
from inspector.logs.saved_reports import is_a_report, saved_report
from inspector.logs.streams import rereadable

_FILTERS = ("where", "since", "until")


def compare(old: Logs | Result, new: Logs | Result, **options: Any) -> Comparison:
    """Each side is a result, a saved JSON report, or whatever `analyse` takes, with the same options."""
    (earlier, was_made), (later, is_made) = _side(old, options), _side(new, options)
    unredacted = [side for side, made in ((earlier, was_made), (later, is_made)) if not made]
    return compare_sides(earlier, later, unredacted if options.get("redact") else ())


def _side(given: Any, options: dict[str, Any]) -> tuple[Side, bool]:
    """And whether it was analysed with these options."""
    name, report = "the report", given if is_a_report(given) else None
    if isinstance(given, str | os.PathLike):
        (name,), sources = sources_of(given)
        if not sources[0].in_folder:
            given = rereadable(sources[0])
            report = saved_report(given)
    if report is None and not isinstance(given, Result):
        return side_of(_head(analyse(given, **options)), name), True
    if report and not report.get("selection") and any(options.get(option) for option in _FILTERS):
        raise InputError(f"{name}: a saved report cannot be filtered; save it with the same filter")
    return side_of(report or _head(given), name), False


def _head(result: Result) -> Any:
    """The first piece of a JSON report has all but the requests."""
    return orjson.loads(next(result.pieces("json")) + "]}")
