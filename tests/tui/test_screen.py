"""The inspector, driven by its keys."""

import json
import os
import re

import pytest
from rich.cells import cell_len
from textual.command import CommandPalette

from inspector.tui.diff.model import RowKind
from inspector.tui.timeline import Lanes
from tests import captures
from tests.making import COMMAND, SAMPLES, calls, chat, history, jsonl, openai_chat, tools, words
from tests.terminal import Terminal
from tests.tui.driving import BROKEN, MIXED, NARROW, SPARSE, WIDE, inspector


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
@pytest.mark.parametrize(
    ("log", "key"),
    [
        (BROKEN, "1"),
        (SPARSE, "2"),
        (SPARSE, "3"),
        (BROKEN, "4"),
        (BROKEN, "5"),
        (MIXED, "o"),
        (MIXED, "6"),
        (MIXED, "7"),
    ],
    ids=["diff", "timeline", "savings", "fixes", "breakpoints", "overview", "layout", "breakdown"],
)
def test_snapshot(snap_compare, log, key, size):
    assert snap_compare(inspector(log), press=[key], terminal_size=size)


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_it_opens_on_the_costliest_miss_at_the_divergence(drive, size):
    @drive(BROKEN, size)
    async def _(screen):
        assert screen.selected == 14
        assert sum("▶" in line for line in screen.lines) == (1 if size == WIDE else 2)
        for wanted in (
            "hit rate 7%",
            "Biggest fault: “Working memory",
            "09:34:31Z",
            "◆ breakpoint 2: stored anew, after a change above",
            "at byte 39",
        ):
            assert wanted in screen.text


def test_a_snippet_keeps_its_signs_and_its_indent_on_a_narrow_screen(drive):
    @drive(MIXED, (80, 60))
    async def _(screen):
        await screen.press("4")
        lines = [line[:78].rstrip() for line in screen.lines]
        snippet = lines[lines.index("  {") + 1 : lines.index("  }")]
        assert all(re.match(r" [-+ ]  ", line) for line in snippet)
        assert any(re.fullmatch(r" - +# Workshop handbook\\n", line) for line in snippet)


def test_moving_sorting_and_next_miss(drive):
    @drive(SPARSE)
    async def _(screen):
        for keys, number in (
            (["1", "g"], 1),
            (["j", "down", "k"], 2),
            (["G"], 22),
            (["g", "j", "j", "j", "j", "e"], 8),
            (["E"], 5),
        ):
            await screen.press(*keys)
            assert screen.selected == number
        await screen.press("s")
        losses = [verdict.lost_usd for verdict in screen.main.requests.items]
        assert losses == sorted(losses, reverse=True) and screen.listed != sorted(screen.listed)
        await screen.pilot.click("#requests", offset=(9, 3))
        assert screen.selected == screen.listed[2]


def test_baseline_previous_and_pinned(drive):
    @drive(calls(*(chat(turns, seed=seed) for turns in (1, 2) for seed in (1, 2))))
    async def _(screen):
        for keys, heading in (
            (["1", "G"], "#2 baseline"),
            (["b"], "#3 previous"),
            (["g", "p", "G"], "#1 pinned"),
            (["b"], "#2 baseline"),
        ):
            await screen.press(*keys)
            assert heading in screen.text


def test_filters_combine_and_clear(drive):
    @drive(calls(chat(1), chat(2), *(openai_chat(n, words(300, 8)) for n in (1, 2)), url=""))
    async def _(screen):
        await screen.press("f", *"outcome hit", "enter")
        assert screen.listed == [2, 4]
        await screen.press("f", *"gpt", "enter")
        assert screen.listed == [4]
        await screen.press("escape")
        assert (screen.listed, screen.selected, "FILTER" in screen.text) == ([1, 2, 3, 4], 4, False)


def test_search_moves_to_a_match_and_unfolds_it(drive):
    needle = history(2)[1]["content"][0]["text"].splitlines()[3][:6]

    @drive(calls(chat(1), chat(1, seed=2), chat(2), chat(3)))
    async def _(screen):
        await screen.press("1", "g", "slash", *needle.upper(), "enter")
        await screen.until(lambda: screen.selected == 3)
        await screen.press("n")
        assert (screen.selected, f"{needle} I have" in screen.text) == (4, True)
        await screen.press("N")
        assert screen.selected == 3


def test_folding_and_stepping(drive):
    later = chat(2, "Step 2\n")
    later["system"][0]["text"] += " The end."

    @drive(calls(chat(1, "Step 1\n"), later))
    async def _(screen):
        await screen.press("1")
        diff, folded = screen.main.diff, len(screen.main.diff.rows)
        await screen.press("right_square_bracket")
        assert diff.rows[diff.current].right.text.endswith("The end.")
        await screen.press("right_curly_bracket")
        assert diff.rows[diff.current].kind == RowKind.BREAKPOINT
        await screen.press("left_square_bracket", "left_square_bracket")
        assert diff.rows[diff.current].diverges_at == len("Step ")
        while diff.rows[diff.current].kind != RowKind.FOLD:
            await screen.press("j")
        await screen.press("enter")
        assert len(diff.rows) > 190
        await screen.press("enter")
        assert len(diff.rows) == folded
        await screen.press("z")
        assert not any(row.unfold for row in diff.rows)
        assert [row.right.line for row in diff.rows if row.right and row.right.line][:201] == list(range(1, 202))
        await screen.press("z")
        assert len(diff.rows) == folded


def test_invisible_differences_tokens_and_hex(drive):
    @drive(calls(chat(1, "Be brief.\n"), chat(2, "Be\u00a0brief.\n")))
    async def _(screen):
        await screen.press("1")
        assert "Be·brief." in screen.text and "Be⍽brief." in screen.text
        await screen.press("H")
        assert "42 65 [20] 62" in screen.text and "42 65 [c2] a0" in screen.text
        plain = screen.app.export_screenshot().count("<text")
        await screen.press("t")
        assert "stand-in" in screen.text and screen.app.export_screenshot().count("<text") > plain + 20


def hex_cells(screen):
    return next((row.left, row.right) for row in screen.main.diff.rows if row.kind == RowKind.HEX)


def test_moved_tools_and_images(drive):
    swapped = tools()[::-1]
    later = chat(2, tools=swapped)
    later["messages"][-1]["content"].insert(0, {"type": "image", "source": {"type": "base64", "data": "QUJD" * 999}})

    @drive(calls(chat(1, tools=tools()), later), (120, 70))
    async def _(screen):
        await screen.press("1")
        assert "find_order  moved to tools[4]" in screen.text and "[image, 3 kB, #" in screen.text
        await screen.press("H", "t")
        sides = [bytes.fromhex(re.sub("[][]", "", cell.text)) for cell in hex_cells(screen)]
        assert (
            all(side in json.dumps(tools(), separators=(",", ":")).encode() for side in sides) and len(set(sides)) == 2
        )
        assert {
            cell.sent_from
            for row in screen.main.diff.rows
            if row.kind == RowKind.MOVED
            for cell in (row.left, row.right)
        } == {None}


def test_log_text_is_text_and_wide_characters_keep_the_columns(drive):
    hostile = "[/bold] [INST] \x1b]0;title\x07 " + "漢字🙂" * 30

    @drive(calls(*(chat(n, f"{n} {hostile}\n", model="claude-[/red]") for n in (1, 2))))
    async def _(screen):
        await screen.press("1")
        assert "[/bold] [INST] ␛]0;title␇" in screen.text
        assert (
            len({cell_len(line.partition("│")[0]) for line in screen.lines if "│" in line and "quit" not in line}) == 1
        )
        for key in "o234567rqf":
            await screen.press(key)
            assert "\x1b" not in screen.text


def test_the_timeline_zooms_and_selects(drive):
    @drive(SPARSE)
    async def _(screen):
        await screen.press("1", "g", "2", "l", "l", "h")
        assert screen.selected == 2
        assert "17 gaps past the TTL" in screen.text and "◂TTL" in screen.text
        lanes = screen.main.query_one(Lanes)
        whole = lanes.window.seconds
        await screen.press("plus")
        assert lanes.window.seconds == whole / 4
        await screen.press("0")
        await screen.pilot.click(lanes, offset=(lanes.text_width - 1, 1))
        assert screen.selected == 22


def test_races_show_on_the_timeline(drive):
    @drive(SAMPLES / "fan-out.jsonl")
    async def _(screen):
        await screen.press("2", "plus", "plus")
        assert next(line for line in screen.lines if line.startswith("▸F1")).count("‼") == 4


def test_choosing_a_finding_filters_the_list(drive):
    @drive(SPARSE)
    async def _(screen):
        await screen.press("3", "enter")
        assert len(screen.listed) == 17 and "17 of 22 requests: cache expired" in screen.text


def test_export_asks_before_overwriting_and_spares_the_log(drive, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target, log = tmp_path / "cache-report.md", jsonl(captures.native())

    @drive(log)
    async def _(screen):
        target.write_text("mine")
        await screen.press("x", "enter", "n")
        assert target.read_text() == "mine"
        await screen.press("x", "enter", "y")
        await screen.until(lambda: "Saved cache-report.md" in screen.text)
        assert target.read_text(encoding="utf-8").startswith("# Prompt cache report")
        await screen.press("f", *"hit", "enter", "x", *"part.json", "enter")
        await screen.until(lambda: "Saved part.json" in screen.text)
        assert [item["number"] for item in json.loads((tmp_path / "part.json").read_bytes())["requests"]] == [2]
        await screen.press("x", *"calls.jsonl", "enter")
        await screen.until(lambda: "this is one of the logs" in screen.text)
        assert (tmp_path / "calls.jsonl").read_bytes() == log


def test_help_unreadable_lines_copy_theme_and_palette(drive):
    @drive(jsonl(captures.native()) + b"oops\n")
    async def _(screen):
        await screen.press("question_mark")
        assert "Next difference" in screen.text
        await screen.press("q", "u")
        assert ":4" in screen.text and "no JSON object" in screen.text
        await screen.press("escape", "1", "c", "T", "m")
        assert screen.app.clipboard.startswith("Request #3\nchanged: system[0].text")
        assert (screen.app.theme, "outcome" in screen.text) == ("textual-light", False)
        await screen.press("ctrl+p", *"fixes pane")
        await screen.until(lambda: "Key: 4" in screen.text)
        await screen.press("enter")
        await screen.until(lambda: not CommandPalette.is_open(screen.app) and screen.main.panes.current == "fixes")


def test_following_through_partial_lines_and_rotation(drive, tmp_path):
    lines = jsonl(calls(*(chat(turns) for turns in range(1, 6)))).splitlines(keepends=True)
    log = tmp_path / "calls.jsonl"

    @drive(lines[0] + lines[1] + lines[2][:99], follow=True)
    async def _(screen):
        await screen.press("1", "G")
        with log.open("ab") as file:
            file.write(lines[2][99:])
        await screen.until(lambda: len(screen.listed) == 3)
        log.rename(tmp_path / "old")
        log.write_bytes(lines[3] + b"\n" * 9000)
        await screen.until(lambda: len(screen.listed) == 4)
        log.write_bytes(lines[4])
        await screen.until(lambda: len(screen.listed) == 5)
        assert (screen.selected, screen.main.snapshot.analysis.unreadable) == (2, ())


@pytest.mark.parametrize(("quit_key", "env"), [("q", {}), ("\x03", {"NO_COLOR": "1"})])
def test_keys_work_on_a_real_terminal_while_a_pipe_is_still_open(quit_key, env):
    reading, writing = os.pipe()
    lines = jsonl(captures.native()).splitlines(keepends=True)
    os.write(writing, lines[0] + lines[1])
    with Terminal([COMMAND], stdin=reading, env=env) as terminal:
        terminal.wait_for("2 requests")
        terminal.send("1G")
        terminal.wait_for("#1 baseline")
        os.write(writing, lines[2])
        terminal.wait_for("3 requests")
        terminal.send("e")
        terminal.wait_for("-▶Café")
        terminal.send(quit_key)
        assert terminal.wait_for_exit() == 0
    os.close(reading)
    os.close(writing)


def test_an_unusable_log_on_a_terminal_exits_with_its_message(tmp_path):
    (tmp_path / "empty.log").touch()
    with Terminal([COMMAND, tmp_path / "empty.log"]) as terminal:
        assert (terminal.wait_for_exit(), "it is empty" in terminal.text.replace("\n", "")) == (2, True)


def test_text_typed_right_after_the_slash_is_not_run_as_commands():
    with Terminal([COMMAND, BROKEN]) as terminal:
        terminal.wait_for("#13 baseline")
        terminal.send("/questions\r")
        terminal.wait_for("14 hold “questions”")


def test_export_options_show_their_state_without_colour(drive):
    @drive(BROKEN)
    async def _(screen):
        await screen.press("x")
        assert "▐ ▌ Leave out prompt text" in screen.text
        await screen.press("tab", "space")
        assert "▐X▌ Leave out prompt text" in screen.text
