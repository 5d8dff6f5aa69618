"""Input prices at a request's date, from genai-prices or from the user's rules."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from inspector.caches.registry import scheme_of
from inspector.costs.schedules import Schedule, TieredPrice, prices_at, schedule_for
from inspector.logs.exchange import Tokens
from inspector.prompts.model import Request
from inspector.rules.book import UNKNOWN_PROVIDER
from inspector.rules.model import Rules

_PRICE_LISTS = {
    "bedrock": "aws",
    "vertex": "google",
    "gemini": "google",
    "xai": "x-ai",
    "moonshot": "moonshotai",
}
_PRICES_HOLD_FOR_SECONDS = 1800  # peak hours begin and end on the half hour
_BATCH_DISCOUNT = 0.5
_BATCH_DISCOUNTERS = ("anthropic", "openai", "azure", "gemini", "vertex", "bedrock")


@dataclass(frozen=True, slots=True)
class Rates:
    """Dollars for one token."""

    input: float
    read: float
    write: float
    long_write: float

    def cost(self, tokens: Tokens) -> float:
        total, read, write, long_write = tokens
        plain = total - read - write
        return plain * self.input + read * self.read + (write - long_write) * self.write + long_write * self.long_write

    def premium(self, tokens: Tokens, lost: int) -> float:
        """What `lost` tokens cost above the read rate. They follow the read, where long writes come first."""
        long_write = min(lost, tokens.long_write)
        write = min(lost, tokens.write)
        return max(self.cost(Tokens(lost, 0, write, long_write)) - lost * self.read, 0)


Tiers = tuple[tuple[int, Rates], ...]  # the rates for inputs above each size, largest first


class PriceList:
    def __init__(self) -> None:
        self._today = time.time()
        self._schedules: dict[Rules, Schedule] = {}
        self._tiers: dict[tuple[Rules, float, bool, str, str], Tiers] = {}

    def rates(self, request: Request, input_tokens: int) -> Rates | None:
        """None for a model with no known price."""
        usage = request.reply.usage
        tier, speed = (usage.tier, usage.speed) if usage else ("", "")
        period = (self._today if request.start is None else request.start) // _PRICES_HOLD_FOR_SECONDS
        key = (request.rules, period, request.batch or tier == "batch", tier, speed)
        tiers = self._tiers.get(key)
        if tiers is None:
            tiers = self._tiers[key] = self._look_up(*key)
        for above, rates in tiers:
            if input_tokens > above:
                return rates
        return None

    def _look_up(self, rules: Rules, period: float, batch: bool, tier: str, speed: str) -> Tiers:
        if own := rules.price:
            return ((-1, _rates(rules, own.input, own.read, own.write, own.long_write)),)
        if rules not in self._schedules:
            self._schedules[rules] = _schedule(rules)
        schedule = self._schedules[rules]
        if not schedule:
            return ()
        when = datetime.fromtimestamp(period * _PRICES_HOLD_FOR_SECONDS, UTC)
        if rules.price_held_at:
            when = min(when, datetime.fromisoformat(rules.price_held_at).replace(tzinfo=UTC))
        listed = prices_at(schedule, when, {"service_tier": tier, "speed": speed, "processing": "batch" * batch})
        if listed[0] is None:
            return ()
        has_batch_rate = any("processing" in row["when"] for row in schedule)
        discount = _BATCH_DISCOUNT if batch and not has_batch_rate and rules.provider in _BATCH_DISCOUNTERS else 1
        starts = {int(start) for price in listed for start, _ in price or ()}
        return tuple(
            (start, _rates(rules, *(_above(price, start, discount) for price in listed)))
            for start in sorted(starts, reverse=True)
        )


def storage_cost(request: Request, tokens: int) -> float | None:
    """What an explicit cache costs to keep for its whole lifetime."""
    price = request.rules.storage_price
    return None if price is None else tokens * price / 1e6 * (request.stores_for or 0) / 3600


def usual_rates(rules: Rules) -> Rates:
    """Rates in proportion, to rank fixes for a model that has no price."""
    return _rates(rules, 1, rules.read_rate or 0.1, None, None)


def _rates(rules: Rules, base: Any, read: float | None, write: float | None, long_write: float | None) -> Rates:
    if read is None:
        read = base * (1 if rules.read_rate is None else rules.read_rate)
    if write is None or not scheme_of(rules).bills_writes:  # a listed fee there is for an explicit cache's storage
        write = base * rules.ttls[0].write_rate
    if long_write is None:
        long_write = base * rules.ttls[-1].write_rate
    return Rates(base / 1e6, read / 1e6, write / 1e6, long_write / 1e6)


def _above(price: TieredPrice | None, size: int, discount: float) -> float | None:
    return None if price is None else [dollars for start, dollars in price if start <= size][-1] * discount


def _schedule(rules: Rules) -> Schedule:
    if rules.provider == UNKNOWN_PROVIDER:  # an open model costs what its host asks
        return []
    logged = rules.logged_model.removesuffix("[1m]")
    names = [logged, logged.partition("/")[2], logged.rpartition("/")[2], rules.model]
    return schedule_for(_PRICE_LISTS.get(rules.provider, rules.provider), list(filter(None, names)))
