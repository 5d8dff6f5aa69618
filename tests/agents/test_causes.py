"""What a transcript records becomes the cause, in words for someone who cannot edit the client."""

import re

import pytest

from inspector.reports.markdown import markdown_report
from tests.agents.making import EPOCH_MS, ClaudeCode, codex, codex_line, opencode
from tests.making import analyse, call, calls, chat, report, text, verdicts

FOR_AUTHORS = re.compile(r"max_tokens|cache_control|keep-alive|(move|add|put) [^.]*breakpoint", re.I)
USER_SPEAKS = codex_line(0, "response_item", type="message", role="user")
EXIT = "<command-name>/exit</command-name>"


def warm(**more):
    return ClaudeCode().warmed_up(**more)


def findings(log):
    return [(one["cause"], one["title"], one["lost_tokens"]) for one in report(log)["findings"]]


@pytest.mark.parametrize(
    ("session", "cause", "title"),
    [
        (warm(hour=True).says(after=76 * 60 - 1).reply(0, hour=True), "expired", "resumed after 76 minutes"),
        (warm().says().reply(0, model="claude-opus-4-6"), "setting_changed", "switched model"),
        (warm().says().reply(0, speed="fast"), "setting_changed", "switched fast mode"),
        (warm(effort="low").says().reply(0, effort="high"), "setting_changed", "changed the effort to high"),
        (warm().says(permissionMode="plan").reply(0), "unexplained", "unexplained"),
        (warm().says(EXIT).says().reply(0, reason="system_changed"), "changed", "restarted Claude Code"),
        (warm().says(EXIT).says(version="2.1.2").reply(0, version="2.1.2"), "changed", "Claude Code was updated"),
        (warm().says().reply(0, reason="system_changed"), "changed", "Claude Code changed the system prompt"),
        (warm().says().reply(0, reason="unavailable"), "unexplained", "unexplained"),
        (warm().line("system", subtype="microcompact_boundary").reply(0), "compacted", "history compacted"),
    ],
)
def test_a_loss_is_told_as_what_happened(session, cause, title):
    assert [one for one in findings(session.lines) if one[2]] == [(cause, title, 22_000)]
    assert not FOR_AUTHORS.search("".join(markdown_report(analyse(session.lines))))


def test_a_tool_search_is_the_clients_own_doing():
    log = warm().says().reply(tool="ToolSearch").tool_result().reply(0, reason="tools_changed").lines
    (found,) = report(log)["findings"]
    assert (found["title"], found["kind"]) == ("Claude Code loaded a tool after a search", "expected")
    assert "own doing" in found["advice"]


def test_a_summary_is_new_text_and_no_loss():
    log = warm().line("system", subtype="compact_boundary").says().reply(5000, grows=-10_000).lines
    assert findings(log) == [("compacted", "history compacted", 0)]


def test_a_reason_or_an_event_on_a_hit_names_nothing():
    assert findings(warm().says(EXIT).reply(reason="system_changed").lines) == []


def test_a_pause_takes_the_loss_from_a_switch_that_came_with_it():
    log = warm().says(after=900).reply(0, model="claude-opus-4-6").lines
    assert verdicts(log)[-1] == "miss setting_changed expired"
    assert [one[0] for one in findings(log)] == ["expired"]


def test_a_pause_is_the_cause_though_something_else_kept_the_start_warm():
    session = warm().says().reply(grows=9000).says(after=900).reply(22_000)
    assert [one[0] for one in findings(session.lines)] == ["expired"]


def test_a_miss_within_the_ttl_names_the_older_entry_that_was_read():
    (found,) = report(warm().says().reply(grows=9000).says().reply(22_000).lines)["findings"]
    assert found["cause"] == "unexplained" and "older entry of #2" in found["evidence"]


def test_several_pauses_are_given_as_a_range():
    log = warm().says(after=599).reply(0).says(after=2399).reply(0).lines
    assert [one[1] for one in findings(log)] == ["resumed after pauses of 10m to 40m"]


def test_an_event_that_mostly_goes_with_hits_is_not_blamed():
    session = warm().says(EXIT).reply().says(EXIT).reply().says(EXIT).reply(0)
    assert [one[0] for one in findings(session.lines)] == ["unexplained"]


def test_going_back_to_a_cached_point_loses_nothing():
    session = warm()
    fork = session.lines[-1]["uuid"]
    session.says().reply(grows=9000).says(parentUuid=fork).reply(22_000, grows=-1000)
    assert findings(session.lines) == []


def test_reasoning_that_the_model_drops_at_a_user_turn_is_expected():
    sizes = [USER_SPEAKS, (20_000, 0), (40_000, 19_968), (60_000, 39_936), USER_SPEAKS, (55_000, 19_968)]
    assert findings(codex(sizes)) == [("changed", "the server drops earlier reasoning", 35_032)]
    assert [one[0] for one in findings(codex([size for size in sizes if size is not USER_SPEAKS]))] == ["unexplained"]


def test_a_model_that_bills_writes_is_judged_where_the_client_leaves_them_out():
    assert verdicts(codex([(20_000, 0), (22_000, 20_000), (24_000, 9000)], "gpt-6"))[1:] == [
        "hit",
        "partial unexplained",
    ]


def test_opencode_records_a_change_of_agent_and_cleared_tool_results():
    export = opencode([(9000, 0), (11_000, 0), (10_000, 2000)])
    export["messages"][0]["parts"].append({"type": "tool", "state": {"time": {"compacted": EPOCH_MS + 15_000}}})
    for message in export["messages"][1:]:
        message["info"]["agent"] = "plan"
    assert [one[1] for one in findings([export])] == ["entered plan mode", "history compacted"]


def test_a_host_that_shows_no_cache_use_is_not_called_healthy():
    export = opencode([(9000, 0), (11_000, 0)])
    for message in export["messages"]:
        message["info"]["tokens"] = {"input": 9000, "cache": {"read": 0, "write": 0}}
    (found,) = report([export])["findings"]
    assert (found["kind"], "caching is off" in found["evidence"]) == ("unexplained", True)


def test_the_longer_ttl_is_advised_as_the_clients_setting_and_only_where_it_has_one():
    session = warm()
    for _ in range(4):
        session.says(after=600).reply(0)
    (step,) = report(session.lines)["plan"]
    assert (step["fix"], step["before"]) == ("longer_ttl", None)
    assert "promptCacheTtl" in step["change"]
    export = opencode([(20_000 + n, 0) for n in range(5)])
    for n, message in enumerate(export["messages"]):
        message["info"]["time"]["created"] += 600_000 * n
    assert [step["fix"] for step in report([export])["plan"]] == ["keep_alive"]


def test_a_users_losses_are_shown_in_full_and_lead_the_report():
    markdown = "".join(markdown_report(analyse(warm().says().reply(0, speed="fast").lines)))
    assert "**Biggest loss: switched fast mode" in markdown
    assert "**Advice:**" in markdown


def ticking(user_agent, opening=""):
    bodies = [chat(turn, f"{opening}Now: 10:0{turn}\n") for turn in range(1, 6)]
    return [record | {"request_headers": {"user-agent": user_agent}} for record in calls(*bodies)]


@pytest.mark.parametrize("log", [ticking("opencode/1.2"), ticking("", "You are Cline, an engineer.\n")])
def test_a_wire_log_of_a_known_client_gets_no_advice_on_code(log):
    result = report(log)
    assert (result["plan"], result["findings"][0]["cause"]) == ([], "changed")
    assert "own doing" in result["findings"][0]["advice"]
    assert not FOR_AUTHORS.search("".join(markdown_report(analyse(log))))


def test_a_program_that_only_borrows_a_clients_opening_is_advised_as_code():
    assert report(ticking("Anthropic/Python 2", "You are Claude Code.\n"))["plan"][0]["fix"] == "move_volatile"


def test_a_block_that_the_client_can_be_told_to_leave_out():
    bodies = [chat(turn) for turn in range(1, 6)]
    for turn, body in enumerate(bodies):
        body["system"].insert(0, text(f"x-anthropic-billing-header: cc_version=2.1; cch={turn}a7f{turn};"))
    url = "https://openrouter.ai/api/v1/messages"
    result = report([call(10 * n, body, url=url) for n, body in enumerate(bodies)])
    mended = report([call(10 * n, chat(n + 1), url=url) for n in range(5)])
    (step,) = result["plan"]
    assert "CLAUDE_CODE_ATTRIBUTION_HEADER=0" in step["change"]
    assert step["hit_rate_after"] == pytest.approx(mended["summary"]["hit_rate"], abs=0.01)
