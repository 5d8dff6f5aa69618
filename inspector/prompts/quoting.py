"""How log text is set inside a sentence. The screen, the markdown and a redacted report each have their own way."""

from collections.abc import Callable
from dataclasses import dataclass

from rapidfuzz.distance import Prefix

from inspector.basics.display import shorten, visible
from inspector.logs.masking import masked_text
from inspector.rules.public import REDACTED, public_name, public_path

_MOST_QUOTED = 64
_SHOWN_IN_FRONT = 36  # characters, of a long text, in front of where it differs from another


@dataclass(frozen=True, slots=True)
class Quoting:
    set_name: Callable[[str], str] = str
    set_quote: Callable[[str], str] = "“{}”".format
    redact: bool = False

    def name(self, text: str) -> str:
        """A name from the rules or from the product itself."""
        return self.set_name(shorten(visible(text), 120))

    def path(self, path: str) -> str:
        return self.name(self.bare_path(path))

    def term(self, text: str) -> str:
        """A model, a host or a provider's own term, as the log spells it."""
        return self.name(self.bare_term(text))

    def bare_path(self, path: str) -> str:
        return visible(public_path(path) if self.redact else path)

    def bare_term(self, text: str) -> str:
        return visible(public_name(text) if self.redact else text)

    def quote(self, text: str, most: int = _MOST_QUOTED) -> str:
        """Prompt text."""
        return REDACTED if self.redact else self.set_quote(shorten(visible(masked_text(text)), most))

    def contrast(self, old: str, new: str) -> tuple[str, str]:
        """Two prompt texts, each cut down to the part in which they differ."""
        old, new = masked_text(old), masked_text(new)
        same = Prefix.similarity(old, new)
        if max(len(old), len(new)) > _MOST_QUOTED and same > _SHOWN_IN_FRONT:
            start = max(old.find(" ", same - _SHOWN_IN_FRONT, same) + 1, same - _SHOWN_IN_FRONT)
            old, new = f"…{old[start:]}", f"…{new[start:]}"
        return self.quote(old), self.quote(new)

    def sample(self, text: str, most: int = _MOST_QUOTED) -> str:
        """Prompt text for a piece of JSON or a field of its own."""
        return REDACTED if self.redact else shorten(masked_text(text), most)


PLAIN = Quoting()
