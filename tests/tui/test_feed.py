"""When the feed makes its plan."""

import time

from inspector.analysis.feed import Feed
from inspector.analysis.result import Analysis
from tests.making import BROKEN, loader


def test_a_slow_record_in_a_file_starts_no_plan_for_the_part_in_front_of_it(monkeypatch):
    loading, planned = loader(BROKEN), []
    first, *others = loading.items(loading.sources[0])

    def slowly(source):
        yield first
        time.sleep(0.4)
        yield from others

    monkeypatch.setattr(loading, "items", slowly)
    monkeypatch.setattr(Analysis, "prepare_plan", lambda analysis: planned.append(len(analysis.timeline)))
    feed = Feed(loading)
    feed.resume()
    while not (feed.latest and feed.latest.settled):
        assert feed.error is None
        time.sleep(0.01)
    assert planned == [1 + len(others)]
