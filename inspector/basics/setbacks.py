"""Keeps a fault in one part of the product from taking the rest of a result with it."""

from dataclasses import dataclass
from types import TracebackType

from inspector.basics.errors import InputError, sentence_for


class Setbacks:
    def __init__(self) -> None:
        self._sentences: dict[str, str] = {}

    @property
    def sentences(self) -> list[str]:
        """One for each part that is missing."""
        return list(self._sentences.values())

    def around(self, part: str) -> "_Guard":
        """`part` completes "Left out:"."""
        return _Guard(self, part)

    def note(self, part: str, error: Exception) -> None:
        self._sentences.setdefault(part, f"Left out: {part}; {sentence_for(error)}.")


@dataclass(frozen=True, slots=True)
class _Guard:
    setbacks: Setbacks
    part: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: TracebackType | None) -> bool:
        # A bad input or a full disk is no fault of one part, and would hit the next one too.
        if not isinstance(error, Exception) or isinstance(error, InputError | OSError | MemoryError):
            return False
        self.setbacks.note(self.part, error)
        return True
