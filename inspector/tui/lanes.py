"""Draws one conversation on a time axis."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from rich.style import Style
from rich.text import Text

from inspector.caches.entries import Cause
from inspector.diagnosis.conversations import seconds_held
from inspector.diagnosis.verdict import Outcome, Verdict
from inspector.display import dollars, duration
from inspector.tui.palette import BOLD, Palette
from inspector.tui.selection import costliness

LEGEND = "● read  ◆ write  ✖ lost  ‼ race  ─ alive  · expired  ○ too short"
_MOST_COMPARED = 50  # requests in one column, to find the one to show


@dataclass(frozen=True)
class Window:
    start: float
    seconds: float
    columns: int

    def column(self, moment: float) -> int:
        return int((moment - self.start) / self.seconds * self.columns // 1)

    def moment(self, column: int) -> float:
        return self.start + column * self.seconds / self.columns


@dataclass
class Lane:
    label: str
    verdicts: list[Verdict]

    def index_at(self, moment: float) -> int:
        return bisect_left(self.verdicts, moment, key=lambda verdict: verdict.request.start or 0)

    def columns(self, window: Window) -> list[Sequence[Verdict]]:
        """The requests in each column, or the first few of them."""
        borders = [self.index_at(window.moment(column)) for column in range(window.columns + 1)]
        return [self.verdicts[start : min(end, start + _MOST_COMPARED)] for start, end in pairwise(borders)]

    def draw(self, window: Window, selected: Verdict | None, palette: Palette) -> Text:
        cells: list[tuple[str, Style]] = []
        gap_from = 0
        for column, here in enumerate(self.columns(window)):
            if here:
                shown = max(here, key=costliness)
                if Cause.EXPIRED in shown.causes:
                    _label_gap(cells, gap_from, shown, palette)
                glyph = _glyph(shown)
                cells.append((glyph, palette.outcome(shown) if glyph != "◆" else palette.warning))
                gap_from = column + 1
            else:
                cells.append(self._between(window.moment(column), palette))
        if selected and 0 <= (column := window.column(selected.request.start or 0)) < len(cells):
            cells[column] = (_glyph(selected), cells[column][1] + BOLD + Style(reverse=True))
        return Text.assemble(*cells)

    def _between(self, moment: float, palette: Palette) -> tuple[str, Style]:
        index = self.index_at(moment)
        before = self.verdicts[index - 1] if index else None
        after = self.verdicts[index] if index < len(self.verdicts) else None
        if (
            before
            and before.causes != (Cause.TOO_SHORT,)
            and moment <= (before.request.start or 0) + seconds_held(before)
        ):
            return "─", palette.good
        return ("·", palette.bad) if before and after and Cause.EXPIRED in after.causes else (" ", palette.muted)


def _glyph(verdict: Verdict) -> str:
    if verdict.lost_tokens:
        return "‼" if Cause.RACED in verdict.causes else "✖"
    if verdict.outcome == Outcome.HIT:
        return "●"
    return "○" if Cause.TOO_SHORT in verdict.causes else "◆"


def _label_gap(cells: list[tuple[str, Style]], start: int, verdict: Verdict, palette: Palette) -> None:
    """Writes the gap's length and cost at its end, as far as they fit."""
    length = duration(verdict.gap or 0)
    priced = [f"{length} {dollars(verdict.lost_usd)}"] if verdict.lost_usd else []
    for label in (*priced, length, length.split()[0]):
        if len(label) < len(cells) - start:
            cells[-len(label) :] = [(character, palette.bad) for character in label]
            return
