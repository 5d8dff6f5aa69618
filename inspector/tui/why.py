"""The explanation of the selected request."""

import re
from collections.abc import Iterator

from rich.text import Text
from textual.widgets import Static

from inspector.diagnosis import evidence
from inspector.diagnosis.verdict import Outcome
from inspector.diagnosis.voice import PLAIN
from inspector.display import dollars
from inspector.feed import Snapshot
from inspector.fixes.wording import Adviser
from inspector.tui.pair import Pair
from inspector.tui.palette import BOLD, Palette, palette_of
from inspector.tui.rows import SHORT_UNDER

_SENTENCE_END = re.compile(r"“[^”]*”|([.!?](?= [A-Z#“]|\n|$))")
_LINES, _LINES_WHEN_SHORT = 7, 6


class Why(Static):
    """Shows as many whole sentences as fit."""

    def __init__(self) -> None:
        super().__init__(id="why")
        self.text = Text()
        self._snapshot: Snapshot | None = None
        self._adviser: Adviser | None = None
        self._height = 0

    def show(self, pair: Pair | None, snapshot: Snapshot | None) -> None:
        if snapshot is not self._snapshot:
            self._snapshot = snapshot
            self._adviser = snapshot.analysis.adviser(PLAIN) if snapshot and snapshot.planned else None
        palette, (width, height) = palette_of(self), self.app.size
        self.text = explanation(pair, self._adviser, palette) if pair else Text()
        room = _LINES_WHEN_SHORT if height < SHORT_UNDER else _LINES
        for end in _sentence_ends(self.text.plain):
            lines = self.text[:end].wrap(self.app.console, max(width - 2, 10))
            if len(lines) <= room:
                break
        title = Text.assemble((" Why", BOLD), ("   w shows the rest" * (end < len(self.text)), palette.accent))
        title.pad_right(width - len(title))
        title.stylize_before(palette.band)
        before, self._height = self._height, max(room, len(lines)) + 1
        if before != self._height:
            self.styles.height = self._height
        self.update(Text("\n", no_wrap=True).join([title, *(Text(" ") + line for line in lines)]), layout=False)


def _sentence_ends(text: str) -> Iterator[int]:
    """The last first."""
    yield len(text)
    yield from reversed([match.end() for match in _SENTENCE_END.finditer(text) if match[1]])


def explanation(pair: Pair, adviser: Adviser | None, palette: Palette) -> Text:
    verdict, lines = pair.right, []
    for hurdle in sorted(evidence.reasons(verdict), key=lambda hurdle: -hurdle.tokens):
        shown = evidence.evidence(pair.analysis.diagnosis, verdict, hurdle, PLAIN)
        lines.append(Text.assemble((f"{hurdle.cause}: ", BOLD + palette.outcome(verdict)), shown))
        if adviser:
            advice = adviser.advice(verdict, hurdle)
            lines.append(Text.assemble(("→ ", palette.accent), (advice, BOLD if verdict.lost_tokens else "")))
    if verdict.outcome == Outcome.HIT and not verdict.unjudged:
        lines.append(Text.assemble(("hit: ", BOLD + palette.good), "it read all that the cache could hold for it."))
    facts = [evidence.summary(verdict)]
    if verdict.lost_tokens:
        facts.append(
            f"Lost ~{verdict.lost_tokens:,} tokens" + f" ({dollars(verdict.lost_usd)})" * bool(verdict.rates) + "."
        )
    if pair.left and (found := pair.divergence):
        byte = "" if found.setting or found.byte is None else f", byte {found.byte:,}"
        token = f"{'~' * (not found.is_exact)}{found.token:,}"
        facts.append(f"Diverges from #{pair.left.number} at {PLAIN.name(found.path)}{byte}, token {token}.")
    lines.append(Text(" ".join([*facts, *evidence.caveats(verdict, PLAIN)]), palette.muted))
    return Text("\n").join(lines)
