"""How log text is set inside a sentence. The screen, the markdown and a redacted report each have their own way."""

from collections.abc import Callable
from dataclasses import dataclass

from inspector.display import shorten, visible

_MOST_QUOTED = 48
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


PLAIN = Voice()
