"""The request as sent beside the request as mended."""

import re
import threading

import pytest

from inspector.tui import mended
from tests.making import MARKER, SAMPLES, ask, calls, chat, conversation, report, run, text, tools, words
from tests.servers import served, turn
from tests.tui.driving import BROKEN, MIXED, NARROW, SPARSE, WIDE, inspector, noise


async def mend(screen, *keys):
    await screen.press(*keys, "M")
    await screen.until(lambda: " as sent" in screen.text and "waiting for the plan" not in screen.text)


def sides(screen):
    """What the diff has on the left and on the right."""
    columns = zip(*((row.left, row.right) for row in screen.main.diff.rows), strict=True)
    return ["\n".join(cell.text for cell in cells if cell) for cells in columns]


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
def test_snapshot(snap_compare, size):
    async def replay(pilot):
        await pilot.press("M")
        await pilot.app.workers.wait_for_complete()

    assert snap_compare(inspector(BROKEN), run_before=replay, terminal_size=size)


def test_it_reads_what_the_mended_log_reads_and_the_key_goes_back(drive, tmp_path):
    run("mend", BROKEN, "-o", tmp_path / "mended.jsonl")
    expected = report(tmp_path / "mended.jsonl")["requests"][-1]["predicted"]

    @drive(BROKEN)
    async def _(screen):
        before = screen.text
        assert "M mended" in screen.lines[-1]
        await mend(screen)
        read, total = (
            int(one.replace(",", "")) for one in re.search(r"~([\d,]+) of\s+~([\d,]+)", screen.text).groups()
        )
        assert read / total == pytest.approx(expected["read"] / expected["input"], abs=0.01)
        assert f"as mended, would read ~{read:,}" in screen.text
        sent, after = sides(screen)
        assert sent.index("Working memory") < sent.index("breakpoint 2 (5m): stored")
        assert after.index("Working memory") > after.rindex("breakpoint") > after.index("breakpoint 2 (5m): read")
        await screen.press("M")
        assert screen.text == before


def test_a_narrow_screen_has_the_breakpoints_of_both(drive):
    @drive(SPARSE, NARROW)
    async def _(screen):
        await mend(screen)
        assert "- ◆ breakpoint 1 (5m): stored" in screen.text and "+ ◆ breakpoint 1 (1h): read" in screen.text


def test_other_panes_and_keys_keep_the_request_as_sent(drive):
    @drive(BROKEN)
    async def _(screen):
        await screen.press("5")
        before = screen.text
        await mend(screen)
        await screen.press("5")
        assert screen.text == before
        await screen.press("1", "b")
        assert "#13 baseline" in screen.text and "M mended" in screen.text


@pytest.mark.parametrize(
    ("log", "number", "told"),
    [
        (conversation(1, 3), "2", "The plan leaves this request alone."),
        (SAMPLES / "openai-tool-order.jsonl", "1", "The plan leaves this request alone."),
        (SAMPLES / "fan-out.jsonl", "2", "It waits until what #1 stores can be read."),
        (served([turn(n) for n in range(1, 15)], lambda index, _: index % 2), "2", "is no change to a request"),
    ],
    ids=["no plan", "already right", "waits", "sticky routing"],
)
def test_it_says_when_there_is_nothing_to_see(drive, log, number, told):
    @drive(log)
    async def _(screen):
        await mend(screen, "colon", number, "enter")
        assert told in screen.text and "as mended" not in screen.text
        assert not any(row.differs for row in screen.main.diff.rows)


def test_a_field_that_a_step_sets_is_shown(drive):
    @drive(calls(*(chat(turns, **{"tools": tools()} if turns < 4 else {}) for turns in range(1, 5))))
    async def _(screen):
        await mend(screen, "1", "G")
        assert re.search("tool_choice: .*none", sides(screen)[1])


def test_a_block_that_is_only_cut_does_not_look_rewritten(drive):
    @drive(calls(*(ask("Be brief.", text(f"{words(200, 99)}\n\n{noise(n)}", MARKER)) for n in range(6))))
    async def _(screen):
        await mend(screen, "1", "G")
        assert re.search(r"cut into 2 blocks.*same.*breakpoint 1 .*read.*part 2.*same", sides(screen)[1], re.S)
        assert sum(row.differs for row in screen.main.diff.rows) == 1


def test_keys_work_during_the_replay_and_a_family_is_replayed_once(drive, monkeypatch):
    go_on, replayed, replay = threading.Event(), [], mended.mended_readings

    def slowly(case, fixes):
        replayed.append(case.family.number)
        assert go_on.wait(30)
        return replay(case, fixes)

    monkeypatch.setattr(mended, "mended_readings", slowly)

    @drive(MIXED)
    async def _(screen):
        await screen.press("enter", "M", "g")
        assert "waiting for the plan" in screen.text and screen.selected == screen.listed[0]
        go_on.set()
        await screen.until(lambda: "as mended" in screen.text)
        await screen.press("j", "M", "M", "j")
        assert f"#{screen.listed[2]} as sent" in screen.text and "as mended" in screen.text and replayed == [1]


def test_a_replay_that_fails_is_named(drive, carrying_on, monkeypatch):
    monkeypatch.setattr(mended, "mended_readings", lambda *_: {}["a prompt's text"])

    @drive(BROKEN)
    async def _(screen):
        await mend(screen)
        assert "could not be mended" in screen.text and "Left out: the mended requests" in screen.main.why.text.plain
