import asyncio
import time
from pathlib import Path

import pytest

from tests.making import jsonl
from tests.tui.driving import WIDE, Driver, inspector


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    """An hour ahead of UTC."""
    monkeypatch.setenv("TZ", "CET-1")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def drive(tmp_path):
    """Runs `async def scene(screen)` on a log."""

    def on(log, size=WIDE, **options):
        if not isinstance(log, Path):
            (tmp_path / "calls.jsonl").write_bytes(log if isinstance(log, bytes) else jsonl(log))
            log = tmp_path / "calls.jsonl"

        async def play(scene):
            app = inspector(log, **options)
            async with app.run_test(size=size, notifications=True) as pilot:
                await pilot.pause()
                await scene(Driver(app, pilot))

        return lambda scene: asyncio.run(play(scene))

    return on
