"""What stands in for a diff when the log holds usage alone."""

from rich.text import Text

from inspector.basics.display import visible
from inspector.tui.pair import Pair
from inspector.tui.palette import FULL, READ, WRITTEN, Palette


def bills(pair: Pair, width: int, palette: Palette) -> list[Text]:
    sides = [verdict for verdict in (None if pair.mending else pair.left, pair.right) if verdict]
    largest, lines = max(verdict.reading.tokens.input for verdict in sides) or 1, []
    for verdict in sides:
        tokens = verdict.reading.tokens
        total, read, write = tokens.input, tokens.read, tokens.write
        line = Text(f" #{verdict.number} {visible(verdict.request.rules.model)}")
        for glyph, count, word in (
            (READ, read, "read"),
            (WRITTEN, write, "written"),
            (FULL, total - read - write, "full"),
        ):
            line.append(f"  {glyph}", palette.billing(glyph)).append(f" {count:,} {word}")
        lines += [line, Text.assemble(" ", palette.usage_bar(tokens, max((width - 4) * total // largest, 1)))]
    return [*lines, Text(), Text.assemble((" For a diff: prompt-diff record -o calls.jsonl -- COMMAND", palette.muted))]
