"""The totals at the top of the screen."""

from rich.style import Style
from rich.text import Text
from textual.widgets import Static

from inspector.analysis.feed import Snapshot
from inspector.analysis.result import Analysis
from inspector.basics.display import counted, dollars, shorten, visible
from inspector.prompts.quoting import PLAIN
from inspector.reports import sentences
from inspector.tokens.vocabulary import ROUGH
from inspector.tui.chart import sparkline
from inspector.tui.palette import BOLD, Palette, palette_of
from inspector.tui.rows import NARROW_UNDER

_LEAST_NAME_WIDTH = 8
_SPARKS = 10


class Header(Static):
    def show(self, view: Snapshot | None, status: str, note: str = "") -> None:
        """`note` tells of a search or an order."""
        palette = palette_of(self)
        if view is None or not view.analysis.diagnosis.timeline:
            self.update(Text(f"Waiting for the first request… {visible(status)}", palette.muted), layout=False)
            return
        analysis, width = view.analysis, self.app.size.width
        figures = _figures(view, palette, width >= NARROW_UNDER)
        name = visible(", ".join(name.rstrip("/").rpartition("/")[2] for name in analysis.names))
        notes = [f"{len(analysis.unreadable):,} unreadable (u)" if analysis.unreadable else ""]
        is_rough = any(counting.vocabulary.name == ROUGH for counting in analysis.countings.values())
        if is_rough and width >= NARROW_UNDER:
            notes.append("rough token counts")
        remarks = " · ".join(filter(None, notes))
        if (room := width - figures.cell_len - len(remarks) - 6) >= _LEAST_NAME_WIDTH:
            figures = Text.assemble((shorten(name, room), BOLD), "  ", figures)
        second = _filter(analysis, palette) if analysis.selection else _headline(view, palette)
        lines = [
            self._spread(figures, remarks),
            self._spread(second, " · ".join(filter(None, [visible(note), visible(status)]))),
        ]
        self.update(Text("\n", no_wrap=True, overflow="crop").join(lines), layout=False)

    def _spread(self, left: Text, right: str) -> Text:
        left.truncate(max(self.app.size.width - 3 - len(right), 1), overflow="ellipsis", pad=True)
        return Text.assemble(left, " ", (right, palette_of(self).muted))


def is_healthy(analysis: Analysis) -> bool:
    totals = analysis.totals
    if not totals.requests or totals.has_much_repeated or sentences.reservations(analysis):
        return False
    return not any(one.stands_out for one in analysis.findings)


def _figures(view: Snapshot, palette: Palette, wide: bool) -> Text:
    analysis, totals = view.analysis, view.analysis.totals
    lost = sentences.loss(totals.lost_usd, totals.lost_tokens) if totals.lost_tokens else "0"
    figures = Text.assemble(
        counted(totals.requests, "request") + (f" +{totals.failed:,} failed" if totals.failed else ""),
        f"  {'predicted ' if totals.predicted and wide else ''}hit rate ",
        (f"{totals.about}{totals.hit_rate:.0%}", BOLD),
        (f" {sparkline(analysis.timeline, _SPARKS)}" if wide else "", palette.accent),
        f"  input {dollars(totals.cost_usd)}" if totals.cost_usd is not None else "",
    )
    saved = analysis.plan.saves_usd if view.planned else None
    if wide or not saved:
        figures.append("  lost ").append(lost, BOLD + palette.bad if totals.lost_tokens else BOLD)
    if totals.has_much_repeated and (wide or not saved):
        figures.append("  repeated ").append(f"{sentences.shares(totals)['repeated']:.0%}", BOLD + palette.warning)
    return figures.append("  fixable ").append(dollars(saved), BOLD + palette.warning) if saved else figures


def _filter(analysis: Analysis, palette: Palette) -> Text:
    whole = counted(len(analysis.diagnosis.timeline), "request")
    return Text.assemble(
        (" FILTER ", BOLD + palette.warning + Style(reverse=True)),
        (f" {len(analysis.timeline):,} of {whole}: {visible(analysis.selection)}", palette.warning),
    )


def _headline(view: Snapshot, palette: Palette) -> Text:
    if not view.planned:
        return Text("Faults are decided once the log has loaded.", palette.muted)
    style = palette.good if is_healthy(view.analysis) else palette.warning
    return Text(sentences.headline(view.analysis, PLAIN), style)
