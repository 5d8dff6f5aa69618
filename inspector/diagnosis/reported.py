"""What a response says about its own miss. A reason also stands on calls that lost nothing, so it only names a loss."""

from inspector.caches.entries import Cause
from inspector.diagnosis.verdict import Blocker, Site, Spot
from inspector.logs.exchange import Reply

_TEXT = ("tools", "system", "messages", "input")


def reported(reply: Reply) -> Blocker | None:
    reason = reply.miss_reason
    if reply.cleared_history or reason.endswith("_compacted"):
        return Blocker(Cause.COMPACTED)
    if not reason.endswith("_changed"):
        return None
    return Blocker(Cause.CHANGED if subject_of(reason) in _TEXT else Cause.SETTING_CHANGED, Site(Spot.REPORTED, reason))


def subject_of(reason: str) -> str:
    return reason.removesuffix("_changed")
