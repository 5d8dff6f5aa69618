"""Replays requests in order of start and gives each a verdict."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.replay import Replay
from inspector.costs.prices import PriceList, storage_cost
from inspector.diagnosis.baselines import BaselineIndex
from inspector.diagnosis.differences import first_difference
from inspector.diagnosis.losses import assess, assess_usage_alone
from inspector.diagnosis.overlap import Overlap
from inspector.diagnosis.verdict import NO_LOSS, Difference, Loss, Outcome, Verdict
from inspector.logs.exchange import Gap
from inspector.logs.formats.litellm import CUT_MARK
from inspector.prompts.model import Prompt, Request
from inspector.tokens.claude_counter import ClaudeCounter
from inspector.tokens.passages import PassageStore

_START_ORDER = attrgetter("order", "number")
_UNSETTLED = 500  # a line may arrive this many requests late without a replay from the start


class Diagnoser:
    def __init__(self, store: PassageStore, prices: PriceList, counter: ClaudeCounter | None) -> None:
        self.verdicts: list[Verdict] = []
        self._store = store
        self._prices = prices
        self._replay = Replay(store, counter)
        self._indexes: dict[str, BaselineIndex] = {}
        self._latest_in_session: dict[tuple[str, str], Verdict] = {}

    def copy(self) -> "Diagnoser":
        twin = Diagnoser(self._store, self._prices, None)
        twin.verdicts = self.verdicts.copy()
        twin._replay = self._replay.copy()
        twin._indexes = {account: index.copy() for account, index in self._indexes.items()}
        twin._latest_in_session = self._latest_in_session.copy()
        return twin

    def diagnose(self, request: Request) -> None:
        reading = self._replay.step(request)
        prompt = reading.prompt
        if request.failed:
            verdict = self._verdict(reading, None, None, NO_LOSS, None)
        elif prompt is None:
            session = (request.account, request.session)
            baseline = self._latest_in_session.get(session) if request.session else None
            verdict = self._verdict(
                reading, baseline, None, assess_usage_alone(reading, baseline) if baseline else NO_LOSS, None
            )
            self._latest_in_session[session] = verdict
        else:
            index = self._indexes.get(request.account)
            if index is None:
                index = self._indexes[request.account] = BaselineIndex(self._store)
            found = index.find(prompt)
            verdict = (
                self._compared(reading, prompt, *found) if found else self._verdict(reading, None, None, NO_LOSS, None)
            )
            index.add(verdict, prompt)
        self.verdicts.append(verdict)

    def _compared(self, reading: Reading, prompt: Prompt, baseline: Verdict, overlap: Overlap) -> Verdict:
        loss, difference = assess(reading, baseline, overlap), None
        if Cause.CHANGED in loss.shares and baseline.reading.prompt:
            difference = first_difference(self._store, prompt, baseline.reading.prompt)
            if self._may_be_the_loggers_doing(reading, prompt, baseline, difference):
                lost = {Cause.UNEXPLAINED: sum(loss.shares.values())} if reading.measured else {}
                loss, difference = Loss(lost), None
        return self._verdict(reading, baseline, overlap, loss, difference)

    def _may_be_the_loggers_doing(
        self, reading: Reading, prompt: Prompt, baseline: Verdict, difference: Difference | None
    ) -> bool:
        if difference is None or Gap.CUT not in reading.request.gaps | baseline.request.gaps:
            return False
        if difference.field is None:
            return True
        text = self._store.read(prompt.blocks[difference.block].fields[difference.field].passage)
        return 0 <= text.find(CUT_MARK.encode()) <= (difference.byte or 0) + len("... (")

    def _verdict(
        self,
        reading: Reading,
        baseline: Verdict | None,
        overlap: Overlap | None,
        loss: Loss,
        difference: Difference | None,
    ) -> Verdict:
        request, tokens = reading.request, reading.tokens
        lost = sum(loss.shares.values())
        causes: tuple[Cause, ...] = ()
        if request.failed:
            outcome = Outcome.FAILED
        elif lost:
            outcome, causes = Outcome.PARTIAL if tokens.read else Outcome.MISS, tuple(loss.shares)
        elif tokens.read:
            outcome = Outcome.HIT
        else:
            outcome, causes = Outcome.MISS, (Cause.TOO_SHORT if _is_too_short(reading) else Cause.COLD,)
        continues = baseline is not None and not loss.another_agent and _continues(reading, baseline, overlap)
        rank = len(self.verdicts)
        conversation = baseline.conversation if baseline and continues else rank
        verdict = Verdict(
            request, reading, baseline, overlap, loss, outcome, causes, lost, difference, conversation, rank
        )
        if not request.failed and (rates := self._prices.rates(request, tokens.input)):
            verdict.rates, verdict.cost_usd = rates, rates.cost(tokens)
            verdict.lost_usd = rates.premium(tokens, lost) if lost else 0.0
            if request.stores_for:
                verdict.cost_usd += storage_cost(request, tokens.input) or 0
        return verdict


class GrowingDiagnosis:
    """Keeps up with a log whose lines arrive out of order, by replaying its latest stretch from a checkpoint."""

    def __init__(self, start_afresh: Callable[[], Diagnoser]) -> None:
        self._start_afresh = start_afresh
        self._settled = start_afresh()
        self._ordered: list[Request] = []

    @property
    def settled(self) -> int:
        return len(self._settled.verdicts)

    def update(
        self, requests: Sequence[Request], final: bool, on_step: Callable[[], None] | None = None
    ) -> list[Verdict]:
        """`requests` is the whole log so far. Returns its verdicts in order of start."""
        self._ordered += requests[len(self._ordered) :]
        self._ordered.sort(key=_START_ORDER)
        done = self._settled.verdicts
        if done and self._ordered[len(done) - 1] is not done[-1].request:
            self._settled = self._start_afresh()
        settle = len(self._ordered) - (0 if final else _UNSETTLED)
        for request in self._ordered[len(self._settled.verdicts) : max(settle, 0)]:
            self._settled.diagnose(request)
            if on_step:
                on_step()
        latest = self._settled if final else self._settled.copy()
        for request in self._ordered[len(latest.verdicts) :]:
            latest.diagnose(request)
        return latest.verdicts.copy()


def _is_too_short(reading: Reading) -> bool:
    prompt, rules = reading.prompt, reading.request.rules
    if reading.tokens.write or rules.scheme == "none":
        return False
    if prompt is not None and prompt.marks:
        return reading.cacheable_from > prompt.marks[-1].position
    return reading.tokens.input < rules.minimum


def _continues(reading: Reading, baseline: Verdict, overlap: Overlap | None) -> bool:
    """Whether the two are turns of one conversation, and do not merely share instructions."""
    prompt, earlier = reading.prompt, baseline.reading.prompt
    if prompt is None or earlier is None or overlap is None:
        return True
    if len(prompt.blocks) - prompt.system_end < 2 or all(block.role != "assistant" for block in prompt.blocks):
        return False
    shared = max(overlap.intact - prompt.ends[prompt.system_end], 0)
    shared += sum([held for index, held in overlap.held.items() if index >= prompt.system_end])
    history = earlier.ends[earlier.marks[-1].position if earlier.marks else -1] - earlier.ends[earlier.system_end]
    return shared > 0 and shared >= min(history, prompt.ends[-1] - prompt.ends[prompt.system_end]) / 3
