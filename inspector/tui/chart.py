"""The hit rate over time, with round ticks and the places where faults began."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import accumulate, pairwise

from rich.text import Text

from inspector.analysis.feed import Snapshot
from inspector.basics.display import clock
from inspector.breakdown.groups import round_length
from inspector.diagnosis.verdict import Verdict
from inspector.tui.palette import BOLD, Palette

_LEVELS = " ▁▂▃▄▅▆▇█"
_MOST_SAMPLED = 200  # requests for each point of a sparkline
_TICK_COLUMNS = 9
_DAY = 86400


@dataclass(frozen=True)
class Window:
    """In seconds, or for a log without times in requests."""

    start: float
    seconds: float
    columns: int

    def column(self, moment: float) -> int:
        return int((moment - self.start) / self.seconds * self.columns // 1)

    def moment(self, column: int) -> float:
        return self.start + column * self.seconds / self.columns


def sparkline(timeline: Sequence[Verdict], points: int) -> str:
    points, levels = min(points, len(timeline)), []
    for point in range(points):
        start, end = len(timeline) * point // points, len(timeline) * (point + 1) // points
        tokens = [verdict.reading.tokens for verdict in timeline[start : end : max((end - start) // _MOST_SAMPLED, 1)]]
        levels.append(1 + round(7 * sum(item.read for item in tokens) / max(sum(item.input for item in tokens), 1)))
    return "".join(_LEVELS[level] for level in levels)


class Chart:
    def __init__(self, view: Snapshot) -> None:
        analysis = view.analysis
        whole = analysis.whole or analysis
        self.is_timed = whole.totals.first_start is not None
        served = [(at, one) for one in analysis.timeline if (at := self._place(one)) and not one.request.failed]
        self._places = [at for at, _ in served]
        self._inputs = list(accumulate([one.reading.tokens.input for _, one in served], initial=0))
        self._reads = list(accumulate([one.reading.tokens.read for _, one in served], initial=0))
        self._losses = list(accumulate([one.lost_tokens for _, one in served], initial=0))
        self._first = whole.totals.first_start or 1
        self._span = whole.totals.span if self.is_timed else len(whole.timeline) - 1
        self._onsets = [
            (rank, at)
            for rank, finding in enumerate(analysis.findings if view.planned else (), 1)
            if finding.stands_out and (story := analysis.story(finding)).began_mid_log
            if (at := self._place(analysis.diagnosis[story.first]))
        ]

    def whole(self, columns: int) -> Window:
        """A filter does not change it."""
        columns = max(columns, 2)
        return Window(self._first, max(self._span, 1) * (1 + 1 / columns) * 1.001, columns)

    def draw(self, window: Window, rows: int, margin: int, palette: Palette, zone: tzinfo | None) -> Text:
        borders = [bisect_left(self._places, window.moment(column)) for column in range(window.columns + 1)]
        inputs, reads, losses = (
            [sums[end] - sums[start] for start, end in pairwise(borders)]
            for sums in (self._inputs, self._reads, self._losses)
        )
        rates = [read / total if total else None for read, total in zip(reads, inputs, strict=True)]
        floor, lines = _floor(sorted(rate for rate in rates if rate is not None)), []
        for row in reversed(range(rows)):
            # A rate of 0 still gets the lowest level, which tells it from a time with no requests.
            levels = [0 if rate is None else max(round((rate - floor) / (1 - floor) * rows * 8), 1) for rate in rates]
            lowest = f"≤{floor:.0%}" if floor else "0%"
            label = {0: lowest, rows // 2: "hit rate", rows - 1: "100%"}.get(row, "")
            bars = "".join(_LEVELS[min(max(level - row * 8, 0), 8)] for level in levels)
            lines.append(Text.assemble((f"{label:>{margin - 1}}│", palette.muted), (bars, palette.good)))
        worst = max(losses) or 1
        lost = "".join(_LEVELS[math.ceil(8 * tokens / worst)] for tokens in losses)
        lines.append(Text.assemble((f"{'lost':>{margin - 1}}│", palette.muted), (lost, palette.bad)))
        unit = clock(window.start, "%Z", zone) if self.is_timed else "request"
        axis = _placed(self._ticks(window, zone), window.columns, "─")
        lines.append(Text(f"{unit:>{margin - 1}}└{axis}", palette.muted))
        onsets = sorted((window.column(at), f"▲ finding {rank} began") for rank, at in self._onsets)
        lines.append(Text(" " * margin + _placed(_fitted(onsets, window.columns), window.columns, " "), BOLD))
        return Text("\n", no_wrap=True, overflow="crop").join(lines)

    def _place(self, verdict: Verdict) -> float | None:
        return verdict.request.start if self.is_timed else verdict.rank + 1

    def _ticks(self, window: Window, zone: tzinfo | None) -> Iterator[tuple[int, str]]:
        most, offset = max(window.columns // _TICK_COLUMNS, 2), 0.0
        if self.is_timed:
            step = round_length(window.seconds, most)
            offset = (
                datetime.fromtimestamp(window.start, UTC).astimezone(zone).utcoffset() or timedelta()
            ).total_seconds()
        else:
            steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
            step = next(one for one in steps if one * most >= window.seconds)
        first = math.ceil((window.start + offset) / step) * step
        for local in range(first, math.ceil(window.start + offset + window.seconds), step):
            pattern = "%b %d" if local % _DAY == 0 else "%H:%M" if step >= 60 else "%H:%M:%S"
            label = clock(local - offset, pattern, zone) if self.is_timed else f"{local:,}"
            yield window.column(local - offset), f"┴{label}"


def _floor(rates: Sequence[float]) -> float:
    """Where the scale starts, so that a fall from 90% to 80% shows. A few stray columns do not set it."""
    return min(math.floor(rates[len(rates) // 20] * 4) / 4, 0.5) if rates else 0


def _fitted(onsets: Sequence[tuple[int, str]], columns: int) -> Iterator[tuple[int, str]]:
    """A mark keeps its place. Its words give way to the next mark and to the edge."""
    for (column, label), limit in zip(onsets, [*(column for column, _ in onsets[1:]), columns], strict=False):
        shorter = (label, f"▲{label.split()[2]}", "▲")
        yield column, next((one for one in shorter if column + len(one) <= limit), "▲")


def _placed(labels: Iterator[tuple[int, str]], columns: int, filler: str) -> str:
    line = ""
    for column, label in labels:
        if len(line) <= column <= columns - len(label):
            line = line.ljust(column, filler) + label
    return line.ljust(columns, filler)
