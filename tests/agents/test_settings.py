"""What the user of a coding agent can set, and what the next turn will cost."""

import pytest

from inspector.diagnosis.warmth import warmth
from inspector.reports.markdown import markdown_report
from tests.agents.making import ClaudeCode, gemini
from tests.making import analyse, report

READ, WRITE, LONG_WRITE = 0.30e-6, 3.75e-6, 6e-6  # a token of Sonnet's


def grown(turns, pause=1, **more):
    session = ClaudeCode(**more).warmed_up()
    for _ in range(turns):
        session.says(after=pause).reply(None if pause < 300 else 0, grows=4000)
    return session


def test_subagents_have_a_lifetime_of_their_own():
    main, subagent = grown(4), grown(4, pause=600, isSidechain=True, agentId="a1")
    (step,) = report(main.lines + subagent.lines)["plan"]
    assert step["fix"] == "longer_ttl" and "subagentPromptCacheTtl" in step["change"]
    told = "".join(markdown_report(analyse(main.lines + subagent.lines)))
    assert "subagentPromptCacheTtl" in told.partition("## What to do")[2].partition("##")[0]


def test_a_window_saves_what_a_conversation_that_compacts_there_is_billed_less():
    (row, *_) = report(grown(100).lines)["trade_offs"]
    compacted, count = ClaudeCode().warmed_up(), 0
    for _ in range(100):
        if compacted.held >= 100_000:
            count, summary_call = count + 1, compacted.held * READ + 10_000 * 15e-6
            compacted.held, read = 30_000, 20_000
        else:
            read = None
        compacted.says().reply(read, grows=4000)
    bills = [report(one.lines)["summary"]["cost_usd"] for one in (grown(100), compacted)]
    assert "autoCompactWindow to 100000" in row["change"] and f"{count} more times" in row["gives_up"]
    assert row["saves_usd"] == pytest.approx(bills[0] - bills[1] - count * summary_call, rel=0.03)


def test_a_short_conversation_has_no_trade_off():
    assert report(grown(5).lines)["trade_offs"] == []


@pytest.mark.parametrize(("hour", "seconds", "price"), [(False, 300, WRITE), (True, 3600, LONG_WRITE)])
def test_the_next_turn_is_priced_warm_and_cold(hour, seconds, price):
    timeline = analyse(ClaudeCode().warmed_up(hour=hour).lines).timeline
    assert warmth(timeline) == pytest.approx((timeline[-1].request.start + seconds, 22_003 * READ, 22_003 * price))


def test_no_time_is_promised_where_the_host_publishes_no_lifetime():
    head, messages = gemini([(20_000, 0), (21_000, 19_000)])
    assert warmth(analyse([head, *messages]).timeline) is None


def test_a_finding_names_its_conversation_by_its_first_words_and_project():
    log = ClaudeCode().says("Fix the basket").reply(grows=20_000).says(after=900).reply(0).lines
    told = "".join(markdown_report(analyse(log)))
    assert "`Fix the basket`" in told and "`shop`" in told
    assert "basket" not in "".join(markdown_report(analyse(log), redact=True))
