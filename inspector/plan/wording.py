"""Says what each step of the plan asks for."""

from typing import NamedTuple

import orjson

from inspector.caches.entries import Cause
from inspector.diagnosis.causes import breakpoint_place
from inspector.diagnosis.verdict import Change, Verdict
from inspector.diagnosis.voice import Voice
from inspector.diagnosis.wording import marker_name, reason, where_to_mark
from inspector.display import duration, shorten, visible
from inspector.plan.fixes import LIFETIME_FIXES, Fix
from inspector.plan.marking import MOST_BREAKPOINTS
from inspector.plan.planner import Step
from inspector.plan.simulation import PING_AT, keep_alive_calls
from inspector.rules.model import Ttl


class Advice(NamedTuple):
    title: str
    place: str | None
    change: str
    before: str = ""  # short JSON
    after: str = ""


def advice(step: Step, voice: Voice) -> Advice:
    fix, place, opening_only = step.action
    example = max(step.verdicts, key=lambda verdict: verdict.lost_tokens)
    if fix in LIFETIME_FIXES:
        return _lifetime_advice(fix, opening_only, example, voice)
    if fix == Fix.MOVE_VOLATILE:
        return _move_volatile(place, example, voice)
    if fix == Fix.ADD_BREAKPOINT:
        return _add_breakpoint(example, voice)
    named = voice.name(place)
    if fix == Fix.STABLE_ORDER and place.startswith("tool"):
        change = "Send one fixed list that holds every tool, each always written the same way, on every request."
        return Advice(f"keep {named} stable", place, change)
    if fix == Fix.STABLE_ORDER:
        change = f"Build {named} the same way on every request: the same items and keys, in the same order and spacing."
        return Advice(f"keep {named} stable", place, change)
    if fix == Fix.KEEP_HISTORY:
        change = (
            "Send earlier messages exactly as first sent. Trim only when the prompt has doubled, and then in one step."
        )
        return Advice("send history as it was first sent", place, change)
    if fix == Fix.PIN_SETTING:
        cause = Cause.REROUTED if Cause.REROUTED in example.causes else Cause.SETTING_CHANGED
        change = (
            "Keep each conversation on its first model." if place == "model" else reason(example, cause, voice).advice
        )
        return Advice(f"pin {named}", place, change)
    change = "Send one request of a fan-out first, and the rest as soon as its response has begun."
    return Advice("warm the cache before a fan-out", _last_breakpoint(example), change)


def _move_volatile(place: str, example: Verdict, voice: Voice) -> Advice:
    naming = example.difference.naming if example.difference and example.difference.path.startswith(place) else None
    is_value = naming is not None and naming.change == Change.VOLATILE_VALUE
    subject = f"the {naming.subject.split()[-1]}" if naming and is_value else "what varies"
    value = shorten(visible(naming.after), 32) if naming and is_value and not voice.redact else "VARYING"
    marked = example.request.rules.has_breakpoints
    where = "in a block of its own after the last breakpoint" if marked else "at the very end of the prompt"
    change = f"Take {subject} out of {voice.name(place)}, with any text that varies with it, and send it {where}."
    newest = {"text": "…"} | (_marker(example) if marked else {})
    before = f"{place}: {_json({'text': f'… {value} …'})}"
    after = f"last message: {_json([newest, {'text': value}])}"
    return Advice(f"move {subject} out of {voice.name(place)}", place, change, before, after)


def _add_breakpoint(example: Verdict, voice: Voice) -> Advice:
    prompt, overlap = example.reading.prompt, example.overlap
    assert prompt is not None and overlap is not None
    cause = Cause.LOOKBACK if Cause.LOOKBACK in example.causes else Cause.NO_BREAKPOINT
    block, inside = breakpoint_place(example) if cause == Cause.NO_BREAKPOINT else (overlap.common - 1, False)
    place, continues = prompt.path(max(block, 0)), example.continues
    change = (
        where_to_mark(example, place, inside, voice)
        if cause == Cause.NO_BREAKPOINT
        else reason(example, cause, voice).advice
    )
    if prompt.marks and not continues and example.request.rules.scheme == "message_ends":
        change += f" Set {voice.name('prompt_cache_options.mode')} to explicit, so that nothing behind it is written."
    elif prompt.marks and not continues and prompt.marks[-1].position > block + (not inside):
        change += " Remove any breakpoint behind it."
    elif len(prompt.marks) >= MOST_BREAKPOINTS:
        change += f" A request can have {MOST_BREAKPOINTS}, so remove its second one."
    stable = {"text": "…stable"} | _marker(example)
    before, after = (
        ([{"text": "…stable, varying…"}], [stable, {"text": "varying…"}]) if inside else ({"text": "…stable"}, stable)
    )
    title = (
        "mark the newest block" if continues and cause != Cause.LOOKBACK else f"add a breakpoint at {voice.name(place)}"
    )
    return Advice(title, place, change, _json(before), _json(after))


def _lifetime_advice(fix: Fix, opening_only: bool, example: Verdict, voice: Voice) -> Advice:
    rules, place = example.request.rules, _last_breakpoint(example)
    model, short, long = voice.name(rules.model), rules.ttls[0], rules.ttls[-1]
    if fix == Fix.KEEP_ALIVE:
        how = voice.name("max_tokens: 0" if rules.scheme == "markers" else "prompt_cache_options.prewarm")
        every, calls = duration(short.seconds * PING_AT), keep_alive_calls(rules)
        change = f"While {model} is idle, repeat the last request with {how} every {every}, at most {calls} times."
        return Advice(
            "keep the cache alive", place, change + (" Use the shorter TTL." * bool(example.reading.tokens.long_write))
        )
    if fix == Fix.DROP_BREAKPOINTS:
        explicit = f"set {voice.name('prompt_cache_options.mode')} to explicit and " * (rules.scheme == "message_ends")
        change = f"For {model}, {explicit}send no breakpoints: its entries are read too rarely to repay the write fee."
        return Advice("stop caching", place, change)
    old, new = (short, long) if fix == Fix.LONGER_TTL else (long, short)
    why = (
        "it costs less than the rewrites it prevents"
        if fix == Fix.LONGER_TTL
        else "the longer one does not repay its fee"
    )
    where = "the breakpoints in the tools and the system prompt of " * opening_only
    change = f"Ask for the {voice.name(new.name)} TTL on {where}every request to {model}: over this log's gaps {why}."
    if opening_only and (prompt := example.reading.prompt):
        place = prompt.path(prompt.marks[0].position - 1) if prompt.marks else place
    return Advice(
        f"use the {voice.name(new.name)} TTL", place, change, _ttl_json(example, old), _ttl_json(example, new)
    )


def _last_breakpoint(verdict: Verdict) -> str | None:
    prompt = verdict.reading.prompt
    return prompt.path(prompt.marks[-1].position - 1) if prompt and prompt.marks else None


def _marker(verdict: Verdict, **more: str) -> dict[str, object]:
    name = marker_name(verdict)
    value = {"cache_control": {"type": "ephemeral"}, "cachePoint": {"type": "default"}}.get(name, {"mode": "explicit"})
    return {name: value | more}


def _ttl_json(verdict: Verdict, ttl: Ttl) -> str:
    scheme = verdict.request.rules.scheme
    if scheme == "markers":
        return _json(_marker(verdict, ttl=ttl.name))
    return _json(
        {"prompt_cache_retention": ttl.name} if scheme == "prefix" else {"prompt_cache_options": {"ttl": ttl.name}}
    )


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
