"""From the first screen to a finding's requests and back, and the panes that cover the whole log."""

import json
import os
import re

import pytest
from textual.color import Color

import inspector as api
from inspector.tui.comparison import ComparisonApp
from inspector.tui.palette import contrast
from samples.providers import at
from tests import captures
from tests.making import COMMAND, SAMPLES, analyse, call, calls, chat, claude_bill, conversation, jsonl, words
from tests.terminal import Terminal
from tests.tui.driving import BROKEN, HUGE, MIXED, NARROW, SPARSE, WIDE


def day():
    """Thirty conversations of three tenants. From the sixteenth on, one tenant's prompts open with a counter."""
    log = []
    for number in range(30):
        tenant, release = ("Ash", "Elm", "Oak")[number % 3], "v1" if number < 15 else "v2"
        for turn in range(4):
            head = f"Queue: {100 * number + turn}\n" * ((tenant, release) == ("Oak", "v2"))
            labels = {"tenant": tenant, "release": release}
            log.append(call(240 * number + 20 * turn, chat(turn + 1, head, number + 1), labels=labels))
    return [*log, call(7300, chat(1, model="claude-haiku-4-5") | {"system": words(300, 77)})]


@pytest.mark.parametrize("size", [NARROW, WIDE])
def test_it_opens_on_what_broke_when_and_for_whom(drive, size):
    @drive(day(), size)
    async def _(screen):
        for wanted in ("“Queue: ", "It began at 11:38 CET", "tenant = Oak", "▲ finding 1 began", "┴11:30"):
            assert wanted in screen.text
        await screen.press("U")
        assert "It began at 10:38 UTC" in screen.text and "┴09:30" in screen.text


def test_enter_leads_to_the_requests_and_escape_leads_back(drive):
    @drive(day())
    async def _(screen):
        finding = screen.main.snapshot.analysis.findings[0]
        await screen.press("enter")
        assert (screen.main.pane, screen.listed, screen.selected) == ("diff", list(finding.requests), finding.example)
        await screen.press("escape")
        assert (screen.main.pane, len(screen.listed), "FILTER" in screen.text) == ("overview", 121, False)


def test_a_healthy_log_says_so_and_why(drive):
    @drive(conversation(1, 4), NARROW)
    async def _(screen):
        for wanted in ("No losses", "3 requests read all that the cache could hold", "1 request had no earlier"):
            assert wanted in screen.text


def test_expected_findings_are_folded(drive):
    @drive(MIXED)
    async def _(screen):
        findings = screen.main.query_one("#findings")
        folded = len(findings.items)
        await screen.press("G", "enter")
        assert len(findings.items) == folded + len(findings.items[folded - 1]) > folded


@pytest.mark.parametrize("at_once", [0, 10_000])
def test_a_filter_from_the_breakdown_changes_every_number(drive, at_once, monkeypatch):
    monkeypatch.setattr("inspector.tui.panes._FILTERED_AT_ONCE", at_once)

    @drive(day())
    async def _(screen):
        await screen.press("7")
        assert "[tenant]" in screen.text and screen.lines[5].startswith("▸ Oak")
        await screen.press("j", "enter")
        await screen.until(lambda: "No fault found" in screen.text)
        assert "40 requests" in screen.lines[0] and "FILTER  40 of 121 requests: tenant=" in screen.lines[1]
        assert "fixable" not in screen.text and "began" not in screen.text
        await screen.press("escape", "right")
        assert "[release]" in screen.text and "121 requests" in screen.lines[0]


def test_search_finds_labels_and_ids_and_can_filter(drive):
    @drive([record | {"labels": {"team": f"t{index % 2}"}} for index, record in enumerate(captures.native())])
    async def _(screen):
        for text, found in (("team=t0", [1, 3]), ("MSG_1", [2])):
            await screen.press("slash", *text, "enter")
            await screen.until(lambda: screen.main.browsing.search == text)  # noqa: B023
            await screen.press("ampersand")
            assert screen.listed == found


def test_going_to_a_request_by_key_and_by_option(drive):
    @drive(captures.native(), wanted="msg_0")
    async def _(screen):
        assert (screen.main.pane, screen.selected) == ("diff", 1)
        await screen.press("f", *"miss", "enter", "colon", "2", "enter")
        assert (screen.selected, screen.listed) == (2, [1, 2, 3])
        await screen.press("colon", "9", "enter")
        assert "No request has the number or id 9" in screen.text


def test_the_record_has_the_place_the_labels_and_the_body(drive):
    log = [record | {"labels": {"team": "red"}} for record in captures.native()]

    @drive([log], wanted="2")
    async def _(screen):
        await screen.press("r")
        await screen.until(lambda: '"model"' in screen.text)
        await screen.press("c")
        assert re.search(r"calls.jsonl:1.*msg_1.*team +red", screen.text, re.S) and captures.KEY not in screen.text
        assert json.loads(screen.app.clipboard) == log[1]["request"]


def test_the_body_of_a_piped_request_can_be_shown():
    reading, writing = os.pipe()
    os.write(writing, jsonl([{"timestamp": at(0), "request": {"model": "gpt-4o", "input": "Hi", "seed": 4711}}]))
    os.close(writing)
    with Terminal([COMMAND, "--request", "1"], stdin=reading) as terminal:
        terminal.wait_for("no baseline")
        terminal.send("r")
        terminal.wait_for('"seed": 4711')
    os.close(reading)


def test_the_layout_moves_what_varies_behind_the_breakpoints():
    shape = analyse(calls(*(chat(turn, f"Queue: {turn}\n") for turn in range(1, 6)))).shape(1)
    now, best = ([(one.opening[:6], one.per.name, bool(one.breakpoint)) for one in side] for side in shape[1:])
    assert now[0] == best[-1] == ("Queue:", "REQUEST", False)
    assert now[1][1:] == best[0][1:] == ("CONSTANT", True)


def test_lanes_are_grouped_until_few_conversations_are_in_view(drive):
    @drive(day())
    async def _(screen):
        await screen.press("2")
        assert "▸F1 Oak" in screen.text and "chat" not in screen.text
        await screen.press("plus")
        assert 5 < screen.text.count(" chat ") < 12


def test_a_wide_list_adds_model_tokens_and_cost(drive):
    @drive(day(), HUGE)
    async def _(screen):
        await screen.press("1")
        assert re.search(r"▸ .* Oak +claude-sonnet-4-6 +~[\d,]+ +\$0", screen.text)


def test_a_small_screen_cuts_the_explanation_only_between_sentences(drive):
    @drive(MIXED, NARROW)
    async def _(screen):
        await screen.press("1", "s")
        assert screen.main.requests.rows_in_view > 3
        for _ in range(8):
            title = next(index for index, line in enumerate(screen.lines) if line.startswith(" Why"))
            shown, whole = " ".join(screen.lines[title + 1 : -1]).split(), screen.main.why.text.plain.split()
            assert shown == whole[: len(shown)] and shown[-1].endswith(".")
            assert ("w shows the rest" in screen.text) == (shown != whole)
            await screen.press("j")


@pytest.mark.parametrize("theme", ["textual-dark", "textual-light"])
@pytest.mark.parametrize("log", [MIXED, SPARSE], ids=["mixed", "sparse"])
def test_all_text_can_be_read(drive, theme, log):
    @drive(log)
    async def _(screen):
        screen.app.theme = theme
        for key in "o1tH234567":
            await screen.press(key)
            for strip in screen.app.screen._compositor.render_strips():
                for text, style, _ in strip:
                    if any(map(str.isalnum, text)):
                        ink, paper = (Color.from_rich_color(one) for one in (style.color, style.bgcolor))
                        assert contrast(ink, paper) >= 4.5, (key, text)


def test_a_log_without_prompts_shows_the_two_bills(drive):
    @drive(captures.transcript())
    async def _(screen):
        await screen.press("enter")
        assert re.search(r"#2 .* 1,600 read.*#3 .* 0 read", screen.text, re.S)


def test_a_log_without_times_is_charted_by_request(drive):
    @drive([{"request": chat(turn), "response": claude_bill(6000, 9)} for turn in range(1, 5)])
    async def _(screen):
        assert re.search("request└┴1─+┴2", screen.text)


def compared():
    return ComparisonApp(api.compare(BROKEN, SAMPLES / "agent-mended.jsonl"), ("old.jsonl", "new.jsonl"))


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_snapshot_of_a_comparison(snap_compare, size):
    assert snap_compare(compared(), terminal_size=size)


def test_compare_opens_in_a_terminal_unless_it_is_a_gate():
    arguments = [COMMAND, "compare", BROKEN, SAMPLES / "agent-mended.jsonl"]
    with Terminal(arguments) as terminal:
        terminal.wait_for("new: agent-mended.jsonl")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
    with Terminal([*arguments, "--fail-on-new"]) as terminal:
        assert (terminal.wait_for_exit(), "## Fixed" in terminal.text) == (0, True)
