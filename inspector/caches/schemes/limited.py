"""Prefix caches that run out of room: llama.cpp's slots, and the blocks of vLLM and SGLang."""

from collections import OrderedDict, defaultdict
from itertools import takewhile
from operator import eq

from inspector.caches.entries import Candidate, Cause, Lookup
from inspector.caches.scheme import Call, Use
from inspector.caches.schemes.prefix import PrefixCache
from inspector.prompts.circumstances import circumstances
from inspector.prompts.compare import shared_opening
from inspector.prompts.model import Request
from inspector.tokens.passages import PassageStore

_SIMILAR = 0.1  # llama.cpp's default for --slot-prompt-similarity

Server = tuple[str, str, str]


def server_of(request: Request) -> Server:
    return request.endpoint.host, request.endpoint.port, request.rules.model


class _LimitedCache(PrefixCache):
    """Finds what a cache without a limit would read, and then how much of that is still there."""

    def look_up(self, call: Call, strict: bool) -> Lookup:
        lookup = super().look_up(call, strict)
        if lookup.hit is None:
            return lookup
        position, reach = self._still_held(call, lookup.hit)
        if reach >= lookup.hit.reach:
            return lookup
        hit = Candidate(position, reach, self._nodes[call.prompt.keys[position]][0])
        return Lookup(hit if reach else None, lookup.hit.replace(obstacles=(Cause.EVICTED,)))

    def _still_held(self, call: Call, ideal: Candidate) -> tuple[int, float]:
        raise NotImplementedError


class SlotCache(_LimitedCache):
    """Each slot holds one prompt. A request takes the idle one that it is most like, or else the least recent."""

    def __init__(self, store: PassageStore) -> None:
        super().__init__(store)
        self._slots: defaultdict[Server, dict[int, Call]] = defaultdict(dict)  # the least recently used first

    def look_up(self, call: Call, strict: bool) -> Lookup:
        """What is still in another slot was not evicted, though this request cannot read it."""
        lookup = super().look_up(call, strict)
        if (blocked := lookup.blocked) is None or Cause.EVICTED not in blocked.obstacles:
            return lookup
        slots = self._slots[server_of(call.request)].values()
        return Lookup(lookup.hit) if any(self._shared(call, held)[1] >= blocked.reach for held in slots) else lookup

    def keep(self, call: Call, lookup: Lookup, use: Use) -> None:
        slots, chosen = self._slots[server_of(call.request)], self._chosen(call)
        slots.pop(chosen, None)
        slots[chosen] = call
        super().keep(call, lookup, use)

    def _still_held(self, call: Call, ideal: Candidate) -> tuple[int, float]:
        held = self._slots[server_of(call.request)].get(self._chosen(call))
        position, reach = self._shared(call, held) if held else (0, 0)
        has_its_reply = held is not None and position == ideal.position == len(held.prompt.blocks)
        return position, ideal.reach if has_its_reply else reach

    def _chosen(self, call: Call) -> int:
        request, slots = call.request, self._slots[server_of(call.request)]
        if isinstance(named := circumstances(request).get("id_slot"), int) and named >= 0:
            return named
        now = request.start
        idle = [at for at, held in slots.items() if now is None or (held.request.end or now) <= now]
        unused = [at for at in range(len(slots) + 1) if at not in slots][: request.rules.slots - len(slots)]
        if not idle and not unused:  # it waits for the first to finish
            idle = [min(slots, key=lambda at: slots[at].request.end or 0)]
        reaches = {at: self._shared(call, slots[at])[1] for at in idle}
        best = max(reaches, key=reaches.__getitem__, default=None)
        return best if best is not None and reaches[best] > _SIMILAR * call.prompt.tokens else (unused + idle)[0]

    def _shared(self, call: Call, held: Call) -> tuple[int, float]:
        prompt, other = call.prompt, held.prompt
        position = sum(takewhile(bool, map(eq, prompt.keys, other.keys))) - 1
        if position < 0 or position in (len(prompt.blocks), len(other.blocks)):
            return max(position, 0), prompt.ends[max(position, 0)]
        inside = shared_opening(self._store, prompt.blocks[position], other.blocks[position]).tokens
        return position, prompt.ends[position] + inside


class BlockCache(_LimitedCache):
    """Holds so many tokens in all. The end of the least recently used prompt goes first."""

    def __init__(self, store: PassageStore) -> None:
        super().__init__(store)
        self._held: defaultdict[Server, OrderedDict[int, float]] = defaultdict(OrderedDict)  # tokens, by prefix
        self._used: defaultdict[Server, float] = defaultdict(float)
        self._calls: dict[int, Call] = {}
        self._cut: dict[Server, int] = {}  # the prefix of whose last block only a part is left

    def keep(self, call: Call, lookup: Lookup, use: Use) -> None:
        server, prompt, rules = server_of(call.request), call.prompt, call.request.rules
        held, self._calls[call.request.number] = self._held[server], call
        for position in range(len(prompt.blocks), 0, -1):
            key, size = prompt.keys[position], (prompt.ends[position] - prompt.ends[position - 1]) * use.scale
            self._used[server] += size - held.pop(key, 0)
            held[key] = size
            if self._cut.get(server) == key:
                del self._cut[server]
        while held and (over := self._used[server] - rules.cache_blocks * rules.step) >= 1:
            oldest = self._cut[server] = next(iter(held))
            self._used[server] -= (freed := min(over, held[oldest]))
            held[oldest] -= freed
            if not held[oldest]:
                del held[oldest]
        super().keep(call, lookup, use)

    def _still_held(self, call: Call, ideal: Candidate) -> tuple[int, float]:
        server, ends, last = server_of(call.request), call.prompt.ends, self._calls.get(ideal.entry.user)
        held, keys = self._held[server], list(call.prompt.keys[1 : ideal.position + 1])
        if last and ideal.reach > ends[ideal.position]:  # it reads into a block of the last user's
            keys += last.prompt.keys[ideal.position + 1 : ideal.position + 2]
        for position, key in enumerate(keys):
            if key not in held or key == self._cut.get(server):
                return position, ends[position] + held.get(key, 0) / ideal.entry.scale
        return ideal.position, ideal.reach
