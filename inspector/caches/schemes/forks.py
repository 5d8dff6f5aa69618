"""The blocks that have followed one prefix, kept so that those which open most alike stand side by side."""

from bisect import bisect_left
from collections.abc import Iterator

from inspector.prompts.model import Block
from inspector.tokens.lines import lines_of
from inspector.tokens.passages import PassageStore

_OPENING_BYTES = 32

Sibling = tuple[int, Block]  # with the key of the prefix that it ends
Order = tuple[bytes, tuple[tuple[int, ...], ...]]


class Fork:
    """Blocks whose first bytes differ share too little to matter, unless every single token is counted."""

    def __init__(self, store: PassageStore, to_the_token: bool) -> None:
        self._store, self._to_the_token = store, to_the_token
        self._keys: set[int] = set()
        self._by_opening: dict[tuple[str, bytes], list[Sibling]] = {}
        self._orders: dict[Block, Order] = {}

    def add(self, key: int, block: Block) -> None:
        if key not in self._keys:
            self._keys.add(key)
            siblings = self._by_opening.setdefault(self._opening(block), [])
            siblings.insert(self._place(siblings, block), (key, block))

    def nearest(self, block: Block) -> tuple[Iterator[Sibling], ...]:
        """Two runs of siblings. Along each, no sibling shares more lines with the block than the one before."""
        if not self._keys or not (siblings := self._by_opening.get(self._opening(block))):
            return ()
        at = self._place(siblings, block)
        return map(siblings.__getitem__, range(at - 1, -1, -1)), map(siblings.__getitem__, range(at, len(siblings)))

    def _opening(self, block: Block) -> tuple[str, bytes]:
        return block.role, b"" if self._to_the_token else self._first_bytes(block)

    def _first_bytes(self, block: Block) -> bytes:
        return self._store.read_range(block.fields[0].passage, 0, _OPENING_BYTES) if block.fields else b""

    def _place(self, siblings: list[Sibling], block: Block) -> int:
        return bisect_left(siblings, self._order(block), key=lambda sibling: self._order(sibling[1])) if siblings else 0

    def _order(self, block: Block) -> Order:
        order = self._orders.get(block)
        if order is None:
            pieces = [piece for field in block.fields for piece in field.passage.leaves()]
            lines = tuple([lines_of(self._store, piece).digests for piece in pieces])
            order = self._orders[block] = self._first_bytes(block) if self._to_the_token else b"", lines
        return order
