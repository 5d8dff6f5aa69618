"""A model's prices over time, from genai-prices.

Importing that library takes longer than diagnosing most logs, so each model's schedule is kept as plain data.
"""

import os
from contextlib import suppress
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import Any

import orjson
from xxhash import xxh3_64_hexdigest

from inspector.user_cache import cache_file, remember

# Each row has `prices` by kind of token, as [[input size above which it applies, dollars per million], ...].
# It applies from `date`, between `hours`, or `when` the request has a tier, a speed or is in a batch.
Schedule = list[dict[str, Any]]
TieredPrice = list[list[float]]

_KINDS = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok")


def schedule_for(price_list: str, names: list[str]) -> Schedule:
    """For the first of `names` that the list knows. Empty if it knows none."""
    library = find_spec("genai_prices")
    installed = os.stat(library.origin or "") if library else None
    key = orjson.dumps([price_list, names, installed and (installed.st_ino, installed.st_mtime)])
    path = cache_file(f"prices/{xxh3_64_hexdigest(key)}.json")
    with suppress(OSError, ValueError):
        return list(orjson.loads(path.read_bytes()))
    schedule = _from_the_library(price_list, names)
    remember(path, orjson.dumps(schedule))
    return schedule


def prices_at(schedule: Schedule, when: datetime, context: dict[str, str]) -> list[TieredPrice | None]:
    """The prices of input, reads, writes and one-hour writes."""
    active = [row for row in schedule if _is_active(row, when)]
    standard = [row for row in active if not row["when"]] or schedule[:1]
    prices = dict(standard[-1]["prices"])
    for row in reversed(active):
        if row["when"] and row["when"].items() <= context.items():
            prices |= row["prices"]
    return [prices.get(kind) for kind in _KINDS]


def _is_active(row: dict[str, Any], when: datetime) -> bool:
    if row["hours"]:
        (start, end), now = row["hours"], when.time().isoformat()
        return bool(start <= now < end if start <= end else not end <= now < start)
    return not row["date"] or when.date().isoformat() >= row["date"]


def _from_the_library(price_list: str, names: list[str]) -> Schedule:
    from genai_prices.data_snapshot import get_snapshot

    for name in names:
        with suppress(LookupError):
            model = get_snapshot().find_provider_model(name, None, price_list, None)[1]
            dated = model.prices if isinstance(model.prices, list) else [model]
            return [_row(item) for item in (*dated, *(model.price_variants or ()))]
    return []


def _row(item: Any) -> dict[str, Any]:
    constraint = getattr(item, "constraint", None)
    hours = None
    if hasattr(constraint, "start_time") and constraint:
        ends = (datetime.combine(datetime(2000, 1, 2), time) for time in (constraint.start_time, constraint.end_time))
        hours = [(end.astimezone(UTC) if end.tzinfo else end).time().isoformat() for end in ends]
    prices = {
        kind: [[-1, float(getattr(price, "base", price))]]
        + [[tier.start, float(tier.price)] for tier in getattr(price, "tiers", ())]
        for kind, price in vars(item.prices).items()
        if kind in _KINDS and price is not None
    }
    date = str(getattr(constraint, "start_date", ""))
    return {"date": date, "hours": hours, "when": getattr(item, "when", {}), "prices": prices}
