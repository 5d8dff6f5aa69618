"""Finds the request body and the response in a record of anybody's making."""

import re
from functools import lru_cache
from typing import Any

from inspector.logs.counts import counts_in, names_of_counts
from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import NO_REPLY, Json, Reply, Usage
from inspector.logs.replies import read_reply
from inspector.logs.values import first_of, mapping, string, unwrap

WRAPPERS = ("body", "json", "data", "payload", "message", "msg", "extra", "record", "fields", "event", "call")
# Of two bodies that are as full, the one under the earlier key counts.
REQUESTS = (
    "raw_request",
    "additional_args",
    "complete_input_dict",
    "request",
    "req",
    "request_body",
    "requestBody",
    "request_json",
    "params",
    "kwargs",
    "args",
    "input",
)
RESPONSES = ("response", "resp", "res", "response_body", "responseBody", "response_json", "result", "output")
OTHER_RESPONSES = ("completion", "reply")
MODELS = (
    "model",
    "modelId",
    "model_id",
    "model_name",
    "modelName",
    "request_model",
    "response_model",
    "model_permaslug",
)
_NAMES_A_REQUEST = re.compile(r"[a-z_]*(request|req|body|payload)_?(body|json|payload|data|raw|params)?", re.IGNORECASE)
_NAMES_A_RESPONSE = re.compile(
    r"[a-z_]*(response|resp|chunks|sse_?events)_?(body|json|payload|data|raw|text|obj)?", re.IGNORECASE
)
_INSTRUCTIONS = ("system", "instructions", "systemInstruction", "system_instruction")
_ONLY_IN_A_RESPONSE = frozenset(("output", "choices", "candidates"))
_USAGES = ("usage", "token_usage", "tokenUsage", "usage_details", "metrics", "tokens")
_MOST_DEPTH = 3


def layers_down_to_body(record: Json) -> list[Json]:
    """The objects from the record down to its fullest request body, or nothing."""
    if layers := _layers(record, _MOST_DEPTH):
        return layers
    # Several under unknown keys would be several calls, which the reader takes one by one.
    bodies = [value for value in map(mapping, record.values()) if is_request_body(value) and _is_bare(value)]
    return [record, *bodies] if len(bodies) == 1 and reply_in(record).usage else []


def _is_bare(body: Json) -> bool:
    return _ONLY_IN_A_RESPONSE.isdisjoint(body) and "usage" not in body and "response" not in body


def _layers(layer: Json, depth: int) -> list[Json]:
    keys = _request_keys(tuple(layer)) if depth else ()
    found = [[layer, *inner] for key in keys if (inner := _layers(mapping(layer[key]), depth - 1))]
    if body := _as_a_body(layer):
        found.append([body])
    return max(found, key=lambda layers: _fullness(layers[-1])) if len(found) > 1 else next(iter(found), [])


def _as_a_body(layer: Json) -> Json | None:
    """Loggers keep the messages as JSON in a string, or under a name of their own."""
    if layer.get("object") == "response":  # it repeats fields of its request
        return None
    if isinstance(layer.get("messages"), str):
        layer = layer | {key: unwrap(layer[key]) for key in ("messages", "tools") if key in layer}
    elif "model" in layer and "messages" not in layer and (key := _key_of_messages(layer)):
        layer = {name: value for name, value in layer.items() if name != key} | {"messages": unwrap(layer[key])}
    return layer if is_request_body(layer) else None


def _key_of_messages(layer: Json) -> str:
    for key in ("prompt", "request"):
        if isinstance(listed := layer.get(key), list) and listed and "role" in mapping(listed[0]):
            return key
    return ""


def _fullness(body: Json) -> int:
    """Coarse, since a choice by size could change from one record of a log to the next."""
    messages = first_of(body, ("messages", "input"))
    first = mapping(messages[0]) if isinstance(messages, list) and messages else {}
    has_instructions = any(map(body.get, _INSTRUCTIONS)) or first.get("role") in ("system", "developer")
    return sum([has_instructions, bool(body.get("tools") or body.get("toolConfig"))])


@lru_cache(maxsize=1024)
def _request_keys(keys: tuple[str, ...]) -> list[str]:
    known = [key for key in REQUESTS + WRAPPERS if key in keys]
    others = [key for key in keys if _NAMES_A_REQUEST.fullmatch(key) and not _NAMES_A_RESPONSE.fullmatch(key)]
    return list(dict.fromkeys(known + others))


@lru_cache(maxsize=1024)
def _response_keys(keys: tuple[str, ...]) -> list[str]:
    known = [key for key in RESPONSES + OTHER_RESPONSES + WRAPPERS if key in keys]
    return list(dict.fromkeys(known + [key for key in keys if _NAMES_A_RESPONSE.fullmatch(key)]))


def names_a_response(key: str) -> bool:
    return key in RESPONSES or key in OTHER_RESPONSES or bool(_NAMES_A_RESPONSE.fullmatch(key))


def reply_in(record: Json) -> Reply:
    """Counts under the logger's own names stand in where the response has none, or none for the cache."""
    reply = _reply(record, _MOST_DEPTH)
    if reply.usage and reply.usage.reports_reads:
        return reply
    own = _usage_by_name(record, reply.model)
    return reply.replace(usage=own) if own and (own.reports_reads or not reply.usage) else reply


def holders_of_counts(record: Json) -> list[Json]:
    holders = [*(mapping(record[key]) for key in _USAGES if key in record), record]
    return [fields for fields in holders if names_of_counts(tuple(fields))]


def _usage_by_name(record: Json, answered_by: str) -> Usage | None:
    for fields in holders_of_counts(record):
        model = string(first_of(record, MODELS)) or answered_by
        # Only Anthropic's own names for its own models say that the input leaves out the cache.
        apart = "claude" in model.lower() and "input_tokens" in fields and "cache_read_input_tokens" in fields
        if usage := counts_in(fields).usage(apart):
            return usage
    return None


def _reply(layer: Json, depth: int) -> Reply:
    found = NO_REPLY
    for key in _response_keys(tuple(layer)):
        if depth and layer[key]:
            inner: Any = unwrap(layer[key])
            reply = _reply(inner, depth - 1) if isinstance(inner, dict) else read_reply(inner)
            if reply.usage:
                return reply
            if key not in WRAPPERS or "response" not in layer:
                found = reply if found == NO_REPLY else found
    own = read_reply(layer)
    # At the top, an id or a provider is the logger's own and not the response's.
    if depth == _MOST_DEPTH:
        return Reply(own.usage) if own.usage else found
    return own if own.usage or found == NO_REPLY else found
