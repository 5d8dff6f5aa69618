"""The hit rate over time, above a lane for each conversation or group."""

from bisect import bisect_left
from collections.abc import Callable
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.geometry import Size
from textual.widgets import Static

from inspector.analysis.feed import Snapshot
from inspector.basics.display import clock, duration, family_name
from inspector.diagnosis.verdict import Verdict
from inspector.prompts.quoting import PLAIN
from inspector.tui.base_app import zone_of
from inspector.tui.chart import Chart, Window
from inspector.tui.gaps import gaps
from inspector.tui.lanes import LEGEND, Activity, Lane, style_of
from inspector.tui.messages import RequestChosen
from inspector.tui.pair import PaneInput
from inspector.tui.palette import BOLD, palette_of
from inspector.tui.rows import SHORT_UNDER, Rows
from inspector.tui.selection import costliness
from inspector.wording.evidence import request_headline

_LOST_WIDTH = 9
_LEAST_MARGIN = 10
_LEAST_SECONDS = 1


class Lanes(Rows):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "along(1)", "Next request in the lane", show=False),
        Binding("h,left", "along(-1)", "Previous request in the lane", show=False),
        Binding("plus,equals_sign", "zoom(0.25)", "Zoom in", show=False),
        Binding("minus", "zoom(4)", "Zoom out", show=False),
        Binding("0", "zoom(1e12)", "Show the whole log", show=False),
        Binding("enter", "open", "Show the request's diff", show=False),
    ]

    def __init__(self, on_zoom: Callable[[float], None]) -> None:
        super().__init__(id="lanes")
        self.window, self.margin = Window(0, 1, 2), _LEAST_MARGIN
        self._on_zoom = on_zoom
        self._lanes: list[Lane] = []
        self._names: list[str] = []
        self._selected: Verdict | None = None
        self._selected_lane: int | None = None

    def show(self, lanes: list[Lane], names: list[str], window: Window, margin: int) -> None:
        self._lanes, self._names, self.window, self.margin = lanes, names, window, margin
        self.virtual_size = Size(0, len(lanes) + 1)

    def select(self, verdict: Verdict | None) -> None:
        places = [_place(lane, verdict) if verdict else 0 for lane in self._lanes]
        holders = (at for at, lane in enumerate(self._lanes) if verdict in lane.verdicts[places[at] :][:1])
        self._selected, self._selected_lane = verdict, next(holders, None)
        self.fit()
        self.redraw()

    def fit(self) -> None:
        self.reveal(self._selected_lane or 0)

    def heading(self) -> Text:
        if not self._lanes:
            return Text(" No request here has a time, so expiry and races were not judged.")
        what = "conversation" if self._lanes[0].chat else "family and label; zoom in for conversations"
        return Text(f" A lane for each {what}".ljust(self.text_width - 5) + "lost")

    def draw(self, index: int) -> Text:
        if index >= len(self._lanes):
            return Text()
        lane, is_selected, palette = self._lanes[index], index == self._selected_lane, palette_of(self)
        name = Text.assemble((f"{'▸' if is_selected else ' '}{self._names[index]}", BOLD if is_selected else ""))
        name.truncate(self.margin - 1, overflow="ellipsis", pad=True)
        lost = palette.loss(*lane.loss)
        lost.align("right", _LOST_WIDTH)
        return Text.assemble(name, " ", lane.draw(self.window, self._selected if is_selected else None, palette), lost)

    def move(self, steps: int) -> None:
        if self._lanes:
            lane = self._lanes[min(max((self._selected_lane or 0) + steps, 0), len(self._lanes) - 1)]
            start = self._selected.request.start if self._selected else None
            self._choose_near(lane, self.window.column(start or 0))

    def action_along(self, step: int) -> None:
        if self._selected and self._selected_lane is not None:
            lane = self._lanes[self._selected_lane]
            at = min(max(_place(lane, self._selected) + step, 0), len(lane.verdicts) - 1)
            self.post_message(RequestChosen(lane.verdicts[at]))

    def action_zoom(self, factor: float) -> None:
        self._on_zoom(factor)

    def action_open(self) -> None:
        if self._selected:
            self.post_message(RequestChosen(self._selected, opens=True))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y and (index := self.scroll_offset.y + offset.y - 1) < len(self._lanes):
            self._choose_near(self._lanes[index], offset.x - self.margin)

    def _choose_near(self, lane: Lane, column: int) -> None:
        if marks := [(at, here) for at, here in enumerate(lane.columns(self.window)) if here]:
            _, nearest = min(marks, key=lambda mark: abs(mark[0] - column))
            self.post_message(RequestChosen(max(nearest, key=costliness)))


def _place(lane: Lane, verdict: Verdict) -> int:
    return bisect_left(lane.verdicts, verdict.rank, key=lambda one: one.rank)


class Timeline(Vertical):
    def __init__(self) -> None:
        super().__init__(id="timeline")
        self._lanes = Lanes(self._zoom)
        self._plot, self._legend, self._request, self._gaps = (Static(classes=name) for name in ("", *["line"] * 3))
        self._shown: PaneInput | None = None
        self._share = 1.0  # of the log's span that is in view

    def compose(self) -> ComposeResult:
        yield from (self._plot, self._lanes, self._legend, self._request, self._gaps)

    def show(self, shown: PaneInput) -> None:
        before, self._shown, palette = self._shown, shown, palette_of(self)
        is_new = before is None or not shown.looks_like(before)
        if is_new:
            self._chart, self._traffic = Chart(shown.view), Activity(shown.view.analysis, shown.label)
            self._gaps.update(gaps(shown.view.analysis, palette, self.app.size.height < SHORT_UNDER))
            keys = [Text.assemble((glyph, style_of(glyph, palette)), f" {meaning}") for glyph, meaning in LEGEND]
            self._legend.update(Text("  ").join(keys))
        start = shown.selected.request.start if shown.selected else None
        window = self._lanes.window
        if is_new or (start and not 0 <= window.column(start) < window.columns):
            self._lay_out(shown)
        self._lanes.select(shown.selected)
        self._request.update(self._described(shown.view, shown.selected), layout=is_new)

    def _zoom(self, factor: float) -> None:
        if self._shown and (factor > 1 or self._lanes.window.seconds * factor >= _LEAST_SECONDS):
            self._share = min(self._share * factor, 1)
            self._lay_out(self._shown)
            self._lanes.select(self._shown.selected)

    def _lay_out(self, shown: PaneInput) -> None:
        (width, height), whole = self.app.size, self._chart.whole(self.app.size.width // 2)
        seconds = whole.seconds * self._share
        centre = (shown.selected.request.start if shown.selected else None) or whole.start
        start = min(max(centre - seconds / 2, whole.start), whole.start + whole.seconds - seconds)
        lanes = self._traffic.lanes(Window(start, seconds, 1))
        names = [_name(lane, shown.view.analysis.family_title(lane.family), width // 5) for lane in lanes]
        margin = min(max([_LEAST_MARGIN, *(cell_len(name) + 2 for name in names)]), width // 3)
        window = Window(start, seconds, max(width - margin - _LOST_WIDTH - 2, 2))
        self._lanes.show(lanes, names, window, margin)
        rows = 3 if height < SHORT_UNDER else height // 7
        self._plot.update(self._chart.draw(window, rows, margin, palette=palette_of(self), zone=zone_of(self)))

    def _described(self, view: Snapshot, verdict: Verdict | None) -> Text:
        if verdict is None:
            return Text()
        palette, start = palette_of(self), clock(verdict.request.start, "%H:%M:%S", zone_of(self))
        gap = "" if verdict.gap is None else f", {duration(verdict.gap)} after #{verdict.baseline}"
        why = request_headline(view.analysis.diagnosis, verdict, PLAIN)
        outcome = (verdict.outcome + (f", {why}" if why else ""), palette.outcome(verdict))
        return Text.assemble((f"#{verdict.number}", BOLD), f" at {start}{gap}: ", outcome)


def _name(lane: Lane, title: str, room: int) -> str:
    """The family's title gives way to the label."""
    value = "" if title.endswith(f" {lane.value}") else lane.value
    rest = [part for part in (value, f"chat {lane.chat}" if lane.chat else "") if part]
    name = " ".join([title, *rest])
    return name if len(name) <= room else " ".join([family_name(lane.family), *rest])
