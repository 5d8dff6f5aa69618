"""The analysis as JSON. docs/reference/json.md describes each field."""

from collections.abc import Iterator

import orjson

from inspector.analysis.result import Analysis
from inspector.results.values import Values

VERSION = 1


def json_report(analysis: Analysis, redact: bool = False) -> Iterator[str]:
    """The report in pieces, with one request to a line, so that a large one is never held whole."""
    values = Values(analysis, redact)
    head = {
        "version": VERSION,
        "selection": values.selection(),
        "summary": values.summary(),
        "findings": values.findings(),
        "plan": values.plan(),
        "what_if": values.what_if(),
        "trade_offs": values.trade_offs(),
        "groups": values.groups(),
        "ttl_choices": values.ttl_choices(),
        "projection_30_days": values.projection(),
        "repeats": values.repeats(),
        "assumptions": values.assumptions(),
        "unreadable": values.unreadable(),
        "families": values.families(),
        "missing": analysis.setbacks.sentences,
    }
    yield orjson.dumps(head, option=orjson.OPT_INDENT_2).decode().removesuffix("\n}") + ',\n  "requests": ['
    for index, request in enumerate(values.requests()):
        yield f"{',' if index else ''}\n    {orjson.dumps(request).decode()}"
    yield "\n  ]\n}\n"
