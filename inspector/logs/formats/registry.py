"""The formats by name, most particular first."""

from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from inspector.logs.exchange import Exchange, Json, RecordError
from inspector.logs.formats import (
    bedrock,
    claude_code_bodies,
    claude_code_transcript,
    claude_tap,
    claude_trace,
    har,
    helicone,
    home_made,
    litellm,
    native,
    openhands,
    otlp,
)


class JsonFormat(Protocol):
    def recognises(self, record: Json) -> bool: ...

    def exchanges(self, record: Json, folder: Path | None) -> Iterable[Exchange | RecordError]: ...


JSON_FORMATS: dict[str, JsonFormat] = {
    "native": native,
    "claude-trace": claude_trace,
    "claude-tap": claude_tap,
    "har": har,
    "otlp": otlp,
    "litellm": litellm,
    "bedrock": bedrock,
    "helicone": helicone,
    "openhands": openhands,
    "claude-code-bodies": claude_code_bodies,
    "claude-code-transcript": claude_code_transcript,
    "home-made": home_made,
}
MITMPROXY = "mitmproxy"
ANTHROPIC_DEBUG = "anthropic-debug"
FORMAT_NAMES = (*JSON_FORMATS, MITMPROXY, ANTHROPIC_DEBUG)
