"""The explanation of the selected request."""

import re
from itertools import zip_longest

from rich.console import Console
from rich.text import Text
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from inspector.analysis.feed import Snapshot
from inspector.basics.display import dollars
from inspector.diagnosis.totals import add_up
from inspector.diagnosis.verdict import Outcome
from inspector.prompts.quoting import PLAIN
from inspector.tui import shares
from inspector.tui.base_app import setbacks_of
from inspector.tui.pair import Pair
from inspector.tui.palette import BOLD, Palette, palette_of
from inspector.tui.rows import SHORT_UNDER, as_strip
from inspector.wording import evidence
from inspector.wording.advice import Adviser

_SENTENCE_END = re.compile(r"“[^”]*”|([.!?](?= [A-Z#“]))")
_LINES, _LINES_WHEN_SHORT = 7, 6


class Why(Widget):
    """Shows as many whole sentences as fit."""

    def __init__(self) -> None:
        super().__init__(id="why")
        self.text = Text()
        self._snapshot: Snapshot | None = None
        self._adviser: Adviser | None = None
        self._lines: list[Strip] = []

    def show(self, pair: Pair | None, snapshot: Snapshot | None) -> None:
        palette, (width, height) = palette_of(self), self.app.size
        self.text = self._explanation(pair, snapshot, palette) if pair else Text()
        room = _LINES_WHEN_SHORT if height < SHORT_UNDER else _LINES
        lines, is_whole = _fitted(self.text, self.app.console, max(width - 2, 10), room)
        title = Text.assemble((" Why", BOLD), ("" if is_whole else "   w shows the rest", palette.accent))
        title.pad_right(width - len(title))
        title.stylize_before(palette.band)
        texts = [title, *(Text(" ") + line for line in lines), *[Text()] * (room - len(lines))]
        base, before = self.rich_style, self._lines
        self._lines = [as_strip(text.plain, tuple(text.spans), base, width) for text in texts]
        if len(before) != len(texts):
            self.styles.height = len(texts)
        for y, (old, new) in enumerate(zip_longest(before, self._lines)):
            if old is not new:
                self.refresh(Region(0, y, width, 1))

    def _explanation(self, pair: Pair, snapshot: Snapshot | None, palette: Palette) -> Text:
        with setbacks_of(self).around("the explanation"):
            if snapshot is not self._snapshot:
                self._adviser = snapshot.analysis.adviser(PLAIN) if snapshot and snapshot.planned else None
                self._snapshot = snapshot
            return explanation(pair, self._adviser, palette)
        return Text.assemble((setbacks_of(self).latest, palette.bad))

    def render_line(self, y: int) -> Strip:
        return self._lines[y] if y < len(self._lines) else Strip.blank(self.size.width, self.rich_style)


def _fitted(text: Text, console: Console, width: int, room: int) -> tuple[list[Text], bool]:
    """The lines, and whether they hold all of the text. The first sentence is there even if it takes more room."""
    lines: list[Text] = []
    for paragraph in text.split():
        if len(lines) >= room:
            return lines, False
        inside = [found.end() for found in _SENTENCE_END.finditer(paragraph.plain) if found[1]]
        for end in (len(paragraph), *reversed(inside)):
            wrapped = paragraph[:end].wrap(console, width)
            if len(lines) + len(wrapped) <= room:
                break
        if lines and len(lines) + len(wrapped) > room:
            return lines, False
        lines += wrapped
        if end < len(paragraph):
            return lines, False
    return lines, True


def explanation(pair: Pair, adviser: Adviser | None, palette: Palette) -> Text:
    if pair.mending:
        return Text("\n".join(pair.mending.notes))
    verdict, totals, lines = pair.right, add_up([pair.right]), []
    for blocker in sorted(evidence.reasons(verdict), key=lambda blocker: -blocker.tokens):
        shown = evidence.evidence(pair.analysis.diagnosis, verdict, blocker, PLAIN)
        lines.append(Text.assemble((f"{blocker.cause}: ", BOLD + palette.outcome(verdict)), shown))
        if adviser:
            advice = adviser.advice(verdict, blocker)
            lines.append(Text.assemble(("→ ", palette.accent), (advice, BOLD if verdict.lost_tokens else "")))
    if totals.has_much_repeated:
        told = f"~{totals.repeated_tokens:,} tokens were sent before and not read, and no cause was found."
        lines.append(Text.assemble(("repeated: ", BOLD + palette.warning), told))
    elif verdict.outcome == Outcome.HIT and not verdict.unjudged:
        lines.append(Text.assemble(("hit: ", BOLD + palette.good), "it read all that the cache could hold for it."))
    facts = [evidence.summary(verdict)]
    if totals.input_tokens:
        facts.insert(0, shares.of_a_request(totals))
    if verdict.lost_tokens:
        price = f" ({dollars(verdict.lost_usd)})" if verdict.rates else ""
        facts.append(f"Lost ~{verdict.lost_tokens:,} tokens{price}.")
    if pair.left and (found := pair.divergence):
        byte = "" if found.setting or found.byte is None else f", byte {found.byte:,}"
        token = f"{'' if found.is_exact else '~'}{found.token:,}"
        facts.append(f"Diverges from #{pair.left.number} at {PLAIN.name(found.path)}{byte}, token {token}.")
    lines.append(Text(" ".join([*facts, *evidence.caveats(verdict, PLAIN)]), palette.muted))
    return Text("\n").join(lines)
