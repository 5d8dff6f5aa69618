"""What a comparison finds: the spans that a prompt shares with its baseline, and the differences."""

from inspector.diagnosis.verdict import Difference
from inspector.value import Value


class Held(Value, frozen=True):
    """A span of the prompt that the baseline had too, in estimated tokens."""

    start: float
    end: float
    old_end: float


class Comparison(Value, frozen=True):
    """Both are in the prompt's order."""

    held: list[Held]
    differences: list[Difference]

    @property
    def tokens(self) -> float:
        tokens = 0.0
        for span in self.held:
            tokens += span.end - span.start
        return tokens

    def hold(self, start: float, end: float, old_end: float) -> None:
        held = self.held
        if held and held[-1].end == start and abs(old_end - held[-1].old_end - (end - start)) < 1:
            start = held.pop().start
        held.append(Held(start, end, old_end))
