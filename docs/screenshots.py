"""Draws the pictures in the README and the docs from the sample logs."""

import asyncio
from pathlib import Path

from inspector.analysis.feed import Feed
from inspector.analysis.loading import Loader, Options
from inspector.logs.sources import find_sources
from inspector.tui.app import Inspector

DOCS = Path(__file__).parent
SCENES = {
    "overview": ("mixed", []),
    "diff": ("mixed", ["enter"]),
    "mended": ("mixed", ["enter", "M"]),
    "fixes": ("mixed", ["4"]),
    "timeline": ("mixed", ["2"]),
}


async def picture(log: Path, keys: list[str], size: tuple[int, int]) -> str:
    feed = Feed(Loader([log.name], find_sources([str(log)]), Options()))
    feed.resume()
    while not feed.error and (feed.latest is None or feed.latest.loading or not feed.latest.planned):
        await asyncio.sleep(0.05)
    app = Inspector(feed)
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        await pilot.press(*keys)
        await app.workers.wait_for_complete()
        await pilot.pause()
        return app.export_screenshot()


if __name__ == "__main__":
    (DOCS / "images").mkdir(exist_ok=True)
    for name, (sample, keys) in SCENES.items():
        svg = asyncio.run(picture(DOCS.parent / "samples" / f"{sample}.jsonl", keys, (120, 36)))
        (DOCS / "images" / f"{name}.svg").write_text(svg, encoding="utf-8")
