"""The fix plan."""

import re
import textwrap

from rich.cells import cell_len, chop_cells
from rich.text import Text
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.basics.display import dollars, visible
from inspector.prompts.quoting import PLAIN
from inspector.reports import sentences, stories
from inspector.tui.base_app import zone_of
from inspector.tui.pair import PaneInput
from inspector.tui.palette import BOLD, bar, palette_of
from inspector.wording import trade_offs
from inspector.wording.snippets import snippet

_LINE_FEED = re.compile(r'(?<=\\n)(?!\\n|",?$)')  # as JSON spells it


class Fixes(VerticalScroll):
    def __init__(self) -> None:
        self._body = Static()
        super().__init__(self._body, id="fixes")

    def show(self, shown: PaneInput) -> None:
        if not shown.view.planned:
            self._body.update(Text("Fixes are replayed once the log has loaded."))
            return
        analysis, palette = shown.view.analysis, palette_of(self)
        plan, lines = analysis.plan, []
        for rank, step in enumerate(plan.steps, 1):
            told = step.told(PLAIN)
            saving = sentences.saving(step) if step.joint else f"saves {sentences.saving(step)}"
            result = (f"  {saving}, hit rate ~{step.hit_rate_after:.0%}", palette.good)
            lines += [Text.assemble((f"{rank}. {told.title}", BOLD), result), Text(told.change + sentences.reach(step))]
            for finding in [one for one in plan.findings if one.id in step.findings[:1] and len(step.families) == 1]:
                whom = stories.for_whom(analysis, finding, PLAIN)
                parts = [stories.when(analysis, finding, zone_of(self)), f"It hits {whom}." if whom else ""]
                story = " ".join(filter(None, [*parts, stories.where_in_the_code(analysis, finding, PLAIN)]))
                lines.append(Text(visible(story), palette.accent))
            if recipe := analysis.recipe(step):
                lines += [Text(f"In {recipe.framework.title}:", BOLD), Text(textwrap.indent(recipe.text, "  "))]
            if found := snippet(step, PLAIN):
                styles = {"-": palette.bad, "+": palette.good}
                fitted = [part for line in found.lines() for part in _fitted(visible(line), self.app.size.width - 3)]
                lines += [Text(line, styles.get(line[0], palette.muted)) for line in fitted]
            lines.append(Text())
        if not plan.steps:
            lines.append(Text(sentences.EMPTY_PLAN))
        lines.append(Text(sentences.projection(analysis)))
        if analysis.trade_offs:
            lines += [Text(), Text("Trade-offs", BOLD), Text(trade_offs.BASIS, palette.muted)]
        for one in analysis.trade_offs:
            name, change, gives_up = trade_offs.told(one)
            lines.append(Text.assemble((name, BOLD), (f"  saves {dollars(one.saves_usd)}", palette.good)))
            lines.append(Text(f"{change} {gives_up}"))
        if choices := sentences.ttl_rows(plan):
            lines += [Text(), Text("These prompts, over their real gaps, with", BOLD)]
            dearest = max(cost for _, cost in choices) or 1
            width = max(len(name) for name, _ in choices)
            for name, cost in choices:
                lines.append(
                    Text.assemble(
                        f"{visible(name):<{width}} ", (bar(cost / dearest, 24), palette.accent), f" {dollars(cost)}"
                    )
                )
        lines += [Text(note, palette.muted) for note in sentences.ttl_notes(plan)]
        for title, notes in (
            ("Repeats, apart from the plan", sentences.repeats(analysis.repeats)),
            ("What was assumed", [sentences.trust(analysis.totals), *analysis.assumptions(PLAIN)]),
        ):
            if notes:
                lines += [Text(), Text(title, BOLD), *(Text(note, palette.muted) for note in notes)]
        self._body.update(Text("\n").join(lines))


def _fitted(line: str, width: int) -> list[str]:
    """A long text goes on after each of its line feeds, under its start and with the same sign."""
    if cell_len(line) <= width:
        return [line]
    key, quote, text = line.partition(': "')
    if not quote or 2 * cell_len(key) > width:
        key, quote, text = line[0], "", line[1:]
    indent = cell_len(key + quote)
    room = max(width - indent, 2)
    wrapped = [part for piece in _LINE_FEED.split(text) for part in textwrap.wrap(piece, room, drop_whitespace=False)]
    first, *others = [part for piece in wrapped for part in chop_cells(piece, room)]  # for wide characters
    return [key + quote + first, *(line[0].ljust(indent) + part for part in others)]
