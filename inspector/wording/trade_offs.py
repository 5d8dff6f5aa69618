"""The words for a trade-off."""

from typing import NamedTuple

from inspector.basics.display import counted
from inspector.fixes.trade_offs import TradeOff
from inspector.rules.client_settings import settings_of

BASIS = (
    "These save money and change what the model knows. Each is priced by itself, with its summary calls and their "
    "output, so they add up neither with each other nor with the plan."
)


class Told(NamedTuple):
    name: str
    change: str
    gives_up: str


def told(one: TradeOff) -> Told:
    gives_up = (
        f"The model has a summary of ~{one.summary_tokens:,} tokens in place of its history "
        f"{counted(one.compactions, 'more time')}, and may have to read files again."
    )
    if one.window is None:
        change = f"Run {one.client.compact} before you leave {one.client.name} for longer than its cache lasts."
        return Told("compact before a long pause", change, gives_up)
    change = settings_of(one.client).window.format(tokens=one.window)
    return Told(f"compact at {one.window:,} tokens", change, gives_up)
