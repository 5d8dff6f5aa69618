"""The words for what a transcript records: what the user did, or what the client did by itself."""

from inspector.basics.display import counted, duration
from inspector.caches.entries import Cause
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.reported import subject_of
from inspector.diagnosis.usage_alone import SPEED
from inspector.diagnosis.verdict import OWN_START, Blocker, Spot, Verdict
from inspector.logs.exchange import Happening
from inspector.prompts.quoting import Quoting
from inspector.prompts.settings import MODEL

_DEEDS: dict[str, str] = {
    str(OWN_START.name): "{client} puts shared text behind each conversation's own",
    MODEL: "switched model",
    SPEED: "switched fast mode",
    Happening.REWIND: "went back to an earlier message",
    Happening.RESTART: "restarted {client}",
    Happening.UPDATE: "{client} was updated",
    Happening.EFFORT: "changed the effort to {detail}",
    Happening.MODE: "entered {detail} mode",
    Happening.TOOL_SEARCH: "{client} loaded a tool after a search",
    Happening.TOOLS: "tools came or went",
    Happening.INSTRUCTIONS: "the instructions changed",
}
_BY_THE_USER = (Happening.REWIND, Happening.RESTART, Happening.EFFORT, Happening.MODE)
_PARTS = {"tools": "the tools", "system": "the system prompt", "messages": "an earlier message"}
_SPOKEN_IN_MINUTES = range(2, 120)


def headline(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    """Empty where the usual words do."""
    (spot, name), family = blocker.site, diagnosis.family(verdict)
    client = family.client.name if family and family.client else ""
    if spot == Spot.RECORDED or (client and name == MODEL):
        return _deed(verdict, str(name), client, quoting)
    if client and spot == Spot.REPORTED:
        subject = subject_of(str(name))
        return f"{client} changed {_PARTS.get(subject) or quoting.term(subject)}"
    if client and blocker.cause == Cause.EXPIRED and verdict.continues and verdict.gap:
        minutes = int(verdict.gap / 60 + 0.5)
        return f"resumed after {counted(minutes, 'minute') if minutes in _SPOKEN_IN_MINUTES else duration(verdict.gap)}"
    return ""


def of_record(diagnosis: Diagnosis, verdict: Verdict, blocker: Blocker, quoting: Quoting) -> str:
    baseline, reason = diagnosis[verdict.baseline or verdict.number], verdict.request.reply.miss_reason
    if blocker.site.name == MODEL:
        old, new = (quoting.term(one.request.rules.model) for one in (baseline, verdict))
        return f"#{baseline.number} went to {old} and this request to {new}, and each model has a cache of its own."
    if blocker.site.name == SPEED:
        return f"It was billed at another speed than #{baseline.number}, and each speed has a cache of its own."
    told = f"After #{baseline.number}, {_clause(verdict, str(blocker.site.name), quoting)}."
    if reason.endswith("_changed"):
        return f"{told} The provider says that {_PARTS.get(subject_of(reason), 'a setting')} changed."
    return f"{told} That is the likely cause; the transcript does not hold the prompt to prove it."


def of_a_compaction(verdict: Verdict) -> str:
    """Empty unless the transcript records one."""
    happened = [event.what for event in verdict.request.events]
    if Happening.COMPACTION in happened:
        return f"The transcript records that the history up to #{verdict.baseline} was replaced with a shorter one."
    if Happening.CLEARING in happened:
        return f"The transcript records that old tool results were cleared after #{verdict.baseline}."
    return ""


def just_before(verdict: Verdict, quoting: Quoting) -> list[str]:
    """For a request whose prompt shows what changed, a sentence on what may have led to that."""
    request = verdict.request
    deeds = [_clause(verdict, event.what, quoting) for event in request.events if event.what in _DEEDS]
    if deeds and request.prompt and verdict.lost_tokens and verdict.continues:
        return [f"Just before it, {', and '.join(deeds)}."]
    return []


def _clause(verdict: Verdict, what: str, quoting: Quoting) -> str:
    deed = _deed(verdict, what, verdict.request.client, quoting)
    return f"you {deed}" if what in _BY_THE_USER else deed


def _deed(verdict: Verdict, what: str, client: str, quoting: Quoting) -> str:
    detail = next((event.detail for event in verdict.request.events if event.what == what), "")
    return _DEEDS[what].format(client=client, detail=quoting.term(detail))
