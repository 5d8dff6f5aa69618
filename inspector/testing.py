"""An assertion for pytest, or any other test runner."""

from typing import Any

from inspector.api.analysing import Result, analyse
from inspector.logs.given import Logs
from inspector.reports.assertion import why_not_cacheable


def assert_cacheable(logs: Logs, **options: Any) -> Result:
    """Fails for a fault, for prompts that cannot be cached, and if nothing could be read or judged.

    Takes what `analyse` takes, and returns its result.
    """
    __tracebackhide__ = True
    result = analyse(logs, **options)
    if problems := why_not_cacheable(result._analysis, options.get("redact", False)):
        raise AssertionError("the prompts are not cacheable\n\n" + "\n\n".join(problems))
    return result
