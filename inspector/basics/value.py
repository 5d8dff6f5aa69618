"""The bases of the objects that are made or read for every request.

The garbage collector does not track them, which saves memory. So none of them may refer back to what holds it.
"""

from typing import Any, Self

from msgspec import Struct, structs


class Value(Struct, frozen=True, gc=False):
    """Twice as quick to make as a named tuple, and three times as quick to read."""

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)


class Thing(Struct, eq=False, gc=False):
    """The same for an object that can change, and equals only itself."""

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)
