"""The theme's colours by what they mean. A glyph always says the same thing, for screens without colour."""

from dataclasses import dataclass
from functools import lru_cache

from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.widget import Widget

from inspector.diagnosis.verdict import Outcome, Verdict
from inspector.logs.exchange import Tokens

READ, WRITTEN, FULL = "█", "▒", "░"
BOLD = Style(bold=True)


@dataclass(frozen=True)
class Palette:
    muted: Style
    accent: Style
    good: Style
    warning: Style
    bad: Style
    selected: Style
    removed: Style
    added: Style
    removed_span: Style
    added_span: Style
    token: Style
    stripe: Style

    def outcome(self, verdict: Verdict) -> Style:
        if verdict.lost_tokens:
            return self.warning if verdict.outcome == Outcome.PARTIAL else self.bad
        return self.good if verdict.outcome == Outcome.HIT else self.muted

    def billing(self, glyph: str) -> Style:
        return {READ: self.good, WRITTEN: self.warning}.get(glyph, self.muted)

    def usage_bar(self, tokens: Tokens, width: int) -> Text:
        read = round(width * tokens.read / max(tokens.input, 1))
        written = round(width * (tokens.read + tokens.write) / max(tokens.input, 1)) - read
        cells = ((READ, read), (WRITTEN, written), (FULL if tokens.input else " ", width - read - written))
        return Text.assemble(*((glyph * count, self.billing(glyph)) for glyph, count in cells))


def palette_of(widget: Widget) -> Palette:
    colours = widget.app.theme_variables
    names = ("background", "foreground", "text-primary", "text-success", "text-warning", "text-error")
    return _palette(*(colours[name] for name in names))


@lru_cache
def _palette(*colours: str) -> Palette:
    background, foreground, accent, good, warning, bad = map(Color.parse, colours)

    def ink(colour: Color) -> Style:
        return Style(color=colour.rich_color)

    def wash(colour: Color, strength: float) -> Style:
        return Style(bgcolor=background.blend(colour, strength).rich_color)

    return Palette(
        muted=ink(background.blend(foreground, 0.6)),
        accent=ink(accent),
        good=ink(good),
        warning=ink(warning),
        bad=ink(bad),
        selected=wash(accent, 0.25) + BOLD,
        removed=wash(bad, 0.12),
        added=wash(good, 0.1),
        removed_span=wash(bad, 0.35) + BOLD,
        added_span=wash(good, 0.3) + BOLD,
        token=wash(warning, 0.45) + Style(bold=True, underline=True),
        stripe=wash(accent, 0.3),
    )


def bar(share: float, width: int) -> str:
    eighths = round(min(max(share, 0), 1) * width * 8) or int(share > 0)
    return ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()).ljust(width)
