"""Tells model calls from other traffic, and takes from a URL only what holds no secret."""

import re
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from inspector.logs.exchange import Exchange

_OTHER_PATH = re.compile(
    r"(count[-_]?tokens|input_tokens|tokenize|embeddings|embedContents?|moderations|/batches|/rerank"
    r"|/audio/\w+|/images/\w+|/threads\b.*|cachedContents/[^/]+)/?$",
    re.IGNORECASE,
)
_OTHER_MODEL = re.compile(r"embed|moderation|rerank|^tts|-tts$", re.IGNORECASE)
_MODEL_IN_PATH = re.compile(r"/model/(.+)/(?:converse|invoke)[a-z-]*$|/models/([^/]+):[a-zA-Z]+$|/deployments/([^/]+)/")


class Endpoint(NamedTuple):
    host: str
    model: str
    calls_a_model: bool


@lru_cache(maxsize=1024)
def endpoint(url: str) -> Endpoint:
    try:
        parts = urlsplit(url)
    except ValueError:
        return Endpoint("", "", calls_a_model=True)
    match = _MODEL_IN_PATH.search(parts.path)
    model = unquote(match[match.lastindex or 0]) if match else ""
    return Endpoint(parts.hostname or "", model, not _OTHER_PATH.search(parts.path))


def is_request_body(value: Any) -> bool:
    if type(value) is not dict:
        return False
    if type(messages := value.get("messages")) is list:
        return "model" in value or (bool(messages) and isinstance(messages[0], dict) and "role" in messages[0])
    if isinstance(value.get("contents"), list | dict):
        return True
    if "model" not in value:
        return False
    prompt = value.get("input", value.get("contents"))
    return isinstance(prompt, str | list) or "systemInstruction" in value or "previous_response_id" in value


def is_model_call(exchange: Exchange) -> bool:
    if exchange.reply.is_token_count or not endpoint(exchange.url).calls_a_model:
        return False
    body = exchange.body
    return body is None or "input" not in body or not _OTHER_MODEL.search(str(body.get("model")))
