"""What the user of a coding agent can do about a loss. They cannot change what the agent sends."""

from inspector.caches.entries import Cause
from inspector.diagnosis.usage_alone import SPEED
from inspector.diagnosis.verdict import OWN_START, Blocker, Spot, Verdict
from inspector.logs.exchange import Happening
from inspector.prompts.settings import IMAGES, MODEL
from inspector.rules.clients import Client

_AT_THE_START = "when a conversation starts. Changing it later has the whole conversation read again at full price."
_BY_DEED: dict[str, str] = {
    MODEL: f"Choose the model {_AT_THE_START} If {{client}} chooses for you, pin one in its settings.",
    SPEED: f"Choose the speed {_AT_THE_START}",
    "thinking": f"Choose whether the model thinks {_AT_THE_START}",
    IMAGES: "The first image of a conversation has it read again once, so add images early.",
    Happening.EFFORT: f"Choose the effort {_AT_THE_START}",
    Happening.MODE: "Each mode has its own instructions or tools. Switch while a conversation is short, and seldom.",
    Happening.RESTART: (
        "{client} builds its prompt anew when it starts. Leave it open during a long conversation, "
        "or start a new conversation instead of resuming one."
    ),
    Happening.UPDATE: "A new version has other instructions. After an update, start a new conversation.",
    Happening.REWIND: "Going back is free only while the cache still holds that earlier point.",
    Happening.TOOLS: "Connect MCP servers and other tools before a conversation starts, and leave them connected.",
    Happening.INSTRUCTIONS: "Change instruction files and extensions between conversations.",
}


def advice_for_a_user(client: Client, verdict: Verdict, blocker: Blocker) -> str:
    """Empty where the cause lies with the host, and the usual advice holds."""
    spot, name = blocker.site
    if blocker.cause == Cause.EXPIRED:
        return _after_a_pause(client)
    if blocker.cause == Cause.COMPACTED:
        return f"Nothing to change: {client.name} shortens a long history, which makes the later calls cheaper."
    if spot == Spot.THINKING:
        return "Nothing to change: this is the model's own doing."
    if blocker.site == OWN_START:
        return f"Nothing to change: this is {client.name}'s own doing, and costs this much once in each conversation."
    if blocker.cause == Cause.REROUTED:
        return "This is the host's doing. If the host or a gateway is yours, keep each conversation on one server."
    if blocker.cause in (Cause.RACED, Cause.EVICTED, Cause.UNEXPLAINED, Cause.DISABLED, Cause.COLD):
        return ""
    recorded = [event.what for event in verdict.request.events] if blocker.difference and verdict.continues else []
    if deed := next((one for one in (str(name), *recorded) if one in _BY_DEED), None):
        return _BY_DEED[deed].format(client=client.name)
    told = f"This is {client.name}'s own doing"
    if blocker.difference or spot == Spot.REPORTED:
        told += ", unless the text is yours: from a hook, an instruction file or an MCP server"
    return f"{told}. If it is costly, update {client.name}, or show this report to its makers."


def _after_a_pause(client: Client) -> str:
    before = (
        f"Before a long pause, run {client.compact}, so that less is read again. Or start"
        if client.compact
        else "Start"
    )
    return f"{before} a new conversation when you come back."
