"""Whether a conversation's cache is still warm, as of now."""

import math
import time

from inspector.basics.display import dollars, duration
from inspector.diagnosis.warmth import Warmth


def is_warm(warmth: Warmth) -> bool:
    return time.time() < warmth.until


def state(warmth: Warmth) -> str:
    """To the minute, so that the screen seldom has to be drawn again."""
    if not is_warm(warmth):
        return "cold"
    return f"warm {duration(math.ceil((warmth.until - time.time()) / 60) * 60)}"


def next_turn(warmth: Warmth) -> str:
    if warmth.warm_usd is None:
        return ""
    return f"next turn {dollars(warmth.warm_usd)} warm, {dollars(warmth.cold_usd)} cold"
