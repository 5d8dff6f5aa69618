"""The explanation of the selected request."""

from rich.text import Text
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.diagnosis import wording
from inspector.diagnosis.verdict import Outcome
from inspector.diagnosis.voice import PLAIN
from inspector.display import dollars
from inspector.tui.pair import Pair
from inspector.tui.palette import BOLD, palette_of


class Why(VerticalScroll):
    def __init__(self) -> None:
        self._body = Static()
        super().__init__(self._body, id="why")
        self.border_title = "Why"
        self.text = Text()

    def show(self, pair: Pair | None) -> None:
        before, self.text = self.text, self._explanation(pair) if pair else Text()
        self._body.update(self.text, layout=self._height(before) != self._height(self.text))
        if before.plain != self.text.plain and self.scroll_y:
            self.scroll_home(animate=False)

    def _height(self, text: Text) -> int:
        return len(text.wrap(self.app.console, self._body.size.width)) if self._body.size.width else len(text)

    def _explanation(self, pair: Pair) -> Text:
        verdict, palette = pair.right, palette_of(self)
        lines = []
        for cause, evidence, advice in wording.reasons(verdict, PLAIN):
            lines.append(Text.assemble((f"{cause}: ", BOLD + palette.outcome(verdict)), evidence))
            lines.append(Text.assemble(("→ ", palette.accent), (advice, BOLD if verdict.lost_tokens else "")))
        if verdict.outcome == Outcome.HIT:
            lines.append(Text.assemble(("hit: ", BOLD + palette.good), "it read all that the cache could hold for it."))
        facts = [wording.summary(verdict)]
        if verdict.lost_tokens:
            facts.append(f"Lost ~{verdict.lost_tokens:,} tokens ({dollars(verdict.lost_usd)}).")
        if pair.left and (found := pair.divergence):
            told = verdict.difference is not None and pair.left is verdict.baseline
            byte = "" if found.setting or found.byte is None else f", byte {found.byte:,}"
            place = "at" if told else f"from #{pair.left.number} at {PLAIN.name(found.path)}{byte},"
            facts.append(f"Diverges {place} token ~{found.token:,}.")
        lines.append(Text(" ".join([*facts, *wording.caveats(verdict, PLAIN)]), palette.muted))
        return Text("\n").join(lines)
