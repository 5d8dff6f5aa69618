"""Opens the inspector on a log, and reads its screen."""

import time
from random import Random

from inspector.analysis.feed import Feed
from inspector.tui.app import Inspector
from tests.making import SAMPLES, loader

BROKEN, SPARSE = SAMPLES / "agent-broken.jsonl", SAMPLES / "sparse.jsonl"
MIXED = SAMPLES / "mixed.jsonl"
WIDE, NARROW, HUGE = (120, 40), (80, 24), (200, 50)


def noise(seed):
    """A paragraph that has no phrase in common with any other."""
    rng = Random(seed)
    return " ".join(f"{rng.getrandbits(20):x}" for _ in range(150))


def inspector(log, wanted="", **options):
    feed = Feed(loader(log, **options))
    feed.resume()
    deadline = time.monotonic() + 60
    while not (feed.latest and feed.latest.planned and (options.get("follow") or not feed.latest.loading)):
        assert feed.error is None and time.monotonic() < deadline
        time.sleep(0.01)
    return Inspector(feed, wanted)


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.main = app, pilot, app.main

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        return self.main.requests.selected.number

    @property
    def listed(self):
        return [verdict.number for verdict in self.main.requests.items]

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.pilot.pause()

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text
            await self.pilot.pause(0.02)
