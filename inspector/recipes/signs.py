"""Tells which framework sent a family's requests."""

from inspector.caches.scheme import Call
from inspector.families.family import Family
from inspector.prompts.circumstances import HEADER, circumstances
from inspector.prompts.compare import text_of
from inspector.recipes.book import Framework, frameworks
from inspector.tokens.passages import PassageStore


def framework_of(family: Family) -> Framework | None:
    """None unless its first and its last request point to the same one, and to no other."""
    first, last = (_sender(call, family.store) for call in (family.calls[0], family.calls[-1]))
    return first if first is last else None


def _sender(call: Call, store: PassageStore) -> Framework | None:
    shown = [framework for framework in frameworks().values() if _shows(framework, call, store)]
    if len(shown) > 1:
        shown = [framework for framework in shown if not framework.carries_others]
    return shown[0] if len(shown) == 1 else None


def _shows(framework: Framework, call: Call, store: PassageStore) -> bool:
    fields, prompt = circumstances(call.request), call.prompt
    user_agent = fields.get(f"{HEADER}user-agent", "").lower()
    if any(sign in user_agent for sign in framework.user_agents):
        return True
    if any(str(fields.get(path)).startswith(opening) for path, opening in framework.field_openings.items()):
        return True
    texts = filter(None, map(text_of, prompt.blocks[prompt.tools_end : prompt.system_end]))
    return any(store.text(text).startswith(tuple(framework.system_openings)) for text in texts)
