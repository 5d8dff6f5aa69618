"""Requests as the plan would send them. A family is replayed once, in the background."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from textual.widget import Widget

from inspector.analysis.feed import Snapshot
from inspector.analysis.result import Analysis
from inspector.basics.display import counted
from inspector.caches.reading import Reading
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.fix import Fix, in_order_of_use
from inspector.mending.traffic import mended_readings
from inspector.prompts.quoting import PLAIN
from inspector.tui.base_app import setbacks_of
from inspector.tui.pair import MendingNote, Pair


@dataclass(frozen=True)
class _Replay:
    readings: dict[int, Reading] = field(default_factory=dict)
    repeats: Counter[int] = field(default_factory=Counter)  # the calls that the plan adds for each request
    needless: frozenset[int] = frozenset()
    failure: str = ""


class Replays:
    def __init__(self, screen: Widget, on_ready: Callable[[], None]) -> None:
        self._screen, self._on_ready = screen, on_ready
        self._analysis: Analysis | None = None
        self._by_family: dict[int, _Replay] = {}
        self._is_busy = False
        self._latest: Pair | None = None

    def pair(self, snapshot: Snapshot, sent: Verdict) -> Pair:
        analysis = snapshot.analysis
        if analysis is not self._analysis:
            self._analysis, self._by_family = analysis, {}
        if snapshot.planned and (replay := self._replay(analysis, sent.family or 0)):
            self._latest = _pair(analysis, sent, replay)
        # While a growing log is replayed anew, the reader keeps what they were looking at.
        if self._latest and self._latest.left and self._latest.left.request is sent.request:
            return self._latest
        note = "The plan is being replayed." if snapshot.planned else "The plan comes once the log has loaded."
        waiting = MendingNote("waiting for the plan…", (note,))
        return Pair(analysis, right=sent, left=sent, relation="as sent", mending=waiting)

    def _replay(self, analysis: Analysis, family: int) -> _Replay | None:
        """None until it is ready."""
        fixes = in_order_of_use(analysis.plan.fixes_of(family))
        if not fixes:
            return _Replay()
        # A thread cannot be cancelled, so moving down the list must not start one for every family on the way.
        if family not in self._by_family and not self._is_busy:
            self._is_busy = True
            self._screen.run_worker(self._fill(self._by_family, family, fixes), group="mending")
        return self._by_family.get(family)

    async def _fill(self, by_family: dict[int, _Replay], family: int, fixes: tuple[Fix, ...]) -> None:
        setbacks = setbacks_of(self._screen)
        with setbacks.around("the mended requests"):
            by_family[family] = await asyncio.to_thread(_replayed, fixes)
        by_family.setdefault(family, _Replay(failure=setbacks.latest))
        self._is_busy = False
        self._on_ready()


def _replayed(fixes: tuple[Fix, ...]) -> _Replay:
    readings = mended_readings(fixes[0].case, fixes)
    calls = [reading.call for reading in readings]
    return _Replay(
        {reading.request.number: reading for reading in readings},
        Counter(call.request.number for fix in fixes for call in fix.added(readings)),
        frozenset(number for fix in fixes for number in fix.needless(calls)),
    )


def _pair(analysis: Analysis, sent: Verdict, replay: _Replay) -> Pair:
    def as_it_is(title: str, note: str) -> Pair:
        return Pair(
            analysis,
            right=sent,
            left=sent,
            relation="as sent",
            mending=MendingNote(title, (note, *_about_the_steps(analysis, sent))),
        )

    if replay.failure:
        return as_it_is("could not be mended", replay.failure)
    if sent.reading.prompt is None:
        return as_it_is("no prompt to mend", "The log holds no prompt for this request, so there is none to mend.")
    if sent.number in replay.needless:
        return as_it_is("no longer sent", "With the plan, this call is no longer made.")
    if (reading := replay.readings.get(sent.number)) is None:
        return as_it_is("left alone by the plan", "The plan leaves this request alone.")
    is_edited, timing = _is_edited(sent.reading, reading), list(_timing(analysis, reading, replay))
    if is_edited:
        opening = "The plan changes this request."
    else:
        opening = "The plan leaves the body of this request alone." if timing else "The plan leaves this request alone."
    before, after = sent.reading.tokens, reading.tokens
    reads = (
        f"As sent it read {'~' if sent.is_predicted else ''}{before.read:,} of {before.input:,} tokens. "
        f"With the plan it would read ~{after.read:,} of ~{after.input:,}."
    )
    title = f"{'as mended' if is_edited else 'unchanged'}, would read ~{after.read:,}"
    notes = (" ".join([opening, *timing, reads]), *_about_the_steps(analysis, sent))
    return Pair(
        analysis, right=sent.replace(reading=reading), left=sent, relation="as sent", mending=MendingNote(title, notes)
    )


def _is_edited(sent: Reading, mended: Reading) -> bool:
    # A TTL counts by its name: one that is kept alive lives longer, but is asked for in the same way.
    before, after = (
        (call.prompt.digests, call.assignments, [(mark.position, mark.ttl.name) for mark in call.marks])
        for call in (sent.call, mended.call)
    )
    return before != after


def _timing(analysis: Analysis, reading: Reading, replay: _Replay) -> Iterator[str]:
    source, start = reading.source, reading.request.start
    if source and start is not None and (writer := replay.readings.get(source.writer)):
        ready_as_sent = analysis.diagnosis[source.writer].reading.call.ready
        if writer.call.ready <= start < ready_as_sent:
            yield f"It waits until what #{source.writer} stores can be read."
    if count := replay.repeats[reading.request.number]:
        yield f"The plan adds {counted(count, 'call')} for its cache."


def _about_the_steps(analysis: Analysis, sent: Verdict) -> Iterator[str]:
    fixes = [
        gain.fix for step in analysis.plan.steps for gain in step.gains if gain.fix.case.family.number == sent.family
    ]
    for fix in fixes:
        if not fix.changes_requests:
            yield f"The step “{fix.told(PLAIN).title}” is no change to a request, so the diff does not show it."
    if titles := [fix.told(PLAIN).title for fix in fixes if fix.changes_requests]:
        yield f"The plan for its family: {'; '.join(titles)}."
