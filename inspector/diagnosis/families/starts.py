"""Looks at the requests of a family that carry no earlier turn as messages."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.diagnosis.edits import LEAST_ANCHOR_TOKENS
from inspector.diagnosis.families.turns import Growth, Turn
from inspector.prompts.compare import shared_bytes, text_of
from inspector.prompts.model import Prompt
from inspector.tokens.lines import line_sizes, lines_of
from inspector.tokens.passages import PassageStore


class Starts(NamedTuple):
    """By request number."""

    fresh_from: dict[int, int]  # the block from which on its text is new to the family
    turns: dict[int, Turn]  # for one that keeps its transcript in a single block, or cut its first question short


class _Insertion(NamedTuple):
    """A request that is an earlier one with whole lines put in at one place."""

    earlier: int
    growth: Growth
    blocks_behind: int
    is_late: bool  # most of the block stands in front of it
    is_all: bool  # the blocks behind it are the same


def read_starts(
    store: PassageStore, calls: Sequence[Call], turns: Mapping[int, Turn], loners: Container[int]
) -> Starts:
    fresh: dict[int, int] = {}
    insertions: dict[int, _Insertion] = {}
    second_turns: dict[int, Turn] = {}
    bringers: dict[int, int] = {}  # by block, piece or line, the first call that had it
    for rank, call in enumerate(calls):
        if (number := call.request.number) in turns:
            continue
        prompt, fresh_from = call.prompt, call.prompt.tools_end
        for index in range(prompt.tools_end, len(prompt.blocks)):
            block = prompt.blocks[index]
            if bringers.setdefault(block.digest, rank) != rank:
                fresh_from = index + 1
                continue
            if number in loners or (text := text_of(block)) is None:
                continue
            known, latest = 0, -1
            for piece in text.leaves():
                if (bringer := bringers.get(piece.digest, rank)) != rank:
                    known, latest = known + piece.size, max(latest, bringer)
                    continue
                for line, size in lines_of(store, piece).each():
                    if (bringer := bringers.setdefault(line, rank)) != rank:
                        known, latest = known + size, bringer if bringer > latest else latest
                bringers.setdefault(piece.digest, rank)
            if known * block.tokens >= LEAST_LOSS * text.size or 2 * known >= text.size > 0:
                fresh_from = index + 1
                if known == text.size and _answers(call, calls[latest], index):
                    second_turns[number] = Turn(calls[latest].request.number, len(prompt.blocks) - index - 1, 0)
                elif insertion := _insertion(store, call, calls[latest], index):
                    insertions[number] = insertion
        fresh[number] = fresh_from
    return Starts(fresh, _transcripts(insertions) | second_turns)


def _answers(call: Call, other: Call, index: int) -> bool:
    """For a block whose lines the other had: whether it is that one's only message, cut short, and has a reply."""
    prompt, earlier = call.prompt, other.prompt
    if call.request.account != other.request.account or not prompt.system_end == index < len(prompt.blocks) - 1:
        return False
    is_only_message = len(earlier.blocks) == earlier.system_end + 1
    is_cut_short = LEAST_ANCHOR_TOKENS <= prompt.blocks[index].tokens < earlier.blocks[-1].tokens
    return is_only_message and is_cut_short and prompt.blocks[index + 1].role == "assistant"


def _transcripts(insertions: Mapping[int, _Insertion]) -> dict[int, Turn]:
    """One insertion may be an optional note. A transcript grows again, or its new turn is all that is new."""
    following = {insertion.earlier: insertion for insertion in insertions.values()}
    turns = {}
    for number, (earlier, growth, behind, is_late, is_all) in insertions.items():
        neighbours = [one.growth for one in (insertions.get(earlier), following.get(number)) if one]
        newest_first = any(other.at == growth.at for other in neighbours)
        if newest_first or (is_late and (is_all or neighbours)):
            turns[number] = Turn(earlier, behind, behind, growth=growth._replace(newest_first=newest_first))
    return turns


def _insertion(store: PassageStore, call: Call, other: Call, index: int) -> _Insertion | None:
    prompt, earlier = call.prompt, other.prompt
    if call.request.account != other.request.account or _shape(prompt) != _shape(earlier):
        return None
    new, old = text_of(prompt.blocks[index]), text_of(earlier.blocks[index])
    if new is None or old is None or new.size <= old.size:
        return None
    text, old_text, same = store.read(new), store.read(old), shared_bytes(store, new, old)
    at = same if same == old.size else old_text.rfind(b"\n", 0, same) + 1
    if not text.endswith(old_text[at:]) or len(line_sizes(store, new)) <= len(line_sizes(store, old)):
        return None
    behind = prompt.digests[index + 1 :]
    growth, is_all = Growth(index, at, new.size - old.size), behind == earlier.digests[index + 1 :]
    return _Insertion(other.request.number, growth, len(behind), at > 0 and 2 * same >= old.size, is_all)


def _shape(prompt: Prompt) -> tuple[int, int]:
    return prompt.system_end, len(prompt.blocks)
