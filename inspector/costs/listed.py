"""What genai-prices lists for a model on a host."""

import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from importlib import import_module
from typing import Any

from inspector.logs.endpoints import Endpoint
from inspector.rules.book import UNKNOWN_PROVIDER
from inspector.rules.model import Rules

ANY_SIZE = -1  # where a base price starts: a tier holds for inputs above its start, and an input can be empty
TieredPrice = tuple[tuple[int, float], ...]  # dollars for a million tokens, above each size of input
Listed = tuple[TieredPrice | None, ...]  # for input, reads, writes, one-hour writes and output

_PRICE_DATA = "genai_prices.data"
_KINDS = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")


def load_prices_meanwhile() -> None:
    """The library takes a fifth of a second to load. It can do that while a vocabulary or a worker is waited for."""
    if _PRICE_DATA not in sys.modules:
        threading.Thread(target=import_module, args=[_PRICE_DATA]).start()


def listed_prices(rules: Rules, place: Endpoint, when: datetime, context: Mapping[str, str]) -> Listed | None:
    """A model's published prices, found by the URL if the price library knows its host.

    An open model on an unknown host has no price.
    """
    from genai_prices import Usage, calc_price  # slow to load, and not needed for a user's own prices

    hosts: list[dict[str, Any]] = []
    if place.host:
        hosts.append({"provider_api_url": f"https://{place.host}{place.path}"})
    if rules.provider != UNKNOWN_PROVIDER:
        hosts.append({"provider_id": rules.provider})
    logged = rules.logged_model.removesuffix("[1m]")
    for host in hosts:
        for name in filter(None, (logged, logged.partition("/")[2], logged.rpartition("/")[2], rules.model)):
            with suppress(LookupError):
                found = calc_price(Usage(), name, genai_request_timestamp=when, price_context=context, **host)
                listed = tuple(_tiered(getattr(found.model_price, kind)) for kind in _KINDS)
                return listed if listed[0] is not None else None
    return None


def _tiered(price: Any) -> TieredPrice | None:
    if price is None:
        return None
    tiers = [(tier.start, float(tier.price)) for tier in getattr(price, "tiers", ())]
    return (ANY_SIZE, float(getattr(price, "base", price))), *tiers
