"""A prompt as a server builds it from a chat template.

The blocks stay those of the request, so a difference is still a path and a byte in it. The template decides which of
them the model sees and in what order, and each gets the tokens from its own text up to the next one's.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Postfix

from inspector.logs.exchange import Json
from inspector.logs.values import dumps, parse, unwrap
from inspector.prompts.chat_messages import ARGUMENTS, MARK, REASONING_END, SCHEMAS, chat_messages, key_of
from inspector.prompts.compare import text_of
from inspector.prompts.model import Block, Field, Part
from inspector.prompts.parts import ID_FIELDS, make_block, set_total
from inspector.tokens.chat_template import ChatTemplate, RefusedError
from inspector.tokens.passages import PassageStore, seam
from inspector.tokens.vocabulary import Vocabulary

_SEEN_OF_A_TOOL = (".name", ".description", *SCHEMAS)


class Rendered(NamedTuple):
    text: str
    starts: dict[int, int]  # by a block's place in the request, where its own text begins; in the order of the text


class Templated(NamedTuple):
    parts: list[Part]
    drops_reasoning: bool
    options_change_the_start: bool


class _Placed(NamedTuple):
    block: Block
    path: str
    start: int  # of the framing that belongs to it
    own_start: int


class Templater:
    def __init__(self, store: PassageStore, template: ChatTemplate, vocabulary: Vocabulary) -> None:
        self._store, self._template, self._vocabulary = store, template, vocabulary
        self._blocks: dict[tuple[Block, int, int], Block] = {}
        self._parts: dict[tuple[Part, tuple[Block, ...]], Part] = {}
        self._thoughts: dict[str, Block] = {}
        self._counts: dict[int, int] = {}
        self._probed = lru_cache(self._probe)

    def apply(self, parts: Sequence[Part], options: Json, now: float | None, joins_replies: bool) -> Templated:
        """Raises RefusedError if the template does, or if it puts instructions among the turns."""
        messages, tools = chat_messages(self._store, parts, joins_replies)
        openings, drops_reasoning = self._probed(dumps(options))
        sent = _unmarked(self._template.render(messages, tools, options, asks=True, now=now))
        later = sent
        if any(message["role"] == "assistant" for message in messages):
            # Many templates refuse two turns of one role in a row.
            roles = ("user",) if messages[-1]["role"] == "assistant" else ("assistant", "user")
            next_turn = [*messages, *[{"role": role, "content": "."} for role in roles]]
            later = _unmarked(self._template.render(next_turn, tools, options=options, asks=True, now=now))
        places = count()
        placed = [(part, list(self._placed(part, places, sent, later, openings))) for part in parts]
        placed = _in_the_order_of_the_text(placed)
        blocks = self._sized([item for _, items in placed for item in items], sent.text)
        found = [self._part(part, tuple([next(blocks) for _ in items]), items) for part, items in placed]
        return Templated(found, drops_reasoning, bool(options) and self._start_differs(messages, tools, sent, now))

    def _probe(self, packed_options: bytes) -> tuple[list[str], bool]:
        """The opening of a reply and its first few tokens, the longest first; and whether old reasoning goes."""
        opening = self._template.reply_opening(options := parse(packed_options))
        ends = self._vocabulary.boundaries(opening)[::-1]
        openings = [opening.encode()[:end].decode(errors="ignore") for end in ends]
        return openings, self._template.drops_reasoning(options)

    def _start_differs(self, messages: list[Json], tools: list[Json], sent: Rendered, now: float | None) -> bool:
        plain = _unmarked(self._template.render(messages, tools, options={}, asks=True, now=now))
        first_turn = next(
            (int(mark[1]) for one in messages if one["role"] == "user" for mark in MARK.finditer(one["content"])), 0
        )
        return plain.text[: plain.starts.get(first_turn)] != sent.text[: sent.starts.get(first_turn)]

    def _placed(
        self, part: Part, places: Iterator[int], sent: Rendered, later: Rendered, openings: Sequence[str]
    ) -> Iterator[_Placed]:
        seen = [
            (block, path, at)
            for block, path, at in zip(part.blocks, part.paths, places, strict=False)
            if at in sent.starts
        ]
        for index, (block, path, at) in enumerate(seen):
            start = own_start = sent.starts[at]
            if block.role == "assistant" and index == 0:
                start = _behind_the_opening(sent, at, openings)
                lead = sent.text[start:own_start]
                settled = (
                    later.text[_behind_the_opening(later, at, openings) : later.starts[at]]
                    if at in later.starts
                    else lead
                )
                # What stands there only until the next user turn is reasoning, even if it is empty.
                if passing := lead[: len(lead) - Postfix.similarity(lead, settled)]:
                    yield _Placed(self._thought(passing), "", start, start)
                    start += len(passing)
            yield _Placed(block, path, start, own_start)

    def _thought(self, text: str) -> Block:
        if text not in self._thoughts:
            field = Field("text", "", self._store.add(text.encode(), self._vocabulary), self._count(text), "text")
            self._thoughts[text] = make_block("assistant", "thinking", (field,))
        return self._thoughts[text]

    def _sized(self, placed: Sequence[_Placed], text: str) -> Iterator[Block]:
        borders = [0, *[item.start for item in placed[1:]], len(text)]
        for item, (start, end) in zip(placed, pairwise(borders), strict=False):
            tokens = self._count(text[start:end]) + seam(self._vocabulary, text[start:end], text[end : end + 99])
            key = item.block, tokens, self._count(text[start : item.own_start])
            if key not in self._blocks:
                self._blocks[key] = self._as_seen(*key)
            yield self._blocks[key]

    def _count(self, text: str) -> int:
        if (key := hash(text)) not in self._counts:
            self._counts[key] = self._vocabulary.count(text)
        return self._counts[key]

    def _as_seen(self, block: Block, tokens: int, lead: int) -> Block:
        """The block without the fields, the spaces and the reasoning that the template leaves out."""
        fields = [field.replace() for field in block.fields if self._is_seen(block, field)]
        if text_of(block) or (block.kind == "tool_result" and len(fields) == 1 and fields[0].form == "text"):
            fields = [self._trimmed(block.role if text_of(block) else "tool", fields[0])]
        media = sum([field.tokens for field in fields if field.form == "summary"])
        if sum([field.tokens for field in fields]) > tokens + media - lead:
            set_total(fields, max(tokens + media - lead, 0))
        compared = make_block(block.role, block.kind, tuple(map(self._as_compared, fields)))
        return Block(compared.digest, block.role, block.kind, tuple(fields), tokens + media, block.ends_message, lead)

    def _is_seen(self, block: Block, field: Field) -> bool:
        if block.kind == "tool":
            return key_of(field) in _SEEN_OF_A_TOOL
        return field.name not in ID_FIELDS or self._template.writes_ids

    def _trimmed(self, role: str, field: Field) -> Field:
        whole = self._store.text(field.passage)
        _, has_reasoning, text = whole.rpartition(REASONING_END) if role == "assistant" else ("", "", whole)
        text = text.lstrip() if has_reasoning or role in self._template.trimmed_roles else text
        trimmed = field.passage.size - len(text.encode())
        text = text.rstrip() if role in self._template.trimmed_roles else text
        passage = self._store.add(text.encode(), self._vocabulary)
        return Field(field.name, field.path, passage, self._count(text), "text", trimmed, self._vocabulary)

    def _as_compared(self, field: Field) -> Field:
        """The server parses a call's arguments, and writes them anew."""
        if key_of(field) not in ARGUMENTS:
            return field
        return field.replace(passage=self._store.add(dumps(unwrap(self._store.text(field.passage)))))

    def _part(self, part: Part, blocks: tuple[Block, ...], items: Sequence[_Placed]) -> Part:
        if (part, blocks) not in self._parts:
            self._parts[part, blocks] = Part(part.root, blocks, tuple([item.path for item in items]), (), part.features)
        return self._parts[part, blocks]


def _unmarked(marked: str) -> Rendered:
    pieces, starts, size = MARK.split(marked), dict[int, int](), 0
    for text, place in zip(pieces[::2], pieces[1::2], strict=False):
        size += len(text)
        starts.setdefault(int(place), size)
    return Rendered("".join(pieces[::2]), starts)


def _behind_the_opening(rendered: Rendered, place: int, openings: Sequence[str]) -> int:
    """Where the request before this reply ended, as far as the two are the same."""
    end = rendered.starts[place]
    start = max([at for at in rendered.starts.values() if at < end], default=0)
    found = [at + len(one) for one in openings if (at := rendered.text.rfind(one, start, end)) >= 0]
    return found[0] if found else end


def _in_the_order_of_the_text(placed: list[tuple[Part, list[_Placed]]]) -> list[tuple[Part, list[_Placed]]]:
    """Only the tools can stand elsewhere than in the request: behind the system prompt."""
    tools = [item for item in placed if item[0].blocks[:1] and item[0].blocks[0].kind == "tool" and item[1]]
    rest = [item for item in placed if item not in tools]
    in_front = sum([bool(items) and items[0].start < tools[0][1][0].start for _, items in rest]) if tools else 0
    ordered = rest[:in_front] + tools + rest[in_front:]
    starts = [item.start for _, items in ordered for item in items]
    if (
        not starts
        or starts != sorted(starts)
        or any(item.block.role != "system" for _, items in rest[:in_front] for item in items)
    ):
        raise RefusedError
    return ordered
