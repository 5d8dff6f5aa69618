"""The edits that fixes are made of. The forecast, the snippet, the layout and the mended log all come from them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import takewhile

from inspector.caches.entries import Mark
from inspector.caches.scheme import Assignment, Call, Marks
from inspector.logs.values import dumps
from inspector.prompts.model import Block, Prompt, Section, Setting, Settings
from inspector.prompts.settings import make_settings
from inspector.rules.model import Ttl

Blocks = tuple[Block, ...]


def move(call: Call, end: int, front: Blocks, homes: Mapping[int, int], last: Blocks = ()) -> Call:
    """`front` replaces the blocks from the tools to `end`, and `last` goes behind the newest message.

    For each position among the old blocks, `homes` gives the one among the new blocks where that text now ends.
    """
    prompt, first = call.prompt, call.prompt.tools_end
    rest = prompt.blocks[end:]
    prefill = sum(1 for _ in takewhile(lambda block: block.role == "assistant", reversed(rest))) if last else 0
    blocks = (*front, *rest[: len(rest) - prefill], *last, *rest[len(rest) - prefill :])
    shift = first + len(front) - end
    places = [
        at if (at := mark.position) <= first else first + homes[at - first] if at <= end else at + shift
        for mark in call.marks
    ]
    newest = len(prompt.blocks) + shift - prefill
    return _rebuilt(call, first, blocks, [min(place, newest) for place in places] if last else places)


def freeze(call: Call, start: int, end: int, blocks: Blocks) -> Call:
    """Sends these blocks in the place of some of its own. A breakpoint stays with its block, or else near the end."""
    old, digests = call.prompt, [block.digest for block in blocks]
    shift, places = len(blocks) - (end - start), []
    for mark in call.marks:
        at = mark.position
        if shift and start < at < end and digests.count(old.digests[at - 1]) == 1:
            places.append(start + digests.index(old.digests[at - 1]) + 1)
        else:
            places.append(at if at <= start and at < end else max(at + shift, start))
    return _rebuilt(call, start, blocks + old.blocks[end:], places)


def split(call: Call, index: int, blocks: Blocks) -> Call:
    """Sends one block as several. Its breakpoint goes to the last."""
    places = [mark.position + (len(blocks) - 1 if mark.position > index else 0) for mark in call.marks]
    return _rebuilt(call, index, blocks + call.prompt.blocks[index + 1 :], places)


def mark(call: Call, position: int, is_last: bool = False) -> Call:
    """Adds a breakpoint, or the nearest in front of it that the API takes. With `is_last`, those behind it go."""
    blocks, marks = call.prompt.blocks, call.marks
    while position > 0 and not call.scheme.can_mark(call.request, blocks[position - 1]):
        position -= 1
    kept = [one for one in marks if one.position <= position] if is_last else list(marks)
    if position <= 0 or (len(kept) == len(marks) and any(one.position == position for one in call.written_marks)):
        return call
    behind = next((one for one in marks if one.position >= position), marks[-1] if marks else None)
    added = Mark(position, behind.ttl if behind else call.request.rules.ttl(call.prompt.asked.ttl))
    return _marked(call, [added, *kept])


def unmark(call: Call, kept: int) -> Call:
    """Drops all but its first breakpoints."""
    return call.with_marks(call.marks[:kept]) if call.scheme.takes_breakpoints and len(call.marks) > kept else call


def retime(call: Call, ttl: Ttl, positions: range) -> Call:
    """Gives the breakpoints at these positions another lifetime."""
    marks = _retimed(call.marks, ttl, positions)
    return call if marks == call.marks else call.with_marks(marks)


def assign(call: Call, assignment: Assignment, name: str = "", setting: Setting | None = None) -> Call:
    """Sets a field. `name` is that of the setting which it changes, unless the rules name one for its path."""
    if not name:
        for row in call.request.rules.watched:
            if row.loses and assignment.path in row.paths:
                name, value = row.name, dumps(assignment.value).decode()
                setting = Setting(assignment.path, value, Section[row.loses.upper()], row)
    prompt = call.prompt
    if name:
        prompt = prompt.replace(settings=_with_setting(prompt.settings, name, setting), known_keys=None)
    return call.replace(prompt=prompt, assignments=(*call.assignments, assignment))


def assign_all(call: Call, fields: Mapping[str, object]) -> Call:
    for path, value in fields.items():
        call = assign(call, Assignment(path, value))
    return call


def schedule(call: Call, start: float | None = None) -> Call:
    """Makes it start then. With no time, those that could read what it writes wait for it."""
    request = call.request
    if start is None or request.start is None:
        return call.replace(ready=-math.inf)
    wait = start - request.start
    first_byte, end = (None if time is None else time + wait for time in (request.first_byte, request.end))
    return call.replace(request=request.replace(start=start, first_byte=first_byte, end=end), ready=call.ready + wait)


def _rebuilt(call: Call, same: int, rest: Blocks, places: Sequence[int]) -> Call:
    """`rest` follows its first `same` blocks. `places` are where each of its breakpoints now stands."""
    old = call.prompt
    blocks = old.blocks[:same] + rest
    tools_end = min(same, old.tools_end)
    if old.tools_end or not call.request.rules.tools_follow_system:
        while tools_end < len(blocks) and blocks[tools_end].role == "tools":
            tools_end += 1
    system_end = max(min(same, old.system_end), tools_end)
    while system_end < len(blocks) and blocks[system_end].role in ("tools", "system"):
        system_end += 1
    same = min(same, system_end)
    end, ends, hidden = old.ends[same], old.ends[: same + 1], old.hidden_tokens
    if bool(tools_end) != bool(old.tools_end):
        hidden = call.request.rules.tool_choice_tokens if tools_end else 0
    for at, block in enumerate(blocks[same:], same):
        ends.append(end := end + block.tokens + (hidden if at == system_end else 0))
    digests = old.digests[:same] + tuple([block.digest for block in blocks[same:]])
    tokens = end + old.closing_tokens
    prompt = Prompt(
        blocks=blocks,
        digests=digests,
        ends=ends,
        tokens=tokens,
        tools_end=tools_end,
        system_end=system_end,
        asked=old.asked,
        settings=old.settings,
        parts=(),
        messages_key=old.messages_key,
    )
    marks = [Mark(place, mark.ttl, mark.automatic) for mark, place in zip(call.marks, places, strict=True)]
    return _marked(call.with_prompt(prompt, call.marks), marks)


def _marked(call: Call, marks: Iterable[Mark]) -> Call:
    """The one place that keeps breakpoints right: in order, one to a block, long lives first, and within the limit."""
    by_position = {mark.position: mark for mark in marks if mark.position > 0}
    ordered = [by_position[position] for position in sorted(by_position)]
    for at in range(len(ordered) - 1, 0, -1):
        if ordered[at].ttl.long and not ordered[at - 1].ttl.long:
            ordered[at - 1] = ordered[at - 1].replace(ttl=ordered[at].ttl)
    fitted = call.scheme.fitted(call.prompt, tuple(ordered), call.request.rules)
    return call if fitted == call.marks else call.with_marks(fitted)


@lru_cache(maxsize=1024)
def _retimed(marks: Marks, ttl: Ttl, positions: range) -> Marks:
    return tuple([mark.replace(ttl=ttl) if mark.position in positions else mark for mark in marks])


@lru_cache(maxsize=1024)
def _with_setting(settings: Settings, name: str, setting: Setting | None) -> Settings:
    others = {key: value for key, value in settings.by_name.items() if key != name}
    return make_settings(others | ({name: setting} if setting else {}))
