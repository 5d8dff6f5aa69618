"""What a step asks of a program, in the few terms that recipes are filed under.

It is read from a request as the plan leaves it after that step. So a later step's recipe keeps the earlier ones, and
a step whose edits have no such term gets no recipe.
"""

from typing import NamedTuple

from inspector.caches.scheme import Call
from inspector.fixes.planner import Step
from inspector.prompts.spelling import CONVERSE
from inspector.rules.model import Ttl

_OF_THE_TTL = ("longer_ttl", "shorter_ttl")
_OF_THE_LAYOUT = ("add_breakpoint", "move_volatile", *_OF_THE_TTL)
_CACHE_KEY = "prompt_cache_key"


class Need(NamedTuple):
    api: str
    name: str
    ttl: Ttl | None = None  # of its breakpoints


def need_of(step: Step) -> Need | None:
    example, case = step.example(), step.fix.case
    if example is None:
        return None
    mended = example[1]
    sent = case.diagnosis[mended.request.number].reading.call
    api = _api(sent)
    if step.fix.name == "pin_setting":
        keys = {one.value for one in mended.assignments if one.path == _CACHE_KEY}
        return Need(api, "one_cache_key") if keys and _is_one_key_for_all(step) else None
    if step.fix.name == "keep_history":
        is_summarised = any(turn.summarised for turn in case.family.turns.values())
        return Need(api, "summarise_later") if is_summarised else None
    if step.fix.name in _OF_THE_TTL and not mended.scheme.takes_breakpoints:
        return None
    ttls = {mark.ttl for mark in mended.marks} if mended.scheme.takes_breakpoints else set()
    if step.fix.name not in _OF_THE_LAYOUT or len(ttls) > 1 or any(ttl.instead_of for ttl in ttls):
        return None
    name = _layout(sent, mended, case.keeps_what_is_added)
    return Need(api, name, next(iter(ttls), None)) if name else None


def _api(call: Call) -> str:
    request = call.request
    if request.spelling is CONVERSE:
        return "converse" if "claude" in request.rules.model else ""  # other models take fewer kinds of marker
    # Through OpenAI's API, a framework has none of its settings for Claude.
    if request.rules.provider == "anthropic" and request.endpoint.path.endswith("/completions"):
        return ""
    return request.rules.provider


def _is_one_key_for_all(step: Step) -> bool:
    """Keys that keep tenants apart are pinned only within a conversation."""
    calls = step.fix.apply(step.fix.case.calls)
    settings = (setting for call in calls for setting in call.prompt.settings.by_name.values())
    return len({setting.value for setting in settings if setting.path == _CACHE_KEY}) == 1


def _layout(sent: Call, mended: Call, moved_text_stays: bool) -> str:
    old, new = sent.prompt, mended.prompt
    messages = old.digests[old.system_end :]
    end = new.system_end + len(messages)
    if new.digests[new.system_end : end] != messages or new.tool_digests != old.tool_digests:
        return ""
    is_moved = len(new.blocks) > end
    if is_moved and moved_text_stays:
        return ""
    if not is_moved and new.digests != old.digests:
        return ""
    if not mended.scheme.takes_breakpoints:
        return "move" if is_moved else ""
    last_mark = mended.marks[-1].position if mended.marks else None
    if last_mark == end:
        return "move_and_mark_conversation" if is_moved else "mark_conversation"
    if last_mark == new.system_end and new.system_end > new.tools_end:
        return "move_and_mark_system" if is_moved else "mark_system"
    return ""
