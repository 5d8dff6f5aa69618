"""One call as it passed the proxy."""

from collections.abc import Sequence
from dataclasses import dataclass

from yarl import URL

ABANDONED = "the client abandoned the call"
BROKEN_OFF = "the upstream broke off its response"


@dataclass
class RecordedCall:
    url: URL
    headers: Sequence[tuple[str, str]]
    body: bytes
    start: float
    body_encoding: str = ""
    first_byte: float | None = None
    status: int | None = None
    response: bytes = b""
    response_encoding: str = ""
    response_type: str = ""
    error: str = ""
