"""The list of requests."""

from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType

from inspector.analysis.result import Analysis
from inspector.basics.display import clock, dollars, duration, visible
from inspector.diagnosis.totals import add_up
from inspector.diagnosis.verdict import Verdict
from inspector.prompts.quoting import PLAIN
from inspector.reports.sentences import shares
from inspector.reports.stories import time_pattern
from inspector.tui.base_app import zone_of
from inspector.tui.palette import FULL, READ, WRITTEN, palette_of
from inspector.tui.rows import NARROW_UNDER, WIDE_FROM
from inspector.tui.table import Column, Table, TableCell
from inspector.wording.evidence import request_headline

_BILLING = ((READ, "read"), (WRITTEN, "written"), (FULL, "full"))
_BAR_WIDTH = 20
_WIDEST_LABEL = 48


class RequestList(Table[Verdict]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.record", "Show the request's record", show=False)]

    def __init__(self, on_move: Callable[[], None]) -> None:
        super().__init__("requests", on_move)
        self._analysis: Analysis | None = None
        self._label = ""
        self._flags: dict[int, str] = {}
        self._pattern = ""

    def show(self, verdicts: Sequence[Verdict], analysis: Analysis, label: str, flags: dict[int, str]) -> None:
        self._analysis, self._label, self._flags = analysis, label, flags
        self._pattern = time_pattern(analysis, zone_of(self)) + ":%S"
        self.list(verdicts)

    def identity(self, item: Verdict) -> Hashable:
        return item.request.number

    def flag_of(self, item: Verdict) -> str:
        return self._flags.get(item.number, "")

    def columns(self) -> dict[str, Column]:
        if (analysis := self._analysis) is None:
            return {}
        palette, zone, width = palette_of(self), zone_of(self), self.app.size.width
        start = analysis.totals.first_start
        title = clock(start, "%Z", zone) if start else "time"
        columns = {
            "number": Column("#", max(len(str(len(analysis.diagnosis.timeline))), 2), right=True),
            "time": Column(title, max(len(clock(start, self._pattern, zone)), len(title))),
            "gap": Column("gap", 7, right=True),
        }
        if width >= NARROW_UNDER:
            columns["chat"] = Column("chat", 4)
        if width >= WIDE_FROM:
            for name in dict.fromkeys((self._label, "model")):
                widest = max(map(cell_len, (name, *analysis.labels.counts.get(name, ()))))
                columns[f"={name}"] = Column(visible(name), min(widest, _WIDEST_LABEL))
            columns |= {"tokens": Column("tokens", 9, right=True), "cost": Column("cost", 8, right=True)}
        legend = Text(" ").join(Text.assemble((glyph, palette.billing(glyph)), word) for glyph, word in _BILLING)
        if width >= NARROW_UNDER:
            columns["bar"] = Column(legend, _BAR_WIDTH)
        else:
            columns["read"] = Column("read", 4, right=True)
        return columns | {
            "outcome": Column("outcome", 8),
            "why": Column("why", 0),
            "lost": Column("lost", 9, right=True),
        }

    def cells(self, item: Verdict) -> dict[str, TableCell]:
        assert self._analysis is not None
        analysis, palette, tokens = self._analysis, palette_of(self), item.reading.tokens
        labels = {f"={name}": visible(analysis.labels.value(item, name) or "") for name in (self._label, "model")}
        return {
            **labels,
            "number": str(item.number),
            "time": clock(item.request.start, self._pattern, zone_of(self)),
            "gap": "" if item.gap is None else duration(item.gap),
            "chat": analysis.conversations[item.number],
            "tokens": f"{'~' if item.is_predicted and not item.reading.is_exact else ''}{tokens.input:,}",
            "cost": "" if item.cost_usd is None else dollars(item.cost_usd),
            "bar": palette.usage_bar(tokens, _BAR_WIDTH),
            "read": f"{tokens.read / tokens.input:.0%}" if tokens.input else "",
            "outcome": Text(f"~{item.outcome}" if item.is_predicted else str(item.outcome), palette.outcome(item)),
            "why": request_headline(analysis.diagnosis, item, PLAIN) or _repeated(item),
            "lost": palette.loss(item.lost_usd, item.lost_tokens) if item.lost_tokens else "",
        }


def _repeated(verdict: Verdict) -> str:
    totals = add_up([verdict])
    return f"{shares(totals)['repeated']:.0%} repeated, not read" if totals.has_much_repeated else ""
