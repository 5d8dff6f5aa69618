"""Finds the earlier request that a request continues or repeats, through an index of blocks."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, groupby
from operator import attrgetter

from inspector.diagnosis.coincidence import WITNESSES, without_coincidences
from inspector.diagnosis.overlap import Overlap, measure_overlap
from inspector.diagnosis.verdict import LEAST_LOSS, Verdict
from inspector.prompts.compare import common_blocks
from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import Passage, PassageStore

_MOST_CANDIDATES = 6
_FAR_LARGER = 5
_TOKENS = attrgetter("tokens")
_LARGE_SHARE = 0.1  # of a prompt; a part of a block this large can decide between candidates

Candidate = tuple[Verdict, Prompt]


class BaselineIndex:
    """For one account."""

    def __init__(self, store: PassageStore) -> None:
        self._store = store
        self._holders: dict[int, Candidate] = {}  # the latest request with each block
        self._recent: dict[int, tuple[Prompt, ...]] = {}  # the latest requests with each system prompt
        self._similar: dict[int, int] = {}  # the latest block with each feature

    def copy(self) -> "BaselineIndex":
        twin = BaselineIndex(self._store)
        twin._holders, twin._similar = self._holders.copy(), self._similar.copy()
        twin._recent = self._recent.copy()
        return twin

    def find(self, prompt: Prompt) -> tuple[Verdict, Overlap] | None:
        """Also notes the prompt's new blocks, so `add` must follow."""
        holders = list(map(self._holders.get, prompt.digests))
        candidates = {holder[0]: holder[1] for holder in holders if holder}
        resembling = set()
        anchor = None
        for index, holder in enumerate(holders):
            if holder is None and (kin := self._note_new_block(prompt.blocks[index])):
                resembling.add(index)
                # A small likeness cannot make up for lacking a far larger block that another request has.
                anchor = anchor or max(compress(prompt.blocks, holders), key=_TOKENS, default=prompt.blocks[index])
                if anchor.tokens > _FAR_LARGER * prompt.blocks[index].tokens and anchor.digest in self._holders:
                    kin = [item for item in kin if anchor.digest in item[1].digests]
                candidates.update(kin)
        if not candidates:
            return None
        if len(candidates) == 1:
            ((verdict, earlier),) = candidates.items()
            overlap = measure_overlap(self._store, prompt, earlier)
        else:
            if len(candidates) > _MOST_CANDIDATES:
                candidates = _likeliest(prompt, holders, candidates)
            verdict, overlap = self._closest(prompt, candidates, resembling)
        if overlap.total < min(LEAST_LOSS, prompt.ends[-1] / 2):
            return None
        if overlap.total - prompt.ends[prompt.system_end] >= LEAST_LOSS:
            recent = self._recent.get(_instructions(prompt), ())
            overlap = without_coincidences(self._store, prompt, candidates[verdict], overlap, recent)
        return verdict, overlap

    def add(self, verdict: Verdict, prompt: Prompt) -> None:
        self._holders.update(dict.fromkeys(prompt.digests, (verdict, prompt)))
        key = _instructions(prompt)
        self._recent[key] = (prompt, *self._recent.get(key, ())[:WITNESSES])

    def _note_new_block(self, block: Block) -> list[Candidate]:
        """The latest holders of blocks that resemble this one."""
        similar = self._similar
        kin: dict[int | None, None] = {}
        for field in block.fields:
            for piece in field.passage.leaves():
                for feature in piece.features:
                    kin[similar.get(feature)] = None
                    similar[feature] = block.digest
        return [holder for digest in kin if digest and (holder := self._holders.get(digest))]

    def _closest(
        self, prompt: Prompt, candidates: dict[Verdict, Prompt], resembling: set[int]
    ) -> tuple[Verdict, Overlap]:
        ranked = []
        for verdict, earlier in candidates.items():
            common, digests = common_blocks(prompt, earlier), set(earlier.digests)
            others = [index for index in range(common, len(prompt.blocks)) if prompt.digests[index] not in digests]
            whole = prompt.ends[-1] - sum([prompt.ends[index + 1] - prompt.ends[index] for index in others])
            ranked.append((whole, verdict.rank, common, others, verdict))
        ranked.sort(reverse=True)
        # A direct continuation wins even if its new turn, such as a file just read, stands in another conversation.
        longest = max([item[2] for item in ranked])
        for _, _, common, _, verdict in ranked:
            if common == longest and _is_next_turn(prompt, candidates[verdict], common):
                return verdict, measure_overlap(self._store, prompt, candidates[verdict])

        best = ranked[0][-1]
        overlap = measure_overlap(self._store, prompt, candidates[best])
        large = prompt.tokens * _LARGE_SHARE
        for whole, rank, common, others, verdict in ranked[1:]:
            to_beat = round(overlap.total) + (rank < best.rank)
            divisible = [prompt.blocks[i] for i in others if i in resembling or prompt.blocks[i].tokens >= large]
            if _may_share(divisible, candidates[verdict].blocks[common:], to_beat - whole):
                other = measure_overlap(self._store, prompt, candidates[verdict])
                if round(other.total) >= to_beat:
                    best, overlap = verdict, other
        return best, overlap


def _may_share(blocks: list[Block], others: Sequence[Block], tokens: int) -> bool:
    """Whether parts of `blocks` can come to that many tokens in `others`, judged without reading any text."""
    left = sum([block.tokens for block in blocks])
    if tokens <= 0 or left < tokens:
        return tokens <= 0
    features = {feature for block in others for piece in _pieces(block) for feature in piece.features}
    for block in blocks:
        pieces = _pieces(block)
        unlike = sum([piece.size for piece in pieces if features.isdisjoint(piece.features)])
        left -= block.tokens * unlike // max(sum([piece.size for piece in pieces]), 1)
        if left < tokens:
            return False
    return True


def _pieces(block: Block) -> list[Passage]:
    return [piece for field in block.fields for piece in field.passage.leaves()]


def _instructions(prompt: Prompt) -> int:
    return prompt.digests[prompt.system_end - 1] if prompt.system_end else 0


def _is_next_turn(prompt: Prompt, earlier: Prompt, common: int) -> bool:
    if common < len(earlier.blocks) or common <= earlier.system_end:
        return False
    return sum([role == "assistant" for role, _ in groupby([block.role for block in prompt.blocks[common:]])]) <= 1


def _likeliest(
    prompt: Prompt, holders: list[Candidate | None], candidates: dict[Verdict, Prompt]
) -> dict[Verdict, Prompt]:
    """Those that were last to hold the most tokens, and those that hold the newest or only similar blocks."""
    votes: Counter[Verdict] = Counter()
    for block, holder in zip(prompt.blocks, holders, strict=True):
        if holder:
            votes[holder[0]] += block.tokens
    similar = sorted(candidates.keys() - votes.keys(), key=lambda verdict: verdict.rank)
    chosen = [verdict for verdict, _ in votes.most_common(_MOST_CANDIDATES)] + list(votes)[-2:] + similar[-2:]
    return {verdict: candidates[verdict] for verdict in chosen}
