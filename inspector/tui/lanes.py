"""Sorts the requests in a window of time into lanes, and draws one."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rich.style import Style
from rich.text import Text

from inspector.analysis.result import Analysis
from inspector.basics.display import visible
from inspector.caches.entries import Cause
from inspector.diagnosis.conversations import seconds_held
from inspector.diagnosis.verdict import Outcome, Verdict
from inspector.tui.chart import Window
from inspector.tui.palette import BOLD, Palette
from inspector.tui.selection import costliness

LEGEND = (
    ("●", "hit"),
    ("◆", "first"),
    ("✖", "lost"),
    ("▼", "expired"),
    ("‼", "race"),
    ("○", "too short"),
    ("─", "in cache"),
    ("·", "gone"),
)
_MOST_COMPARED = 50  # requests in one column, to find the one to show
_MOST_CONVERSATIONS = 24  # with a lane each


@dataclass
class Lane:
    family: int
    value: str  # of the label, if all its requests have the same
    chat: str  # if it is one conversation
    verdicts: list[Verdict]

    @cached_property
    def loss(self) -> tuple[float, int]:
        return sum([one.lost_usd or 0 for one in self.verdicts]), sum([one.lost_tokens for one in self.verdicts])

    def index_at(self, moment: float) -> int:
        return bisect_left(self.verdicts, moment, key=_start)

    def columns(self, window: Window) -> list[Sequence[Verdict]]:
        """The requests in each column, or the first few of them."""
        borders = [self.index_at(window.moment(column)) for column in range(window.columns + 1)]
        return [self.verdicts[start : min(end, start + _MOST_COMPARED)] for start, end in pairwise(borders)]

    def draw(self, window: Window, selected: Verdict | None, palette: Palette) -> Text:
        glyphs = [
            _glyph(max(here, key=costliness)) if here else self._between(window.moment(column))
            for column, here in enumerate(self.columns(window))
        ]
        cells = [(glyph, style_of(glyph, palette)) for glyph in glyphs]
        if selected and 0 <= (column := window.column(_start(selected))) < len(cells):
            cells[column] = (_glyph(selected), style_of(_glyph(selected), palette) + BOLD + Style(reverse=True))
        return Text.assemble(*cells)

    def _between(self, moment: float) -> str:
        index = self.index_at(moment)
        before = self.verdicts[index - 1] if index else None
        after = self.verdicts[index] if index < len(self.verdicts) else None
        if before and before.causes != (Cause.TOO_SHORT,) and moment <= _start(before) + seconds_held(before):
            return "─"
        return "·" if before and after and Cause.EXPIRED in after.causes else " "


class Activity:
    def __init__(self, analysis: Analysis, label: str) -> None:
        self._analysis, self._label = analysis, label
        self.timed = [one for one in analysis.timeline if one.request.start is not None and not one.request.failed]
        self._by_chat: defaultdict[str, list[Verdict]] = defaultdict(list)
        for verdict in self.timed:
            self._by_chat[analysis.conversations[verdict.number]].append(verdict)

    def lanes(self, window: Window) -> list[Lane]:
        """Those with a request in the window, the greatest loss first. Many conversations share a lane."""
        start, end = (bisect_left(self.timed, window.moment(at), key=_start) for at in (0, window.columns))
        active, conversations = self.timed[start:end], self._analysis.conversations
        chats = dict.fromkeys([conversations[verdict.number] for verdict in active])
        if len(chats) <= _MOST_CONVERSATIONS:
            lanes = [self._conversation(chat) for chat in chats]
        else:
            lanes = [
                lane
                for lane in self._grouped
                if lane.index_at(window.start) < lane.index_at(window.moment(window.columns))
            ]
        return sorted(lanes, key=lambda lane: lane.loss, reverse=True)

    @cached_property
    def _grouped(self) -> list[Lane]:
        """The values of the label that lost nothing share their family's lane."""
        losers = {self._key(verdict) for verdict in self.timed if verdict.lost_tokens}
        lanes: defaultdict[tuple[int, str], list[Verdict]] = defaultdict(list)
        for verdict in self.timed:
            lanes[key if (key := self._key(verdict)) in losers else (key[0], "")].append(verdict)
        return [Lane(*key, "", verdicts) for key, verdicts in lanes.items()]

    def _conversation(self, chat: str) -> Lane:
        (family, value), *others = dict.fromkeys(map(self._key, self._by_chat[chat]))
        return Lane(family, "" if others else value, chat, self._by_chat[chat])

    def _key(self, verdict: Verdict) -> tuple[int, str]:
        return verdict.family or 0, visible(verdict.request.labels.get(self._label, ""))


def style_of(glyph: str, palette: Palette) -> Style:
    styles = {"●": palette.good, "◆": palette.accent, "✖": palette.bad, "▼": palette.warning, "‼": palette.bad}
    return styles.get(glyph, palette.muted)


def _start(verdict: Verdict) -> float:
    return verdict.request.start or 0


def _glyph(verdict: Verdict) -> str:
    if verdict.lost_tokens:
        cause = max(verdict.blockers, key=lambda blocker: blocker.tokens).cause if verdict.blockers else None
        return "‼" if cause == Cause.RACED else "▼" if cause == Cause.EXPIRED else "✖"
    if verdict.outcome == Outcome.HIT:
        return "●"
    return "○" if Cause.TOO_SHORT in verdict.causes else "◆"
