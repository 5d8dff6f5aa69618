"""Where the input went, on the overview and for one request."""

import re

import pytest

from inspector.tui.header import is_healthy
from tests.making import MARKER, analyse, ask, calls, conversation, plain_chat, report, text, words
from tests.tui.driving import MIXED, NARROW, noise

LARGE = (160, 45)
GLYPHS = {"read": "█", "lost": "▒", "repeated": "░", "new": "·"}


def repeating():
    """Each prompt has the same text behind a new one, and is too short for any fix."""
    return calls(*(plain_chat("Be brief.", f"{words(1, n)}\n{words(8, 99)}") for n in range(8)), url="")


def shares_of(figures):
    return {name: figures[f"{name}_tokens"] / figures["input_tokens"] for name in GLYPHS}


@pytest.mark.parametrize("size", [NARROW, LARGE])
def test_the_overview_opens_with_the_shares_of_the_report(drive, size):
    summary = report(MIXED)["summary"]

    @drive(MIXED, size)
    async def _(screen):
        bar, top = screen.lines[3].split()[0], " ".join(screen.lines[3:5])
        for name, share in shares_of(summary).items():
            assert f"{GLYPHS[name]} {name} {share:.0%}" in top
            assert bar.count(GLYPHS[name]) == pytest.approx(share * len(bar), abs=1)
        assert len(bar) >= 40 and f"ceiling {summary['ceiling']:.0%}" in top
        assert "behind the last breakpoint" in " ".join(screen.text.split())


@pytest.mark.parametrize(("size", "keys"), [(NARROW, ["tab", "end"]), (LARGE, [])])
def test_each_family_has_its_shares_and_its_cost(drive, size, keys):
    families = report(MIXED)["families"]

    @drive(MIXED, size)
    async def _(screen):
        await screen.press(*keys)
        for family in families:
            shares = " +".join(f"{share:.0%}" for share in shares_of(family).values())
            row = rf"{family['title']} +\d+ +\$([\d.]+) +{shares}"
            await screen.until(lambda row=row: re.search(row, screen.text))
            assert float(re.search(row, screen.text)[1]) == pytest.approx(family["cost_usd"], abs=0.005)


def test_one_family_needs_no_table(drive):
    @drive(conversation(1, 4), LARGE)
    async def _(screen):
        assert "ceiling" in screen.text and not re.search("family +requests", screen.text)


@pytest.mark.parametrize("size", [NARROW, LARGE])
def test_the_largest_repeated_text_is_shown_with_what_is_in_front(drive, size):
    @drive(repeating(), size)
    async def _(screen):
        shown = " ".join(screen.text.split())
        assert "The largest repeated text is in #" in shown and "In front of it stands new text" in shown
        assert re.search(r"repeated \d\d%", screen.lines[0])


def test_a_log_with_much_repeated_is_never_called_healthy(drive):
    assert is_healthy(analyse(conversation(1, 4))) and not is_healthy(analyse(repeating()))

    @drive(repeating(), LARGE)
    async def _(screen):
        assert "7 requests did not read text that was sent before" in screen.text and "No losses" not in screen.text


def test_a_hit_that_repeats_much_says_so(drive):
    pairs = [(1, 2), (3, 2), *((n, n + 1) for n in range(4, 40, 2))]
    log = calls(*(ask([text(words(60), MARKER)], *(text(noise(seed)) for seed in pair)) for pair in pairs))

    @drive(log, LARGE)
    async def _(screen):
        verdict = screen.main.snapshot.analysis.diagnosis[2]
        await screen.press("colon", "2", "enter")
        assert verdict.outcome == "hit" and "repeated, not read" in screen.text
        assert f"repeated: ~{verdict.repeated_tokens:,} tokens" in screen.text and "could hold" not in screen.text


def test_the_explanation_gives_the_shares_of_its_request(drive):
    @drive(MIXED)
    async def _(screen):
        await screen.press("enter")
        verdict = screen.main.requests.selected
        lost, new = (count / verdict.reading.tokens.input for count in (verdict.lost_tokens, verdict.new_tokens))
        assert re.search(rf"Input: read 0%, lost {lost:.0%}, repeated \d+%, new {new:.0%}\.", screen.text)
