"""A part that fails, keys that arrive together, and keys on the clipboard."""

import json

import pytest
from textual import events

from inspector.tui.keys import PANES
from tests.making import calls, chat
from tests.tui.driving import BROKEN

KEY = "sk-synthetic-not-a-key-0123"


def fail(*_, **__):
    raise KeyError("a prompt's text")


@pytest.mark.parametrize(
    ("target", "key", "part"),
    [
        ("timeline.Timeline.show", "2", "the timeline pane"),
        ("timeline.Timeline.__init__", "2", "the timeline pane"),
        ("diff.view.PromptDiff", "1", "the diff pane"),
        ("diff.view.hex_row", "H", "this view of the diff"),
        ("header.Header.show", "1", "the header"),
        ("why.explanation", "1", "the explanation"),
        ("request_list.RequestList.cells", "1", "a line of the requests"),
    ],
)
def test_a_part_that_fails_is_named_and_the_rest_works(drive, carrying_on, monkeypatch, target, key, part):
    monkeypatch.setattr(f"inspector.tui.{target}", fail)

    @drive(BROKEN)
    async def _(screen):
        await screen.press(key)
        await screen.until(lambda: f"Left out: {part}" in screen.text)
        assert "a prompt's text" not in screen.text
        screen.app.clear_notifications()
        await screen.press("plus", "k", PANES["fixes"])
        assert "1. move “Working memory" in screen.text


def test_a_pane_that_fails_for_one_request_does_not_show_another_in_its_place(drive, carrying_on, monkeypatch):
    @drive(BROKEN)
    async def _(screen):
        with monkeypatch.context() as patch:
            patch.setattr("inspector.tui.diff.view.PromptDiff", fail)
            await screen.press("k")
            screen.app.clear_notifications()
            await screen.press("1")
            assert "Left out: the diff pane" in screen.text and "◆ breakpoint" not in screen.text
        await screen.press("k")
        assert "Left out" not in screen.text and "#11 baseline" in screen.text


@pytest.mark.parametrize(
    ("key", "typed"),
    [("slash", "x"), ("colon", "3"), ("f", "miss"), ("x", "r"), ("ctrl+p", "fixes")],
    ids=["search", "go to", "filter", "export", "palette"],
)
def test_two_enters_that_arrive_together_close_only_the_dialog(drive, monkeypatch, tmp_path, key, typed):
    monkeypatch.chdir(tmp_path)

    @drive(BROKEN)
    async def _(screen):
        await screen.press(key, *typed)
        if key == "ctrl+p":
            await screen.until(lambda: "Show the fixes pane" in screen.text)
        for _ in range(2):
            screen.app.post_message(events.Key("enter", "\r"))
        await screen.until(lambda: screen.app.screen is screen.main)
        await screen.press("4")
        assert screen.app.failure is None and screen.main.pane == "fixes"


def test_a_copied_body_is_masked_and_still_json(drive):
    @drive(calls(chat(1, f"Use this:\n{KEY}\n", metadata={"password": "hunter2"})))
    async def _(screen):
        await screen.press("1", "r")
        await screen.until(lambda: KEY in screen.text)
        await screen.press("c")
        body = json.loads(screen.app.clipboard)
        assert body["system"][0]["text"].startswith("Use this:\nsk-*****")
        assert body["metadata"] == {"password": "*******"}


def test_a_copied_explanation_is_masked(drive):
    @drive(calls(*(chat(turn, f"{KEY}{turn}\n") for turn in (1, 2, 3))))
    async def _(screen):
        await screen.press("1", "c")
        assert "differs from" in screen.app.clipboard and "synthetic" not in screen.app.clipboard
