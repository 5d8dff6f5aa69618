"""The theme's colours by what they mean. A glyph always says the same thing, for screens without colour."""

from dataclasses import dataclass
from functools import lru_cache

from rich.style import Style
from rich.text import Text
from textual.color import Color
from textual.widget import Widget

from inspector.basics.display import dollars, short_count
from inspector.diagnosis.verdict import Outcome, Verdict
from inspector.logs.exchange import Tokens

READ, WRITTEN, FULL = "█", "▒", "░"
BOLD = Style(bold=True)
_SELECTED = 0.22
_READABLE = 4.6


@dataclass(frozen=True)
class Palette:
    muted: Style
    accent: Style
    good: Style
    warning: Style
    bad: Style
    band: Style
    focused: Style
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

    def loss(self, lost_usd: float | None, lost_tokens: int) -> Text:
        amount = dollars(lost_usd) if lost_usd else f"{short_count(lost_tokens)} tok"
        return Text.assemble((amount, self.bad) if lost_usd or lost_tokens else ("–", self.muted))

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

    strongest = background.get_contrast_text(1)

    def ink(colour: Color) -> Style:
        """Strengthened until it can be read on a selected row too."""
        shades = (colour.blend(strongest, tenths / 10) for tenths in range(10))
        ground = background.blend(accent, _SELECTED)
        return Style(color=next((one for one in shades if contrast(one, ground) >= _READABLE), strongest).rich_color)

    def wash(colour: Color, strength: float) -> Style:
        return Style(bgcolor=background.blend(colour, strength).rich_color)

    def marked(colour: Color, strength: float) -> Style:
        """A strong wash, which brings its own ink."""
        return wash(colour, strength) + Style(color=strongest.rich_color, bold=True)

    return Palette(
        muted=ink(background.blend(foreground, 0.6)),
        accent=ink(accent),
        good=ink(good),
        warning=ink(warning),
        bad=ink(bad),
        band=wash(foreground, 0.06),
        focused=wash(foreground, 0.12) + BOLD,
        selected=wash(accent, _SELECTED) + BOLD,
        removed=wash(bad, 0.12),
        added=wash(good, 0.1),
        removed_span=marked(bad, 0.35),
        added_span=marked(good, 0.3),
        token=marked(warning, 0.4) + Style(underline=True),
        stripe=marked(accent, 0.3) + Style(bold=False),
    )


def contrast(one: Color, other: Color) -> float:
    """As the Web Content Accessibility Guidelines define it."""

    def luminance(colour: Color) -> float:
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in colour.normalized]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    return max(luminance(one), luminance(other)) / min(luminance(one), luminance(other))


def bar(share: float, width: int) -> str:
    eighths = round(min(max(share, 0), 1) * width * 8) or int(share > 0)
    return ("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()).ljust(width)
