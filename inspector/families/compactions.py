"""Tells where a conversation's history was replaced by a summary."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence

from inspector.caches.scheme import Call
from inspector.families.turns import Turn, newest_turn
from inspector.logs.exchange import Happening
from inspector.prompts.model import Prompt, Section
from inspector.text.blocks import section_edits
from inspector.text.likeness import Likeness
from inspector.tokens.passages import PassageStore

_CALLS_ITSELF_A_SUMMARY = re.compile(rb"summar(?:y|i[sz]ed)|compact", re.IGNORECASE)
_BLOCK_KIND = "compaction"
_COMPACTING = (Happening.COMPACTION, Happening.CLEARING)


def compactions(likeness: Likeness, calls: Sequence[Call], turns: Mapping[int, Turn]) -> dict[int, Turn]:
    """Finds the turns of one family that are compactions, by request number."""
    prompts = {call.request.number: call.prompt for call in calls}
    continued = {turn.previous for turn in turns.values()}
    found: dict[int, Turn] = {}
    ended: dict[Hashable, int] = {}  # the last request of the latest conversation to end
    for call in calls:
        number, prompt = call.request.number, call.prompt
        is_recorded = bool(call.request.events) and any(event.what in _COMPACTING for event in call.request.events)
        if turn := turns.get(number):
            if is_recorded or _summarises(likeness, prompt, prompts[turn.previous], turn):
                found[number] = turn.replace(compacted=True)
        elif ended:
            previous = next((ended[key] for key in _identities(call) if key in ended), None)
            if (
                previous
                and previous not in continued
                and (is_recorded or _opens_with_a_summary(likeness.index.store, prompt, prompts[previous]))
            ):
                found[number] = Turn(previous, 0, 0, compacted=True)
                continued.add(previous)
        has_history = len(prompt.blocks) > prompt.system_end + 1
        if has_history and number not in continued and len(set(newest_turn(prompt))) > 1:
            ended.update(dict.fromkeys(_identities(call), number))
    # A summary that is written anew on every turn is an edit like any other.
    rolling = {end for number, turn in found.items() if turn.previous in found for end in (number, turn.previous)}
    return {
        number: turn.replace(
            compacted=number not in rolling or has_new_compaction(prompts[number], prompts[turn.previous]),
            summarised=True,
        )
        for number, turn in found.items()
    }


def has_new_compaction(prompt: Prompt, earlier: Prompt) -> bool:
    return any(block.kind == _BLOCK_KIND and block.digest not in earlier.digests for block in prompt.blocks)


def _identities(call: Call) -> Iterator[Hashable]:
    request, prompt = call.request, call.prompt
    if request.session:
        yield request.account, request.session
    else:
        yield request.account, prompt.digests[prompt.tools_end : prompt.system_end]


def _summarises(likeness: Likeness, prompt: Prompt, earlier: Prompt, turn: Turn) -> bool:
    """Turns were replaced by less text that is new, and later turns were kept."""
    kept_end, old_end = len(prompt.blocks) - turn.added, len(earlier.blocks) - turn.dropped
    if any(block.kind == _BLOCK_KIND for block in prompt.blocks[kept_end:]):
        return True
    history = prompt.digests[prompt.system_end : kept_end]
    if prompt.is_folded or len(history) >= old_end - earlier.system_end or set(earlier.digests).issuperset(history):
        return False
    for edit in section_edits(
        likeness.prompt(prompt), likeness.prompt(earlier), section=Section.MESSAGES, new_end=kept_end, old_end=old_end
    ):
        new, old = prompt.blocks[edit.new.start : edit.new.stop], earlier.blocks[edit.old.start : edit.old.stop]
        if 0 < len(new) < len(old) - 1 and any(block.role == "assistant" for block in old):
            return sum(block.tokens for block in new) < sum(block.tokens for block in old)
    return False


def _opens_with_a_summary(store: PassageStore, prompt: Prompt, earlier: Prompt) -> bool:
    if has_new_compaction(prompt, earlier):
        return True
    known, kept = set(earlier.digests), set(prompt.digests)
    opening = next((block for block in prompt.blocks[prompt.system_end :] if block.digest not in known), None)
    if opening is None or all(block.digest in kept for block in earlier.blocks if block.role == "assistant"):
        return False
    return any(_CALLS_ITSELF_A_SUMMARY.search(store.read(field.passage.leaves()[0])) for field in opening.fields)
