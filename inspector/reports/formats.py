"""The forms that a report can take."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from inspector.analysis.result import Analysis
from inspector.reports.json_report import json_report
from inspector.reports.markdown import markdown_report

Format = Literal["markdown", "json", "html"]
_BY_SUFFIX: dict[str, Format] = {".json": "json", ".html": "html", ".htm": "html"}


def format_for(path: Path | None) -> Format:
    return _BY_SUFFIX.get(path.suffix.lower() if path else "", "markdown")


def report_as(form: Format, analysis: Analysis, redact: bool) -> Iterator[str]:
    if form == "html":
        from inspector.reports.page import page_report  # its library is slow to load

        return page_report(analysis, redact)
    return {"markdown": markdown_report, "json": json_report}[form](analysis, redact)
