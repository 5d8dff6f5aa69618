"""A known remedy for what a host does, replayed as if the misses that it accounts for had been hits."""

from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Assignment, Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.reported import subject_of
from inspector.diagnosis.verdict import ADDS_A_SYSTEM_MESSAGE, Spot
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import UNLIMITED, Advice, Fix, Stage
from inspector.logs.values import parse
from inspector.prompts.model import Block
from inspector.prompts.parts import make_block
from inspector.prompts.quoting import Quoting
from inspector.rules.clients import Client

_NAMES = {
    Spot.REPLICAS: "sticky_routing",
    Spot.CROWDED: "larger_cache",
    Spot.IDLE: "keep_loaded",
    Spot.TRUNCATION: "larger_context",
    Spot.REPORTED: "keep_unchanged",
    Spot.UNSEEN: "keep_unchanged",
    Spot.FIELD: "pin_setting",
    Spot.ADDED: "user_role",
}
_ASSUMED = "The saving assumes that these misses then become hits."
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
        site, request = pattern.key.site, case.example(pattern)[0].request
        if site.spot == Spot.FIELD:
            yield UsualValue(case, pattern)
        elif site == ADDS_A_SYSTEM_MESSAGE:
            yield UserRole(case, pattern)
        elif site.spot != Spot.ADDED and (site.spot not in _TOLD or request.may_be_self_hosted):
            yield HostRemedy(case, pattern)


class HostRemedy(Fix):
    stage = Stage.SETTINGS
    changes_requests = False

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, [pattern])
        self.name, self.reads = _NAMES[pattern.key.site.spot], dict.fromkeys(pattern.requests, UNLIMITED)
        self.shared_as = (pattern.key.site, case.example(pattern)[0].request.rules)

    def edit(self, call: Call) -> Call:
        """Nothing changes in the request. A copy tells the search that this fix has to be replayed all the same."""
        return call.replace() if call.request.number in self.reads else call

    def is_open_to(self, client: Client) -> bool:
        return self.patterns[0].key.site.spot in _TOLD  # these are settings of the server

    def advice(self, quoting: Quoting) -> Advice:
        (spot, name), rules = self.patterns[0].key.site, self.case.example(self.patterns[0])[0].request.rules
        if spot == Spot.REPORTED:
            subject = quoting.term(subject_of(str(name)))
            title, change = f"keep {subject} the same", f"Keep {subject} the same throughout a conversation."
        elif spot == Spot.UNSEEN:
            subject = quoting.path(str(name))
            title, change = f"keep {subject} the same", f"Send {subject} in earlier messages as it was first sent."
        else:
            title, change = _TOLD.get(spot) or ("keep each conversation on one replica", rules.affinity_remedy)
        return Advice(title, path=None, change=f"{change} {_ASSUMED}")


class UsualValue(HostRemedy):
    changes_requests = True

    def __init__(self, case: Case, pattern: Pattern) -> None:
        super().__init__(case, pattern)
        change = case.example(pattern)[1].setting
        assert change is not None
        self._change = change

    def apply(self, calls: Sequence[Call]) -> list[Call]:
        before = self._change.before
        usual = Assignment(self._change.name, parse(before.encode()) if before else before)
        return [edits.assign(call, usual) if call.request.number in self.reads else call for call in calls]

    def advice(self, quoting: Quoting) -> Advice:
        path = quoting.path(self._change.path)
        how = f"Send the usual {path} on these calls too" if self._change.before else f"Leave {path} out of these calls"
        return Advice(f"pin {path}", self._change.path, f"{how}, and ask for its effect in words. {_ASSUMED}")


class UserRole(HostRemedy):
    changes_requests = True

    def edit(self, call: Call) -> Call:
        start, blocks = call.prompt.system_end, call.prompt.blocks
        said = tuple([_as_the_users(block) if block.role == "system" else block for block in blocks[start:]])
        return call if said == blocks[start:] else edits.freeze(call, start, len(blocks), said)

    def advice(self, quoting: Quoting) -> Advice:
        change = f"Give the {quoting.name('user')} role to each system message that stands inside a conversation."
        return Advice("send reminders as the user", self.case.calls[0].prompt.messages_key, f"{change} {_ASSUMED}")


def _as_the_users(block: Block) -> Block:
    return block.replace(role="user", digest=make_block("user", block.kind, block.fields).digest)
