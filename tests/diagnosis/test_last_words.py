"""A value at the very end of a marked block breaks it, wherever the estimates of its place are rounded."""

import json

import pytest

from samples.providers import MARKER
from tests.making import ask, calls, report, text
from tests.prose import prose


@pytest.mark.parametrize("size", range(900, 1500, 17))
def test_a_clock_that_ends_the_system_prompt_is_the_fault(size):
    def body(turn):
        clock = json.dumps({"now": f"2026-12-01T10:00:1{turn}"}, indent=2)
        system = f"<instructions>\n{prose(size, 1)}\n\nCurrent time:\n{clock}"
        return ask([text(system, MARKER)], text(prose(30, (turn, 2))))

    assert [step["fix"] for step in report(calls(*map(body, range(5))))["plan"]] == ["move_volatile"]
