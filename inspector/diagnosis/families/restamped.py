"""Recognises messages that are sent again with new ids, or with new numbers as in "3 minutes ago"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import PassageStore

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_ZEROS = re.compile(rb"00+")
_ID_ENDINGS = (".id", "_id", "Id")
_OPENING_BLOCKS = 2  # a greeting alone is the same in many conversations
_MOST_RESIZED = 16  # tokens by which new stamps change a block


class Stamps:
    """`prompts` are all those of the log, in order of start."""

    def __init__(self, store: PassageStore, prompts: Sequence[Prompt]) -> None:
        self._store, self._prompts = store, prompts
        self._digests: dict[int, int] = {}

    def without(self, prompt: Prompt) -> Prompt:
        """For comparing only: two of its messages have the same digest if they differ in stamps alone."""
        start = prompt.system_end
        return prompt.replace(digests=prompt.digests[:start] + tuple(map(self.bare_digest, prompt.blocks[start:])))

    def follows_a_script(self, prompt: Prompt) -> bool:
        """Whether several conversations open as it does, such as those that differ only in an order number.

        Its digits and ids are then no stamps, but all that tells it from the others.
        """
        return self._opening(prompt) in self._scripts

    def bare_digest(self, block: Block) -> int:
        if (digest := self._digests.get(block.digest)) is None:
            is_opaque = any(field.form == "summary" for field in block.fields)  # only digits tell two such apart
            digest = self._digests[block.digest] = block.digest if is_opaque else hash((block.role, self._bare(block)))
        return digest

    def shared_tokens(self, block: Block, other: Block) -> float:
        """All but its stamps if the two differ in nothing else, and otherwise none."""
        if self.bare_digest(block) != self.bare_digest(other):
            return 0
        return block.tokens * len(self._bare(block)) / (1 + sum([field.passage.size for field in block.fields]))

    @cached_property
    def _scripts(self) -> set[tuple[int, ...]]:
        """The openings under which histories do not just grow, as one conversation's would."""
        latest: dict[tuple[int, ...], tuple[int, ...]] = {}
        found = set()
        for prompt in self._prompts:
            opening, history = self._opening(prompt), prompt.digests[prompt.system_end :]
            before = latest.get(opening, ())
            if len(history) <= len(before) and history != before:
                found.add(opening)
            latest[opening] = history
        return found

    def _opening(self, prompt: Prompt) -> tuple[int, ...]:
        return tuple(map(self.bare_digest, prompt.blocks[prompt.system_end : prompt.system_end + _OPENING_BLOCKS]))

    def _bare(self, block: Block) -> bytes:
        texts = [self._store.read(field.passage) for field in block.fields if not field.name.endswith(_ID_ENDINGS)]
        text = b"".join(texts).translate(_DIGITS_AS_ZEROS)
        return _ZEROS.sub(b"0", text) if b"0" in text else text


class RestampedAskers:
    """Who had a block in their newest turn, but for its stamps. It is read only once one of its size is looked for."""

    def __init__(self, stamps: Stamps, most: int) -> None:
        self._stamps, self._most = stamps, most
        self._unread: defaultdict[int, list[tuple[Block, int]]] = defaultdict(list)
        self._ranks: defaultdict[int, list[int]] = defaultdict(list)

    def add(self, block: Block, rank: int) -> None:
        self._unread[block.tokens // _MOST_RESIZED].append((block, rank))

    def of(self, block: Block) -> list[int]:
        """The latest few."""
        size = block.tokens // _MOST_RESIZED
        for near in (size - 1, size, size + 1):
            for other, rank in self._unread.pop(near, ()):
                self._ranks[self._stamps.bare_digest(other)].append(rank)
        ranks = self._ranks[digest := self._stamps.bare_digest(block)]
        self._ranks[digest] = latest = sorted(ranks)[-self._most :]
        return latest
