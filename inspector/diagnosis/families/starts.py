"""Looks at the requests of a family that carry no earlier turn as messages."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from inspector.caches.margins import LEAST_LOSS
from inspector.caches.scheme import Call
from inspector.diagnosis.families.turns import Growth, Turn
from inspector.prompts.compare import shared_bytes, text_of
from inspector.prompts.model import Prompt
from inspector.tokens.lines import line_sizes, lines_of
from inspector.tokens.passages import PassageStore


class Starts(NamedTuple):
    """By request number."""

    fresh_from: dict[int, int]  # the block from which on its text is new to the family
    grown: dict[int, Turn]  # for one that keeps its transcript in a single block


def read_starts(store: PassageStore, calls: Sequence[Call], turns: Mapping[int, Turn]) -> Starts:
    starts = Starts({}, {})
    doubtful = set()  # they bring new text behind the block that grew, as a question behind an optional note does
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
            if (text := text_of(block)) is None:
                continue
            known, latest = 0, -1
            for piece in text.leaves():
                if (bringer := bringers.get(piece.digest, rank)) != rank:
                    known, latest = known + piece.size, max(latest, bringer)
                    continue
                for line, size in zip(*lines_of(store, piece), strict=True):
                    if (bringer := bringers.setdefault(line, rank)) != rank:
                        known, latest = known + size, max(latest, bringer)
                bringers.setdefault(piece.digest, rank)
            if known * block.tokens >= LEAST_LOSS * text.size or 2 * known >= text.size > 0:
                fresh_from = index + 1
                earlier = calls[latest]
                if earlier.request.account == call.request.account and (
                    growth := _growth(store, prompt, earlier.prompt, index)
                ):
                    behind = len(prompt.blocks) - index - 1
                    starts.grown[number] = Turn(earlier.request.number, behind, behind, growth=growth)
                    if prompt.digests[index + 1 :] != earlier.prompt.digests[index + 1 :]:
                        doubtful.add(number)
        starts.fresh_from[number] = fresh_from
    grew_again = {turn.previous for turn in starts.grown.values()}
    for number in [one for one in doubtful - grew_again if starts.grown[one].previous not in starts.grown]:
        del starts.grown[number]
    return starts


def _growth(store: PassageStore, prompt: Prompt, earlier: Prompt, index: int) -> Growth | None:
    """Whole lines were put in at one place, behind text that is worth caching."""
    if len(prompt.blocks) != len(earlier.blocks) or prompt.system_end != earlier.system_end:
        return None
    new, old = text_of(prompt.blocks[index]), text_of(earlier.blocks[index])
    if new is None or old is None or new.size <= old.size:
        return None
    at = shared_bytes(store, new, old)
    if 2 * at < old.size or len(line_sizes(store, new)) <= len(line_sizes(store, old)):
        return None
    text, old_text = store.read(new), store.read(old)
    at = at if at == old.size else old_text.rfind(b"\n", 0, at) + 1
    return Growth(index, at, new.size - old.size) if at and text.endswith(old_text[at:]) else None
