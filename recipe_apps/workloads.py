"""The synthetic traffic that an app reads from standard input. Each kind has the fault that one need mends."""

from tests.making import HANDBOOK, words

BUSY, SLOW = 10, 900  # seconds between calls


def workload(need: str, api: str, gap: int) -> dict:
    conversations, turns = (12, 1) if need.endswith(("system", "one_cache_key")) else (2, 8)
    if need == "summarise_later":
        conversations, turns = 1, 24
    return {
        "api": api,
        "gap": gap,
        "instructions": HANDBOOK.strip(),
        "conversations": [
            [_turn(need, 1 + conversation * turns + turn) for turn in range(turns)]
            for conversation in range(conversations)
        ],
    }


def _turn(need: str, number: int) -> dict:
    changing = f"The time is 10:{number:02}:07.\n" if need.startswith("move") else ""
    return {"question": words(24, seed=number).strip(), "changing": changing}
