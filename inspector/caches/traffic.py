"""Turns a log's requests into the calls that reached the cache, in order of start."""

import math
from array import array
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

from inspector.caches.entries import Mark
from inspector.caches.file_order import oldest_first
from inspector.caches.registry import scheme_for
from inspector.caches.scheme import Call
from inspector.caches.stored import StoredContent
from inspector.logs.exchange import Gap, Tokens
from inspector.prompts.model import Asked, Block, Prompt, Request, Settings, running_tokens
from inspector.tokens.passages import PassageStore

_QUICKEST_ANSWER = 0.2  # seconds; no hosted model begins to answer a prompt that is worth caching any sooner
_NO_SETTINGS = Settings({}, (0, 0, 0))


def as_sent(store: PassageStore, requests: Sequence[Request]) -> list[Call]:
    stored, calls = StoredContent(store), []
    sessions: dict[tuple[str, str], Call] = {}
    named = {request.continues.id for request in requests if request.continues}
    ordered = in_order_of_start(requests)
    quickest = _QUICKEST_ANSWER if _times_are_real(ordered) else -math.inf
    for request in ordered:
        prompt, complete = request.prompt, True
        if prompt is None:
            call = _from_usage(request, sessions.get((request.account, request.session)))
            if request.session and not request.failed:
                sessions[request.account, request.session] = call
            calls.append(call)
            continue
        if request.continues:
            prompt, complete = stored.rebuild(request, prompt, request.continues)
        if named and not request.failed:
            stored.keep(request, prompt, complete)
        scheme = scheme_for(request)
        if request.has_no_cache:
            calls.append(
                Call(request, prompt, marks=(), scheme=scheme, ready=_readiness(request, quickest), complete=complete)
            )
            continue
        call = Call(
            request,
            prompt,
            marks=scheme.breakpoints(request, prompt),
            scheme=scheme,
            ready=_readiness(request, quickest),
            complete=complete,
        )
        calls.append(scheme.with_unlogged_marks(call) if Gap.MARKERS in request.gaps else call)
    return calls


def in_order_of_start(requests: Sequence[Request]) -> list[Request]:
    """A request with no time stands behind the one before it in its file and account, or else before the next."""
    if None not in [request.start for request in requests]:
        return sorted(requests, key=attrgetter("start"))
    requests = oldest_first(requests)
    places: dict[int, float] = {}
    for run, default in ((requests, None), (reversed(requests), math.inf)):
        neighbours: dict[tuple[str, str], float] = {}
        for request in run:
            if request.start is not None:
                places[request.number] = neighbours[request.file, request.account] = request.start
            elif (place := neighbours.get((request.file, request.account), default)) is not None:
                places.setdefault(request.number, place)
    latest = -math.inf
    for request in requests:  # a file with no time at all follows the line before it
        if places[request.number] == math.inf:
            places[request.number] = latest
        latest = places[request.number]
    return sorted(requests, key=lambda request: places[request.number])


def _readiness(request: Request, quickest: float) -> float:
    """When what a request writes can first be read.

    Without the time of the first byte, only calls that start almost together can be shown to race.
    """
    if request.first_byte is not None:
        return request.first_byte
    if request.start is None:
        return -math.inf
    return min(request.start + quickest, request.end or math.inf)


def _times_are_real(requests: Sequence[Request]) -> bool:
    """A test or a batch job can stamp its calls as it writes them down. Then a turn follows the last in no time."""
    if not any(request.start and request.start % 1 for request in requests):  # whole seconds show nothing that fine
        return False
    for earlier, later in pairwise(requests):
        old, new = earlier.prompt, later.prompt
        if old and new and 0 <= (later.start or 0) - (earlier.start or 0) < _QUICKEST_ANSWER and later.start:
            history = old.digests[old.system_end :]
            if (
                len(history) < len(new.blocks) - new.system_end
                and new.digests[new.system_end :][: len(history)] == history
            ):
                return False
    return True


def _from_usage(request: Request, previous: Call | None) -> Call:
    """A stand-in call for a log without prompts.

    It has two blocks: what the session's previous call cached, and what this one adds.
    """
    rules, scheme = request.rules, scheme_for(request)
    tokens = request.reply.usage.tokens if request.reply.usage else Tokens(1)
    cached = scheme.left_in_the_cache(tokens)
    held, held_key, ttl = 0, hash((request.number, 0)), rules.ttl()
    if previous and previous.marks:
        ttl = previous.marks[-1].ttl  # a call that only reads shows no TTL
        if previous.prompt.ends[-1] <= cached and previous.request.rules.cache == rules.cache:
            held, held_key = previous.prompt.ends[-1], previous.prompt.keys[-1]
    if tokens.write:
        ttl = rules.ttls[-1] if tokens.long_write == tokens.write else rules.ttl()
    keys = [0, held_key]
    if cached > held:
        keys.append(hash((request.number, 1)))
    sizes = [held, cached - held][: len(keys) - 1]
    blocks = tuple(
        Block(key, "user", "text", (), size, ends_message=True) for key, size in zip(keys[1:], sizes, strict=True)
    )
    prompt = Prompt(
        blocks=blocks,
        digests=tuple(keys[1:]),
        ends=running_tokens(blocks),
        tokens=tokens.input,
        tools_end=0,
        system_end=0,
        asked=Asked(),
        settings=_NO_SETTINGS,
        parts=(),
        messages_key="",
    )
    prompt.known_keys = array("q", keys)
    marks = (Mark(len(blocks), ttl, automatic=True),) if cached else ()
    return Call(request, prompt, marks, scheme, ready=-math.inf, inferred_marks=True)
