"""A cache that reuses any stored prefix, down to the token: OpenAI before GPT-5.6, Gemini, vLLM."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, repeat
from typing import ClassVar

from inspector.caches import margins
from inspector.caches.entries import NOTHING_FOUND, Candidate, Cause, Entry, Lookup, Mark, expiry
from inspector.caches.scheme import Call, Kept, Marks, Scheme, Use
from inspector.caches.schemes.forks import Fork
from inspector.logs.exchange import NO_REPLY, Json, Reply, Tokens
from inspector.logs.replies import opening_digest
from inspector.prompts.compare import shared_opening, text_of
from inspector.prompts.model import Accuracy, Prompt, Request
from inspector.rules.model import Rules, Ttl
from inspector.tokens.passages import PassageStore

_MOST_TRIED = 64  # in each direction from a block's place among its siblings
_NO_SIZES: dict[float, float] = {}


class PrefixCache(Scheme):
    """An entry's `size` is provider tokens for each estimated token, since it can be read to any length."""

    can_lose: ClassVar[bool] = True

    def __init__(self, store: PassageStore) -> None:
        super().__init__(store)
        self._nodes: dict[int, tuple[Entry, Prompt]] = {}  # by prefix, with the latest prompt that had it
        self._replies: dict[int, Reply] = {}  # by the prompt that they answered
        self._forks: dict[int, Fork] = {}
        self._read_into: dict[int, float] = {}  # by prefix, tokens of its last block that were read, not written

    @classmethod
    def breakpoints(cls, request: Request, prompt: Prompt) -> Marks:
        return _at_the_end(len(prompt.blocks), request.rules, prompt.asked.ttl)

    @classmethod
    def fitted(cls, prompt: Prompt, marks: Marks, rules: Rules) -> Marks:
        return tuple(Mark(len(prompt.blocks), mark.ttl, automatic=True) for mark in marks[-1:])

    @classmethod
    def readable_end(cls, call: Call, least: float, shared: float) -> float:
        return shared

    @classmethod
    def asking_for(cls, request: Request, ttl: Ttl) -> Json:
        return {"prompt_cache_retention": ttl.name}

    @classmethod
    def rounded(cls, read: float, rules: Rules) -> int:
        return int(read + 0.01) // rules.step * rules.step if read + 0.01 >= rules.minimum else 0

    def look_up(self, call: Call, strict: bool) -> Lookup:
        prompt, now = call.prompt, call.request.start
        if prompt.accuracy == Accuracy.BY_SIZE:  # too short to be cached
            return NOTHING_FOUND
        keys, hit, blocked = prompt.keys, None, None
        for position in range(len(keys) - 1, -1, -1):
            node = self._nodes.get(keys[position])
            if node is None:
                continue
            obstacles = node[0].obstacles(now, strict)
            if obstacles and blocked:
                continue
            whole = Candidate(position, prompt.ends[position], node[0], obstacles)
            for found in sorted([whole, *self._inside_next_block(call, position, strict)], key=_longest_first):
                if found.obstacles:
                    blocked = blocked or found
                elif hit is None:
                    hit = found
                    break
            if hit:
                break
        if hit and call.request.rules.caches_output:
            hit = self._through_reply(prompt, hit)
        return Lookup(hit, blocked)

    def expect(self, call: Call, hit: Candidate | None, least: float, scale: float) -> Use:
        reach = hit.reach if hit and self._read(call, hit, scale) else 0
        return Use(reach, call.prompt.ends[-1], least, scale)

    def predict(self, call: Call, hit: Candidate | None, use: Use) -> Tokens:
        return Tokens(max(round(call.prompt.tokens * use.scale), 1), self._read(call, hit, use.scale) if hit else 0)

    def observe(self, call: Call, hit: Candidate | None, billed: Tokens) -> Use:
        prompt, rules = call.prompt, call.request.rules
        scale = billed.input / prompt.tokens
        reach, least = billed.read / scale, rules.minimum / scale
        if hit and billed.read:
            size = self._size(call, hit, scale)
            # Only a whole earlier prompt has a billed size.
            was_billed = hit.entry.exact and self._ends_a_prompt(prompt, hit)
            error = 0 if was_billed else margins.margin(size, billed.input, bool(prompt.tools_end))
            if -error - max(rules.slack, rules.step) <= billed.read - size <= error + rules.step:
                reach = hit.reach
            elif billed.read < size:
                reach = hit.reach * billed.read / size
        elif hit and not margins.surely_reaches(hit.reach, least):
            least = max(least, hit.reach + 1)
        return Use(reach, stored=prompt.ends[-1], least=min(least, reach or least), scale=scale, billed_sizes=_NO_SIZES)

    def keep(self, call: Call, lookup: Lookup, use: Use) -> None:
        if not _is_stored(call):
            return
        prompt, number, start, ttl = call.prompt, call.request.number, call.request.start, call.marks[-1].ttl
        keys, hit, blocked, exact = prompt.keys, lookup.hit, lookup.blocked, use.billed_sizes is not None
        if call.request.prompt:  # a stand-in made from usage has no text to fork in
            self._note_fork(call)

        def stamp(positions: int, writer: int, ready: float) -> None:
            entry = Entry(
                size=0,
                scale=use.scale,
                exact=exact,
                writer=writer,
                user=number,
                used_at=start,
                ttl=ttl,
                expires=expiry(start, ttl.seconds),
                ready=ready,
            )
            self._nodes.update(zip(keys[:positions], repeat((entry, prompt))))

        stamp(len(keys), number, call.ready)
        if call.request.rules.caches_output:
            self._replies[keys[-1]] = call.request.reply
        if blocked and blocked.obstacles == (Cause.RACED,):
            stamp(blocked.position + 1, blocked.entry.writer, min(call.ready, blocked.entry.ready))
        if hit:
            stamp(hit.position + 1, hit.entry.writer, 0)
            if hit.position < len(prompt.blocks):
                self._read_into[keys[hit.position + 1]] = hit.reach - prompt.ends[hit.position]

    def kept(self, call: Call, lookup: Lookup, use: Use) -> Kept:
        return ((len(call.prompt.blocks), self._nodes[call.prompt.keys[-1]][0]),) if _is_stored(call) else ()

    def _through_reply(self, prompt: Prompt, hit: Candidate) -> Candidate:
        """The reply to a stored request is stored with it."""
        position = hit.position
        if len(self._nodes[prompt.keys[position]][1].blocks) != position:
            return hit
        while position < len(prompt.blocks) and prompt.blocks[position].role == "assistant":
            position += 1
        if position == hit.position or not self._is_as_written(prompt, hit.position, position):
            return hit
        last, reach = prompt.blocks[position - 1], prompt.ends[position]
        if text_of(last) and last.fields[0].vocabulary:  # the token that ends a reply is never computed
            reach = prompt.ends[position - 1] + last.lead + last.fields[0].tokens
        return hit.replace(reach=max(hit.reach, reach))

    def _is_as_written(self, prompt: Prompt, start: int, end: int) -> bool:
        """A client may send back something else than the reply that it got."""
        reply, first = self._replies.get(prompt.keys[start], NO_REPLY), prompt.blocks[start]
        if reply.opening and first.fields:
            return reply.opening == opening_digest(self._store.text(first.fields[0].passage))
        written = reply.usage.output if reply.usage else 0
        return not written or margins.could_be(written, prompt.ends[end] - prompt.ends[start])

    def _size(self, call: Call, hit: Candidate, scale: float) -> float:
        return hit.reach * (hit.entry.scale if hit.entry.exact else scale) + call.prompt.closing_tokens

    def _read(self, call: Call, hit: Candidate, scale: float) -> int:
        """The last token is always computed."""
        rules, size = call.request.rules, self._size(call, hit, scale)
        most = round(call.prompt.tokens * scale) - 1
        return self.rounded(min(size, most), rules) if hit.reach else 0

    def _ends_a_prompt(self, prompt: Prompt, hit: Candidate) -> bool:
        holder = self._nodes[prompt.keys[hit.position]][1]
        return len(holder.blocks) == hit.position and hit.reach == prompt.ends[hit.position]

    def _inside_next_block(self, call: Call, position: int, strict: bool) -> Iterator[Candidate]:
        prompt, now = call.prompt, call.request.start
        if position == len(prompt.blocks):
            return
        block, start = prompt.blocks[position], prompt.ends[position]
        for siblings in self._fork(call, position).nearest(block):
            passed_an_expired_one = False
            for key, sibling in islice(siblings, _MOST_TRIED):
                entry = self._nodes[key][0]
                obstacles = entry.obstacles(now, strict)
                if obstacles == (Cause.EXPIRED,):
                    if passed_an_expired_one:
                        continue
                    passed_an_expired_one = True
                if not (shared := shared_opening(self._store, block, sibling).tokens):
                    break
                if obstacles == (Cause.RACED,) and (read := self._read_into.get(key)):
                    yield Candidate(position, start + min(shared, read), entry)
                if sibling.digest != block.digest:  # an equal block is a node of its own
                    yield Candidate(position, start + shared, entry, obstacles)
                    if not obstacles:
                        break

    def _fork(self, call: Call, position: int) -> Fork:
        """A prompt's blocks behind the first that it was alone in having are filed only once another follows it."""
        key = call.prompt.keys[position]
        fork = self._forks.get(key)
        if fork is None:
            to_the_token = call.request.rules.step == 1 and call.prompt.accuracy == Accuracy.EXACT
            fork = self._forks[key] = Fork(self._store, to_the_token)
        holder = self._nodes[key][1]
        if position < len(holder.blocks):
            fork.add(holder.keys[position + 1], holder.blocks[position])
        return fork

    def _note_fork(self, call: Call) -> None:
        """Files the way that the latest prompt went from each prefix at which this one leaves it."""
        keys, position = call.prompt.keys, 0
        while position < len(keys) and (node := self._nodes.get(keys[position])):
            holder = node[1].keys
            end = min(len(keys), len(holder)) - 1
            if keys[end] != holder[end]:
                end = next((at for at in range(position, end) if keys[at + 1] != holder[at + 1]), position)
            if end + 1 < len(holder):
                self._fork(call, end)
            position = max(position, end) + 1


@lru_cache(maxsize=4096)
def _at_the_end(blocks: int, rules: Rules, ttl: str) -> Marks:
    return (Mark(blocks, rules.ttl(ttl), automatic=True),) if blocks else ()


def _longest_first(found: Candidate) -> tuple[float, bool]:
    return -found.reach, bool(found.obstacles)


def _is_stored(call: Call) -> bool:
    return bool(call.marks) and call.prompt.accuracy != Accuracy.BY_SIZE
