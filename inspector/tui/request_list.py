"""The list of requests."""

from collections.abc import Callable, Sequence

from rich.cells import set_cell_size
from rich.text import Text
from textual import events
from textual.geometry import Size

from inspector.analysis import Analysis
from inspector.diagnosis.evidence import request_headline
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import PLAIN
from inspector.display import clock, dollars, duration
from inspector.tui.palette import FULL, READ, WRITTEN, palette_of
from inspector.tui.rows import NARROW_UNDER, Rows

_LOST_WIDTH = 9


class RequestList(Rows):
    def __init__(self, on_move: Callable[[], None]) -> None:
        """`on_move` is called at once, not through a message, so that all panes change in one frame."""
        super().__init__(id="requests")
        self.verdicts: Sequence[Verdict] = ()
        self.cursor = 0
        self._on_move = on_move
        self._analysis: Analysis | None = None
        self._flags: dict[int, str] = {}

    @property
    def selected(self) -> Verdict | None:
        return self.verdicts[self.cursor] if self.verdicts else None

    def show(self, verdicts: Sequence[Verdict], analysis: Analysis) -> None:
        """The selected request stays selected, and on the same line of the screen."""
        selected, line = self.selected, self.cursor - self.scroll_offset.y
        self.verdicts, self._analysis = verdicts, analysis
        self.virtual_size = Size(0, len(verdicts) + 1)
        self.cursor = (selected and self.index_of(selected.number)) or 0
        self.reveal(self.cursor, above=line)
        self.redraw()

    def flag(self, flags: dict[int, str]) -> None:
        self._flags = flags
        self.redraw()

    def index_of(self, number: int) -> int | None:
        if self.cursor < len(self.verdicts) and self.verdicts[self.cursor].number == number:
            return self.cursor
        return next((index for index, verdict in enumerate(self.verdicts) if verdict.request.number == number), None)

    def select(self, index: int, centre: bool = False) -> None:
        if not self.verdicts:
            return
        previous, self.cursor = self.cursor, min(max(index, 0), len(self.verdicts) - 1)
        self.reveal(self.cursor, self.rows_in_view // 2 if centre else None)
        self.redraw(previous, self.cursor)
        self._on_move()

    def move(self, steps: int) -> None:
        self.select(self.cursor + steps)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and 0 < offset.y <= len(self.verdicts) - self.scroll_offset.y:
            self.select(self.scroll_offset.y + offset.y - 1)

    def fit(self) -> None:
        self.reveal(self.cursor)

    def heading(self) -> Text:
        palette, wide = palette_of(self), self.text_width + 1 >= NARROW_UNDER
        legend = Text()
        for glyph, word in zip(
            (READ, WRITTEN, FULL), (" read ", " written ", " full") if wide else ("r ", "w ", "f"), strict=True
        ):
            legend.append(glyph, palette.billing(glyph)).append(word)
        line = self._columns("", "#", "time", "gap", "chat", legend, Text("outcome"), "why", "lost")
        line.stylize_before(palette.muted)
        return line

    def draw(self, index: int) -> Text:
        if index >= len(self.verdicts) or self._analysis is None:
            return Text()
        verdict, palette = self.verdicts[index], palette_of(self)
        lost = dollars(verdict.lost_usd) if verdict.lost_usd else f"~{verdict.lost_tokens:,}t"
        line = self._columns(
            ("▸" if index == self.cursor else " ") + self._flags.get(verdict.number, ""),
            str(verdict.number),
            clock(verdict.request.start),
            "" if verdict.gap is None else duration(verdict.gap),
            self._analysis.conversations[verdict.number],
            palette.usage_bar(verdict.reading.tokens, self._bar_width),
            Text("~" * verdict.is_predicted + verdict.outcome, palette.outcome(verdict)),
            request_headline(self._analysis.diagnosis, verdict, PLAIN),
            lost if verdict.lost_tokens else "",
        )
        if index == self.cursor:
            line.stylize_before(palette.selected)
        return line

    @property
    def _bar_width(self) -> int:
        return 23 if self.text_width + 1 >= NARROW_UNDER else 8

    def _columns(
        self, flags: str, number: str, time: str, gap: str, chat: str, usage: Text, outcome: Text, why: str, lost: str
    ) -> Text:
        digits = max(len(str(len(self._analysis.diagnosis.timeline) if self._analysis else 0)), 2)
        outcome.pad_right(9 - len(outcome))
        line = Text.assemble(f"{flags:<2}{number:>{digits}} {time:<8} {gap:>7} {chat:<4} ", usage, " ", outcome)
        room = max(self.text_width - line.cell_len - _LOST_WIDTH, 1)
        why = set_cell_size(why, room - 1) + "…" if len(why) > room else set_cell_size(why, room)
        return line.append(f"{why}{lost:>{_LOST_WIDTH - 1}} ")
