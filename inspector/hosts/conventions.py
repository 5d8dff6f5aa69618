"""Reads usage by another convention where a host's run of bills shows one. An estimate alone never does."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from inspector.caches.registry import has_a_cache
from inspector.hosts.lesson import Lesson
from inspector.logs.exchange import Usage
from inspector.prompts.circumstances import is_streamed
from inspector.prompts.model import Request

_LEAST_ROUNDING = 256  # tokens by which a read can fall short of the prompt that it repeats
_RECENT = 16  # bills

Bill = tuple[Request, Usage]
Rereading = Callable[[Sequence[Bill]], dict[int, Usage]]


def by_their_conventions(requests: Sequence[Request]) -> tuple[list[Request], list[Lesson]]:
    hosts: defaultdict[Hashable, list[Bill]] = defaultdict(list)
    for request in requests:
        if usage := request.reply.usage:
            hosts[request.account, request.rules.cache, request.endpoint.host].append((request, usage))
    reread: dict[int, Usage] = {}
    lessons = []
    for bills in hosts.values():
        rules = bills[0][0].rules
        if rules.silent_on_a_miss or not has_a_cache(rules):
            reread |= {
                request.number: usage.replace(reports_reads=True) for request, usage in bills if not usage.reports_reads
            }
        for rereading, finding in _REREADINGS.items():
            if found := {number: usage for number, usage in rereading(bills).items() if number not in reread}:
                reread |= found
                lessons.append(Lesson(rules.model, finding))
    return [
        request.replace(reply=request.reply.replace(usage=reread[request.number]))
        if request.number in reread
        else request
        for request in requests
    ], lessons


def _silence_is_zero(bills: Sequence[Bill]) -> dict[int, Usage]:
    """The host reports reads and never reports a zero. A proxy can be silent on streams alone, so those count apart."""
    silent = [bill for bill in bills if not bill[1].reports_reads]
    reporting = [bill for bill in bills if bill[1].reports_reads] if silent else []
    if not reporting or not all(usage.tokens.read or usage.tokens.write for _, usage in reporting):
        return {}
    kinds = {(is_streamed(request), usage.leaves_out_cache) for request, usage in reporting}
    return {
        request.number: usage.replace(reports_reads=True)
        for request, usage in silent
        if (is_streamed(request), usage.leaves_out_cache) in kinds
    }


def _writes_are_apart(bills: Sequence[Bill]) -> dict[int, Usage]:
    """Some bill's writes do not fit in its input. Then those that happen to fit are outside it too."""
    if not any(usage.tokens.input > usage.stated_input and not usage.leaves_out_cache for _, usage in bills):
        return {}
    return {
        request.number: usage.replace(tokens=usage.tokens.replace(input=usage.stated_input + usage.tokens.write))
        for request, usage in bills
        if usage.tokens.write and usage.tokens.input == usage.stated_input
    }


def _cache_is_inside(bills: Sequence[Bill]) -> dict[int, Usage]:
    """The cached tokens always fit in the stated input, and most reads repeat an earlier stated input."""
    return _inside(
        bills, lambda usage: usage.stated_input, lambda usage, earlier: earlier.stated_input - usage.tokens.read
    )


def _reads_are_inside(bills: Sequence[Bill]) -> dict[int, Usage]:
    """The reads always fit in the stated input, which rises and falls with them."""

    def drift(usage: Usage, earlier: Usage) -> float:
        more_read = usage.tokens.read - earlier.tokens.read
        moved = abs(more_read) > _LEAST_ROUNDING
        return abs(usage.stated_input - earlier.stated_input - more_read) if moved else math.inf

    return _inside(bills, lambda usage: usage.stated_input + usage.tokens.write, drift)


def _inside(
    bills: Sequence[Bill], input_of: Callable[[Usage], int], drift: Callable[[Usage, Usage], float]
) -> dict[int, Usage]:
    """A bill speaks for that input if its `drift` from some recent one is no more than rounding."""
    recent: deque[Usage] = deque(maxlen=_RECENT)
    inside = apart = 0
    for request, usage in bills:
        total, read, write = usage.tokens.input, usage.tokens.read, usage.tokens.write
        if not usage.leaves_out_cache or read + write > input_of(usage):
            return {}
        if request.prompt and abs(request.prompt.tokens - total) < abs(request.prompt.tokens - input_of(usage)):
            apart += 1
        elif read and recent:
            if any(0 <= drift(usage, earlier) <= max(request.rules.step, _LEAST_ROUNDING) for earlier in recent):
                inside += 1
            else:
                apart += 1
        recent.append(usage)
    if inside <= apart:
        return {}
    return {
        request.number: usage.replace(tokens=usage.tokens.replace(input=input_of(usage)), leaves_out_cache=False)
        for request, usage in bills
    }


_REREADINGS: dict[Rereading, str] = {
    _silence_is_zero: "its host leaves out the cached count when nothing was read",
    _writes_are_apart: "its input count leaves out the tokens that were written",
    _cache_is_inside: "its input count includes the cached tokens",
    _reads_are_inside: "its input count includes the tokens that were read",
}
