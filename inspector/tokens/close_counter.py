"""Close counts for Claude from `ctok`, which is too slow for more than samples."""

from importlib.util import find_spec

from inspector.tokens.passages import Passage, PassageStore

_BUDGET_BYTES = 600_000  # a few seconds


class CloseCounter:
    def __init__(self, store: PassageStore) -> None:
        self.installed = find_spec("ctok") is not None
        self.used = False
        self._store = store
        self._counts: dict[tuple[int, str], int] = {}
        self._bytes_left = _BUDGET_BYTES

    def count(self, piece: Passage, version: str) -> int | None:
        """None once the budget is spent."""
        key = (piece.digest, version)
        if key not in self._counts:
            if piece.size > self._bytes_left:
                return None
            from ctok import token_count

            self.used = True
            self._bytes_left -= piece.size
            self._counts[key] = token_count(self._store.text(piece), version) - token_count("", version)
        return self._counts[key]
