"""Tells model calls from other traffic, and takes from a URL only what holds no secret."""

import re
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from inspector.logs.credentials import is_credential, looks_random
from inspector.logs.exchange import Exchange, RecordError

_OTHER_PATH = re.compile(
    r"(count[-_]?tokens|input_tokens|tokenize|embeddings|embedContents?|moderations|/batches|/rerank"
    r"|/audio/\w+|/images/\w+|/videos|/threads\b.*|cachedContents/[^/]+|/api/embed)/?$",
    re.IGNORECASE,
)
_MODEL_PATH = re.compile(
    r"(/completions?|/v1/messages|/responses|/interactions|generateContent|rawPredict|/api/chat|/api/generate"
    r"|/model/.+/(converse|invoke)[a-z-]*)/?$",
    re.IGNORECASE,
)
_OTHER_MODEL = re.compile(r"embed|moderation|rerank|^tts|-tts$|dall-e|gpt-image|imagen|sora|whisper", re.IGNORECASE)
_MODEL_IN_PATH = re.compile(r"/model/(.+)/(?:converse|invoke)[a-z-]*$|/models/([^/]+):[a-zA-Z]+$|/deployments/([^/]+)/")
_REGION = re.compile(r"/locations/(?!global/)([\w-]+)/|^([a-z]{2})\.api\.")
_PRIVATE_HOST = re.compile(r"[^.]*|[\d.]+|.*\.(?:internal|local|localhost|lan|corp|home|svc|ts\.net)")
# One call to one API can be spelt in these ways.
_STREAMING = re.compile(r"(?<=:)stream|-stream$|-with-response-stream$")
_PROMPT_FIELDS = """
    model modelId messages system tools functions input instructions prompt contents systemInstruction
    system_instruction previous_response_id previous_interaction_id thread cachedContent cached_content
"""
PROMPT_FIELDS = frozenset(_PROMPT_FIELDS.split())
_PROMPT_OPTIONS = frozenset(("n_predict", "cache_prompt"))
_SIGN_OF_A_CALL = re.compile(
    rb"""["'](?:messages|contents|system|instructions|tools|input|prompt|request|usage)\\*["']\s*:\s*\\*[\[{]"""
    rb"""|["'](?:model|modelId|role|systemInstruction)\\*["']\s*:"""
    rb"""|"[^"\s]*(?:/completions|/v1/messages|/v1/responses|[gG]enerateContent|/converse)\b"""
)


class Endpoint(NamedTuple):
    host: str = ""
    model: str = ""
    calls_a_model: bool = True  # for all that the URL shows
    is_a_models: bool = False  # the path is that of an API which takes a prompt
    region: str = ""
    port: str = ""
    path: str = ""
    query: tuple[tuple[str, str], ...] = ()
    is_public: bool = False  # as the address of a hosted API is


@lru_cache(maxsize=1024)
def endpoint(url: str) -> Endpoint:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return Endpoint()
    match, region = _MODEL_IN_PATH.search(parts.path), _REGION.search(host + parts.path)
    steps = ["…" if looks_random(step) else step for step in _STREAMING.sub("", parts.path).lower().split("/")]
    return Endpoint(
        host,
        unquote(match[match.lastindex or 0]) if match else "",
        not _OTHER_PATH.search(parts.path),
        bool(_MODEL_PATH.search(parts.path)),
        region[region.lastindex or 0] if region else "",
        f":{port}" if port and port not in (80, 443) else "",
        "/".join(steps),
        tuple((name, value) for name, value in parse_qsl(parts.query) if not is_credential(name, value)),
        parts.scheme == "https" and port in (None, 443) and not _PRIVATE_HOST.fullmatch(host),
    )


def is_request_body(value: Any) -> bool:
    if type(value) is not dict:
        return False
    if type(messages := value.get("messages")) is list:
        return "model" in value or (bool(messages) and isinstance(messages[0], dict) and "role" in messages[0])
    if isinstance(value.get("contents"), list | dict):
        return True
    if "model" not in value and "agent" not in value:
        return "prompt" in value and not _PROMPT_OPTIONS.isdisjoint(value)
    prompt = value.get("input", value.get("contents", value.get("prompt")))
    if "model" not in value:
        return isinstance(prompt, str | list) and "previous_interaction_id" in value
    return isinstance(prompt, str | list) or "systemInstruction" in value or "previous_response_id" in value


def shows_a_call(damaged: bytes) -> bool:
    """Whether a record that cannot be parsed has a field or a URL that model calls have."""
    return bool(_SIGN_OF_A_CALL.search(damaged))


def why_unreadable(url: str, sent: Any) -> RecordError | None:
    """For a request whose body is not one that can be read. None unless it is plainly a model call."""
    if not sent or not endpoint(url).calls_a_model:
        return None
    if isinstance(sent, str) and ('"messages"' in sent or endpoint(url).is_a_models):
        return RecordError("the request body is cut short or is not valid JSON")
    if isinstance(sent, dict) and "messages" in sent:
        return RecordError("the request's messages are not a list of messages")
    return RecordError("the request body has no prompt in a form that is known") if endpoint(url).is_a_models else None


def is_model_call(exchange: Exchange) -> bool:
    if exchange.reply.is_token_count or not endpoint(exchange.url).calls_a_model:
        return False
    body = exchange.body
    return body is None or "messages" in body or "contents" in body or not _OTHER_MODEL.search(str(body.get("model")))
