"""Pieces of a real request, for a step's before and after."""

from inspector.caches.scheme import Call
from inspector.diagnosis.voice import Voice
from inspector.display import compact_json
from inspector.logs.exchange import Json
from inspector.prompts.compare import block_label
from inspector.prompts.spelling import Shown
from inspector.tokens.passages import PassageStore

MORE = "…"


def shown(call: Call, index: int, text: str, marked: bool | None = None) -> Shown:
    """Text in the place of one of the call's blocks. Unless `marked` says otherwise, it has that block's marker."""
    prompt = call.prompt
    mark = next((mark for mark in call.marks if mark.position == index + 1), None)
    if marked is None:
        marked = mark is not None and not mark.automatic
    marker = call.scheme.marker(call.request, mark.ttl if mark and mark.ttl.long else None) if marked else None
    root, role = prompt.path(index).partition("[")[0].partition(".")[0], prompt.blocks[index].role
    if root == call.request.spelling.plain_root and marker:
        root, role = prompt.messages_key, "developer"
    elif index >= prompt.system_end:
        root, role = prompt.messages_key, "assistant" if role == "assistant" else "user"
    return Shown(root, role, text, marker)


def at_the_end(call: Call, text: str, marked: bool = False) -> Shown:
    return Shown(call.prompt.messages_key, "user", text, call.scheme.marker(call.request) if marked else None)


def body(call: Call, *blocks: Shown) -> Json:
    return call.request.spelling.body(blocks, call.prompt.messages_key)


def opening(store: PassageStore, call: Call, index: int, voice: Voice) -> str:
    """How one of its blocks begins."""
    return voice.sample(block_label(store, call.prompt.blocks[index]).strip().partition("\n")[0] + MORE)


def marker_name(call: Call, voice: Voice) -> str:
    return voice.name(next(iter(call.scheme.marker(call.request)), "a breakpoint"))


def inline(value: Json, voice: Voice) -> str:
    return voice.name(compact_json(value)[1:-1])
