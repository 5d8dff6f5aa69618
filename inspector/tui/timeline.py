"""A lane for each conversation, and a histogram of the gaps between requests."""

import math
from bisect import bisect_left
from collections import Counter
from heapq import nlargest
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.geometry import Size
from textual.widgets import Static

from inspector.analysis import Analysis
from inspector.diagnosis.verdict import Verdict
from inspector.display import clock, counted, duration
from inspector.reports import sentences
from inspector.tui.lanes import LEGEND, Lane, Window
from inspector.tui.messages import RequestChosen
from inspector.tui.palette import BOLD, Palette, bar, palette_of
from inspector.tui.rows import Rows
from inspector.tui.selection import costliness

_LABEL_WIDTH = 5
_TICK_COLUMNS = 20
_GAP_LIMITS = (10.0, 60.0, 300.0, 1800.0, 3600.0)
_LEAST_SECONDS = 0.05
_MOST_EXPIRIES = 5


class Lanes(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "along(1)", "Next request in the lane", show=False),
        Binding("h,left", "along(-1)", "Previous request in the lane", show=False),
        Binding("plus,equals_sign", "zoom(0.25)", "Zoom in", show=False),
        Binding("minus", "zoom(4)", "Zoom out", show=False),
        Binding("0", "zoom(1e12)", "Show the whole log", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(id="lanes")
        self.share = 1.0  # of the log's span that is in view
        self._analysis: Analysis | None = None
        self._lanes: list[Lane] = []
        self._lane_of: dict[str, int] = {}
        self._selected: Verdict | None = None

    def show(self, analysis: Analysis, selected: Verdict | None) -> None:
        if analysis is not self._analysis:
            lanes: dict[str, list[Verdict]] = {}
            for verdict in analysis.timeline:
                if verdict.request.start is not None and not verdict.request.failed:
                    lanes.setdefault(analysis.conversations[verdict.number], []).append(verdict)
            self._analysis, self._lanes = analysis, [Lane(*item) for item in lanes.items()]
            self._lane_of = {label: index for index, label in enumerate(lanes)}
            self.virtual_size = Size(0, len(lanes) + 1)
        self._selected = selected
        self.reveal(self._selected_lane or 0)
        self.redraw()

    @property
    def window(self) -> Window:
        assert self._analysis is not None
        totals, columns = self._analysis.totals, max(self.text_width - _LABEL_WIDTH, 2)
        first, whole = totals.first_start or 0, max(totals.span, 1) * (1 + 1 / columns) * 1.001
        seconds = whole * self.share
        centre = (self._selected and self._selected.request.start) or first
        return Window(min(max(centre - seconds / 2, first), first + whole - seconds), seconds, columns)

    @property
    def _selected_lane(self) -> int | None:
        if self._analysis is None or self._selected is None or self._selected.request.start is None:
            return None
        return self._lane_of.get(self._analysis.conversations[self._selected.number])

    def heading(self) -> Text:
        if not self._lanes:
            return Text(" The log has no times, so expiry and races were not judged.")
        window = self.window
        pattern = "%m-%d %H:%M" if window.seconds > 86400 else "%H:%M:%S" if window.seconds > 8 else "%H:%M:%S.%f"
        ticks = (f"╷{clock(window.moment(at), pattern)[:12]}" for at in range(0, window.columns - 12, _TICK_COLUMNS))
        axis = " " * _LABEL_WIDTH + "".join(tick.ljust(_TICK_COLUMNS) for tick in ticks)
        return Text.assemble((axis, palette_of(self).muted))

    def draw(self, index: int) -> Text:
        if index >= len(self._lanes):
            return Text()
        lane, is_selected = self._lanes[index], index == self._selected_lane
        label = f"{'▸' if is_selected else ' '}{lane.label:<{_LABEL_WIDTH - 1}}"
        return Text.assemble(
            (label, BOLD), lane.draw(self.window, self._selected if is_selected else None, palette_of(self))
        )

    def move(self, steps: int) -> None:
        if self._lanes:
            lane = self._lanes[min(max((self._selected_lane or 0) + steps, 0), len(self._lanes) - 1)]
            index = lane.index_at((self._selected and self._selected.request.start) or 0)
            self.post_message(RequestChosen(lane.verdicts[min(index, len(lane.verdicts) - 1)]))

    def action_along(self, step: int) -> None:
        if self._selected and (index := self._selected_lane) is not None:
            verdicts = self._lanes[index].verdicts
            at = bisect_left(verdicts, self._selected.rank, key=lambda verdict: verdict.rank) + step
            self.post_message(RequestChosen(verdicts[min(max(at, 0), len(verdicts) - 1)]))

    def action_zoom(self, factor: float) -> None:
        if self._lanes and (factor > 1 or self.window.seconds * factor >= _LEAST_SECONDS):
            self.share = min(self.share * factor, 1)
            self.redraw()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y and (index := self.scroll_offset.y + offset.y - 1) < len(self._lanes):
            marks = [(at, here) for at, here in enumerate(self._lanes[index].columns(self.window)) if here]
            if marks:
                _, nearest = min(marks, key=lambda mark: abs(mark[0] + _LABEL_WIDTH - offset.x))
                self.post_message(RequestChosen(max(nearest, key=costliness)))


class Timeline(Horizontal):
    def __init__(self) -> None:
        super().__init__(id="timeline")
        self._counted: tuple[Analysis, Palette] | None = None

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Lanes()
            yield Static(id="expiries")
            yield Static(f"{LEGEND}  +/- zoom", id="legend", markup=False)
        with VerticalScroll(id="gaps", can_focus=False):
            yield Static(id="histogram")

    def show(self, analysis: Analysis, selected: Verdict | None) -> None:
        self.query_one(Lanes).show(analysis, selected)
        if self._counted != (analysis, palette_of(self)):
            self._counted = (analysis, palette_of(self))
            self.query_one("#histogram", Static).update(_histogram(*self._counted))
            self.query_one("#expiries", Static).update(_expiries(*self._counted))


def _expiries(analysis: Analysis, palette: Palette) -> Text:
    expired = [idle for idle in analysis.idles if idle.expired]
    lines = [Text(f"{counted(len(expired), 'gap')} past the TTL" + "; the costliest:" * bool(expired), BOLD)]
    costliest = nlargest(_MOST_EXPIRIES, expired, key=lambda idle: costliness(analysis.diagnosis[idle.number]))
    for number, previous, seconds, ttl, _ in costliest:
        verdict = analysis.diagnosis[number]
        gap = f"#{previous} → #{verdict.number}".ljust(16) + f"{duration(seconds):>8} idle, TTL {duration(ttl)}, lost "
        lines.append(Text.assemble(gap, (sentences.loss(verdict.lost_usd, verdict.lost_tokens), palette.bad)))
    return Text("\n").join(lines)


def _histogram(analysis: Analysis, palette: Palette) -> Text:
    used = {verdict.request.rules for verdict in analysis.timeline}
    ttls = {ttl.seconds for rules in used for ttl in rules.ttls} - {math.inf}
    limits = sorted({*_GAP_LIMITS, *ttls})
    counts = Counter(bisect_left(limits, idle.seconds) for idle in analysis.idles)
    expired = {bisect_left(limits, idle.seconds) for idle in analysis.idles if idle.expired}
    lines = [Text("Gaps", BOLD)]
    for index, limit in enumerate([*limits, math.inf]):
        name = f"≤{duration(limit)}" if index < len(limits) else f">{duration(limits[-1])}"
        share = counts[index] / max(counts.values(), default=1)
        drawn = (bar(share, 7), palette.bad if index in expired else palette.good)
        lines.append(
            Text.assemble(f"{name:>4} ", drawn, f"{counts[index]:>6,}", (" ◂TTL" * (limit in ttls), palette.accent))
        )
    return Text("\n").join(lines)
