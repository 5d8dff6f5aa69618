"""The selected request's breakpoints."""

import math
from datetime import tzinfo

from rich.table import Table
from rich.text import Text
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.basics.display import clock, visible
from inspector.caches.reading import Breakpoint
from inspector.diagnosis.verdict import Verdict
from inspector.tui.base_app import zone_of
from inspector.tui.pair import PaneInput
from inspector.tui.palette import palette_of


class Breakpoints(VerticalScroll):
    def __init__(self) -> None:
        self._body = Static()
        super().__init__(self._body, id="breakpoints")

    def show(self, shown: PaneInput) -> None:
        pair = shown.pair
        prompt = pair.right.reading.prompt if pair else None
        if pair is None or prompt is None or not (points := pair.right.reading.breakpoints()):
            known = "A failed call writes nothing." if pair and pair.right.request.failed else "It has no breakpoints."
            unknown = "The log does not show this request's prompt." if pair else ""
            self._body.update(Text(known if prompt else unknown))
            return
        palette = palette_of(self)
        table = Table(box=None, header_style=palette.muted, pad_edge=False, collapse_padding=True)
        for title in ("", "stands after", "tokens", "TTL", "verdict", "stored by", "expires", "text above"):
            table.add_column(title, overflow="fold")
        for number, point in enumerate(points, 1):
            place = visible(prompt.path(point.mark.position - 1)) + ("\n(automatic)" if point.mark.automatic else "")
            state = Text(
                "not stored" if point.denied else point.state.replace("_", " "),
                {"read": palette.good, "written": palette.warning}.get(point.state, palette.muted),
            )
            compared = "changed" if pair.differs_before(point) else "same" if pair.left else "–"
            cells = (
                f"◆{number}",
                place,
                f"{'' if pair.right.reading.is_exact else '~'}{point.tokens:,}",
                visible(point.mark.ttl.name),
            )
            table.add_row(
                *map(Text, cells), state, *map(Text, _entry(pair.right, point, zone_of(self))), Text(compared)
            )
        self._body.update(table)


def _entry(verdict: Verdict, point: Breakpoint, zone: tzinfo | None) -> tuple[str, str]:
    """Who wrote the entry, and when it expires unless it is read again."""
    if point.state in ("too_short", "over_limit") or point.denied:
        return "–", "–"
    source, start = verdict.reading.source, verdict.request.start
    was_read = point.state == "read"
    entry = point.entry
    expires = entry.expires if entry else math.inf if start is None else start + point.mark.ttl.seconds
    origin = entry or source
    writer = origin.writer if origin and was_read else verdict.number
    outside = was_read and writer == verdict.number
    if expires == math.inf:
        when = "unknown"
    else:
        when = clock(expires, zone=zone)
        if point.mark.ttl.at_most > point.mark.ttl.seconds:
            when += " or later"
    return "outside" if outside else f"#{writer}", when
