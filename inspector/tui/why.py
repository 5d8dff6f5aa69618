"""The explanation of the selected request."""

from collections.abc import Sequence

from rich.text import Text
from textual.geometry import Size

from inspector.diagnosis import evidence
from inspector.diagnosis.verdict import Outcome
from inspector.diagnosis.voice import PLAIN
from inspector.display import dollars
from inspector.feed import Snapshot
from inspector.fixes.wording import Adviser
from inspector.tui.pair import Pair
from inspector.tui.palette import BOLD, palette_of
from inspector.tui.rows import Rows


class Why(Rows):
    def __init__(self) -> None:
        super().__init__(id="why")
        self.text = Text()
        self._lines: Sequence[Text] = ()
        self._snapshot: Snapshot | None = None
        self._adviser: Adviser | None = None

    def show(self, pair: Pair | None, snapshot: Snapshot | None) -> None:
        if snapshot is not self._snapshot:
            self._snapshot = snapshot
            self._adviser = snapshot.analysis.adviser(PLAIN) if snapshot and snapshot.planned else None
        before, self.text = self.text, self._explanation(pair) if pair else Text()
        if before.plain != self.text.plain:
            self.reveal(0)
        self.fit()

    def fit(self) -> None:
        self._lines = list(self.text.wrap(self.app.console, max(self.text_width - 2, 10)))
        self.virtual_size = Size(0, max(len(self._lines), self.rows_in_view) + 1)
        self.redraw()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.redraw()

    def heading(self) -> Text:
        palette = palette_of(self)
        rule, style = ("━", palette.accent) if self.has_focus else ("─", palette.muted)
        return Text.assemble((rule, style), ("Why", BOLD), (rule * self.text_width, style))

    def draw(self, index: int) -> Text:
        return Text.assemble(" ", self._lines[index]) if index < len(self._lines) else Text()

    def move(self, steps: int) -> None:
        self.reveal(self.scroll_offset.y + steps, above=0)

    def _explanation(self, pair: Pair) -> Text:
        verdict, palette = pair.right, palette_of(self)
        lines = []
        for hurdle in sorted(evidence.reasons(verdict), key=lambda hurdle: -hurdle.tokens):
            shown = evidence.evidence(pair.analysis.diagnosis, verdict, hurdle, PLAIN)
            lines.append(Text.assemble((f"{hurdle.cause}: ", BOLD + palette.outcome(verdict)), shown))
            if self._adviser:
                advice = self._adviser.advice(verdict, hurdle)
                lines.append(Text.assemble(("→ ", palette.accent), (advice, BOLD if verdict.lost_tokens else "")))
        if verdict.outcome == Outcome.HIT and not verdict.unjudged:
            lines.append(Text.assemble(("hit: ", BOLD + palette.good), "it read all that the cache could hold for it."))
        facts = [evidence.summary(verdict)]
        if verdict.lost_tokens:
            facts.append(f"Lost ~{verdict.lost_tokens:,} tokens ({dollars(verdict.lost_usd)}).")
        if pair.left and (found := pair.divergence):
            byte = "" if found.setting or found.byte is None else f", byte {found.byte:,}"
            facts.append(
                f"Diverges from #{pair.left.number} at {PLAIN.name(found.path)}{byte}, token ~{found.token:,}."
            )
        lines.append(Text(" ".join([*facts, *evidence.caveats(verdict, PLAIN)]), palette.muted))
        return Text("\n").join(lines)
