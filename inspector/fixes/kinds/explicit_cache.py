"""An explicit cache is used where the implicit one does not serve, and left where it keeps that from serving."""

from collections.abc import Iterator, Sequence

from inspector.basics.display import duration
from inspector.caches.entries import Cause
from inspector.caches.reading import Reading
from inspector.caches.registry import scheme_of
from inspector.caches.scheme import Call
from inspector.costs.prices import storage_cost
from inspector.diagnosis.patterns import Pattern, PatternKey
from inspector.diagnosis.verdict import EXPLICIT_CACHE, Site, Spot
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import UNLIMITED, Advice, Fix, Stage
from inspector.prompts.quoting import Quoting

_SPARE_SECONDS = 300
_FIELDS = ("cachedContent", "cached_content")
_IN_THE_CACHE = ("systemInstruction", "system_instruction", "tools", "toolConfig", "tool_config")
_NOT_IN_THE_CACHE = ("contents", "generationConfig", "generation_config", "safetySettings", "safety_settings")
_LEAST_MISSES = 3  # fewer are the usual luck of a best-effort cache


def to_leave(case: Case, patterns: Sequence[Pattern] = ()) -> Fix | None:
    is_in_a_conversation = any(one.continues and _uses_one(one.reading.call) for one in case.verdicts)
    return LeaveExplicitCache(case, patterns) if is_in_a_conversation else None


def to_use(case: Case, patterns: Sequence[Pattern] = ()) -> Fix | None:
    """The fix that creates an explicit cache, if all requests open alike and most were billed for no read."""
    first = case.verdicts[0].reading
    prompt, rules = first.call.prompt, first.request.rules
    if not first.request.spelling.has_explicit_caches or rules.storage_price is None:
        return None
    head = prompt.digests[: prompt.system_end]
    if not all(_is_plain(call) and call.prompt.digests[: len(head)] == head for call in case.calls):
        return None
    misses = sum([one.reading.measured and not one.reading.tokens.read for one in case.verdicts[1:]])
    if misses < max(_LEAST_MISSES, len(case.calls) / 2) or first.tokens_at(prompt.ends[len(head)]) < rules.minimum:
        return None
    return UseExplicitCache(case, patterns)


def propose(case: Case) -> Iterator[Fix]:
    for make, cause, spot in ((to_leave, Cause.DISABLED, Spot.STORAGE), (to_use, Cause.UNEXPLAINED, Spot.ANYWHERE)):
        if (patterns := case.open_patterns((cause,), (spot,))) and (fix := make(case, patterns)):
            yield fix
    yield from _shorter_storage(case)


def _uses_one(call: Call) -> bool:
    return call.request.continues is not None and not call.request.continues_a_history


def _is_plain(call: Call) -> bool:
    return call.request.continues is None and not call.request.stores_for and call.request.start is not None


class LeaveExplicitCache(Fix):
    name = "implicit_cache"
    stage = Stage.SETTINGS
    has_fees = True

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        super().__init__(case, patterns)
        self.choice = EXPLICIT_CACHE
        users = [one for one in case.verdicts if _uses_one(one.reading.call)]
        self.reads = {one.number: UNLIMITED for one in users}
        self._creators = {source.writer for one in users if (source := one.reading.source)}

    def edit(self, call: Call) -> Call:
        if not _uses_one(call):
            return call
        request, scheme = call.request.replace(continues=None), scheme_of(call.request.rules)
        call = call.replace(request=request, scheme=scheme, marks=scheme.breakpoints(request, call.prompt))
        return edits.assign_all(call, dict.fromkeys(_FIELDS))

    def needless(self, calls: Sequence[Call]) -> set[int]:
        return self._creators

    def fees(self, readings: Sequence[Reading]) -> float:
        return -sum([self.case.diagnosis[number].cost_usd or 0 for number in self._creators])

    def advice(self, quoting: Quoting) -> Advice:
        change = (
            f"Leave out {quoting.name(_FIELDS[0])}, and send what the explicit cache holds with each request. The "
            "implicit cache then follows the history as it grows. It is best effort, and the saving assumes hits."
        )
        return Advice("leave the explicit cache", _FIELDS[0], change)


class UseExplicitCache(Fix):
    name = "explicit_cache"
    stage = Stage.LIFETIME
    has_fees = True

    def __init__(self, case: Case, patterns: Sequence[Pattern]) -> None:
        super().__init__(case, patterns)
        self._first, self._name = case.verdicts[0].reading, f"cachedContents/family-{case.family.number}"
        self._end = self._first.call.prompt.ends[self._first.call.prompt.system_end]
        self.reads = {call.request.number: (self._end, self._end) for call in case.calls}
        self._seconds = round((case.calls[-1].request.start or 0) - (self._first.request.start or 0) + _SPARE_SECONDS)

    def edit(self, call: Call) -> Call:
        return edits.assign_all(call, {_FIELDS[0]: self._name} | dict.fromkeys(_IN_THE_CACHE))

    def fees(self, readings: Sequence[Reading]) -> float:
        request, tokens = self._first.request, round(self._first.tokens_at(self._end))
        return tokens * self.case.rates[request.number].input + storage_cost(request, tokens, self._seconds)

    def added(self, readings: Sequence[Reading]) -> Iterator[Call]:
        request = self._first.request
        reply = request.reply.replace(id=self._name)
        call = self._first.call.replace(request=request.replace(stores_for=self._seconds, reply=reply))
        place, fields = request.endpoint, dict[str, object].fromkeys(_NOT_IN_THE_CACHE)
        base = place.path.partition("/publishers/")[0].partition("/models/")[0]
        fields |= {"model": f"models/{request.rules.logged_model}", "ttl": f"{self._seconds}s"}
        fields |= {"url": f"https://{place.host}{base}/cachedContents"} if place.host else {}
        yield edits.schedule(edits.assign_all(call, fields), (request.start or 0) - 1)

    def advice(self, quoting: Quoting) -> Advice:
        change = (
            "The implicit cache is best effort, and does not serve these requests. Create an explicit cache of the "
            f"tools and the system instruction, for {duration(self._seconds)}, and name it in "
            f"{quoting.name(_FIELDS[0])}. The saving is net of its storage."
        )
        return Advice("use an explicit cache", _FIELDS[0], change)


def _shorter_storage(case: Case) -> Iterator[Fix]:
    creators = {call.request.number: call.request for call in case.calls if call.request.stores_for}
    if not creators or not case.is_priced:
        return
    last_uses = {
        source.writer: verdict.request.start
        for verdict in case.diagnosis.timeline
        if (source := verdict.reading.source) and source.writer in creators
    }
    used, idle = {}, {}
    for number, request in creators.items():
        if request.start is not None and (last_use := last_uses.get(number, request.start)) is not None:
            # Only the time that the log shows to be idle counts.
            end = min(request.start + (request.stores_for or 0), case.diagnosis.last_start or 0)
            if end > last_use + _SPARE_SECONDS:
                used[number], idle[number] = last_use - request.start, end - last_use - _SPARE_SECONDS
    if idle:
        key = PatternKey(case.family.number, Cause.NEVER_READ, Site(Spot.STORAGE))
        example = max(idle, key=idle.__getitem__)
        pattern = Pattern(key, tuple(idle), example, lost_tokens=0, lost_usd=None)
        yield ShorterStorage(case, pattern, idle, used[example])


class ShorterStorage(Fix):
    """An explicit cache is stored only for about as long as it is used."""

    name = "shorter_ttl"
    stage = Stage.LIFETIME
    has_fees = True

    def __init__(self, case: Case, pattern: Pattern, idle_seconds: dict[int, float], used_for: float) -> None:
        super().__init__(case, [pattern])
        self.choice = EXPLICIT_CACHE
        self._idle_seconds, self._needed = idle_seconds, round(used_for + _SPARE_SECONDS)

    def edit(self, call: Call) -> Call:
        shorter = {"ttl": f"{self._needed}s", "expireTime": None}
        return edits.assign_all(call, shorter) if call.request.number in self._idle_seconds else call

    def fees(self, readings: Sequence[Reading]) -> float:
        return -sum(
            storage_cost(reading.request, reading.tokens.input, self._idle_seconds.get(reading.request.number, 0))
            for reading in readings
        )

    def advice(self, quoting: Quoting) -> Advice:
        change = (
            f"Create the cache with a {quoting.name('ttl')} of about {duration(self._needed)}, and extend it while it "
            "is in use. Deleting it early is not known to stop the charge."
        )
        return Advice("store the cache for less time", "ttl", change)
