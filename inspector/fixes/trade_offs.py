"""What a coding agent's user would save by compacting sooner. It changes what the model knows, so it is no fault."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.search import LEAST_SAVING
from inspector.logs.exchange import Tokens
from inspector.rules.client_settings import settings_of
from inspector.rules.clients import Client

_WINDOWS = (100_000, 200_000, 400_000)  # tokens; some agents take no smaller one
_USUAL_SUMMARY = 10_000  # tokens, where the log has no compaction to go by
_LEAST_SHRINKING = 2  # a summary call is made only if it leaves a prompt this many times shorter

_Turns = Sequence[Verdict]


class TradeOff(NamedTuple):
    client: Client
    window: int | None  # None for compacting before each pause that outlasts the cache
    saves_usd: float
    compactions: int  # beyond those in the log
    summary_tokens: int


def trade_offs(diagnosis: Diagnosis, timeline: Sequence[Verdict]) -> Iterator[TradeOff]:
    by_client: defaultdict[Client, defaultdict[int, list[Verdict]]] = defaultdict(lambda: defaultdict(list))
    for verdict in timeline:
        if (family := diagnosis.family(verdict)) and family.client and verdict.rates:
            by_client[family.client][verdict.conversation].append(verdict)
    for client, by_number in by_client.items():
        cost = sum([verdict.cost_usd or 0 for own in by_number.values() for verdict in own])
        conversations = [own for own in by_number.values() if not own[0].request.is_a_subagents]
        summary = _summary_tokens(conversations)
        windows: list[int | None] = [*_WINDOWS] if settings_of(client).window else []
        if client.compact:
            windows.append(None)
        for window in windows:
            results = [_compacting(own, window, summary) for own in conversations]
            if (saving := sum([saved for saved, _ in results])) >= LEAST_SAVING * cost > 0:
                compactions = sum([count for _, count in results])
                yield TradeOff(client, window, saves_usd=saving, compactions=compactions, summary_tokens=summary)


def _summary_tokens(conversations: Sequence[_Turns]) -> int:
    """What a conversation holds beside its opening, just after a compaction."""
    sizes = [
        verdict.reading.tokens.input - own[0].reading.tokens.input
        for own in conversations
        for at, verdict in enumerate(own[1:])
        if Cause.COMPACTED in verdict.causes and verdict.reading.tokens.input < own[at].reading.tokens.input / 2
    ]
    return round(median(known)) if (known := [size for size in sizes if size > 0]) else _USUAL_SUMMARY


def _compacting(conversation: _Turns, window: int | None, summary: int) -> tuple[float, int]:
    """The saving, and the number of summary calls. Each call grows, hits and misses as it did."""
    opening = min([verdict.reading.tokens.input for verdict in conversation])
    saving, count, size, sent = 0.0, 0, 0, 0  # the last two are the previous call's input, here and in the log
    for verdict in conversation:
        tokens, rates = verdict.reading.tokens, verdict.rates
        assert rates is not None
        is_due = size >= window if window else Cause.EXPIRED in verdict.causes
        compacts = is_due and size >= _LEAST_SHRINKING * (opening + summary) and tokens.input >= sent
        if compacts:  # while the cache is still warm
            saving, count, size = saving - size * rates.read - summary * rates.output, count + 1, opening + summary
        size, sent = min(size + max(tokens.input - sent, 0), tokens.input), tokens.input
        unread = max(tokens.input - tokens.read, size - opening) if compacts else tokens.input - tokens.read
        # A miss reads no more than the opening that it read in the log.
        read = max(size - unread, min(tokens.read, opening, size))
        saving += rates.cost(tokens) - rates.cost(_with_its_fees(tokens, size, read))
    return saving, count


def _with_its_fees(tokens: Tokens, size: int, read: int) -> Tokens:
    share = (size - read) / max(tokens.input - tokens.read, 1)
    return Tokens(size, read, math.floor(tokens.write * share), math.floor(tokens.long_write * share))
