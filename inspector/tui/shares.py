"""Where the input went: read, lost, repeated or new."""

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text

from inspector.analysis.result import Analysis
from inspector.basics.display import dollars, visible
from inspector.diagnosis.totals import Totals
from inspector.reports import sentences
from inspector.tui.palette import BOLD, Palette

_LEAST_BAR = 40  # columns; where the legend leaves less, the bar has a line of its own
_WIDEST_TITLE, _WIDEST_FAMILY_BAR = 32, 40


def of_the_whole(totals: Totals, width: int, palette: Palette) -> Text:
    """The bar, its legend and the ceiling."""
    legend = Text("   ").join(
        Text.assemble((sentences.SHARES[name], _style(name, palette)), f" {name} ", (f"{share:.0%}", BOLD))
        for name, share in sentences.shares(totals).items()
    )
    legend.append("   ceiling ").append(f"{totals.ceiling:.0%}", BOLD)
    if (room := width - legend.cell_len - 3) >= _LEAST_BAR:
        return Text.assemble(_bar(totals, room, palette), "   ", legend)
    return Text.assemble(_bar(totals, width, palette), "\n", legend)


def by_family(analysis: Analysis, most: int, width: int, palette: Palette) -> Text:
    """A table of the costliest."""
    families = analysis.family_totals
    largest = sorted(families, key=lambda one: (-(families[one].cost_usd or 0), -families[one].input_tokens))[:most]
    titles = [visible(analysis.family_title(number)) for number in largest]
    heading = "family" if len(largest) == len(families) else f"{len(largest)} of {len(families):,} families"
    columns = _figures("requests", "cost", *sentences.SHARES)
    title_width = min(max(map(cell_len, [heading, *titles])), _WIDEST_TITLE, max(width - len(columns), 2))
    bar_width = max(min(width - title_width - len(columns) - 2, _WIDEST_FAMILY_BAR), 0)
    lines = [Text.assemble((set_cell_size(heading, title_width) + columns, palette.muted))]
    for number, title in zip(largest, titles, strict=True):
        totals, line = families[number], Text(title)
        line.truncate(title_width, overflow="ellipsis", pad=True)
        shares = [f"{share:.0%}" for share in sentences.shares(totals).values()]
        line.append(_figures(f"{totals.requests:,}", dollars(totals.cost_usd), *shares))
        lines.append(Text.assemble(line, "  ", _bar(totals, bar_width, palette)))
    return Text("\n").join(lines)


def of_a_request(totals: Totals) -> str:
    shares = ", ".join(f"{name} {share:.0%}" for name, share in sentences.shares(totals).items())
    return f"Input: {shares}."


def _figures(requests: str, cost: str, read: str, lost: str, repeated: str, new: str) -> str:
    return f"{requests:>10}{cost:>10}{read:>6}{lost:>6}{repeated:>10}{new:>6}"


def _bar(totals: Totals, width: int, palette: Palette) -> Text:
    cells = sentences.share_cells(totals, width)
    return Text.assemble(*((glyphs, _style(name, palette)) for name, glyphs in cells.items()))


def _style(share: str, palette: Palette) -> Style:
    return {"read": palette.good, "lost": palette.bad, "repeated": palette.warning}.get(share, palette.muted)
