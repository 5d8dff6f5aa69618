"""Sums over a log. A failed request is outside every total."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.diagnosis.verdict import Verdict

AGREEMENT = 0.05  # of the input: how close a predicted read must be to the billed one


@dataclass(frozen=True, slots=True)
class Totals:
    requests: int
    failed: int
    refused_caches: int  # failed calls that were to create an explicit cache
    unjudged: int
    predicted: int  # requests without billed usage
    input_tokens: int
    read_tokens: int
    write_tokens: int
    lost_tokens: int
    cost_usd: float | None
    uncached_usd: float | None
    lost_usd: float | None
    checked: int  # requests with both a prompt and a bill
    matched: int
    first_start: float | None
    last_start: float | None

    @property
    def hit_rate(self) -> float:
        return self.read_tokens / self.input_tokens if self.input_tokens else 0.0

    @property
    def span(self) -> float:
        return (self.last_start or 0) - (self.first_start or 0)

    @property
    def about(self) -> str:
        """The sign for figures that rest on a prediction."""
        return "~" if self.predicted else ""


def add_up(verdicts: Sequence[Verdict]) -> Totals:
    served = [verdict for verdict in verdicts if not verdict.request.failed]
    tokens = [verdict.reading.tokens for verdict in served]
    priced = [verdict for verdict in served if verdict.rates]
    checked = [verdict for verdict in served if verdict.reading.measured and verdict.request.prompt]
    starts = [verdict.request.start for verdict in served if verdict.request.start is not None]

    def dollars(amounts: list[float]) -> float | None:
        return sum(amounts) if priced else None

    return Totals(
        requests=len(served),
        failed=len(verdicts) - len(served),
        refused_caches=sum([verdict.request.failed and bool(verdict.request.stores_for) for verdict in verdicts]),
        unjudged=sum([verdict.unjudged for verdict in served]),
        predicted=sum([verdict.is_predicted for verdict in served]),
        input_tokens=sum([item.input for item in tokens]),
        read_tokens=sum([item.read for item in tokens]),
        write_tokens=sum([item.write for item in tokens]),
        lost_tokens=sum([verdict.lost_tokens for verdict in served]),
        cost_usd=dollars([verdict.cost_usd or 0.0 for verdict in priced]),
        uncached_usd=dollars([verdict.uncached_usd or 0.0 for verdict in priced]),
        lost_usd=dollars([verdict.lost_usd or 0.0 for verdict in priced]),
        checked=len(checked),
        matched=sum(map(prediction_matched, checked)),
        first_start=min(starts, default=None),
        last_start=max(starts, default=None),
    )


def prediction_matched(verdict: Verdict) -> bool:
    predicted, billed = verdict.reading.predicted, verdict.reading.tokens
    return abs(predicted.read / max(predicted.input, 1) - billed.read / billed.input) <= AGREEMENT
