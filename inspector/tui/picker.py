"""The list of the coding agents' transcripts."""

from collections.abc import Hashable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from inspector.analysis.survey import Survey, SurveyRow
from inspector.basics.display import clock, counted, dollars, visible
from inspector.reports.sentences import loss
from inspector.tui import warmth
from inspector.tui.base_app import BaseApp
from inspector.tui.footer import Footer
from inspector.tui.palette import BOLD, palette_of
from inspector.tui.rows import NARROW_UNDER
from inspector.tui.table import Column, Table, TableCell

_POLL_SECONDS = 0.2
_COOLING_SECONDS = 5


class Entries(Table[SurveyRow]):
    def columns(self) -> dict[str, Column]:
        columns = {
            "time": Column(f"last call ({clock(self.items[0].time if self.items else 0, '%Z', zone=None)})", 16),
            "client": Column("client", 11),
            "project": Column("project", 12),
            "title": Column("conversation", 0),
            "requests": Column("calls", 6, right=True),
            "rate": Column("hit rate", 8, right=True),
            "cost": Column("input", 8, right=True),
            "lost": Column("lost", 8, right=True),
            "cache": Column("cache", 8),
        }
        left_out = ("client", "requests", "rate") if self.app.size.width < NARROW_UNDER else ()
        return {name: column for name, column in columns.items() if name not in left_out}

    def cells(self, item: SurveyRow) -> dict[str, TableCell]:
        palette, totals = palette_of(self), item.totals
        cells: dict[str, TableCell] = {
            "time": clock(item.time, "%F %H:%M", zone=None),
            "client": item.transcript.client,
        }
        if totals is None:
            return cells | {"title": Text("cannot be read" if item.problem else "…", palette.muted)}
        if item.warmth:
            style = palette.good if warmth.is_warm(item.warmth) else palette.muted
            cells["cache"] = Text(warmth.state(item.warmth), style)
        lost = palette.loss(totals.lost_usd, totals.lost_tokens)
        return cells | {
            "project": visible(item.project) or "–",
            "title": visible(item.title) or "–",
            "requests": f"{totals.requests:,}",
            "rate": Text(f"{totals.about}{totals.hit_rate:.0%}", palette.warning if totals.has_much_repeated else ""),
            "cost": dollars(totals.cost_usd),
            "lost": "?" if totals.unjudged and not totals.lost_tokens else lost,
        }

    def identity(self, item: SurveyRow) -> Hashable:
        return item.transcript, item.session


class Picker(BaseApp[list[SurveyRow]]):
    """Its answer is what to open. `earlier` is where the cursor was before."""

    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open"),
        Binding("a", "open_all", "open all"),
        Binding("T", "theme", "theme"),
        Binding("q,escape", "quit", "quit", key_display="q"),
    ]

    def __init__(self, survey: Survey, earlier: SurveyRow | None = None) -> None:
        super().__init__()
        self._survey, self._earlier = survey, earlier
        self._done: int | None = None  # how far the survey was when it was last shown
        self.table = Entries("entries", self._show_place)
        self._summary, self._place = Static(id="summary"), Static(id="place")

    def compose(self) -> ComposeResult:
        yield from (self._summary, self.table, self._place, Footer())

    def on_mount(self) -> None:
        self.poll()
        self.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self._show_keys))
        self._show_keys()
        if self._earlier:
            self.table.select(self.table.index_of(self.table.identity(self._earlier)) or 0)
        self.set_interval(_POLL_SECONDS, self.poll)
        self.set_interval(_COOLING_SECONDS, lambda: self.table.list(self.table.items))
        self.call_after_refresh(self._survey.running.set)

    def poll(self) -> None:
        if self._done == (done := self._survey.done):
            return
        was_at_the_top, self._done = self.table.cursor == 0, done
        self.table.list(entries := self._survey.entries())
        self.table.select(0 if was_at_the_top else self.table.cursor)
        summed = [entry.totals for entry in entries if entry.totals]
        lost = loss(sum(one.lost_usd or 0 for one in summed), sum(one.lost_tokens for one in summed))
        files = len(self._survey.transcripts)
        told = f"reading, {done:,} of {counted(files, 'file')}" if done < files else f"{lost} lost to cache misses"
        title = (f"{counted(len(entries), 'transcript')} of your coding agents", BOLD)
        self._summary.update(Text.assemble(title, f"   {told}"))

    def action_open(self) -> None:
        if (entry := self.table.selected) and not entry.problem:
            self.exit([entry])

    def action_open_all(self) -> None:
        if entries := [entry._replace(session="") for entry in self.table.items if not entry.problem]:
            self.exit(entries)

    def _show_keys(self) -> None:
        self.query_one(Footer).show([("enter", "open"), ("a", "open all"), ("T", "theme"), ("q", "quit")])

    def _show_place(self) -> None:
        if entry := self.table.selected:
            price = warmth.next_turn(entry.warmth) if entry.warmth else ""
            place = entry.problem or str(entry.transcript.path)
            self._place.update(Text(visible(" · ".join(filter(None, [entry.transcript.client, price, place])))))
