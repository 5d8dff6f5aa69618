"""One model under two names has one cache."""

import pytest

import inspector
from tests.making import ANTHROPIC, call, chat, claude_bill

BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/{}/invoke"
DATED = "claude-sonnet-4-5-20250929"


@pytest.mark.parametrize(
    ("names", "url"),
    [
        (["claude-sonnet-4-5", DATED], ANTHROPIC),
        ([f"{region}.anthropic.{DATED}-v1:0" for region in ("us", "global")], BEDROCK),
    ],
    ids=["dated", "regions"],
)
def test_a_billed_miss_is_compared_with_the_request_under_the_other_name(names, url):
    bills = [claude_bill(0, 6000), claude_bill(6000, 500), claude_bill(0, 7000), claude_bill(7000, 500)]
    log = [
        call(10 * turn, chat(turn + 1, model=name), bill, url.format(name))
        for turn, (name, bill) in enumerate(zip(names * 2, bills, strict=True))
    ]
    requests = inspector.analyse(log).requests
    assert [request.outcome for request in requests] == ["miss", "hit", "miss", "hit"]
    assert (requests[2].baseline, requests[2].lost_tokens > 0) == (2, True)
