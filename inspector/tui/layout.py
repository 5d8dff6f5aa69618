"""A family's prompt as it is and as it should be."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.analysis.result import Analysis
from inspector.basics.display import counted, visible
from inspector.breakdown.shape import Portion
from inspector.families.sharing import Per
from inspector.prompts.quoting import PLAIN
from inspector.reports import stories
from inspector.tui.messages import RequestChosen
from inspector.tui.pair import PaneInput
from inspector.tui.palette import BOLD, Palette, palette_of

_SIDE_BY_SIDE_FROM = 116  # columns
_HOW_TO_READ = (
    "A cache reads a prompt from the top until the first change, so what changes least belongs on top. "
    "◆ is a breakpoint with its TTL. A group is a set of conversations that share a text, such as a tenant."
)


class Layout(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "family(1)", "Next family", show=False),
        Binding("h,left", "family(-1)", "Previous family", show=False),
    ]

    def __init__(self) -> None:
        self._body = Static()
        super().__init__(self._body, id="layout", classes="text")
        self._shown: PaneInput | None = None

    def show(self, shown: PaneInput) -> None:
        self._shown, analysis, palette = shown, shown.view.analysis, palette_of(self)
        family = shown.selected.family if shown.selected else None
        if not shown.view.planned or not family:
            self._body.update(
                "Layouts come once the log has loaded." if family else "Select a request that was served."
            )
            return
        parts = [layout_of(analysis, family, self.app.size.width, palette), Text()]
        for title, place in _steps(analysis.whole or analysis, family):
            parts.append(Text.assemble(("→ ", palette.accent), title, (f"  {place}", BOLD + palette.accent)))
        self._body.update(Group(*parts, Text(_HOW_TO_READ if analysis.shape(family) else "", palette.muted)))

    def action_family(self, step: int) -> None:
        if self._shown and (selected := self._shown.selected):
            timeline = self._shown.view.analysis.timeline
            families = [number for number, _ in Counter([one.family for one in timeline]).most_common() if number]
            at = families.index(selected.family) + step if selected.family in families else 0
            wanted = families[at % len(families)] if families else None
            self.post_message(RequestChosen(next(one for one in timeline if one.family == wanted)))


def _steps(whole: Analysis, family: int) -> Iterator[tuple[str, str]]:
    """Those that the layout was drawn with, whatever the filter, each with its place in the code."""
    for step in whole.plan.steps:
        for gain in [gain for gain in step.gains if gain.fix.case.family.number == family]:
            findings = [one for one in whole.findings if one.id in step.findings and one.key.family == family]
            places = [stories.where_in_the_code(whole, finding, PLAIN) for finding in findings]
            yield gain.fix.told(PLAIN).title, next(filter(None, places), "")


def layout_of(analysis: Analysis, family: int, width: int, palette: Palette) -> RenderableType:
    size = counted(len(analysis.diagnosis.families[family - 1].calls), "request")
    title = Text.assemble((f"Layout of {analysis.family_title(family)}", BOLD), (f"  {size}", palette.muted))
    if (shape := analysis.shape(family)) is None:
        return Group(title, Text("The log holds no prompts for this family."))
    title.append(f", shown as in #{shape.example}", palette.muted)
    if not shape.best:
        table = _table("now; the plan keeps this layout", shape.now, palette)
        table.width = min(width - 3, _SIDE_BY_SIDE_FROM)
        return Group(title, table)
    sides = _table("now", shape.now, palette), _table("with the fixes", shape.best, palette)
    if width < _SIDE_BY_SIDE_FROM:
        return Group(title, sides[0], Text(), sides[1])
    both = Table.grid(padding=(0, 3), expand=True)
    both.add_column(ratio=1)
    both.add_column(ratio=1)
    both.add_row(*sides)
    return Group(title, both)


def _table(title: str, portions: Sequence[Portion], palette: Palette) -> Table:
    table = Table(box=None, header_style=palette.muted, pad_edge=False, collapse_padding=True, expand=True)
    table.add_column(title, ratio=1, no_wrap=True)
    table.add_column("tokens", justify="right", no_wrap=True)
    table.add_column("changes", no_wrap=True)
    table.add_column("", no_wrap=True)
    for portion in portions:
        table.add_row(
            Text.assemble((f"{visible(portion.place):<7}", palette.muted), f" {visible(portion.opening)}"),
            Text(f"~{portion.tokens:,}"),
            Text(portion.how_often, {Per.CONSTANT: palette.good, Per.REQUEST: palette.warning}.get(portion.per, "")),
            Text(f"◆ {visible(portion.breakpoint)}" if portion.breakpoint else "", palette.accent),
        )
    return table
