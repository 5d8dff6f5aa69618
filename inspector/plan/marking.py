"""Puts breakpoints where consecutive prompts stop being the same."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence

from inspector.caches.entries import Cause
from inspector.diagnosis.verdict import LEAST_LOSS
from inspector.plan.fixes import Call
from inspector.prompts.compare import common_blocks, shared_opening
from inspector.prompts.model import Block, Mark, Prompt, running_tokens
from inspector.rules.model import Rules
from inspector.tokens.passages import PassageStore

MOST_BREAKPOINTS = 4
_NEWEST = 0  # as a position: the last block, wherever that is

Family = tuple[Rules, tuple[int, ...]]  # requests to one model that open with the same blocks


def with_breakpoints(store: PassageStore, calls: Sequence[Call], prompts: list[Prompt]) -> list[Prompt]:
    by_call = dict(zip(calls, prompts, strict=True))
    pairs = [
        (call, call.baseline)
        for call in calls
        if call.baseline and call.verdict.request.rules.has_breakpoints and _may_need_one(call)
    ]
    heads = _stable_heads(store, [(by_call[call], by_call[baseline]) for call, baseline in pairs])
    if heads:
        by_call = {call: _split(prompt, heads) for call, prompt in by_call.items()}

    policies, reaching = _policies(pairs, by_call)
    lengths = {len(opening) for _, opening in policies}
    continued = {call.baseline for call in calls if call.verdict.continues}
    for call, prompt in by_call.items():
        rules = call.verdict.request.rules
        wanted = set(reaching.get(call, ()))
        for length in lengths:
            if (policy := policies.get((rules, prompt.digests[:length]))) is not None:
                wanted.add(min(policy or len(prompt.blocks), len(prompt.blocks)))
        if not wanted:
            continue
        ttl = prompt.marks[-1].ttl if prompt.marks else rules.ttl()
        # A marker on content that no later request repeats only pays the write fee.
        in_conversation = call in continued or call.verdict.continues
        marks = {mark.position: mark for mark in prompt.marks if in_conversation or mark.position <= max(wanted)}
        marks = {position: Mark(position, ttl) for position in wanted if position} | marks
        ordered = [marks[position] for position in sorted(marks)]
        del ordered[1 : max(len(ordered) - MOST_BREAKPOINTS + 1, 1)]
        by_call[call] = dataclasses.replace(prompt, marks=tuple(ordered))
    return list(by_call.values())


def _policies(
    pairs: list[tuple[Call, Call]], prompts: dict[Call, Prompt]
) -> tuple[dict[Family, int], dict[Call, set[int]]]:
    """Where to mark each family of requests, and the marks that only reach back to an existing entry.

    Code cannot know which requests will be repeated, so a whole family is marked, and pays the write fee.
    """
    gains: defaultdict[Family, Counter[int]] = defaultdict(Counter)
    reaching: defaultdict[Call, set[int]] = defaultdict(set)
    for call, baseline in pairs:
        prompt, earlier = prompts[call], prompts[baseline]
        common = common_blocks(prompt, earlier)
        marked = max((mark.position for mark in earlier.marks if mark.position <= common), default=0)
        if (gain := prompt.ends[common] - prompt.ends[marked]) >= LEAST_LOSS:
            family = (call.verdict.request.rules, prompt.digests[: min(common - 1, prompt.system_end)])
            gains[family][_NEWEST if call.verdict.continues else common] += gain
        if Cause.LOOKBACK in call.verdict.causes or all(mark.position < marked for mark in prompt.marks):
            reaching[call].add(marked)
    return {family: positions.most_common(1)[0][0] for family, positions in gains.items()}, reaching


def _may_need_one(call: Call) -> bool:
    verdict = call.verdict
    return verdict.lost_tokens > 0 and verdict.reading.prompt is not None and not verdict.reading.inferred_marks


def _stable_heads(store: PassageStore, pairs: list[tuple[Prompt, Prompt]]) -> dict[int, Block]:
    """For each block that only starts the same as its counterpart, that start as a block of its own."""
    heads: dict[int, Block] = {}
    for prompt, earlier in pairs:
        common = common_blocks(prompt, earlier)
        if common in (len(prompt.blocks), len(earlier.blocks)):
            continue
        block, other = prompt.blocks[common], earlier.blocks[common]
        tokens = int(shared_opening(store, block, other).line_tokens) if block.kind == "text" else 0
        if tokens >= LEAST_LOSS:
            head = heads.get(other.digest)
            if head is None or head.tokens > tokens + LEAST_LOSS:
                head = Block(hash((other.digest, tokens)), block.role, block.kind, (), tokens)
                heads.setdefault(other.digest, head)
            heads.setdefault(block.digest, head)
    return heads


def _split(prompt: Prompt, heads: dict[int, Block]) -> Prompt:
    at = next((index for index, digest in enumerate(prompt.digests) if digest in heads), None)
    if at is None:
        return prompt
    block = prompt.blocks[at]
    head = heads[block.digest]
    rest = dataclasses.replace(block, tokens=max(block.tokens - head.tokens, 0), fields=())
    blocks = (*prompt.blocks[:at], head, rest, *prompt.blocks[at + 1 :])
    return dataclasses.replace(
        prompt,
        blocks=blocks,
        digests=tuple(block.digest for block in blocks),
        ends=running_tokens(blocks, prompt.system_end + (at < prompt.system_end), prompt.hidden_tokens),
        tools_end=prompt.tools_end + (at < prompt.tools_end),
        system_end=prompt.system_end + (at < prompt.system_end),
        marks=tuple(mark._replace(position=mark.position + (at < mark.position)) for mark in prompt.marks),
    )
