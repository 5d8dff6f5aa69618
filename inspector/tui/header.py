"""The totals at the top of the screen."""

from collections.abc import Sequence

from rich.text import Text
from textual.widgets import Static

from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import PLAIN
from inspector.display import counted, dollars, shorten, visible
from inspector.feed import Snapshot
from inspector.fixes.findings import Kind
from inspector.reports import sentences
from inspector.tokens.vocabulary import ROUGH
from inspector.tui.palette import BOLD, Palette, palette_of
from inspector.tui.rows import NARROW_UNDER

_LEAST_NAME_WIDTH = 8
_SPARKS = "▁▂▃▄▅▆▇█"
_MOST_SAMPLED = 200  # requests for each point of a chart


class Header(Static):
    def show(self, snapshot: Snapshot | None, status: str) -> None:
        palette = palette_of(self)
        if snapshot is None or not snapshot.analysis.timeline:
            self.update(Text(f"Waiting for the first request… {status}", palette.muted), layout=False)
            return
        analysis, width = snapshot.analysis, self.app.size.width
        totals, wide = analysis.totals, width >= NARROW_UNDER
        sparks = "".join(_SPARKS[round(rate * 7)] for _, rate in hit_rates(analysis.timeline, 8))
        lost = sentences.loss(totals.lost_usd, totals.lost_tokens) if totals.lost_tokens else "0"
        figures = Text.assemble(
            counted(totals.requests, "request") + f" +{totals.failed:,} failed" * bool(totals.failed),
            f"  {'predicted ' * bool(totals.predicted)}hit rate ",
            (f"{totals.about}{totals.hit_rate:.0%} ", BOLD),
            (f"{sparks} " * wide, palette.accent),
            f" input {dollars(totals.cost_usd)}  lost ",
            (lost, BOLD + (palette.bad if totals.lost_tokens else palette.good)),
        )
        trust = f"matched {totals.matched:,}/{totals.checked:,}" if totals.checked else ""
        trust = f"replay {trust} bills" if trust and wide else trust
        name = visible(", ".join(name.rstrip("/").rpartition("/")[2] for name in analysis.names))
        if (room := width - figures.cell_len - len(trust) - 6) >= _LEAST_NAME_WIDTH:
            figures = Text.assemble((shorten(name, room), BOLD), "  ", figures)
        notes = [status, f"{len(analysis.unreadable):,} unreadable (u)" * bool(analysis.unreadable)]
        notes += ["rough token counts" * (analysis.store.vocabulary.name == ROUGH)]
        lines = [
            self._spread(figures, trust),
            self._spread(_headline(snapshot, palette), ""),
            self._spread(_first_fix(snapshot), " · ".join(filter(None, notes))),
        ]
        self.update(Text("\n", no_wrap=True, overflow="crop").join(lines), layout=False)

    def _spread(self, left: Text, right: str) -> Text:
        left.truncate(max(self.app.size.width - 3 - len(right), 1), overflow="ellipsis", pad=True)
        return Text.assemble(left, " ", (right, palette_of(self).muted))


def hit_rates(timeline: Sequence[Verdict], points: int) -> list[tuple[Verdict, float]]:
    """The hit rate in each of some equal runs of requests, with the run's first request."""
    points = min(points, len(timeline))
    rates = []
    for point in range(points):
        start, end = len(timeline) * point // points, len(timeline) * (point + 1) // points
        tokens = [verdict.reading.tokens for verdict in timeline[start : end : max((end - start) // _MOST_SAMPLED, 1)]]
        rates.append((timeline[start], sum(item.read for item in tokens) / max(sum(item.input for item in tokens), 1)))
    return rates


def _headline(snapshot: Snapshot, palette: Palette) -> Text:
    if not snapshot.planned:
        return Text("Whether a loss is a fault is decided once the log has loaded.", palette.muted)
    analysis = snapshot.analysis
    is_healthy = analysis.totals.requests and not analysis.totals.unjudged
    is_healthy = is_healthy and all(finding.kind == Kind.EXPECTED for finding in analysis.findings)
    return Text(sentences.headline(analysis, PLAIN), palette.good if is_healthy else palette.warning)


def _first_fix(snapshot: Snapshot) -> Text:
    if not snapshot.planned:
        return Text("Fixes are replayed once the log has loaded.")
    steps = snapshot.analysis.plan.steps
    if not steps:
        return Text(sentences.EMPTY_PLAN)
    paid = next(step for step in steps if not step.joint)
    saves = "" if paid.saves_usd is None else f"saves {dollars(paid.saves_usd)}, "
    joint = " (with the next step)" * steps[0].joint
    return Text.assemble(
        "First fix: ", (steps[0].fix.advice(PLAIN).title, BOLD), f"{joint}; {saves}hit rate ~{paid.hit_rate_after:.0%}."
    )
