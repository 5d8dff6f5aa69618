"""A cache that reuses any stored prefix, down to the token: OpenAI before 5.6, Gemini, DeepSeek, vLLM."""

from dataclasses import dataclass
from itertools import repeat

from inspector.caches.entries import Cause, Entry, Found, Lookup, expiry, readiness
from inspector.prompts.compare import shared_opening
from inspector.prompts.model import Block, Prompt, Request
from inspector.rules.model import Rules, Ttl
from inspector.tokens.passages import PassageStore

_SIBLINGS_KEPT = 4
_REQUEST_END = -1


@dataclass(slots=True)
class _Sibling:
    """A block that once followed a prefix."""

    block: Block
    entry: Entry
    ready_tokens: float = 0  # readable at once, because they were read and not written


class PrefixCache:
    """An entry's `size` is billed tokens for each estimated token, since it can be read to any length."""

    def __init__(self, store: PassageStore, lenient: bool) -> None:
        self._store = store
        self._lenient = lenient
        self._nodes: dict[int, tuple[Entry, Prompt]] = {}
        self._siblings: dict[tuple[int, int], tuple[_Sibling, ...]] = {}
        self._units: set[tuple[int, int]] = set()

    def copy(self) -> "PrefixCache":
        twin = PrefixCache(self._store, self._lenient)
        twin._nodes, twin._siblings, twin._units = self._nodes.copy(), self._siblings.copy(), self._units.copy()
        return twin

    def look_up(self, request: Request, prompt: Prompt, keys: list[int]) -> Lookup:
        hit = blocked = None
        for position in range(len(keys) - 1, -1, -1):
            node = self._nodes.get(keys[position])
            if node is None:
                continue
            obstacles = node[0].obstacles(request.start, self._lenient)
            if obstacles and blocked:
                continue
            candidates = [Found(position, prompt.ends[position], node[0], obstacles)]
            candidates += self._inside_next_block(request, prompt, keys, position)
            for found in sorted(candidates, key=lambda found: -found.reach):
                if found.obstacles:
                    blocked = blocked or found
                else:
                    hit = hit or found
            if hit:
                break
        if hit and request.rules.caches_output:
            hit = self._through_output(prompt, keys, hit)
        return hit, blocked

    def whole_unit(self, request: Request, prompt: Prompt, keys: list[int], hit: Found) -> Found | None:
        """DeepSeek reads only up to the end of an earlier request, or a prefix that two had in common."""
        ended_here = (keys[hit.position], _REQUEST_END) in self._units
        if ended_here or (keys[hit.position], int(hit.reach) // request.rules.step) in self._units:
            return hit
        for position in range(hit.position - 1, 0, -1):
            if (keys[position], _REQUEST_END) in self._units:
                return Found(position, prompt.ends[position], hit.entry)
        return None

    def store(self, request: Request, prompt: Prompt, keys: list[int], ttl: Ttl, found: Lookup, scale: float) -> None:
        hit, blocked = found
        exact = request.reply.usage is not None
        expires, ready = expiry(request, ttl.seconds), readiness(request)
        written = Entry(scale, exact, request, request, ttl, expires, ready)
        deepest = blocked or hit
        fork = deepest.position if deepest else 0
        if (node := self._nodes.get(keys[fork])) and fork < len(node[1].blocks):
            self._remember(keys[fork], _Sibling(node[1].blocks[fork], node[0]), replace=False)
        if fork < len(prompt.blocks):
            read_inside = max(hit.reach - prompt.ends[fork], 0) if hit else 0
            self._remember(keys[fork], _Sibling(prompt.blocks[fork], written, read_inside), replace=True)

        self._nodes.update(zip(keys, repeat((written, prompt))))
        if blocked and blocked.obstacles == (Cause.RACED,):
            sooner = Entry(scale, exact, blocked.entry.writer, request, ttl, expires, min(ready, blocked.entry.ready))
            self._nodes.update(zip(keys[: blocked.position + 1], repeat((sooner, prompt))))
        if hit:
            read = Entry(scale, exact, hit.entry.writer, request, ttl, expires, 0)
            self._nodes.update(zip(keys[: hit.position + 1], repeat((read, prompt))))
        if request.rules.whole_units:
            self._units.add((keys[-1], _REQUEST_END))
            if hit:
                self._units.add((keys[hit.position], int(hit.reach) // request.rules.step))

    def _inside_next_block(self, request: Request, prompt: Prompt, keys: list[int], position: int) -> list[Found]:
        if position == len(prompt.blocks):
            return []
        block = prompt.blocks[position]
        opening = _opening(block)
        if opening is None:
            return []
        siblings = list(self._siblings.get((keys[position], opening), ()))
        entry, holder = self._nodes[keys[position]]
        latest = holder.blocks[position] if position < len(holder.blocks) else None
        if latest and _opening(latest) == opening and all(item.block.digest != latest.digest for item in siblings):
            siblings.append(_Sibling(latest, entry))
        found = []
        for sibling in siblings:
            shared = shared_opening(self._store, block, sibling.block).tokens
            obstacles = sibling.entry.obstacles(request.start, self._lenient)
            if sibling.block.digest != block.digest:  # an equal block is a node of its own
                found.append(Found(position, prompt.ends[position] + shared, sibling.entry, obstacles))
            if obstacles == (Cause.RACED,) and sibling.ready_tokens:
                found.append(Found(position, prompt.ends[position] + min(shared, sibling.ready_tokens), sibling.entry))
        return found

    def _through_output(self, prompt: Prompt, keys: list[int], hit: Found) -> Found:
        """The reply to a stored request is stored with it."""
        position = hit.position
        if len(self._nodes[keys[position]][1].blocks) != position:
            return hit
        while position < len(prompt.blocks) and prompt.blocks[position].role == "assistant":
            position += 1
        return Found(hit.position, max(hit.reach, prompt.ends[position]), hit.entry)

    def _remember(self, key: int, sibling: _Sibling, replace: bool) -> None:
        opening = _opening(sibling.block)
        if opening is not None:
            known = self._siblings.get((key, opening), ())
            others = tuple(item for item in known if item.block.digest != sibling.block.digest)
            if replace or len(others) == len(known):
                self._siblings[key, opening] = (sibling, *others[: _SIBLINGS_KEPT - 1])


def _opening(block: Block) -> int | None:
    """None for a block too short for a part of it to matter."""
    for field in block.fields:
        if features := field.passage.leaves()[0].features:
            return features[0]
    return None


def rounded_read(tokens: float, rules: Rules) -> int:
    return int(tokens // rules.step * rules.step) if tokens >= rules.minimum else 0
