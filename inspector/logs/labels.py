"""Finds the names and values that a log attaches to a call."""

import re
from collections.abc import Container
from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.values import mapping, unwrap

# Keys that hold several labels. Of two with one name, the later wins.
_GROUPS = ("context", "extra", "attributes", "properties", "meta", "metadata", "tags", "labels")
_NAMED_TAG = re.compile(r"([\w.-]+) ?[:=] ?(.+)")


def beside(record: Json, own_keys: Container[str], numbers: bool = True) -> Json:
    """Without the keys that the format defines. A format with many figures of its own asks for no `numbers`."""
    kinds = (str, int, float, bool) if numbers else (str,)
    found = {key: value for key, value in record.items() if type(value) in kinds and key not in own_keys}
    for key in _GROUPS:
        if key in record and key not in own_keys and (group := grouped(record[key])):
            found.pop(key, None)
            found |= group
    return found


def grouped(group: Any) -> Json:
    """From an object, or from a list of tags, which may be spelled `name:value`."""
    if not isinstance(tags := unwrap(group), list):
        return mapping(tags)
    texts = [tag for tag in tags if isinstance(tag, str)]
    named = {match[1]: match[2] for tag in texts if (match := _NAMED_TAG.fullmatch(tag))}
    return {"tag": ",".join(sorted(tag for tag in texts if not _NAMED_TAG.fullmatch(tag)))} | named
