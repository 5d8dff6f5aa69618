"""How log text is set inside a sentence. The screen, the markdown and a redacted report each have their own way."""

from collections.abc import Callable
from dataclasses import dataclass

from rapidfuzz.distance import Prefix

from inspector.display import shorten, visible

_MOST_QUOTED = 64
_SHOWN_IN_FRONT = 36  # characters, of a long text, in front of where it differs from another
REDACTED = "(redacted)"


@dataclass(frozen=True, slots=True)
class Voice:
    set_name: Callable[[str], str] = str
    set_quote: Callable[[str], str] = "“{}”".format
    redact: bool = False

    def name(self, text: str) -> str:
        """A path, a model or a parameter."""
        return self.set_name(shorten(visible(text), 120))

    def quote(self, text: str) -> str:
        """Prompt text."""
        return REDACTED if self.redact else self.set_quote(shorten(visible(text), _MOST_QUOTED))

    def contrast(self, old: str, new: str) -> tuple[str, str]:
        """Two prompt texts, each cut down to the part in which they differ."""
        same = Prefix.similarity(old, new)
        if max(len(old), len(new)) > _MOST_QUOTED and same > _SHOWN_IN_FRONT:
            start = max(old.find(" ", same - _SHOWN_IN_FRONT, same) + 1, same - _SHOWN_IN_FRONT)
            old, new = f"…{old[start:]}", f"…{new[start:]}"
        return self.quote(old), self.quote(new)

    def sample(self, text: str) -> str:
        """Prompt text for a piece of JSON or a field of its own."""
        return REDACTED if self.redact else shorten(text, _MOST_QUOTED)


PLAIN = Voice()
