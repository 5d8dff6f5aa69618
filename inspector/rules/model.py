"""What is known about one model's cache on one provider."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

SchemeName = Literal["markers", "message_ends", "prefix", "none"]


@dataclass(frozen=True, slots=True, eq=False)
class Ttl:
    """One lifetime that the provider offers."""

    name: str
    seconds: float
    at_most: float  # a best-effort entry may outlive `seconds`, but not this
    write_rate: float = 1.0  # as a multiple of the input price
    long: bool = False
    only_on: str = ""  # the one API that takes it
    instead_of: str = ""  # the longer TTL that the request asked for, where its bill shows this one
    published: bool = True  # or else `seconds` is only the longest that an entry is taken to live


LLAMA_CPP = "llama.cpp"
OWN_SERVERS = (LLAMA_CPP, "vllm", "sglang", "ollama")

UNKNOWN_TTL = Ttl("unknown", math.inf, math.inf)


@dataclass(frozen=True, slots=True)
class Price:
    """A user's own rates, in dollars per million tokens."""

    input: float
    read: float | None = None
    write: float | None = None
    long_write: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Watched:
    """A row of settings.toml, which describes each field."""

    name: str
    paths: Sequence[str] = ()
    loses: str = ""
    same_as_unset: Sequence[object] = ()
    default: str = ""
    ignored: Sequence[str] = ()
    routes: bool = False
    renders: bool = False
    per_conversation: bool = False
    per_group: bool = False
    remedy: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Rules:
    """The table's rows for one model, merged. docs/reference/rules.md describes each field."""

    model: str
    logged_model: str
    provider: str
    known: bool
    label: str
    scheme: SchemeName
    minimum: int
    ttls: tuple[Ttl, ...] = (UNKNOWN_TTL,)
    default_ttl: str = ""
    read_extends_by: float = 0.0
    best_effort: bool = False
    step: int = 1
    slack: int = 0
    most_cached: float = math.inf
    lookback: int = 20
    most_breakpoints: int = 4
    unmarked_kinds: Sequence[str] = ()
    binds_thinking: bool = False
    converts_markers: bool = False
    markers_need_content: bool = False
    tools_follow_system: bool = False
    merges_tool_runs: bool = False
    keeps_thinking: bool = True
    keeps_thinking_with: dict[str, str] = field(default_factory=dict)
    thinking_remedy: str = ""
    default_effort: str = ""
    default_thinking: str = ""
    disabled: str = ""
    turned_off_by: dict[str, bool | str] = field(default_factory=dict)
    silent_on_a_miss: bool = False
    names_are_free: bool = False
    evicts: bool = False
    affinity_remedy: str = ""
    drops_billing_header: bool = False
    caches_output: bool = False
    whole_units: bool = False
    marker_model: str = ""
    settings: Literal["claude", "openai", "keyed", "none"] = "none"
    watched: tuple[Watched, ...] = ()
    tier_rates: dict[str, float] = field(default_factory=dict)
    regional_rate: float = 1.0
    read_rate: float | None = None
    storage_price: float | None = None
    price: Price | None = None
    price_held_at: str = ""
    slots: int = 0
    cache_blocks: int = 0
    is_open: bool = True  # anyone can serve it, so a chat template can apply
    vocabulary: str = ""
    tokenizer: str = ""
    chat_template: str = ""
    framing: Literal["", "openai"] = ""
    token_scale: float = 1.0
    json_scale: float = 1.0
    request_tokens: int = 3
    message_tokens: int = 4
    toolset_tokens: int = 0
    tool_choice_tokens: int = 0
    tool_tokens: int = 0
    tool_block_tokens: int = 0
    images: Literal["tiles", "tiles_mini", "claude", "claude_large", "gemini"] = "tiles"
    page_tokens: int = 1000
    ctok: Literal["", "3.0", "4.7", "4.8"] = ""

    @property
    def cache(self) -> tuple[str, str, str]:
        """A key for the model's cache, the same for all spellings of its name, such as with and without a date."""
        return self.model, self.provider, self.scheme

    def ttl(self, name: object = None) -> Ttl:
        """The lifetime that a request gets when it asks for `name`."""
        if not name and not self.default_ttl:
            return self.ttls[0]
        wanted = str(name).replace("-", "_") if name else self.default_ttl
        for ttl in self.ttls:
            if ttl.name == wanted:
                return ttl
        return self.ttl() if name else self.ttls[0]
