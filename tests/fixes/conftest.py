import pytest

from inspector.prompts.quoting import PLAIN
from inspector.wording.snippets import snippet
from tests.making import analyse, assert_mends_as_forecast


@pytest.fixture
def assert_forecast(snapshot):
    """Compares a plan with the log in which the fault was really mended. Its words are kept in a snapshot."""

    def check(broken, mended, expected):
        analysis, after = analyse(broken), analyse(mended)
        steps = analysis.plan.steps
        assert [step.fix.name for step in steps] == expected
        assert steps[-1].hit_rate_after == pytest.approx(after.totals.hit_rate, abs=0.01)
        assert analysis.plan.saves_usd == pytest.approx(analysis.totals.cost_usd - after.totals.cost_usd, rel=0.02)
        assert_mends_as_forecast(broken)
        told = [(*step.told(PLAIN), *(found.lines() if (found := snippet(step, PLAIN)) else ())) for step in steps]
        assert "\n".join(part for parts in told for part in parts if part) == snapshot

    return check
