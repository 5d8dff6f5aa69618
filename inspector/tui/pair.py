"""The two requests on show."""

from dataclasses import dataclass
from functools import cached_property

from inspector.analysis import Analysis
from inspector.caches.reading import Breakpoint
from inspector.diagnosis.differences import Divergence
from inspector.diagnosis.verdict import Verdict


@dataclass(frozen=True)
class Pair:
    analysis: Analysis
    right: Verdict
    left: Verdict | None
    relation: str  # baseline, previous or pinned

    @cached_property
    def divergence(self) -> Divergence | None:
        return self.analysis.divergence(self.right, self.left) if self.left else None

    def distance(self, point: Breakpoint) -> str:
        """Where the divergence lies, seen from a breakpoint of the right side."""
        found = self.divergence
        if found is None:
            return ""
        side = "before" if found.block < point.mark.position else "after"
        return f"diverged ~{abs(point.tokens - found.token):,} tokens {side}"


def state_of(point: Breakpoint) -> str:
    return "not written, says the bill" if point.denied else point.state.replace("_", " ")
