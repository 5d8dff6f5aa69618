"""A request in compact form: digests, sizes and places, but no body."""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache, reduce
from itertools import accumulate
from types import MappingProxyType
from typing import NamedTuple

from inspector.basics.value import Thing
from inspector.logs.endpoints import Endpoint
from inspector.logs.exchange import Event, Gap, Reply, Tokens
from inspector.prompts.spelling import MESSAGES, Spelling
from inspector.rules.model import OWN_SERVERS, Rules, Watched
from inspector.tokens.passages import Passage
from inspector.tokens.vocabulary import Vocabulary


class Section(IntEnum):
    """In the order in which a provider reads them."""

    TOOLS = 0
    SYSTEM = 1
    MESSAGES = 2


class Accuracy(IntEnum):
    """How a prompt's tokens were counted."""

    BY_SIZE = 0
    SCALED = 1  # from another model's vocabulary
    OWN_VOCABULARY = 2  # with framing that is only estimated
    EXACT = 3


class Field(Thing):
    name: str  # the same however the request spells the block
    path: str  # from the block, as logged
    passage: Passage
    tokens: int
    form: str  # "text", "json", or "summary" for binary content
    trimmed: int = 0  # bytes in front of it that a chat template takes away
    vocabulary: Vocabulary | None = None  # set where a read inside it has to be right to the token


class Block(Thing):
    """The unit that a provider compares. Two blocks are the same if their digests are."""

    digest: int
    role: str
    kind: str  # "text", "tool", "tool_use", "tool_result", "thinking", "image" or the API's own word
    fields: tuple[Field, ...]
    tokens: int
    ends_message: bool = False
    lead: int = 0  # the tokens of framing in front of its first field, where they are known

    @property
    def is_user_input(self) -> bool:
        return self.role == "user" and self.kind != "tool_result"


class Part(Thing):
    """The tools, the system prompt or one message. Requests that repeat it share it."""

    root: str | None  # None for a message, whose path depends on where it stands
    blocks: tuple[Block, ...]
    paths: tuple[str, ...]  # of each block, from the root
    markers: "tuple[Marker, ...]" = ()  # their positions count from the part's start
    features: frozenset[str] = frozenset()  # such as images, which some providers treat as a setting
    has_thinking: bool = False
    lost_thinking: bool = False  # the provider drops the thinking that it was sent with
    unseen: tuple[tuple[str, int], ...] = ()  # the name and digest of what it holds that the model may not get to see


NO_LABELS: Mapping[str, str] = MappingProxyType({})
FOLDED, STORED = "history", "stored"  # kinds of block that stand for what the server keeps
PASSING = "passing"  # the kind of a block that the model sees only until the user speaks again
ON_AN_EMPTY_MESSAGE = "on an empty message"  # the field of a marker that the host passes over


class Marker(NamedTuple):
    """A request for a breakpoint, as the body spells it. `position` counts the blocks in front of it."""

    position: int
    field: str
    ttl: str


class Asked(NamedTuple):
    """What a body says about caching. Its cache decides what comes of that."""

    markers: tuple[Marker, ...] = ()
    top_level: str | None = None  # the TTL that a marker on the body itself names, or "" for none
    ttl: str = ""
    explicit_only: bool = False

    def read_as(self, wanted: str, converted: bool) -> list[tuple[int, str]]:
        """The position and TTL of each marker that counts. One that a gateway converts loses its TTL."""
        return [
            (position, ttl if field == wanted else "")
            for position, field, ttl in self.markers
            if field == wanted or (converted and field != ON_AN_EMPTY_MESSAGE)
        ]


class Setting(NamedTuple):
    path: str
    value: str
    section: Section  # a change loses the cache from here on
    row: Watched | None = None
    learnt: bool = False  # its effect is not documented, but the bills show it


@dataclass(slots=True, eq=False)
class Settings:
    by_name: dict[str, Setting]
    salts: tuple[int, int, int]  # a digest of the settings of each section


class Prompt(Thing):
    blocks: tuple[Block, ...]
    digests: tuple[int, ...]
    ends: "array[int]"  # estimated tokens in front of each position, from 0 to len(blocks)
    tokens: int
    tools_end: int
    system_end: int
    asked: Asked
    settings: Settings
    parts: tuple[Part, ...]
    messages_key: str
    known_keys: Sequence[int] | None = None
    accuracy: Accuracy = Accuracy.SCALED
    is_rendered: bool = False  # by a chat template
    may_drop_reasoning: bool = False  # its server's template does, or is not known

    @property
    def keys(self) -> Sequence[int]:
        """For each position, a number that only the same prefix under the same settings has."""
        if self.known_keys is None:
            digests, first, history = self.digests, self.tools_end, self.system_end
            tools_salt, system_salt, messages_salt = self.settings.salts
            of_tools = _keys_of_tools(digests[:first], tools_salt)
            keys, key = [], of_tools[-1] ^ system_salt
            for digest in digests[first:history]:
                keys.append(key := hash((key, digest)))
            # The history is chained by itself, so that one block can stand for it behind any instructions.
            key, link = key ^ messages_salt, 0
            if self.is_folded:
                link, history = digests[history], history + 1
                keys.append(key ^ link)
            for digest in digests[history:]:
                keys.append(key ^ (link := hash((link, digest))))
            self.known_keys = of_tools + array("q", keys)
        return self.known_keys

    @property
    def is_folded(self) -> bool:
        """Whether one block stands for the whole history of the request that it continues."""
        return self.system_end < len(self.blocks) and self.blocks[self.system_end].kind == FOLDED

    def folded_digest(self) -> int:
        """The digest that a single block needs in order to give the same key as this prompt's whole history."""
        history = self.digests[self.system_end :]
        return reduce(_chained, history if self.is_folded else (0, *history))

    @property
    def tools(self) -> range:
        """The tools' blocks. Where a provider puts them behind the system prompt, they count as its last blocks."""
        if self.tools_end or not self.system_end or self.blocks[self.system_end - 1].role != "tools":
            return range(self.tools_end)
        return range(next(at for at, block in enumerate(self.blocks) if block.role == "tools"), self.system_end)

    @property
    def tool_digests(self) -> tuple[int, ...]:
        return self.digests[(tools := self.tools).start : tools.stop]

    @property
    def hidden_tokens(self) -> int:
        """The provider's own text in front of the first message."""
        at = self.system_end
        return self.ends[at + 1] - self.ends[at] - self.blocks[at].tokens if at < len(self.blocks) else 0

    @property
    def closing_tokens(self) -> int:
        """The provider's own, behind the last block."""
        return self.tokens - self.ends[-1]

    def section_start(self, section: int) -> int:
        return (0, self.tools_end, self.system_end, len(self.blocks))[section]

    def section_of(self, index: int) -> Section:
        if index < self.tools_end:
            return Section.TOOLS
        return Section.SYSTEM if index < self.system_end else Section.MESSAGES

    def path(self, index: int) -> str:
        """Where a block stands in the body as logged."""
        for root, part in self._rooted_parts():
            if index < len(part.blocks):
                return _join(root, part, index)
            index -= len(part.blocks)
        return self.messages_key

    def paths(self) -> list[str]:
        return [_join(root, part, index) for root, part in self._rooted_parts() for index in range(len(part.blocks))]

    def _rooted_parts(self) -> Iterator[tuple[str, Part]]:
        turn = 0
        for part in self.parts:
            yield (f"{self.messages_key}[{turn}]" if part.root is None else part.root), part
            turn += part.root is None


@lru_cache(maxsize=256)
def _keys_of_tools(digests: tuple[int, ...], salt: int) -> "array[int]":
    """Tools are often most of a prompt's blocks, and seldom change."""
    return array("q", accumulate(digests, _chained, initial=salt))


def _chained(key: int, digest: int) -> int:
    return hash((key, digest))


INHERITED_ROOTS = ("previous_response_id", "previous_interaction_id", "conversation", "thread", "cachedContent")


def _join(root: str, part: Part, index: int) -> str:
    return root if root in INHERITED_ROOTS else root + part.paths[index]


def running_tokens(blocks: tuple[Block, ...], hidden_at: int = 0, hidden_tokens: int = 0) -> "array[int]":
    """`hidden_tokens` are the provider's own, in front of the block at `hidden_at`."""
    ends, end = [0], 0
    for block in blocks:
        ends.append(end := end + block.tokens)
    if hidden_tokens:
        ends[hidden_at + 1 :] = [end + hidden_tokens for end in ends[hidden_at + 1 :]]
    return array("Q", ends)


class Link(NamedTuple):
    """A reference to content that the provider stores."""

    path: str
    id: str

    @property
    def is_history(self) -> bool:
        """Whether it grows with each request and reply, as an explicit cache does not."""
        return self.path != "cachedContent"


class Request(Thing):
    number: int
    file: str
    line: int
    start: float | None
    first_byte: float | None
    end: float | None
    account: str
    session: str
    rules: Rules
    prompt: Prompt | None
    reply: Reply
    status: int | None
    failed: bool
    gaps: frozenset[Gap]
    batch: bool = False
    continues: Link | None = None
    stores_for: float | None = None  # seconds, if this call creates an explicit cache
    uses_server_tools: bool = False
    spelling: Spelling = MESSAGES
    endpoint: Endpoint = Endpoint()
    circumstances: bytes = b""  # its headers, and the body's fields beside the prompt; see circumstances.py
    turned_off: str = ""  # the field by which it asks for no caching
    other_passes: tuple[tuple[Rules, Tokens], ...] = ()
    cut_mark: str = ""
    labels: Mapping[str, str] = NO_LABELS  # log text
    client: str = ""
    events: tuple[Event, ...] = ()
    call_id: str = ""
    nth_in_file: int = 0

    @property
    def ids(self) -> list[str]:
        """The provider's and the logger's. They are log text."""
        return list(filter(None, [self.reply.id, self.call_id.removeprefix("batch ")]))

    @property
    def continues_a_history(self) -> bool:
        """Whether it builds on a history that the server keeps."""
        return self.continues is not None and self.continues.is_history

    @property
    def has_no_cache(self) -> bool:
        """At its endpoint, or by its own wish, although its model has one."""
        return bool(self.rules.disabled or self.turned_off)

    @property
    def is_a_subagents(self) -> bool:
        """Whether a coding agent's transcript says that a subagent or another side call sent it."""
        return bool(self.client) and self.labels.get("agent", "main") != "main"

    @property
    def may_be_self_hosted(self) -> bool:
        """So that its user may be able to change the server's settings."""
        return self.rules.provider in OWN_SERVERS or (self.rules.evicts and not self.endpoint.is_public)

    @property
    def tier(self) -> str:
        return "batch" if self.batch else self.reply.usage.tier if self.reply.usage else ""
