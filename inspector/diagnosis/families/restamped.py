"""Finds the previous turn of a conversation whose messages all get new ids, or new numbers as in "3 minutes ago"."""

import re
from collections import defaultdict

from inspector.diagnosis.edits import LEAST_ANCHOR_TOKENS
from inspector.prompts.model import Block, Prompt
from inspector.tokens.passages import PassageStore

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_ZEROS = re.compile(rb"00+")
_ID_ENDINGS = (".id", "_id", "Id")


class Restamped:
    """Prompts are read only once one with a longer history asks for them."""

    def __init__(self, store: PassageStore) -> None:
        self._store = store
        self._unread: defaultdict[int, list[tuple[Prompt, int]]] = defaultdict(list)  # by their number of messages
        self._bare: dict[int, int] = {}
        self._ranks: dict[tuple[int, ...], int] = {}

    def add(self, prompt: Prompt, rank: int) -> None:
        self._unread[len(prompt.blocks) - prompt.system_end].append((prompt, rank))

    def find(self, prompt: Prompt, end: int) -> int | None:
        """The rank of the latest prompt whose messages are this one's up to `end`, but for their digits and ids."""
        for earlier, rank in self._unread.pop(end - prompt.system_end, ()):
            self._ranks[self._key(earlier, len(earlier.blocks))] = rank
        is_distinctive = prompt.ends[end] - prompt.ends[prompt.system_end] >= LEAST_ANCHOR_TOKENS + prompt.hidden_tokens
        return self._ranks.get(self._key(prompt, end)) if self._ranks and is_distinctive else None

    def _key(self, prompt: Prompt, end: int) -> tuple[int, ...]:
        messages = prompt.blocks[prompt.system_end : end]
        return len(messages), *map(self._without_stamps, messages[:1] + messages[1:][-2:])

    def _without_stamps(self, block: Block) -> int:
        if block.digest not in self._bare:
            texts = [self._store.read(field.passage) for field in block.fields if not field.name.endswith(_ID_ENDINGS)]
            text = b"".join(texts).translate(_DIGITS_AS_ZEROS)
            self._bare[block.digest] = hash(_ZEROS.sub(b"0", text) if b"0" in text else text)
        return self._bare[block.digest]
