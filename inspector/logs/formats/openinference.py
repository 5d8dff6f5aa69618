"""Span attributes under the OpenInference conventions."""

import re
from collections import defaultdict
from dataclasses import replace

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.replies import read_reply
from inspector.logs.usage import read_usage
from inspector.logs.values import mapping, string

_MESSAGE_FIELD = re.compile(r"llm\.input_messages\.(\d+)\.message\.(.+)")
_TOOL = re.compile(r"llm\.tools\.\d+\.tool\.json_schema")


def exchange(attributes: Json) -> Exchange | None:
    if attributes.get("openinference.span.kind") != "LLM":
        return None
    reply = read_reply(mapping(attributes.get("output.value")))
    usage = reply.usage or read_usage(
        {
            "prompt_tokens": attributes.get("llm.token_count.prompt"),
            "cached_tokens": attributes.get("llm.token_count.prompt_details.cache_read"),
            "cache_write_tokens": attributes.get("llm.token_count.prompt_details.cache_write"),
        }
    )
    found = Exchange(None, replace(reply, usage=usage), model=string(attributes.get("llm.model_name")))
    if is_request_body(arguments := mapping(attributes.get("input.value"))):
        found.body = arguments
    elif messages := _flattened_messages(attributes):
        tools = [mapping(value) for key, value in attributes.items() if _TOOL.fullmatch(key)]
        found.body = {"tools": tools, "messages": messages}
        found.gaps = frozenset({Gap.MARKERS})
    return found if found.body or usage else None


def _flattened_messages(attributes: Json) -> list[Json]:
    """A framework's span has its own objects as input, and the messages only as flat attributes."""
    fields: defaultdict[int, Json] = defaultdict(dict)
    for key, value in attributes.items():
        if match := _MESSAGE_FIELD.fullmatch(key):
            fields[int(match[1])][match[2]] = value
    return [
        {
            "role": message.pop("role", "user"),
            "content": [
                {"type": "text", "text": string(value)} for key, value in message.items() if key[-5:] != ".type"
            ],
        }
        for _, message in sorted(fields.items())
    ]
