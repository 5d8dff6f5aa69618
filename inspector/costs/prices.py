"""Input prices at a request's date, from genai-prices or from the user's rules."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from inspector.caches.registry import scheme_of
from inspector.costs.listed import ANY_SIZE, TieredPrice, listed_prices
from inspector.logs.endpoints import Endpoint
from inspector.logs.exchange import Tokens
from inspector.prompts.model import Request
from inspector.rules.model import Rules

_USUAL_OUTPUT_RATE = 5  # times the input price
_PRICES_HOLD_FOR_SECONDS = 1800  # peak hours begin and end on the half hour


@dataclass(frozen=True, slots=True)
class Rates:
    """Dollars for one token."""

    input: float
    read: float
    write: float
    long_write: float
    output: float  # only for the summary calls of a trade-off

    def cost(self, tokens: Tokens) -> float:
        read, write, long_write = tokens.read, tokens.write, tokens.long_write
        plain = tokens.input - read - write
        return plain * self.input + read * self.read + (write - long_write) * self.write + long_write * self.long_write

    def premium(self, tokens: Tokens, lost: int) -> float:
        """What `lost` tokens cost above the read rate. They follow the read, where long writes come first."""
        long_write = min(lost, tokens.long_write)
        write = min(lost, tokens.write)
        return max(self.cost(Tokens(lost, 0, write, long_write)) - lost * self.read, 0)


Tiers = tuple[tuple[int, Rates], ...]  # the rates for inputs above each size, largest first


class _Terms(NamedTuple):
    rules: Rules
    place: Endpoint
    period: float
    tier: str
    speed: str
    is_regional: bool


class PriceList:
    def __init__(self) -> None:
        self._today = time.time()
        self._tiers: dict[tuple[Any, ...], Tiers] = {}

    def rates(self, request: Request, input_tokens: int, rules: Rules | None = None) -> Rates | None:
        """None for a model with no known price. `rules` are those of another model that the request called on."""
        usage, place = request.reply.usage, request.endpoint
        period = (self._today if request.start is None else request.start) // _PRICES_HOLD_FOR_SECONDS
        speed, region = (usage.speed, usage.region) if usage else ("", "")
        key = (rules or request.rules, place, period, request.tier, speed, bool(region or place.region))
        tiers = self._tiers.get(key)
        if tiers is None:
            tiers = self._tiers[key] = _look_up(_Terms(*key))
        for above, rates in tiers:
            if input_tokens > above:
                return rates
        return None

    def other_passes(self, request: Request) -> tuple[float, float]:
        """What the passes cost that are billed on top of the prompt, and what they would without a cache."""
        priced = [
            (rates, tokens)
            for rules, tokens in request.other_passes
            if (rates := self.rates(request, tokens.input, rules))
        ]
        return sum(rates.cost(tokens) for rates, tokens in priced), sum(
            rates.input * tokens.input for rates, tokens in priced
        )


def _look_up(terms: _Terms) -> Tiers:
    rules, place, period, tier, speed, is_regional = terms
    if own := rules.price:
        return ((ANY_SIZE, _rates(rules, own.input, read=own.read, write=own.write, long_write=own.long_write)),)
    when = datetime.fromtimestamp(period * _PRICES_HOLD_FOR_SECONDS, UTC)
    if rules.price_held_at:
        when = min(when, datetime.fromisoformat(rules.price_held_at).replace(tzinfo=UTC))
    context = {"speed": speed}
    listed = listed_prices(rules, place, when, context | {"service_tier": tier, "processing": tier})
    if listed is None:
        return ()
    factor = rules.regional_rate if is_regional else 1
    if tier in rules.tier_rates and listed == listed_prices(rules, place, when, context):
        factor *= rules.tier_rates[tier]
    starts = sorted({start for price in listed for start, _ in price or ()}, reverse=True)
    return tuple((start, _rates(rules, *(_above(price, start, factor) for price in listed))) for start in starts)


def has_a_price(rules: Rules) -> bool:
    return bool(
        _look_up(
            _Terms(
                rules, Endpoint(), period=time.time() // _PRICES_HOLD_FOR_SECONDS, tier="", speed="", is_regional=False
            )
        )
    )


def storage_cost(request: Request, tokens: int, seconds: float) -> float:
    """What an explicit cache costs to keep. Nothing where the price is not known."""
    return tokens * (request.rules.storage_price or 0) / 1e6 * seconds / 3600


def usual_rates(rules: Rules) -> Rates:
    """Rates in proportion, to rank fixes for a model that has no price."""
    return _rates(rules, 1, read=rules.read_rate or 0.1, write=None, long_write=None)


def _rates(
    rules: Rules,
    base: Any,
    read: float | None,
    write: float | None,
    long_write: float | None,
    output: float | None = None,
) -> Rates:
    if read is None:
        read = base * (1 if rules.read_rate is None else rules.read_rate)
    if write is None or not scheme_of(rules).bills_writes:  # a listed fee there is for an explicit cache's storage
        write = base * rules.ttls[0].write_rate
    if long_write is None:
        long_write = base * rules.ttls[-1].write_rate
    return Rates(
        input=base / 1e6,
        read=read / 1e6,
        write=write / 1e6,
        long_write=long_write / 1e6,
        output=(output or _USUAL_OUTPUT_RATE * base) / 1e6,
    )


def _above(price: TieredPrice | None, size: int, factor: float) -> float | None:
    return None if price is None else [dollars for start, dollars in price if start <= size][-1] * factor
