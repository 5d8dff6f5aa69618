"""Lists that a span spreads over attributes such as `gen_ai.prompt.0.role`."""

from collections import defaultdict

from inspector.logs.exchange import Json


def numbered(attributes: Json, prefix: str) -> list[Json]:
    """Each item's fields in the order of their names. Empty if an item is missing, since the rest would mislead."""
    items: defaultdict[int, Json] = defaultdict(dict)
    for key in sorted(key for key in attributes if key.startswith(prefix)):
        index, _, field = key.removeprefix(prefix).partition(".")
        if index.isdecimal():
            items[int(index)][field] = attributes[key]
    is_whole = not items or (max(items) - min(items) + 1 == len(items) and min(items) <= 1)
    return [items[index] for index in sorted(items)] if is_whole else []
