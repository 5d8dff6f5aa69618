"""Text that a fix adds to one turn, where it has to stay in the history of the later ones."""

from collections.abc import Mapping, Sequence

from inspector.caches.scheme import Call
from inspector.families.turns import Turn
from inspector.fixes import edits
from inspector.fixes.edits import Blocks
from inspector.prompts.model import STORED

_Added = tuple[tuple[int, Blocks], ...]  # each with the number of messages' blocks in front of it


def must_stay(call: Call) -> bool:
    """The server keeps it, or the API refuses thinking that comes back behind another prefix."""
    if call.request.continues_a_history:
        return True
    return call.request.rules.binds_thinking and any(block.kind == "thinking" for block in call.prompt.blocks)


def sent_last(calls: Sequence[Call], added: Sequence[Blocks], turns: Mapping[int, Turn], stays: bool) -> list[Call]:
    """Each call ends with what is `added` to it. With `stays`, it also has all that its earlier turns ended with."""
    carried: dict[int, _Added] = {}
    result = []
    for call, own in zip(calls, added, strict=True):
        number, start, count = call.request.number, call.prompt.system_end, len(call.prompt.blocks)
        turn = turns.get(number) if stays else None
        earlier = carried.get(turn.previous, ()) if turn and not turn.compacted and not turn.in_one_block else ()
        if turn:  # what the previous turn had behind its history is gone, and a window may have slid
            earlier = tuple([(min(at, count - turn.added - start), blocks) for at, blocks in earlier])
        if stays:
            carried[number] = (*earlier, (count - start, own))
        if any(blocks for _, blocks in earlier):
            call = _lengthened(call, earlier) if call.request.continues_a_history else _with_earlier(call, earlier)
        result.append(edits.move(call, call.prompt.tools_end, front=(), homes={}, last=own) if own else call)
    return result


def _with_earlier(call: Call, earlier: _Added) -> Call:
    start = call.prompt.system_end
    history = list(call.prompt.blocks[start:])
    for at, blocks in reversed(earlier):
        history[at:at] = blocks
    return edits.freeze(call, start, len(call.prompt.blocks), tuple(history))


def _lengthened(call: Call, earlier: _Added) -> Call:
    """Stored history is not sent, so only its size changes."""
    prompt, start = call.prompt, call.prompt.system_end
    history = prompt.blocks[start:]
    last = start + max([at - 1 for at, block in enumerate(history) if at and block.kind == STORED], default=0)
    tokens = prompt.blocks[last].tokens + sum([block.tokens for _, blocks in earlier for block in blocks])
    return edits.freeze(call, last, last + 1, (prompt.blocks[last].replace(tokens=tokens),))
