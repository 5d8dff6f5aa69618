import json

import pytest

from inspector.diagnosis.voice import PLAIN
from tests.making import analyse


@pytest.fixture
def assert_forecast(snapshot):
    """Compares a plan with the log in which the fault was really mended. Its words are kept in a snapshot."""

    def check(broken, mended, expected):
        analysis, after = analyse(broken), analyse(mended)
        steps = analysis.plan.steps
        assert [step.fix.name for step in steps] == expected
        assert steps[-1].hit_rate_after == pytest.approx(after.totals.hit_rate, abs=0.01)
        assert analysis.plan.saves_usd == pytest.approx(analysis.totals.cost_usd - after.totals.cost_usd, rel=0.02)
        calls = steps[0].fix.case.calls
        for fix in sorted((step.fix for step in steps), key=lambda fix: fix.stage):
            calls = fix.apply(calls)
        for call in calls:
            prompt, real = call.prompt, after.diagnosis[call.request.number].reading.call.prompt
            assert (prompt.tokens, prompt.tools_end) == (pytest.approx(real.tokens, rel=0.005), real.tools_end)
            assert prompt.system_end == sum(block.role in ("tools", "system") for block in prompt.blocks)
            assert all(0 < mark.position <= len(prompt.blocks) for mark in call.marks)
        parts = [part for step in steps for part in step.fix.advice(PLAIN) if part]
        assert "\n".join(p if isinstance(p, str) else json.dumps(p, ensure_ascii=False) for p in parts) == snapshot

    return check
