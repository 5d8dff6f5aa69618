"""The blocks that have followed one prefix, kept so that those which open most alike stand side by side."""

from bisect import bisect_left
from collections.abc import Iterator

from inspector.prompts.compare import common_bytes
from inspector.prompts.model import Block
from inspector.tokens.passages import PassageStore

_OPENING_BYTES = 32

Sibling = tuple[int, Block]  # with the key of the prefix that it ends


class Fork:
    """Blocks whose first bytes differ share too little to matter, unless every single token is counted."""

    def __init__(self, store: PassageStore, to_the_token: bool) -> None:
        self._store, self._to_the_token = store, to_the_token
        self._keys: set[int] = set()
        self._by_opening: dict[tuple[str, bytes], list[Sibling]] = {}

    def add(self, key: int, block: Block) -> None:
        if key not in self._keys:
            self._keys.add(key)
            siblings = self._by_opening.setdefault(self._opening(block), [])
            siblings.insert(self._place(siblings, block), (key, block))

    def nearest(self, block: Block) -> tuple[Iterator[Sibling], ...]:
        """Two runs of siblings. Along each, no sibling shares more with the block than the one before."""
        if not self._keys or not (siblings := self._by_opening.get(self._opening(block))):
            return ()
        at = self._place(siblings, block)
        return map(siblings.__getitem__, range(at - 1, -1, -1)), map(siblings.__getitem__, range(at, len(siblings)))

    def _opening(self, block: Block) -> tuple[str, bytes]:
        return block.role, b"" if self._to_the_token else self._first_bytes(block)

    def _first_bytes(self, block: Block) -> bytes:
        return self._store.read_range(block.fields[0].passage, 0, _OPENING_BYTES) if block.fields else b""

    def _place(self, siblings: list[Sibling], block: Block) -> int:
        return bisect_left(siblings, True, key=lambda sibling: not self._comes_before(sibling[1], block))

    def _comes_before(self, block: Block, other: Block) -> bool:
        """Whether the block sorts before the other by its bytes."""
        store = self._store
        for field, counterpart in zip(block.fields, other.fields, strict=False):
            if (text := field.passage).digest != (other_text := counterpart.passage).digest:
                at = common_bytes(store, text, other_text)
                return store.read_range(text, at, at + 1) < store.read_range(other_text, at, at + 1)
        return len(block.fields) < len(other.fields)
