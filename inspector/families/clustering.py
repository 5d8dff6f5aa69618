"""Tells which requests were built from the same instructions.

A family that is too wide does little harm, since a fix still has to win its replay. One that is too narrow hides
faults. So any good sign of a common template joins two heads.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from inspector.basics.value import Value
from inspector.caches.scheme import Call
from inspector.families.groups import Groups
from inspector.prompts.compare import block_label
from inspector.prompts.model import Accuracy, Prompt
from inspector.text.index import Index
from inspector.text.limits import LEAST_COPY
from inspector.text.words import words_of
from inspector.tokens.passages import Passage
from inspector.tokens.vocabulary import BYTES_PER_TOKEN

KEEPS_CHANGING = 3  # values; two can be two things, but three are a pattern
_CHANGING_TOOLS = frozenset(("",))
_NO_TOOLS: frozenset[str] = frozenset()
_CACHEABLE_BYTES = 1024 * BYTES_PER_TOKEN
_FRAME_BYTES = 200
_FEW_WORDS = 0.02  # of a text: what its values come to
_DIGIT = re.compile(rb"[0-9]")
_VALUE = re.compile(rb"(?<!\S)[^\s\d]*+\d\S*")
_WORDS = re.compile(rb"[A-Za-z\x80-\xff]{3}.*?[A-Za-z\x80-\xff]{3}")


class Preamble(Value, frozen=True):
    """The tools and the instructions. A request with no system prompt has its instructions in its first message."""

    tools: frozenset[str]
    tool_bytes: int
    texts: list[Passage]  # of the instructions
    frames: dict[int, bool]  # digests of its first line, its last, or both, which are marked as such


class Clustering:
    """`head_of` gives each request's head, by request number."""

    def __init__(self, index: Index, calls: Sequence[Call]) -> None:
        self.groups: Groups[int] = Groups()
        self.heads: list[Preamble] = []
        self._index, self._store = index, index.store
        self._numbers: dict[tuple[int, ...], int] = {}
        self._toolsets: dict[tuple[int, ...], frozenset[str]] = {}
        self._owners: dict[int, tuple[int, int]] = {}  # by source, the first head with text of it, and how much
        self._borrowers: defaultdict[int, list[int]] = defaultdict(list)
        self._framed: dict[int, tuple[int, ...]] = {}  # the latest heads with each frame
        self._by_size: dict[int, int] = {}  # the latest head
        self._first_lines: dict[Passage, bytes] = {}  # by piece, without their values
        self._last_lines: dict[Passage, bytes] = {}
        self.head_of = {call.request.number: self._head_number(call.prompt) for call in calls}
        self.loners = self._loners(calls)
        left_out = {self.head_of[number] for number in self.loners}
        for number, head in enumerate(self.heads):
            if number not in left_out:
                self._join_by_text(number)
                self._join_by_frame(number, head.tools)
                self._join_by_words(number)

    def _head_number(self, prompt: Prompt) -> int:
        end = prompt.system_end
        if end == prompt.tools_end:
            end += sum(1 for _ in takewhile(lambda block: block.role != "assistant", prompt.blocks[end:]))
        number = self._numbers.get(key := prompt.digests[:end])
        if number is None:
            number = self._numbers[key] = len(self.heads)
            tools = prompt.tools
            tool_bytes = (prompt.ends[tools.stop] - prompt.ends[tools.start]) * BYTES_PER_TOKEN
            blocks = [block for block in prompt.blocks[prompt.tools_end : end] if block.role != "tools"]
            texts = [field.passage for block in blocks for field in block.fields]
            names = self._tool_names(prompt) if tools else _NO_TOOLS
            self.heads.append(Preamble(names, tool_bytes, texts, self._frames(texts)))
        return number

    def _frames(self, texts: Sequence[Passage]) -> dict[int, bool]:
        if not texts:
            return {}
        pieces = [piece for text in texts for piece in text.leaves()]
        if (first := self._first_lines.get(pieces[0])) is None:
            line = self._store.read(pieces[0]).lstrip()[:_FRAME_BYTES].partition(b"\n")[0]
            first = self._first_lines[pieces[0]] = _bare(line)
        if (last := self._last_lines.get(pieces[-1])) is None:
            line = self._store.read(pieces[-1]).rstrip()[-_FRAME_BYTES:].rpartition(b"\n")[2]
            last = self._last_lines[pieces[-1]] = _bare(line)
        return _frames_of_lines(first, last, len(pieces) == 1 and pieces[0].size < _FRAME_BYTES)

    def _loners(self, calls: Sequence[Call]) -> set[int]:
        """The requests that are too short to cache, and open and close like no other. Their text is not compared."""
        short = [call.request.number for call in calls if call.prompt.accuracy == Accuracy.BY_SIZE]
        uses = Counter([frame for head in self.head_of.values() for frame in self.heads[head].frames] if short else ())
        shared = {frame for frame, count in uses.items() if count > 1}
        return {one for one in short if (frames := self.heads[self.head_of[one]].frames) and shared.isdisjoint(frames)}

    def note_turn(self, head: int, previous: int) -> None:
        """Notes that one head continues another. Tools that change in a conversation do not show who built it."""
        if self.heads[head].tools != self.heads[previous].tools:
            self._join_by_frame(head, _CHANGING_TOOLS)

    def _tool_names(self, prompt: Prompt) -> frozenset[str]:
        key = prompt.tool_digests
        if key not in self._toolsets:
            self._toolsets[key] = frozenset(
                block_label(self._store, tool) for tool in map(prompt.blocks.__getitem__, prompt.tools)
            )
        return self._toolsets[key]

    def _join_by_text(self, number: int) -> None:
        """Most of its instructions are another's. With the same tools, enough to cache will do, or a much-used text."""
        head, index = self.heads[number], self._index
        size = sum([text.size for text in head.texts])
        by_source: defaultdict[int, int] = defaultdict(int)
        for text in head.texts:
            for segment in index.segments(text):
                by_source[index.source(segment.origin).address] += segment.size
        shared: defaultdict[int, int] = defaultdict(int)
        for source, count in by_source.items():
            owner, owned = self._owners.setdefault(source, (number, count))
            if owner != number:
                shared[owner] += min(count, owned)
        if not shared:
            return
        by_group: defaultdict[int, int] = defaultdict(int)
        leaders = {owner: self.groups.leader(owner) for owner in shared}
        for owner, count in shared.items():
            by_group[leaders[owner]] += count
        related = []
        for owner in shared.keys() - {number}:
            other, count = self.heads[owner], by_group[leaders[owner]]
            own_tools = max(head.tool_bytes, other.tool_bytes) if head.tools.isdisjoint(other.tools) else 0
            if 2 * count >= size + own_tools or (head.tools == other.tools and count >= _CACHEABLE_BYTES):
                related.append(owner)
            elif head.tools and head.tools == other.tools and shared[owner] >= LEAST_COPY:
                borrowers = self._borrowers[owner]
                borrowers.append(number)
                related += [owner, borrowers[0]] if len(borrowers) + 1 >= KEEPS_CHANGING else []
        for leader in dict.fromkeys([leaders.get(owner, owner) for owner in related]):
            self.groups.join(leader, number)

    def _join_by_words(self, number: int) -> None:
        """It has the words of the latest head of its size. The index cannot trace short items in another order."""
        size = sum([text.size for text in self.heads[number].texts])
        earlier, self._by_size[size] = self._by_size.get(size, number), number
        if size >= _CACHEABLE_BYTES and self.groups.leader(earlier) != self.groups.leader(number):
            own, theirs = self._words(number), self._words(earlier)
            if (own - theirs).total() <= _FEW_WORDS * own.total():
                self.groups.join(earlier, number)

    def _words(self, number: int) -> Counter[str]:
        return Counter([word for text in self.heads[number].texts for word in words_of(self._store.text(text))])

    def _join_by_frame(self, number: int, tools: frozenset[str]) -> None:
        """It has the same tools, and opens or closes with the same line apart from any values."""
        for frame, has_both_ends in self.heads[number].frames.items():
            earlier = self._framed.get(key := hash((tools, frame)), ())
            self._framed[key] = (*earlier[2 - KEEPS_CHANGING :], number)
            if earlier and (tools or has_both_ends):
                self.groups.join(earlier[-1], number)
            elif len(earlier) + 1 >= KEEPS_CHANGING:  # with no tools to go by, two features may share a stock line
                for other in earlier:
                    self.groups.join(other, number)


@lru_cache(maxsize=1024)
def _frames_of_lines(first: bytes, last: bytes, is_short: bool) -> dict[int, bool]:
    frames = {hash((first, b"")): False, hash((b"", last)): False, hash((first, last)): bool(first and last)}
    if first == last and is_short and len(words := first.split()) > 2:
        # Instructions of one line have nothing else to go by than that line with one word filled in.
        frames |= {hash((b" ".join([*words[:at], b"#", *words[at + 1 :]]), b"")): False for at in range(1, len(words))}
    frames.pop(hash((b"", b"")), None)
    return frames


@lru_cache(maxsize=1024)
def _bare(line: bytes) -> bytes:
    if _DIGIT.search(line):  # five times as quick as the search for values
        line = _VALUE.sub(b"#", line)
    return line if _WORDS.search(line) else b""
