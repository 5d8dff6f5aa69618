"""Makes a call with other blocks or other breakpoints."""

from collections.abc import Iterable
from operator import attrgetter

from inspector.caches.entries import Mark
from inspector.caches.scheme import Call, Marks
from inspector.prompts.model import Block, Prompt

_POSITION = attrgetter("position")


def with_blocks(
    call: Call, same: int, rest: tuple[Block, ...], tools_end: int, system_end: int, marks: Iterable[Mark]
) -> Call:
    """`rest` follows the first `same` blocks, which hold no message."""
    old = call.prompt
    end, ends, new_digests = old.ends[same], old.ends[: same + 1], []
    for at, block in enumerate(rest, same):
        if at == system_end:
            end += old.hidden_tokens
        ends.append(end := end + block.tokens)
        new_digests.append(block.digest)
    blocks, digests = old.blocks[:same] + rest, old.digests[:same] + tuple(new_digests)
    tokens = end + old.tokens - old.ends[-1]
    prompt = Prompt(blocks, digests, ends, tokens, tools_end, system_end, old.asked, old.settings, (), old.messages_key)
    marks = call.marks if marks is call.marks else in_order(marks)
    return call.with_prompt(prompt, call.scheme.fitted(prompt, marks, call.request.rules))


def with_front(call: Call, end: int, front: tuple[Block, ...], marks: Iterable[Mark] | None, *trailer: Block) -> Call:
    """Replaces the blocks between the tools and `end`. `marks` are those among them, or None if no block shifts."""
    prompt = call.prompt
    first, shift = prompt.tools_end, prompt.tools_end + len(front) - end
    if marks is not None:
        others = [mark for mark in call.marks if not first < mark.position <= end]
        marks = [*marks, *[shifted(mark, shift * (mark.position > end)) for mark in others]]
    system_end = first
    for block in front:
        if block.role not in ("system", "tools"):
            break
        system_end += 1
    rest = front + prompt.blocks[end:] + trailer
    return with_blocks(call, first, rest, first, system_end, call.marks if marks is None else marks)


def with_mark(call: Call, position: int, last: bool = False) -> Call:
    """With `last`, the breakpoints behind the new one go."""
    marks = [mark for mark in call.marks if mark.position <= position] if last else call.marks
    if not position or (len(marks) == len(call.marks) and position in map(_POSITION, call.written_marks)):
        return call
    marks = call.scheme.fitted(call.prompt, in_order([new_mark(call, position), *marks]), call.request.rules)
    return call if marks == call.marks else call.with_marks(marks)


def new_mark(call: Call, position: int) -> Mark:
    """It takes the TTL of the breakpoint behind it, since a longer TTL has to come first."""
    behind = next((mark for mark in call.marks if mark.position >= position), call.marks[-1] if call.marks else None)
    return Mark(position, behind.ttl if behind else call.request.rules.ttl(call.prompt.asked.ttl))


def shifted(mark: Mark, blocks: int) -> Mark:
    return Mark(mark.position + blocks, mark.ttl, mark.automatic) if blocks else mark


def in_order(marks: Iterable[Mark]) -> Marks:
    """Of two at one position, the later in `marks` stays."""
    by_position = {mark.position: mark for mark in marks if mark.position > 0}
    return tuple([by_position[position] for position in sorted(by_position)])


def opaque_block(identity: object, tokens: float) -> Block:
    """User text that a fix has sent to the end of the prompt, where only its size matters."""
    return Block(hash(("moved", identity)), "user", "text", (), round(tokens), ends_message=True)
