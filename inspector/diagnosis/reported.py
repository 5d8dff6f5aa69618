"""What a response says about its own miss. A reason also stands on calls that lost nothing, so it only names a loss."""

from inspector.caches.entries import Cause
from inspector.diagnosis.verdict import Hurdle, Site, Spot
from inspector.logs.exchange import Reply

_TEXT = ("tools", "system", "messages", "input")


def reported(reply: Reply) -> Hurdle | None:
    reason = reply.miss_reason
    if reply.cleared_history or reason.endswith("_compacted"):
        return Hurdle(Cause.COMPACTED)
    if not reason.endswith("_changed"):
        return None
    return Hurdle(Cause.CHANGED if subject_of(reason) in _TEXT else Cause.SETTING_CHANGED, Site(Spot.REPORTED, reason))


def subject_of(reason: str) -> str:
    return reason.removesuffix("_changed")
