"""A conversation is only said to be warm until some time if that time is known."""

from tests.agents.making import qwen
from tests.making import analyse


def test_a_host_that_publishes_no_lifetime_gives_no_time_to_cool():
    analysis = analyse(qwen([(20_000, 0), (21_000, 19_000)]))
    assert len(analysis.timeline) == 2 and analysis.warmth is None
