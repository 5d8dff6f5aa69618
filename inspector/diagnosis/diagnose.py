"""Replays a log, and gives each request a verdict."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from inspector.basics.display import family_name
from inspector.basics.setbacks import Setbacks
from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.costs.prices import PriceList, storage_cost
from inspector.costs.waiting import seconds_per_token
from inspector.diagnosis.baselines import Baselines
from inspector.diagnosis.blame import blame, read_through
from inspector.diagnosis.habits.registry import habits
from inspector.diagnosis.shares import new_shares
from inspector.diagnosis.usage_alone import UsageAlone
from inspector.diagnosis.verdict import Blocker, Outcome, Verdict
from inspector.families.family import Family, find_families
from inspector.hosts.learning import learn
from inspector.hosts.lesson import Lesson
from inspector.logs.exchange import Doubt, Gap
from inspector.prompts.model import Prompt, Request
from inspector.text.indexing import GrowingLog, Indexer
from inspector.tokens.close_counter import CloseCounter
from inspector.tokens.passages import PassageStore

_ORDER = {cause: place for place, cause in enumerate(Cause)}

Judgement = tuple[Reading | None, list[Blocker] | None]  # the baseline, and the blockers unless it cannot be judged


@dataclass(frozen=True, eq=False)
class Diagnosis:
    store: PassageStore
    verdicts: Sequence[Verdict]  # in log order
    timeline: Sequence[Verdict]  # in order of start
    families: Sequence[Family]
    lessons: Sequence[Lesson]
    cleared: frozenset[str]  # the paths of the fields and headers that change on hits too
    setbacks: Setbacks  # of all that is worked out from it, too

    @cached_property
    def last_start(self) -> float | None:
        return max((verdict.request.start for verdict in self.timeline if verdict.request.start), default=None)

    @cached_property
    def seconds_per_token(self) -> dict[str, float]:
        """The time that an unread token adds, for each model whose times in the log show it."""
        return seconds_per_token([verdict.reading for verdict in self.timeline])

    @cached_property
    def failed_prompts(self) -> dict[tuple[int, ...], Prompt]:
        """The prompts of the failed requests, by their digests."""
        failed = [verdict.reading.prompt for verdict in reversed(self.timeline) if verdict.request.failed]
        return {prompt.digests: prompt for prompt in failed if prompt}

    @cached_property
    def _models_that_read(self) -> set[str]:
        return {verdict.request.rules.model for verdict in self.timeline if verdict.reading.tokens.read}

    @cached_property
    def _members(self) -> list[list[Verdict]]:
        return [[self.verdicts[call.request.number - 1] for call in family.calls] for family in self.families]

    def members(self, family: Family) -> Sequence[Verdict]:
        """The verdicts of a family's requests, in order of start."""
        return self._members[family.number - 1]

    def seconds_for(self, tokens: Iterable[tuple[Request, int]]) -> float | None:
        """How long these requests take to compute so many tokens each. None if no model of theirs has known times."""
        paces = self.seconds_per_token
        known = [count * paces[one.rules.model] for one, count in tokens if one.rules.model in paces] if paces else []
        return sum(known) if known else None

    def was_ever_read(self, verdict: Verdict) -> bool:
        """Whether any request to its model read anything."""
        return verdict.request.rules.model in self._models_that_read

    def __getitem__(self, number: int) -> Verdict:
        return self.verdicts[number - 1]

    def baseline(self, verdict: Verdict) -> Verdict | None:
        return None if verdict.baseline is None else self[verdict.baseline]

    def family(self, verdict: Verdict) -> Family | None:
        return None if verdict.family is None else self.families[verdict.family - 1]


def diagnose(
    store: PassageStore,
    requests: Sequence[Request],
    prices: PriceList,
    counter: CloseCounter | None = None,
    on_step: Callable[[], None] | None = None,
    setbacks: Setbacks | None = None,
    growing: GrowingLog | None = None,
) -> Diagnosis:
    """`growing` keeps work for the next diagnosis of the same log."""
    setbacks = setbacks or Setbacks()
    learnt = learn(store, requests, setbacks, counter, on_step)
    readings = {reading.call.request.number: reading for reading in learnt.readings}
    served = [reading.call for reading in readings.values() if not reading.call.request.failed]
    prompts = [(call.request.number, call.prompt) for call in served if call.request.prompt]
    index = growing.index_of(prompts) if growing else Indexer(store).add(prompts)
    new, families = new_shares(index, learnt.readings), find_families(index, served)
    turns = {number: turn for family in families for number, turn in family.turns.items()}
    conversations: dict[int, int] = {}
    for number in readings:
        conversations[number] = conversations[turns[number].previous] if number in turns else number
    explained = habits(learnt.readings, turns, conversations, setbacks)
    ranks = {number: rank for rank, number in enumerate(readings)}
    verdicts = {
        number: _verdict(
            readings[number],
            ranks[number],
            family=family,
            conversation=conversations[number],
            judgement=judgement,
            new_shares=new,
            prices=prices,
        )
        for family in families
        for number, judgement in _as_far_as_judged(family, readings, explained, setbacks).items()
    }
    for number in readings.keys() - verdicts.keys():
        failed = readings[number]
        verdicts[number] = Verdict(
            number, failed.request, reading=failed, rank=ranks[number], outcome=Outcome.FAILED, conversation=number
        )
    timeline = [verdicts[number] for number in readings]
    in_log_order = [verdicts[number] for number in range(1, len(requests) + 1)]
    return Diagnosis(
        store=store,
        verdicts=in_log_order,
        timeline=timeline,
        families=families,
        lessons=learnt.lessons,
        cleared=learnt.cleared,
        setbacks=setbacks,
    )


def _as_far_as_judged(
    family: Family, readings: Mapping[int, Reading], explained: Mapping[int, Blocker], setbacks: Setbacks
) -> dict[int, Judgement]:
    judgements: dict[int, Judgement] = {call.request.number: (None, None) for call in family.calls}
    with setbacks.around(f"the causes in family {family_name(family.number)}"):
        judgements.update(_judgements(family, readings, explained))
    return judgements


def _judgements(
    family: Family, readings: Mapping[int, Reading], explained: Mapping[int, Blocker]
) -> Iterator[tuple[int, Judgement]]:
    own = [readings[call.request.number] for call in family.calls]
    usage_alone = None if family.calls[0].request.prompt else UsageAlone(family, readings)
    # Each stage runs over all requests before the next begins, which is quicker than one request at a time.
    baselines = [None] * len(own) if usage_alone else list(map(Baselines(family, readings).find, own))
    pairs = [(reading, baseline) for reading, baseline in zip(own, baselines, strict=True) if baseline]
    harmless = {site for pair in pairs if pair[1].comparison.differences for site in read_through(family, *pair)}
    for call, reading, baseline in zip(family.calls, own, baselines, strict=True):
        number = call.request.number
        turn = family.turns.get(number)
        blockers: list[Blocker] | None = [] if _can_be_judged(reading) else None
        if usage_alone:
            earlier = readings[turn.previous] if turn else None
            if earlier and blockers is not None and call.scheme.can_lose:
                blockers = usage_alone.blockers(reading, earlier)
        elif baseline:
            earlier = baseline.reading
            if blockers is not None and call.scheme.can_lose:
                blockers = blame(family, reading, baseline, habit=explained.get(number), harmless=harmless)
                if blockers and _may_be_the_loggers_doing(family.store, reading, earlier, blockers):
                    blockers = [Blocker(Cause.UNEXPLAINED, tokens=sum([blocker.tokens for blocker in blockers]))]
                # Only a bill can contradict the rules.
                if blockers and not reading.measured and any(item.cause == Cause.UNEXPLAINED for item in blockers):
                    blockers = None
        else:
            earlier = readings[source.user] if (source := reading.source) else None
        was_compacted = (turn is not None and turn.compacted) or call.request.reply.cleared_history
        if was_compacted and blockers is not None and all(blocker.cause != Cause.COMPACTED for blocker in blockers):
            blockers.append(Blocker(Cause.COMPACTED))
        yield number, (earlier, blockers)


def _can_be_judged(reading: Reading) -> bool:
    request, usage = reading.call.request, reading.call.request.reply.usage
    if request.prompt is None:
        return bool(request.session) and reading.measured
    if not reading.call.scheme.can_lose:
        return True
    if Gap.TEMPLATE in request.gaps:
        return False
    # Later passes read what the first one wrote, which hides what the first one read.
    hidden = reading.doubt == Doubt.PASSES and usage and usage.tokens.read and not usage.first_pass
    return reading.call.complete and not hidden and reading.doubt != Doubt.IMPOSSIBLE


def _may_be_the_loggers_doing(store: PassageStore, reading: Reading, earlier: Reading, blockers: list[Blocker]) -> bool:
    """Whether a difference lies where the logger cut a long text short."""
    if Gap.CUT not in reading.request.gaps | earlier.request.gaps:
        return False
    for difference in [blocker.difference for blocker in blockers if blocker.difference][:1]:
        for block in reading.call.prompt.blocks[difference.blocks.start : difference.blocks.stop][:1]:
            text = b"".join(store.read(field.passage) for field in block.fields)
            return (reading.request.cut_mark or earlier.request.cut_mark).encode() in text[
                : difference.text[1] if difference.text else None
            ]
        return True
    return False


def _verdict(
    reading: Reading,
    rank: int,
    family: Family,
    conversation: int,
    judgement: Judgement,
    new_shares: Mapping[int, float],
    prices: PriceList,
) -> Verdict:
    request, tokens = reading.call.request, reading.tokens
    earlier, blockers = judgement
    lost, causes = 0, set()
    for blocker in blockers or ():
        lost += blocker.tokens
        causes.add(blocker.cause)
    if not lost and not tokens.read:
        causes.add(_why_nothing_was_read(reading))
    outcome = Outcome.MISS if not tokens.read else Outcome.PARTIAL if lost else Outcome.HIT
    now, then = request.start, earlier.call.request.start if earlier else None
    cost = lost_usd = uncached = None
    first_pass = request.reply.usage.first_pass if reading.doubt and request.reply.usage else None
    if rates := prices.rates(request, (first_pass or tokens).input):
        cost, uncached, lost_usd = (
            rates.cost(tokens),
            rates.input * tokens.input,
            rates.premium(tokens, lost) if lost else 0.0,
        )
        if request.stores_for:  # without caching, this call would not be made
            cost, uncached = cost + storage_cost(request, tokens.input, request.stores_for), 0
        if request.other_passes:
            more, more_uncached = prices.other_passes(request)
            cost, uncached = cost + more, uncached + more_uncached
    return Verdict(
        number=request.number,
        request=request,
        reading=reading,
        rank=rank,
        outcome=outcome,
        causes=tuple(sorted(causes, key=_ORDER.__getitem__) if len(causes) > 1 else causes),
        blockers=tuple(blockers or ()),
        lost_tokens=lost,
        family=family.number,
        conversation=conversation,
        baseline=earlier.call.request.number if earlier else None,
        gap=None if now is None or then is None else now - then,
        unjudged=blockers is None,
        rates=rates,
        cost_usd=cost,
        lost_usd=lost_usd,
        uncached_usd=uncached,
        new_tokens=_new_tokens(reading, earlier, blockers, lost, share=new_shares.get(request.number)),
    )


def _new_tokens(
    reading: Reading, earlier: Reading | None, blockers: list[Blocker] | None, lost: int, share: float | None
) -> int:
    """What is lost is not new, although its model may not have seen it. Without a prompt, only growth is new."""
    tokens = reading.tokens
    unread = max(tokens.input - tokens.read, 0)
    if share is not None:
        return min(round(share * unread), unread - lost)
    if earlier is None or blockers is None or any(blocker.cause == Cause.COMPACTED for blocker in blockers):
        return unread - lost
    return min(max(tokens.input - earlier.tokens.input, 0), unread - lost)


def _why_nothing_was_read(reading: Reading) -> Cause:
    """The cause to give for a request that read nothing, but lost nothing either."""
    call = reading.call
    if call.is_disabled or not (call.scheme.can_lose or call.marks):
        return Cause.DISABLED
    return Cause.TOO_SHORT if _is_too_short(reading) else Cause.COLD


def _is_too_short(reading: Reading) -> bool:
    call = reading.call
    if reading.tokens.write or not call.scheme.can_lose:
        return False
    if call.request.prompt and call.marks and call.complete:
        return call.prompt.ends[call.marks[-1].position] < reading.use.least
    return (call.complete or reading.measured) and reading.tokens.input < call.request.rules.minimum
