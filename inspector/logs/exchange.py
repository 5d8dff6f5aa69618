"""One API call as a log shows it, whatever the log's format."""

from enum import StrEnum, auto
from typing import Any, NamedTuple

from inspector.basics.value import Thing, Value

Json = dict[str, Any]


class Tokens(Value, frozen=True):
    """A request's input. `input` includes `read` and `write`; `write` includes `long_write`."""

    input: int
    read: int = 0
    write: int = 0
    long_write: int = 0


class Gap(StrEnum):
    """Something that a log leaves out or garbles. The value tells the user."""

    PROMPT = "the log holds usage but no prompts"
    MARKERS = "the log leaves out cache markers, so they were inferred from usage"
    TOOLS = "the log leaves out or rewrites tool definitions"
    CUT = "the logger cut long strings"
    HISTORY = "the request continues stored content that is not in the log"
    TEMPLATE = "the chat template refuses the request, or moves its instructions with each turn"
    TIME = "a time could not be read or is ambiguous; write times as ISO 8601 or epoch numbers"
    START = "the log gives one time per call, which may be its end"


class Doubt(StrEnum):
    """Why billed usage cannot be taken as the size of one prompt."""

    IMPOSSIBLE = "usage reports more cached tokens than input tokens, so it was capped"
    PASSES = "usage sums several passes or server-side tool content, so it does not size the prompt"


class Usage(Value, frozen=True):
    tokens: Tokens
    stated_input: int = 0  # the API's own figure, by its own convention
    output: int = 0
    reports_reads: bool = True
    reports_writes: bool = True
    splits_writes: bool = False  # by their TTL
    leaves_out_cache: bool = False  # its API counts cached tokens apart from the input
    doubt: Doubt | None = None
    first_pass: Tokens | None = None
    other_passes: tuple[tuple[str, str, Tokens], ...] = ()  # billed on top: the kind, the model if another, the input
    tier: str = ""
    speed: str = ""
    region: str = ""


class Reply(Value, frozen=True):
    """The parts of a response that bear on caching."""

    usage: Usage | None = None
    id: str = ""
    model: str = ""
    upstream: str = ""  # the host that a gateway chose
    miss_reason: str = ""  # the provider's own diagnosis
    cleared_history: bool = False
    is_error: bool = False
    error: str = ""  # log text
    is_token_count: bool = False
    expires: float | None = None
    server: str = ""  # the program that answered, where the response shows it
    opening: int = 0  # a digest of the first thing that such a server wrote
    output_bytes: int = 0  # of a stored response's text, where it has no usage
    prefill_seconds: float = 0  # by the server's own clock


class Happening(StrEnum):
    """What a coding agent's transcript can record between two calls."""

    USER_TURN = auto()
    COMPACTION = auto()
    CLEARING = auto()  # of old tool results
    REWIND = auto()
    RESTART = auto()
    UPDATE = auto()  # of the client
    EFFORT = auto()
    MODE = auto()
    TOOL_SEARCH = auto()
    TOOLS = auto()
    INSTRUCTIONS = auto()


class Event(NamedTuple):
    what: Happening
    detail: str = ""  # log text, such as the name of the new mode


NO_REPLY = Reply()
NO_GAPS: frozenset[Gap] = frozenset()


class Exchange(Thing):
    body: Json | None  # None when the log holds usage alone
    reply: Reply = NO_REPLY
    url: str = ""
    status: int | None = None
    start: float | None = None
    first_byte: float | None = None
    end: float | None = None
    account: str = ""
    session: str = ""
    headers: Any = None  # a mapping, or a list of names and values
    model: str = ""  # for logs that name it outside the body
    provider: str = ""
    call_id: str = ""
    only_answers: bool = False  # a response that is no call unless it belongs to a request in the log
    batch: bool = False
    gaps: frozenset[Gap] = NO_GAPS
    cut_mark: str = ""  # what the logger leaves where it cut a text
    labels: Json | None = None  # as logged; see labels.py
    client: str = ""  # the coding agent that sent it, if it is a known one
    events: tuple[Event, ...] = ()  # since the previous call of its conversation


class Logged(Value, frozen=True):
    file: str
    line: int
    exchange: Exchange


class Unreadable(NamedTuple):
    file: str
    line: int
    reason: str
    is_a_call: bool = True  # and not, say, a program's other output


class RecordError(ValueError):
    """A record that cannot be read. The message holds no log text."""


class NoCallError(RecordError):
    """The same for something that shows no sign of being a model call."""


# What walking JSON of an unforeseen shape can raise.
SHAPE_ERRORS = (TypeError, AttributeError, LookupError, ValueError, ArithmeticError, RecursionError)


def reason_for(error: Exception) -> str:
    if isinstance(error, RecordError):
        return str(error)
    if isinstance(error, RecursionError) or "Recursion limit" in str(error):
        return "the request is nested more than 250 levels deep"
    return "a field does not have the shape that its API or log format defines"
