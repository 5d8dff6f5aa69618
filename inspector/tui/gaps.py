"""The gaps between related requests, against the TTL."""

import math
from bisect import bisect_left
from collections import Counter
from heapq import nlargest

from rich.table import Table
from rich.text import Text

from inspector.analysis.result import Analysis
from inspector.basics.display import counted, duration
from inspector.tui.palette import BOLD, Palette, bar
from inspector.tui.selection import costliness

_LIMITS = (10.0, 60.0, 300.0, 1800.0, 3600.0)
_MOST_EXPIRIES = 6


def gaps(analysis: Analysis, palette: Palette, in_one_line: bool) -> Table | Text:
    expired = [idle for idle in analysis.idles if idle.expired]
    title = f"{counted(len(expired), 'gap')} past the TTL"
    if in_one_line:
        title += f", of {len(analysis.idles):,}"
        if analysis.idles:
            title += f"; the longest is {duration(max(idle.seconds for idle in analysis.idles))}"
        return Text(title)
    lines = [Text(f"{title}; the costliest:" if expired else title, BOLD)]
    costliest = nlargest(_MOST_EXPIRIES, expired, key=lambda idle: costliness(analysis.diagnosis[idle.number]))
    for idle in costliest:
        gap = f"#{idle.previous} → #{idle.number}".ljust(16) + f"{duration(idle.seconds):>8} idle"
        lost = palette.loss(*costliness(analysis.diagnosis[idle.number]))
        lines.append(Text.assemble(f"{gap}, TTL {duration(idle.ttl_seconds)}, lost ", lost))
    table = Table.grid(padding=(0, 4))
    table.add_row(_histogram(analysis, palette), Text("\n").join(lines))
    return table


def _histogram(analysis: Analysis, palette: Palette) -> Text:
    used = {verdict.request.rules for verdict in analysis.timeline}
    ttls = {ttl.seconds for rules in used for ttl in rules.ttls} - {math.inf}
    limits = sorted({*_LIMITS, *ttls})
    counts = Counter(bisect_left(limits, idle.seconds) for idle in analysis.idles)
    expired = {bisect_left(limits, idle.seconds) for idle in analysis.idles if idle.expired}
    lines = [Text("Gaps", BOLD)]
    for index, limit in enumerate([*limits, math.inf]):
        name = f"≤{duration(limit)}" if index < len(limits) else f">{duration(limits[-1])}"
        share = counts[index] / max(counts.values(), default=1)
        drawn = (bar(share, 7), palette.bad if index in expired else palette.good)
        ttl = (" ◂TTL" if limit in ttls else "", palette.accent)
        lines.append(Text.assemble(f"{name:>4} ", drawn, f"{counts[index]:>7,}", ttl))
    return Text("\n").join(lines)
