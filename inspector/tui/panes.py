"""The frame of the main screen: follows the feed, and tells the panes what to show."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import ContentSwitcher

from inspector.feed import Feed, Snapshot
from inspector.tui.base_app import zone_of
from inspector.tui.breakdown import Breakdown
from inspector.tui.breakpoints import Breakpoints
from inspector.tui.browsing import Browsing
from inspector.tui.diff.view import DiffView
from inspector.tui.fixes import Fixes
from inspector.tui.footer import Footer
from inspector.tui.header import Header
from inspector.tui.keys import footer_keys
from inspector.tui.layout import Layout
from inspector.tui.overview import Overview
from inspector.tui.pair import Pair, Shown
from inspector.tui.request_list import RequestList
from inspector.tui.rows import SHORT_UNDER
from inspector.tui.savings import Savings
from inspector.tui.tabs import Tabs
from inspector.tui.timeline import Timeline
from inspector.tui.why import Why

Pane = Overview | DiffView | Timeline | Savings | Fixes | Breakpoints | Layout | Breakdown
OF_ONE_REQUEST = ("diff", "breakpoints")
_BUILDERS: dict[str, Callable[[], Pane]] = {
    "overview": Overview,
    "timeline": Timeline,
    "savings": Savings,
    "fixes": Fixes,
    "breakpoints": Breakpoints,
    "layout": Layout,
    "breakdown": Breakdown,
}
_FILTERED_AT_ONCE = 10_000  # requests; a larger log's plan is narrowed in the background


class Panes(Screen[None]):
    AUTO_FOCUS = None

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed, self.browsing = feed, Browsing()
        self.snapshot: Snapshot | None = None
        self.view: Snapshot | None = None  # under the filter
        self.pair: Pair | None = None
        self.status = ""
        self.header, self.requests, self.diff, self.why = Header(), RequestList(self.show_pair), DiffView(), Why()
        self.panes = ContentSwitcher(initial="diff", id="panes")
        self._tabs, self._footer, self._label = Tabs(), Footer(), ""

    @property
    def pane(self) -> str:
        return self.panes.current or "diff"

    def compose(self) -> ComposeResult:
        yield from (self.header, self._tabs, self.requests)
        with self.panes:
            yield self.diff
        yield from (self.why, self._footer)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.height < SHORT_UNDER, "-short")
        self.show_all()

    async def action_pane(self, name: str) -> None:
        # A pane is built when it is first asked for, to keep start-up short.
        if not self.panes.query(f"#{name}"):
            await self.panes.add_content(_BUILDERS[name]())
        self.panes.current = name
        self.set_class(name not in OF_ONE_REQUEST, "-whole-log")
        self._show_frame()
        self.show_pair()
        self.focus_the_pane()

    def focus_the_pane(self) -> None:
        pane = self.query_one(f"#{self.pane}")
        if self.pane in OF_ONE_REQUEST and not self.has_class("-enlarged"):
            pane = self.requests
        inside = (one for one in pane.walk_children(with_self=True) if getattr(one, "can_focus", False) and one.display)
        self.set_focus(cast(Widget | None, next(inside, None)), scroll_visible=False)

    def filter_anew(self) -> None:
        if (snapshot := self.snapshot) is None:
            return
        analysis = self.browsing.selection.apply(snapshot.analysis)
        self.view = snapshot if analysis is snapshot.analysis else replace(snapshot, analysis=analysis)
        if self.view is not snapshot and snapshot.planned and len(snapshot.analysis.timeline) > _FILTERED_AT_ONCE:
            self.view = replace(self.view, planned=False)
            self.run_worker(self._narrow_the_plan(self.view), group="plan", exclusive=True)
        self.show_all()

    def show_all(self) -> None:
        if self.snapshot and self.view:
            browsing, self._label = self.browsing, self.browsing.label_for(self.snapshot)
            self.requests.show(browsing.listed(self.view.analysis), self.view.analysis, self._label, browsing.flags)
        self._show_frame()
        self.show_pair()

    def show_header(self) -> None:
        self.header.show(self.view, self.status, self.browsing.note)

    def show_pair(self) -> None:
        right = self.requests.selected
        self.pair = self.browsing.pair(self.snapshot.analysis, right) if self.snapshot and right else None
        if self.pane in OF_ONE_REQUEST:
            self.why.show(self.pair, self.snapshot)
        if self.view and isinstance(pane := self.panes.visible_content, Pane):
            pane.show(Shown(self.view, self.pair, self._label, (self.app.size, self.app.theme, zone_of(self))))

    def _show_frame(self) -> None:
        self.show_header()
        self._tabs.show(self.pane)
        self._footer.show(footer_keys(self.pane, self.browsing.escape))

    async def _narrow_the_plan(self, view: Snapshot) -> None:
        await asyncio.to_thread(view.analysis.prepare_plan)
        if self.view is view:
            self.view = replace(view, planned=True)
            self.show_all()
