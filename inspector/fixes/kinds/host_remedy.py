"""A known remedy for what a host does, replayed as if the misses that it accounts for had been hits."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.reported import subject_of
from inspector.diagnosis.verdict import Spot
from inspector.fixes.case import Case
from inspector.fixes.fix import UNLIMITED, Advice, Fix, Stage
from inspector.prompts.voice import Voice
from inspector.rules.clients import Client

_NAMES = {
    Spot.REPLICAS: "sticky_routing",
    Spot.CROWDED: "larger_cache",
    Spot.IDLE: "keep_loaded",
    Spot.TRUNCATION: "larger_context",
    Spot.REPORTED: "keep_unchanged",
}
_TOLD = {
    Spot.CROWDED: (
        "give the server's cache more room",
        "Give the server one slot for each conversation that is open at once, or more memory for its cache. "
        "In llama.cpp that is --parallel or --cache-ram, and in Ollama OLLAMA_NUM_PARALLEL. "
        "If a conversation also misses when it runs alone, the chat template is the cause instead.",
    ),
    Spot.IDLE: (
        "keep the model loaded",
        "Keep the model and its cache loaded for longer than these gaps. In Ollama that is keep_alive.",
    ),
    Spot.TRUNCATION: (
        "stop the server from truncating",
        "Raise the server's context length, which in Ollama is num_ctx, or trim the history yourself in rare, "
        "large steps.",
    ),
}


def propose(case: Case) -> Iterator[Fix]:
    for pattern in case.open_patterns(tuple(Cause), _NAMES):
        # Only a server of one's own can be told to keep its cache.
        if pattern.key.site.spot != Spot.IDLE or case.example(pattern)[0].request.rules.evicts:
            yield HostRemedy(case, pattern)


class HostRemedy(Fix):
    stage = Stage.SETTINGS

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        self.name, self.reads = _NAMES[pattern.key.site.spot], dict.fromkeys(pattern.requests, UNLIMITED)
        self.shared_as = (pattern.key.site, case.example(pattern)[0].request.rules)

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        return [call.replace() if call.request.number in self.reads else call for call in calls]

    @property
    def changes_requests(self) -> bool:
        return False

    def is_open_to(self, client: Client) -> bool:
        return self.patterns[0].key.site.spot in _TOLD  # these are settings of the server

    def advice(self, voice: Voice) -> Advice:
        (spot, name), rules = self.patterns[0].key.site, self.case.example(self.patterns[0])[0].request.rules
        if spot == Spot.REPORTED:
            subject = voice.term(subject_of(str(name)))
            title, change = f"keep {subject} the same", f"Keep {subject} the same throughout a conversation."
        else:
            title, change = _TOLD.get(spot) or ("keep each conversation on one replica", rules.affinity_remedy)
        return Advice(title, None, f"{change} The saving assumes that these misses then become hits.")
