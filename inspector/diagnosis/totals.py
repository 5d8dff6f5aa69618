"""Sums over a log. A failed request is outside every total."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.diagnosis.verdict import Verdict

AGREEMENT = 0.05  # of the input: how close a predicted read must be to the billed one
NEAR_THE_CEILING = 0.05  # of the input: rounding and stock phrases alone leave a healthy log this far under it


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
    new_tokens: int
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
    def repeated_tokens(self) -> int:
        return self.input_tokens - self.read_tokens - self.lost_tokens - self.new_tokens

    @property
    def ceiling(self) -> float:
        """The hit rate if all but the new tokens had been read."""
        return 1 - self.new_tokens / self.input_tokens if self.input_tokens else 0.0

    @property
    def has_much_repeated(self) -> bool:
        return self.repeated_tokens > NEAR_THE_CEILING * self.input_tokens

    @property
    def span(self) -> float:
        return (self.last_start or 0) - (self.first_start or 0)

    @property
    def about(self) -> str:
        """The sign for figures that rest on a prediction."""
        return "~" if self.predicted else ""


def add_up(verdicts: Sequence[Verdict]) -> Totals:
    served = unjudged = predicted = refused = priced = checked = matched = total = read = write = lost = new = 0
    cost = uncached = lost_usd = 0.0
    starts = []
    for verdict in verdicts:
        request, reading = verdict.request, verdict.reading
        if request.failed:
            if request.stores_for:
                refused += 1
            continue
        served += 1
        if verdict.unjudged:
            unjudged += 1
        if verdict.is_predicted:
            predicted += 1
        tokens = reading.tokens
        total += tokens.input
        read += tokens.read
        write += tokens.write
        lost += verdict.lost_tokens
        new += verdict.new_tokens
        if verdict.rates:
            priced += 1
            cost += verdict.cost_usd or 0
            uncached += verdict.uncached_usd or 0
            lost_usd += verdict.lost_usd or 0
        if reading.measured and request.prompt:
            checked += 1
            if prediction_matched(verdict):
                matched += 1
        if request.start is not None:
            starts.append(request.start)
    return Totals(
        requests=served,
        failed=len(verdicts) - served,
        refused_caches=refused,
        unjudged=unjudged,
        predicted=predicted,
        input_tokens=total,
        read_tokens=read,
        write_tokens=write,
        lost_tokens=lost,
        new_tokens=new,
        cost_usd=cost if priced else None,
        uncached_usd=uncached if priced else None,
        lost_usd=lost_usd if priced else None,
        checked=checked,
        matched=matched,
        first_start=min(starts, default=None),
        last_start=max(starts, default=None),
    )


def prediction_matched(verdict: Verdict) -> bool:
    predicted, billed = verdict.reading.predicted, verdict.reading.tokens
    return abs(predicted.read / max(predicted.input, 1) - billed.read / billed.input) <= AGREEMENT
