"""What can set a request apart from the one that last used its entry: a field, a header, or what its body does."""

from collections.abc import Iterator
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

import msgspec

from inspector.caches.reading import Reading
from inspector.prompts.circumstances import circumstances
from inspector.prompts.model import Request
from inspector.prompts.settings import plain_value
from inspector.rules.model import Rules, Watched

HARMLESS = "harmless"


class Way(Enum):
    CHANGES = auto()  # the value at a path
    SETS = auto()  # a path to one value
    ADDS = auto()  # a block of some role and kind
    REWRITES = auto()  # something in an earlier message that the model is not thought to see


class Trait(NamedTuple):
    way: Way
    name: str
    value: bytes = b""


def traits(reading: Reading, earlier: Request) -> set[Trait]:
    request, prompt = reading.request, reading.call.prompt
    found = {Trait(Way.CHANGES, path) for path in differing(request, earlier)}
    found |= {Trait(Way.SETS, path, value) for path, value in values(request).items()}
    found |= {Trait(Way.REWRITES, name) for name in rewritten_unseen(request, earlier)}
    added = prompt.blocks[max(reading.hit.position if reading.hit else 0, prompt.system_end) :]
    return found | {Trait(Way.ADDS, block.role if block.kind == "text" else block.kind) for block in added}


def differing(one: Request, other: Request) -> list[str]:
    """The paths of the circumstances in which two requests differ."""
    ours, theirs = values(one), values(other)
    return [path for path in ours | theirs if ours.get(path) != theirs.get(path)]


def rewritten_unseen(one: Request, other: Request) -> Iterator[str]:
    """The names of what differs between their earlier messages, apart from all that the replay compares."""
    if not (one.prompt and other.prompt):
        return
    for part, old in zip(one.prompt.parts, other.prompt.parts, strict=False):
        if part.unseen != old.unseen:
            yield from (name for name, _ in sorted(set(part.unseen) ^ set(old.unseen)))


def values(request: Request) -> dict[str, bytes]:
    """A request's fields and headers that might split a cache, by path.

    Settings that the replay already goes by are left out, and so are values that equal the default.
    """
    found = {}
    for path, value in circumstances(request).items():
        if (row := row_for(request.rules, path)) is not None:
            value = None if row.loses else plain_value(value, row, request.rules)
        if value is not None:
            found[path] = msgspec.json.encode(value, order="sorted")
    return found


@lru_cache(maxsize=4096)
def row_for(rules: Rules, path: str) -> Watched | None:
    for row in rules.watched:
        if any(fnmatchcase(path.lower(), glob.lower()) or path.startswith(f"{glob}.") for glob in row.paths):
            return row
    return None


def is_known(rules: Rules, trait: Trait) -> bool:
    """To split some caches, or to change what the model sees."""
    row = row_for(rules, trait.name) if trait.way in (Way.CHANGES, Way.SETS) else None
    if row is None:
        return False
    return row.renders if trait.way == Way.SETS else row.name != HARMLESS
