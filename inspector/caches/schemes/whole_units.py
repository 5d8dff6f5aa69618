"""DeepSeek's cache: a read ends where an earlier request or its reply ended, or where two earlier ones parted."""

from inspector.caches.entries import Candidate, Lookup
from inspector.caches.scheme import Call, Use
from inspector.caches.schemes.prefix import PrefixCache
from inspector.tokens.passages import PassageStore


class WholeUnitCache(PrefixCache):
    def __init__(self, store: PassageStore) -> None:
        super().__init__(store)
        self._units: dict[int, set[float]] = {}  # by prefix, the tokens past it at which a unit ends
        self._matched = Lookup()

    def keep(self, call: Call, lookup: Lookup, use: Use) -> None:
        keys, hit = call.prompt.keys, self._matched.hit
        self._units.setdefault(keys[-1], set()).add(0)
        if hit:
            self._units.setdefault(keys[hit.position], set()).add(hit.reach - call.prompt.ends[hit.position])
        super().keep(call, self._matched, use)

    def look_up(self, call: Call, strict: bool) -> Lookup:
        self._matched = matched = super().look_up(call, strict)
        prompt, hit = call.prompt, matched.hit
        if hit is None or (hit.position < len(prompt.blocks) and hit.reach >= prompt.ends[hit.position + 1]):
            return matched
        for position in range(hit.position, -1, -1):
            # Two estimates of where the same text ends can differ a little.
            room = hit.reach - prompt.ends[position] + call.request.rules.step / 2 if position == hit.position else 0
            if past := [tokens for tokens in self._units.get(prompt.keys[position], ()) if tokens <= room]:
                reach = min(prompt.ends[position] + max(past), hit.reach)
                return Lookup(Candidate(position, reach, hit.entry), matched.blocked)
        return Lookup(hit=None, blocked=matched.blocked)
