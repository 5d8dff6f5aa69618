"""The blocks that have followed one prefix, kept so that those which open most alike stand side by side."""

from bisect import bisect_left
from collections.abc import Iterator

from inspector.prompts.model import Block
from inspector.tokens.lines import lines_of
from inspector.tokens.passages import PassageStore

_OPENING_BYTES = 32

Sibling = tuple[int, Block]  # with the key of the prefix that it ends
Order = tuple[str, bytes, tuple[tuple[int, ...], ...]]


class Fork:
    def __init__(self, store: PassageStore) -> None:
        self._store = store
        self._keys: set[int] = set()
        self._orders: list[Order] = []
        self._siblings: list[Sibling] = []

    def add(self, key: int, block: Block) -> None:
        if key not in self._keys:
            self._keys.add(key)
            order = self._order(block)
            at = bisect_left(self._orders, order)
            self._orders.insert(at, order)
            self._siblings.insert(at, (key, block))

    def nearest(self, block: Block) -> tuple[Iterator[Sibling], ...]:
        """Two runs of siblings. Along each, no sibling shares more lines with the block than the one before."""
        if not self._siblings:
            return ()
        at, sibling = bisect_left(self._orders, self._order(block)), self._siblings.__getitem__
        return map(sibling, range(at - 1, -1, -1)), map(sibling, range(at, len(self._siblings)))

    def _order(self, block: Block) -> Order:
        pieces = [piece for field in block.fields for piece in field.passage.leaves()]
        opening = self._store.read(pieces[0])[:_OPENING_BYTES] if pieces else b""
        return block.role, opening, tuple([lines_of(self._store, piece).digests for piece in pieces])
