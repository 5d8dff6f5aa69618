"""The frame of the main screen: follows the feed, and tells the panes what to show."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import ContentSwitcher, Static

from inspector.analysis.feed import Feed, Snapshot
from inspector.tui.base_app import setbacks_of, zone_of
from inspector.tui.breakdown import Breakdown
from inspector.tui.breakpoints import Breakpoints
from inspector.tui.browsing import Browsing
from inspector.tui.diff.view import DiffView
from inspector.tui.fixes import Fixes
from inspector.tui.footer import Footer
from inspector.tui.header import Header
from inspector.tui.keys import footer_keys
from inspector.tui.layout import Layout
from inspector.tui.mended import Replays
from inspector.tui.overview import Overview
from inspector.tui.pair import Pair, PaneInput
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
        self._notice, self._replays = Static(id="notice"), Replays(self, self.show_pair)
        self._failures: dict[
            str, tuple[PaneInput, str]
        ] = {}  # by pane: what it failed to show, and the sentence for it

    @property
    def pane(self) -> str:
        return self.panes.current or "diff"

    def compose(self) -> ComposeResult:
        yield from (self.header, self._tabs, self.requests, self._notice)
        with self.panes:
            yield self.diff
        yield from (self.why, self._footer)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.height < SHORT_UNDER, "-short")
        self.show_all()

    async def action_pane(self, name: str) -> None:
        # A pane is built when it is first asked for, to keep start-up short.
        if not self.panes.query(f"#{name}"):
            with setbacks_of(self).around(f"the {name} pane"):
                await self.panes.add_content(_BUILDERS[name]())
            if not self.panes.query(f"#{name}"):
                return
        self.panes.current = name
        self.set_class(name not in OF_ONE_REQUEST, "-whole-log")
        self._show_frame()
        self.show_pair()
        self.focus_the_pane()

    def focus_the_pane(self) -> None:
        pane = self.query_one(f"#{self.pane}")
        if self.pane in OF_ONE_REQUEST and not self.has_class("-enlarged"):
            pane = self.requests
        elif self.pane in self._failures:
            pane = self._notice  # so that no key reaches what is half drawn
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
            browsing, analysis = self.browsing, self.view.analysis
            with setbacks_of(self).around("the choice of a label"):
                self._label = browsing.label_for(self.snapshot)
            with setbacks_of(self).around("the list of requests"):
                self.requests.show(browsing.listed(analysis), analysis, self._label, browsing.flags)
        self._show_frame()
        self.show_pair()

    def show_header(self) -> None:
        with setbacks_of(self).around("the header"):
            self.header.show(self.view, self.status, self.browsing.note)
            return
        self.header.update(Text(setbacks_of(self).latest), layout=False)

    def show_pair(self) -> None:
        right = self.requests.selected
        self.pair = self.browsing.pair(self.snapshot.analysis, right) if self.snapshot and right else None
        if self.browsing.mended and self.pane == "diff" and self.snapshot and right:
            with setbacks_of(self).around("the mended request"):
                self.pair = self._replays.pair(self.snapshot, right)
        if self.pane in OF_ONE_REQUEST:
            self.why.show(self.pair, self.snapshot)
        if self.view and isinstance(pane := self.panes.visible_content, Pane):
            shown = PaneInput(self.view, self.pair, self._label, (self.app.size, self.app.theme, zone_of(self)))
            self._show_in(pane, shown)
            failure = self._failures.get(self.pane)
            # A pane that failed is hidden, since it may still show another request or filter.
            self.set_class(failure is not None, "-failed")
            if failure:
                self._notice.update(Text(failure[1]))

    def _show_in(self, pane: Pane, shown: PaneInput) -> None:
        failure = self._failures.get(self.pane)
        if failure and self.pane not in OF_ONE_REQUEST and shown.looks_like(failure[0]):
            return  # the pane would take this as drawn already
        with setbacks_of(self).around(f"the {self.pane} pane"):
            pane.show(shown)
            self._failures.pop(self.pane, None)
            return
        self._failures[self.pane] = shown, setbacks_of(self).latest

    def _show_frame(self) -> None:
        self.show_header()
        self._tabs.show(self.pane)
        self._footer.show(footer_keys(self.pane, self.browsing.escape, self.browsing.mended))

    async def _narrow_the_plan(self, view: Snapshot) -> None:
        await asyncio.to_thread(view.analysis.prepare_plan)
        if self.view is view:
            self.view = replace(view, planned=True)
            self.show_all()
