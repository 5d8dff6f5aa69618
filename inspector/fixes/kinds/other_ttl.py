"""A family's breakpoints use the longest TTL on offer, or the shortest."""

import sys
from collections.abc import Iterator, Sequence

from inspector.caches.entries import Cause
from inspector.caches.scheme import Call
from inspector.diagnosis.patterns import Pattern
from inspector.diagnosis.verdict import Site, Spot
from inspector.families.family import Family
from inspector.fixes import edits
from inspector.fixes.case import Case
from inspector.fixes.fix import Advice, Fix, Stage
from inspector.fixes.kinds.drop_breakpoint import fee_pattern
from inspector.prompts.quoting import Quoting
from inspector.rules.client_settings import settings_of
from inspector.rules.clients import Client

UNUSED_LIFETIME = Site(Spot.SETTING, "ttl")
EVERYWHERE = range(sys.maxsize)
SHORTEST, LONGEST = 0, -1  # places in the rules' list of TTLs


def propose(case: Case) -> Iterator[Fix]:
    offered = [call for call in case.calls if has_a_choice(call)]
    if offered and (expired := case.open_patterns((Cause.EXPIRED,))):
        yield OtherTtl(case, expired, longer=True)
        if any(map(_marks_both_sections, offered)):
            yield OtherTtl(case, expired, longer=True, in_part=True)
    paying = [verdict for verdict in case.verdicts if verdict.reading.tokens.long_write]
    starts = [call.request.start for call in offered if call.request.start is not None] if paying else []
    # A log shorter than the TTL cannot show the gaps that the TTL is there for.
    if starts and not case.lends and starts[-1] - starts[0] > paying[0].request.rules.ttls[-1].seconds:
        unused = [fee_pattern(case, paying, UNUSED_LIFETIME)]
        yield OtherTtl(case, unused, longer=False)
        if any(map(_marks_both_sections, offered)):
            yield OtherTtl(case, unused, longer=False, in_part=True)


class OtherTtl(Fix):
    """With `in_part`, the longer TTL is for the tools and the system prompt alone, and the shorter for the messages."""

    stage = Stage.LIFETIME
    eager = False

    def __init__(self, case: Case, patterns: Sequence[Pattern], longer: bool, in_part: bool = False) -> None:
        super().__init__(case, patterns)
        self.name = "longer_ttl" if longer else "shorter_ttl"
        self.choice = Stage.LIFETIME
        self.wins_only = Cause.EXPIRED if longer else None
        self._setting = ttl_setting(case.family, longer)
        self.shared_as = (self.name, in_part, self._setting or case.calls[0].request.rules.model, case.family.client)
        self._longer, self._in_part = longer, in_part

    def edit(self, call: Call) -> Call:
        if not has_a_choice(call):
            return call
        positions, end = EVERYWHERE, call.prompt.system_end + 1
        if self._in_part:
            positions = EVERYWHERE[:end] if self._longer else EVERYWHERE[end:]
        return edits.retime(call, call.request.rules.ttls[LONGEST if self._longer else SHORTEST], positions)

    def is_open_to(self, client: Client) -> bool:
        return not self._in_part and (bool(self._setting) or (self._longer and self._is_lost_on_the_way()))

    def advice(self, quoting: Quoting) -> Advice:
        call = self.case.example_call(self.patterns[0])
        short, long = call.request.rules.ttls[SHORTEST], call.request.rules.ttls[LONGEST]
        old, new = (short, long) if self._longer else (long, short)
        why = "it costs less than the rewrites it prevents" if self._longer else "the longer one does not repay its fee"
        part = "the tools and the system prompt" if self._longer else "the messages"
        where = f"the breakpoints in {part} of " if self._in_part else ""
        change = f"Ask for the {quoting.name(new.name)} TTL on {where}these requests: over this log's gaps {why}."
        if self._longer and self._is_lost_on_the_way():
            change = (
                f"These requests ask for the {quoting.name(new.name)} TTL but their bills show "
                f"{quoting.name(old.name)}, so a gateway or a proxy drops it on the way. "
                "Update or configure that, or call the provider directly."
            )
            return Advice(f"make the {quoting.name(new.name)} TTL reach the provider", path=None, change=change)
        if self._setting:
            change = f"{self._setting} That asks for the {quoting.name(new.name)} TTL: over this log's gaps {why}."
            whose = " for subagents" if self.case.family.is_of_subagents else ""
            return Advice(f"use the {quoting.name(new.name)} TTL{whose}", path=None, change=change)
        position = call.marks[0 if self._in_part and self._longer else -1].position if call.marks else 0
        path = call.prompt.path(position - 1) if position and call.request.prompt else None
        return Advice(f"use the {quoting.name(new.name)} TTL", path, change)

    def _is_lost_on_the_way(self) -> bool:
        return any(mark.ttl.instead_of for call in self.case.calls for mark in call.marks)


def ttl_setting(family: Family, longer: bool) -> str:
    """How a coding agent's user asks for it. Empty if they cannot, or if this is no coding agent."""
    settings = settings_of(family.client)
    how = settings.subagent_ttl if family.is_of_subagents and settings.subagent_ttl else settings.ttl
    return how.get("long" if longer else "short", "")


def has_a_choice(call: Call) -> bool:
    ttls = call.request.rules.ttls
    return len(ttls) > 1 and ttls[-1].only_on in ("", call.request.spelling.name)


def _marks_both_sections(call: Call) -> bool:
    """Whether it has breakpoints both in front of the messages and in them, and each can have its own TTL."""
    marks = call.marks
    if len(marks) < 2 or call.scheme.asking_for(call.request, marks[0].ttl):
        return False
    return marks[0].position <= call.prompt.system_end < marks[-1].position
