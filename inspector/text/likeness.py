"""Recognises a message that is sent again in another version: with new ids, a new "3 minutes ago", or cut short."""

from collections import Counter

from xxhash import xxh3_64_intdigest as digest_of

from inspector.prompts.compare import are_comparable, shared_opening
from inspector.prompts.model import Block, Prompt
from inspector.text.index import Index
from inspector.text.runs import own_spans
from inspector.tokens.passages import Passage

_DIGITS = b"0123456789"
_ID_ENDINGS = (".id", "_id", "Id")


class Likeness:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._digests: dict[int, int] = {}

    def prompt(self, prompt: Prompt) -> Prompt:
        """A copy to compare by, in which each message has the digest that all of its versions share."""
        start = prompt.system_end
        return prompt.replace(digests=prompt.digests[:start] + tuple(map(self.digest, prompt.blocks[start:])))

    def digest(self, block: Block) -> int:
        if block.digest not in self._digests:
            is_opaque = any(field.form == "summary" for field in block.fields)  # only digits tell two such apart
            texts = [self._first_version(one.passage) for one in block.fields if not one.name.endswith(_ID_ENDINGS)]
            self._digests[block.digest] = block.digest if is_opaque else hash((block.role, *texts))
        return self._digests[block.digest]

    def _first_version(self, text: Passage) -> int:
        """The digest of the text that most of this one was copied from.

        Digits are left out, since a short text cannot be traced and may differ only in its numbers.
        """
        sizes: Counter[Passage] = Counter()
        for segment in self.index.segments(text):
            sizes[self.index.source(segment.origin).text] += segment.size
        first = next((source for source, size in sizes.items() if 2 * size > text.size), text)
        return digest_of(self.index.store.read(first).translate(None, _DIGITS))


def shared_tokens(index: Index, block: Block, other: Block) -> float:
    """How much of a block stands in the other too."""
    if not are_comparable(block, other):
        return 0
    theirs = {field.name: field.passage for field in other.fields}
    tokens = 0.0
    for field in block.fields:
        text, old = field.passage, theirs.get(field.name)
        if text is old:
            tokens += field.tokens
        elif old and text.size and field.form != "summary":
            own = sum([end - start for start, end in own_spans(index, [text, old])[text]])
            tokens += field.tokens * (1 - own / text.size)
    return max(tokens, shared_opening(index.store, block, other).tokens)
