"""Every scenario through every output and every pane. An error that a part swallows is raised in tests."""

import json

import pytest

import inspector
from inspector.comparing.reports import comparison_json, comparison_markdown
from inspector.tui.keys import PANES
from tests import captures
from tests.making import SAMPLES, jsonl
from tests.servers import served, turn
from tests.tui.driving import NARROW, WIDE


def idle_server():
    """It publishes no TTL, and has forgotten the conversation after each of two pauses."""
    times = [0, 20, 40, 1000, 1020, 1040, 2500, 2520]
    return jsonl(served([turn(count + 1) for count in range(len(times))], times=times, lifetime=300))


SCENARIOS = {
    **{path.stem: path.read_bytes for path in sorted(SAMPLES.glob("*.jsonl"))},
    **{make.__name__: lambda make=make: jsonl(make()) for make in captures.JSON_LOGS.values()},
    **captures.BYTE_LOGS,
    "idle_server": idle_server,
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_output_and_pane(drive, tmp_path, name):
    (log := tmp_path / "log").write_bytes(SCENARIOS[name]())
    for redact in (False, True):
        result = inspector.analyse(log, redact=redact, by="model")
        assert result.report().startswith("# Prompt cache report")
        assert len(json.loads(result.report("json"))["requests"]) == len(result.requests) > 0
        assert "hit rate" in repr(result)
        assert result.failures(min_hit_rate=1, fail_on="changed,expired,unexplained")
        comparison = inspector.compare(result, result)
        assert "it rate" in comparison_markdown(comparison, ("old", "new"))
        assert {one["status"] for one in json.loads(comparison_json(comparison))["findings"]} <= {"remaining"}

    @drive(log, NARROW if name in captures.BYTE_LOGS else WIDE)
    async def _(screen):
        drawn = set()
        for pane in PANES:
            await screen.main.action_pane(pane)
            await screen.pilot.pause(0)
            drawn.add(screen.text)
        assert len(drawn) == len(PANES)


def test_the_idle_server_is_seen_to_forget():
    log = [json.loads(line) for line in idle_server().splitlines()]
    assert [request.number for request in inspector.analyse(log).requests if "expired" in request.causes] == [4, 7]
