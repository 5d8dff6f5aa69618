"""The main screen: what each key does."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC
from typing import Any, ClassVar, cast

from rich.text import Text
from textual.binding import BindingType

from inspector.analysis.feed import FOLLOWING, Feed, Snapshot
from inspector.analysis.result import Analysis
from inspector.basics.display import counted, visible
from inspector.breakdown.search import TextSearch, request_named
from inspector.diagnosis.verdict import Outcome, Verdict
from inspector.logs.masking import masked_text
from inspector.tui import exporting, warmth
from inspector.tui.base_app import BaseApp, setbacks_of
from inspector.tui.breakdown import GroupTable
from inspector.tui.browsing import Place, opening
from inspector.tui.dialogs import Export, ExportDialog, FilterDialog, Page, TextDialog
from inspector.tui.diff.view import DiffView
from inspector.tui.finding_list import FindingList
from inspector.tui.keys import GLOBAL_KEYS, help_page
from inspector.tui.layout import Layout
from inspector.tui.messages import FacetChosen, FindingChosen, LabelChosen, RequestChosen
from inspector.tui.panes import OF_ONE_REQUEST, Panes
from inspector.tui.record import RecordPage
from inspector.tui.rows import Rows
from inspector.tui.selection import Chosen, Facet, Selection, choices, chosen_from
from inspector.tui.timeline import Lanes

_POLL_SECONDS = 0.1
_NOTICE_SECONDS = 3
_MOST_UNREADABLE_LISTED = 1000


class MainScreen(Panes):
    BINDINGS: ClassVar[list[BindingType]] = list(GLOBAL_KEYS)

    def __init__(self, feed: Feed, wanted: str = "") -> None:
        """`wanted` names a request to open on."""
        super().__init__(feed)
        self._wanted = wanted
        self._opened_on: tuple[str, int, Selection] | None = None

    async def on_mount(self) -> None:
        await self.poll()
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.show_all))
        self.set_interval(_POLL_SECONDS, self.poll)
        self.call_after_refresh(self.feed.resume)

    async def poll(self) -> None:
        if self.feed.error:
            self.app.exit()
            return
        latest, status = self.feed.latest, self.feed.status
        if status == FOLLOWING and latest and (found := latest.analysis.warmth):
            status = " · ".join(filter(None, [warmth.state(found), warmth.next_turn(found)]))
        if latest is not self.snapshot and latest is not None:
            was_planned = self.snapshot is not None and self.snapshot.planned
            self.snapshot, self.status = latest, status
            self.browsing.follow(latest)
            self.filter_anew()
            if latest.analysis.timeline and (not was_planned or latest.settled):
                await self._open(latest)
        elif status != self.status:
            self.status = status
            self.show_header()

    async def _open(self, snapshot: Snapshot) -> None:
        """Again as more becomes known, until the user has moved."""
        if self._opened_on in (None, self._whereabouts):
            pane, verdict = opening(snapshot)
            if self._wanted and (named := self._named(self._wanted, tell=not snapshot.loading)):
                pane, verdict = "diff", named
            self._select(verdict)
            await self.action_pane(pane)
            self._opened_on = self._whereabouts

    @property
    def _whereabouts(self) -> tuple[str, int, Selection]:
        selected = self.requests.selected
        return self.pane, selected.number if selected else 0, self.browsing.selection

    async def on_request_chosen(self, event: RequestChosen) -> None:
        self._select(event.verdict)
        if event.opens:
            await self._descend(self.browsing.selection, "diff")

    async def on_finding_chosen(self, event: FindingChosen) -> None:
        if self.view:
            analysis = self.view.analysis
            self._select(analysis.diagnosis[event.finding.example])
            await self._descend(replace(self.browsing.selection, finding=chosen_from(analysis, event.finding)), "diff")
            self.requests.select(self.requests.cursor, centre=True)

    async def on_facet_chosen(self, event: FacetChosen) -> None:
        await self._descend(self.browsing.selection.narrowed(event.facet), "overview")

    def on_label_chosen(self, event: LabelChosen) -> None:
        self.browsing.label = event.name
        self.show_all()

    async def _descend(self, selection: Selection, pane: str) -> None:
        self.browsing.earlier.append(Place(self.browsing.selection, self.pane))
        await self._go(Place(selection, pane))

    async def _go(self, place: Place) -> None:
        await self.action_pane("diff")  # so that the pane which is left keeps its cursor
        self._filter(place.selection)
        await self.action_pane(place.pane)

    def _filter(self, selection: Selection) -> None:
        self.browsing.selection = selection
        self.filter_anew()

    def _select(self, verdict: Verdict) -> None:
        if self.requests.index_of(verdict.number) is None:
            self.browsing.earlier.clear()
            self._filter(Selection())
        self.requests.select(self.requests.index_of(verdict.number) or 0, centre=self.pane not in OF_ONE_REQUEST)

    async def action_back(self) -> None:
        if self.browsing.earlier:
            await self._go(self.browsing.earlier.pop())
            return
        self.browsing.search, self.browsing.matches = "", frozenset()
        self.diff.find("")
        self._filter(Selection())

    async def action_miss(self, direction: int) -> None:
        """Losses, or in a log that has none, whatever was not a hit."""
        any_loss = bool(self.view and self.view.analysis.totals.lost_tokens)
        await self._show_a_request()
        if not self._jump(direction, lambda found: found.lost_tokens > 0 if any_loss else found.outcome != Outcome.HIT):
            self._tell("No miss in this list.")

    async def action_match(self, direction: int, from_here: bool = False) -> None:
        if self._jump(direction, lambda verdict: verdict.number in self.browsing.matches, from_here):
            await self.action_pane("diff")
            self.diff.find(self.browsing.search)
        else:
            self._tell("No match in this list." if self.browsing.search else "Press / to search.")

    def action_only_matches(self) -> None:
        browsing = self.browsing
        if not browsing.matches:
            self._tell("Search with / first.")
            return
        chosen = None if browsing.selection.matches else Chosen("", f"holding “{browsing.search}”", browsing.matches)
        self._filter(replace(browsing.selection, matches=chosen))

    async def action_search(self) -> None:
        async def search(analysis: Analysis, text: str) -> None:
            found = await asyncio.to_thread(TextSearch(analysis.store, text).matching, analysis.timeline)
            self.browsing.search, self.browsing.matches = text, frozenset(found)
            self._filter(replace(self.browsing.selection, matches=None))
            await self.action_match(1, from_here=True)

        def start(text: str | None) -> None:
            if text and self.snapshot:
                self.run_worker(search(self.snapshot.analysis, text), group="search", exclusive=True)

        await self.app.push_screen(TextDialog("Search in prompts, labels and ids"), start)

    async def action_go_to(self) -> None:
        async def go(name: str | None) -> None:
            if name and (verdict := self._named(name, tell=True)):
                self._select(verdict)
                await self.action_pane("diff")

        await self.app.push_screen(TextDialog("Go to a request: its number or its id"), go)

    def _named(self, name: str, tell: bool) -> Verdict | None:
        if self.snapshot is None:
            return None
        analysis = self.snapshot.analysis
        verdict = request_named(analysis.diagnosis.verdicts, name)
        if verdict and any(one is verdict for one in analysis.timeline):
            return verdict
        if tell:
            missing = f"No request has the number or id {name}; the log has {len(analysis.diagnosis.verdicts):,}."
            self._tell(f"#{verdict.number} is left out by {analysis.selection}." if verdict else missing)
        return None

    async def action_filter(self) -> None:
        def narrow(facet: Facet | None) -> None:
            if facet:
                self._filter(self.browsing.selection.narrowed(facet))

        if self.snapshot:
            await self.app.push_screen(FilterDialog(choices(self.snapshot.analysis)), narrow)

    async def action_export(self) -> None:
        def export(wanted: Export | None) -> None:
            if wanted and (shown := self.snapshot):
                selection, sources = self.browsing.selection, self.feed.loader.sources
                self.run_worker(
                    exporting.export(
                        self.app, wanted, shown.analysis, selection, sources=sources, partial=shown.loading
                    )
                )

        await self.app.push_screen(ExportDialog(self.browsing.selection.description), export)

    async def action_sort(self) -> None:
        self.browsing.by_loss = not self.browsing.by_loss
        await self._show_a_request()
        self.show_all()
        if self.browsing.by_loss:
            self.requests.select(0)

    def action_baseline(self) -> None:
        browsing = self.browsing
        is_on_baseline = browsing.relation == "baseline" and browsing.pinned is None and not browsing.mended
        browsing.relation = "previous" if is_on_baseline else "baseline"
        browsing.pinned, browsing.mended = None, False
        self.show_all()

    def action_pin(self) -> None:
        number = self.requests.selected.number if self.requests.selected else None
        self.browsing.pinned = None if self.browsing.pinned == number else number
        self.browsing.mended = False
        self.show_all()

    async def action_mended(self) -> None:
        self.browsing.mended = not self.browsing.mended or self.pane != "diff"
        await self.action_pane("diff")

    async def action_step(self, direction: int, to_breakpoint: bool) -> None:
        await self.action_pane("diff")
        self.diff.focus()
        if not self.diff.step(direction, to_breakpoint):
            what = "breakpoint" if to_breakpoint else "difference"
            self._tell(f"No {'later' if direction > 0 else 'earlier'} {what}.")

    async def action_in_diff(self, change: str) -> None:
        if self.pane != "diff":
            await self.action_pane("diff")
        with setbacks_of(self).around("this view of the diff"):
            await self.diff.run_action(change)

    async def action_enlarge(self) -> None:
        self.toggle_class("-enlarged")
        await self.action_pane(self.pane)

    def action_zone(self) -> None:
        app = cast(BaseApp[Any], self.app)
        app.zone = None if app.zone else UTC
        self.show_all()

    def action_record(self) -> None:
        if self.pair and (sent := self.requests.selected):
            self.app.push_screen(RecordPage(self.pair.analysis, sent, self.feed.loader.body_of))

    def action_why(self) -> None:
        if self.pair:
            self.why.show(self.pair, self.snapshot)
            self.app.push_screen(Page(f"Request #{self.pair.right.number}", self.why.text))

    def action_copy(self) -> None:
        if self.pair:
            self.why.show(self.pair, self.snapshot)
            self.app.copy_to_clipboard(f"Request #{self.pair.right.number}\n{masked_text(self.why.text.plain)}")
            self._tell("Sent the explanation to the terminal's clipboard.")

    def action_help(self) -> None:
        groups: dict[str, Iterable[BindingType]] = {
            "Anywhere": GLOBAL_KEYS,
            "In every list, and the diff": Rows.BINDINGS,
            "In the overview": FindingList.BINDINGS,
            "In the diff": DiffView.BINDINGS,
            "In the timeline": Lanes.BINDINGS,
            "In the layout": Layout.BINDINGS,
            "In the breakdown": GroupTable.BINDINGS,
        }
        self.app.push_screen(Page("Keys (tab moves the focus, ctrl+p opens the palette)", help_page(groups)))

    def action_unreadable(self) -> None:
        unreadable = self.snapshot.analysis.unreadable if self.snapshot else ()
        lines = [f"{visible(file)}:{line}  {reason}" for file, line, reason, _ in unreadable[:_MOST_UNREADABLE_LISTED]]
        body = Text("\n".join(lines) or "Every line could be read.")
        self.app.push_screen(Page(counted(len(unreadable), "unreadable line"), body))

    async def _show_a_request(self) -> None:
        if self.pane not in (*OF_ONE_REQUEST, "timeline"):
            await self.action_pane("diff")

    def _jump(self, direction: int, wanted: Callable[[Verdict], bool], from_here: bool = False) -> bool:
        verdicts, cursor = self.requests.items, self.requests.cursor
        for steps in range(not from_here, len(verdicts) + 1 if verdicts else 0):
            if wanted(verdicts[index := (cursor + steps * direction) % len(verdicts)]):
                self.requests.select(index, centre=True)
                return True
        return False

    def _tell(self, message: str) -> None:
        self.app.clear_notifications()
        self.notify(visible(message), timeout=_NOTICE_SECONDS, markup=False)
