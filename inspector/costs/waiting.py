"""How much longer a response takes to begin for each token that is not read from the cache."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

from inspector.caches.reading import Reading
from inspector.prompts.circumstances import is_streamed

_BEYOND_CHANCE = 2.33  # standard deviations, which chance gives once in a hundred logs


class _Wait(NamedTuple):
    tokens: int  # that had to be computed
    seconds: float


def seconds_per_token(readings: Iterable[Reading]) -> dict[str, float]:
    """The time that an unread token adds, by model. A model whose times show nothing is left out."""
    timed: defaultdict[str, list[_Wait]] = defaultdict(list)
    observed: defaultdict[str, list[_Wait]] = defaultdict(list)
    for reading in readings:
        request, tokens = reading.call.request, reading.tokens.input - reading.tokens.read
        if not reading.measured:
            continue
        if request.reply.prefill_seconds:
            timed[request.rules.model].append(_Wait(tokens, request.reply.prefill_seconds))
        # Without a stream, the first byte comes only once the whole answer has been written.
        elif request.first_byte and request.start and is_streamed(request):
            observed[request.rules.model].append(_Wait(tokens, request.first_byte - request.start))
    fitted = {model: slope for model, waits in observed.items() if (slope := _slope(waits))}
    return fitted | {model: _slope(waits) or _pace(waits) for model, waits in timed.items()}


def _pace(waits: Sequence[_Wait]) -> float:
    """Where no hits show the time that every call takes, that counts as the tokens' too."""
    return sum([one.seconds for one in waits]) / max(sum([one.tokens for one in waits]), 1)


def _slope(waits: Sequence[_Wait]) -> float | None:
    """From the calls that computed little to those that computed much. Medians keep a few slow retries out of it."""
    middle = fmean([one.tokens for one in waits])
    small, large = [one for one in waits if one.tokens <= middle], [one for one in waits if one.tokens > middle]
    if not large or not _are_slower(large, small):
        return None
    more_seconds = median([one.seconds for one in large]) - median([one.seconds for one in small])
    return max(more_seconds, 0) / (median([one.tokens for one in large]) - median([one.tokens for one in small]))


def _are_slower(waits: Sequence[_Wait], others: Sequence[_Wait]) -> bool:
    """Whether these waits are longer than the others beyond chance, by the Mann-Whitney test."""
    theirs, pairs = sorted([one.seconds for one in others]), len(waits) * len(others)
    slower = sum([bisect_left(theirs, one.seconds) + bisect_right(theirs, one.seconds) for one in waits]) / 2
    return slower - pairs / 2 >= _BEYOND_CHANCE * math.sqrt(pairs * (len(waits) + len(others) + 1) / 12)
