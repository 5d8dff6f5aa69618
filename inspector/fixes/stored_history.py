"""Text that a fix sends in a message stays in a history that the server keeps, and every later turn pays for it."""

from collections.abc import Mapping, Sequence

from inspector.caches.scheme import Call
from inspector.diagnosis.families.turns import Turn
from inspector.fixes.editing import with_blocks
from inspector.prompts.model import STORED


def with_what_the_server_keeps(calls: Sequence[Call], sent: Sequence[int], turns: Mapping[int, Turn]) -> list[Call]:
    """`sent` holds the tokens that the fix added to each call's messages."""
    kept: dict[int, int] = {}
    result = []
    for call, tokens in zip(calls, sent, strict=True):
        turn = turns.get(number := call.request.number)
        inherited = kept.get(turn.previous, 0) if turn and call.request.continues_a_history else 0
        kept[number] = inherited + tokens
        result.append(_lengthened(call, inherited) if inherited else call)
    return result


def _lengthened(call: Call, tokens: int) -> Call:
    """The previous turn's last block grows, so that its entry holds the text and is still found."""
    prompt, start = call.prompt, call.prompt.system_end
    history = list(prompt.blocks[start:])
    last = max([at - 1 for at, block in enumerate(history) if at and block.kind == STORED], default=0)
    history[last] = history[last].replace(tokens=history[last].tokens + tokens)
    return with_blocks(call, start, tuple(history), prompt.tools_end, start, call.marks)
