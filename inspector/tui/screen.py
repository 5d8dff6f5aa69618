"""The main screen: holds what is selected, and tells the panes."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Footer, Static

from inspector.analysis import Analysis
from inspector.diagnosis.search import Search
from inspector.diagnosis.verdict import Outcome, Verdict
from inspector.display import counted, visible
from inspector.feed import Feed, Snapshot
from inspector.tui import exporting
from inspector.tui.breakpoints import Breakpoints
from inspector.tui.dialogs import Export, ExportDialog, FilterDialog, Page, SearchDialog
from inspector.tui.diff.view import DiffView
from inspector.tui.fixes import Fixes
from inspector.tui.header import Header
from inspector.tui.keys import GLOBAL_KEYS, PANES, help_page
from inspector.tui.messages import FindingChosen, RequestChosen
from inspector.tui.pair import Pair
from inspector.tui.request_list import RequestList
from inspector.tui.rows import NARROW_UNDER, Rows
from inspector.tui.savings import Savings
from inspector.tui.selection import Selection, choices, chosen_from, costliness
from inspector.tui.timeline import Lanes, Timeline
from inspector.tui.why import Why

_POLL_SECONDS = 0.1
_NOTICE_SECONDS = 2
_SHORT_UNDER = 28  # lines
_MOST_UNREADABLE_LISTED = 1000


class MainScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = list(GLOBAL_KEYS)
    AUTO_FOCUS = "#requests"

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed
        self.snapshot: Snapshot | None = None
        self.selection = Selection()
        self.pair: Pair | None = None
        self.header, self.requests, self.diff, self.why = Header(), RequestList(self._show_pair), DiffView(), Why()
        self.panes = ContentSwitcher(initial="diff", id="panes")
        self._relation = "baseline"
        self._pinned: int | None = None
        self._search = ""
        self._matches: set[int] = set()
        self._opened_on: int | None = None
        self._status: str | None = None

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.requests
        yield Static(id="tabs")
        with self.panes:
            yield self.diff
        yield self.why
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self._show_tabs()
        self.poll()
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self._show_all))
        self.set_interval(_POLL_SECONDS, self.poll)
        self.call_after_refresh(self.feed.resume)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < NARROW_UNDER, "-narrow")
        self.set_class(event.size.height < _SHORT_UNDER, "-short")
        self.header.show(self.snapshot, self._status or "")

    def poll(self) -> None:
        if self.feed.error:
            self.app.exit()
            return
        latest, status = self.feed.latest, self.feed.status
        if latest is not self.snapshot and latest is not None:
            was_settled = self.snapshot is not None and self.snapshot.settled
            self.snapshot, self._status = latest, status
            self._follow_finding(latest)
            self._show_list()
            self._open_on_costliest(again=latest.settled and not was_settled)
            self._show_all()
        elif status != self._status:
            self._status = status
            self.header.show(self.snapshot, status)

    def on_request_chosen(self, event: RequestChosen) -> None:
        if (index := self.requests.index_of(event.verdict.number)) is None:
            self._select(replace(self.selection, facets=(), finding=None))
            index = self.requests.index_of(event.verdict.number) or 0
        self.requests.select(index)

    def on_finding_chosen(self, event: FindingChosen) -> None:
        if self.snapshot:
            self._select(replace(self.selection, facets=(), finding=chosen_from(self.snapshot.analysis, event.finding)))

    async def action_pane(self, name: str) -> None:
        # A pane is built when it is first asked for, to keep start-up short.
        if not self.panes.query(f"#{name}"):
            build = {"timeline": Timeline, "savings": Savings, "fixes": Fixes, "breakpoints": Breakpoints}[name]
            await self.panes.add_content(build())
        self.panes.current = name
        self._show_tabs()
        self._show_pane(with_totals=True)
        inner = {"timeline": "#lanes", "savings": "#findings", "fixes": "#fixes"}.get(name)
        (self.query_one(inner or f"#{name}") if inner or self.has_class("-enlarged") else self.requests).focus(
            scroll_visible=False
        )

    def action_miss(self, direction: int) -> None:
        """Losses, or in a log that has none, whatever was not a hit."""
        any_loss = bool(self.snapshot and self.snapshot.analysis.totals.lost_tokens)
        if not self._jump(direction, lambda found: found.lost_tokens > 0 if any_loss else found.outcome != Outcome.HIT):
            self._tell("No miss in this list.")

    def action_match(self, direction: int, from_here: bool = False) -> None:
        if self._jump(direction, lambda verdict: verdict.number in self._matches, from_here):
            self._show_pair()
            self.diff.find(self._search)
        else:
            self._tell("No match in this list." if self._search else "Press / to search.")

    async def action_search(self) -> None:
        await self.app.push_screen(SearchDialog(), lambda text: self._find(text) if text else None)

    async def action_filter(self) -> None:
        if self.snapshot:
            dialog = FilterDialog(choices(self.snapshot.analysis))
            await self.app.push_screen(
                dialog, lambda facet: self._select(self.selection.narrowed(facet)) if facet else None
            )

    async def action_export(self) -> None:
        dialog = ExportDialog(self.selection.description)
        await self.app.push_screen(dialog, lambda wanted: self._export(wanted) if wanted else None)

    def _find(self, text: str) -> None:
        async def search(analysis: Analysis) -> None:
            self._matches = await asyncio.to_thread(Search(analysis.store, text).matching, analysis.timeline)
            self._search = text
            self._show_list()
            await self.action_pane("diff")
            self.action_match(1, from_here=True)

        if self.snapshot:
            self.run_worker(search(self.snapshot.analysis), group="search", exclusive=True)

    def _export(self, wanted: Export) -> None:
        if shown := self.snapshot:
            sources = self.feed.loader.sources
            self.run_worker(exporting.export(self.app, wanted, shown.analysis, self.selection, sources, shown.loading))

    def _tell(self, message: str) -> None:
        self.app.clear_notifications()
        self.notify(message, timeout=_NOTICE_SECONDS)

    def action_clear(self) -> None:
        self._search, self._matches = "", set()
        self.diff.find("")
        self._select(Selection(by_loss=self.selection.by_loss))

    def action_sort(self) -> None:
        self._select(replace(self.selection, by_loss=not self.selection.by_loss))
        if self.selection.by_loss:
            self.requests.select(0)

    def action_baseline(self) -> None:
        self._relation = "previous" if self._relation == "baseline" and self._pinned is None else "baseline"
        self._pinned = None
        self._select(self.selection)

    def action_pin(self) -> None:
        number = self.requests.selected.number if self.requests.selected else None
        self._pinned = None if self._pinned == number else number
        self._select(self.selection)

    async def action_step(self, direction: int, to_breakpoint: bool) -> None:
        await self.action_pane("diff")
        self.diff.focus()
        if not self.diff.step(direction, to_breakpoint):
            self._tell(
                f"No {'later' if direction > 0 else 'earlier'} {'breakpoint' if to_breakpoint else 'difference'}."
            )

    async def action_folds(self) -> None:
        await self._on_diff(self.diff.toggle_all_folds)

    async def action_tokens(self) -> None:
        await self._on_diff(self.diff.toggle_tokens)

    async def action_hex(self) -> None:
        await self._on_diff(self.diff.toggle_hex)

    async def action_enlarge(self) -> None:
        self.toggle_class("-enlarged")
        await self.action_pane(self.panes.current or "diff")

    def action_copy(self) -> None:
        if self.pair:
            self.app.copy_to_clipboard(f"Request #{self.pair.right.number}\n{self.why.text.plain}")
            self._tell("Sent the explanation to the terminal's clipboard.")

    def action_help(self) -> None:
        groups: dict[str, Iterable[BindingType]] = {
            "Anywhere": GLOBAL_KEYS,
            "In the list, the diff and the timeline": Rows.BINDINGS,
            "In the diff": DiffView.BINDINGS,
            "In the timeline": Lanes.BINDINGS,
        }
        self.app.push_screen(Page("Keys (tab changes pane, ctrl+p opens the palette)", help_page(groups)))

    def action_unreadable(self) -> None:
        unreadable = self.snapshot.analysis.unreadable if self.snapshot else ()
        lines = [f"{visible(file)}:{line}  {reason}" for file, line, reason in unreadable[:_MOST_UNREADABLE_LISTED]]
        body = Text("\n".join(lines) or "Every line could be read.")
        self.app.push_screen(Page(counted(len(unreadable), "unreadable line"), body))

    async def _on_diff(self, change: Callable[[], None]) -> None:
        if self.panes.current != "diff":
            await self.action_pane("diff")
        change()

    def _jump(self, direction: int, wanted: Callable[[Verdict], bool], from_here: bool = False) -> bool:
        verdicts, cursor = self.requests.verdicts, self.requests.cursor
        for steps in range(not from_here, len(verdicts) + 1 if verdicts else 0):
            if wanted(verdicts[index := (cursor + steps * direction) % len(verdicts)]):
                self.requests.select(index, centre=True)
                return True
        return False

    def _select(self, selection: Selection) -> None:
        self.selection = selection
        self._show_list()
        self._show_pair()

    def _follow_finding(self, snapshot: Snapshot) -> None:
        """A growing log has new findings in each snapshot."""
        if (chosen := self.selection.finding) and snapshot.planned:
            for finding in snapshot.analysis.findings:
                if finding.id == chosen.id:
                    self.selection = replace(self.selection, finding=chosen_from(snapshot.analysis, finding))

    def _open_on_costliest(self, again: bool) -> None:
        """Once at the start, and once more when the log is whole, unless the user has moved."""
        selected, verdicts = self.requests.selected, self.requests.verdicts
        if selected and (self._opened_on is None or (again and selected.number == self._opened_on)):
            findings = self.snapshot.analysis.findings if self.snapshot and self.snapshot.planned else ()
            index = self.requests.index_of(findings[0].example) if findings else None
            if index is None:
                index = max(range(len(verdicts)), key=lambda index: costliness(verdicts[index]))
            self.requests.select(index, centre=True)
            self._opened_on = verdicts[index].number

    def _show_all(self) -> None:
        self.header.show(self.snapshot, self._status or "")
        self._show_pair(with_totals=True)

    def _show_list(self) -> None:
        if self.snapshot is None:
            return
        analysis, selection = self.snapshot.analysis, self.selection
        self.requests.show(selection.apply(analysis), analysis)
        self.requests.flag(dict.fromkeys(self._matches, "/") | ({self._pinned: "⚑"} if self._pinned else {}))
        notes = ["Requests", f"only {analysis.selection}" * bool(analysis.selection), "by loss" * selection.by_loss]
        if selection.description:
            notes.append(f"{len(self.requests.verdicts):,} with {selection.description} (esc clears)")
        if self._search:
            notes.append(f"{len(self._matches):,} hold “{self._search}” (n, N)")
        self.requests.border_title = Text(visible(" · ".join(filter(None, notes))))

    def _show_pair(self, with_totals: bool = False) -> None:
        right = self.requests.selected
        self.pair = None
        if self.snapshot and right:
            verdicts = self.snapshot.analysis.diagnosis.verdicts
            previous = verdicts[right.number - 2] if right.number > 1 else None
            left = self.snapshot.analysis.diagnosis.baseline(right) if self._relation == "baseline" else previous
            relation = "pinned" if self._pinned else self._relation
            self.pair = Pair(
                self.snapshot.analysis, right, verdicts[self._pinned - 1] if self._pinned else left, relation
            )
        self.why.show(self.pair, self.snapshot)
        self._show_pane(with_totals)

    def _show_pane(self, with_totals: bool) -> None:
        pane = self.panes.visible_content
        if isinstance(pane, DiffView | Breakpoints):
            pane.show(self.pair)
        elif isinstance(pane, Timeline) and self.snapshot:
            pane.show(self.snapshot.analysis, self.requests.selected)
        elif isinstance(pane, Savings | Fixes) and self.snapshot and with_totals:
            pane.show(self.snapshot)

    def _show_tabs(self) -> None:
        tabs = []
        for number, name in enumerate(PANES, 1):
            style = "bold reverse" if name == (self.panes.current or "diff") else "not bold"
            tabs.append(f"[{style} @click=screen.pane('{name}')] {number} {name.title()} [/]")
        self.query_one("#tabs", Static).update(f"─{'─'.join(tabs)}{'─' * 400}")
