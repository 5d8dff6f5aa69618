"""The base of the frozen values that are made or read for every request."""

from typing import Any, Self

from msgspec import Struct, structs


class Value(Struct, frozen=True):
    """Twice as quick to make as a named tuple, and three times as quick to read."""

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)
