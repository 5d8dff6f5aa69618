"""Span attributes under OpenTelemetry's GenAI conventions, old and new, which leave out cache markers."""

from typing import Any

from inspector.logs.exchange import Exchange, Gap, Json, Reply, Usage
from inspector.logs.formats.numbered import numbered
from inspector.logs.formats.providers import provider_named, provider_of
from inspector.logs.formats.traced_prompts import gaps_of, traced_prompt
from inspector.logs.usage import usage_of_counts
from inspector.logs.values import first_of, mapping, string, unwrap

_MODEL_CALLS = ("chat", "text_completion", "generate_content", "completion", "responses", "call_llm")
_READS: tuple[str, ...] = (
    "cache_read.input_tokens",
    "cache_read_input_tokens",
    "input_tokens.cached",
    "cached_input_tokens",
)
_READS += ("cache_read_tokens", "details.cache_read_input_tokens", "details.cache_read_tokens", "cachedInputTokens")
_WRITES: tuple[str, ...] = ("cache_write.input_tokens", "cache_creation.input_tokens", "cache_creation_input_tokens")
_WRITES += ("cache_write_input_tokens", "details.cache_creation_input_tokens", "details.cache_write_tokens")
_USAGE_PREFIXES = ("llm.usage.", "ai.usage.", "gen_ai.usage.")
_AS_ARGUMENTS = ("gcp.vertex.agent.llm_request", "ai.prompt.messages")  # Google's ADK, and Vercel's AI SDK


def exchange(attributes: Json) -> Exchange | None:
    model = string(first_of(attributes, ("gen_ai.request.model", "gen_ai.response.model")))
    if not model or attributes.get("gen_ai.operation.name", "chat") not in _MODEL_CALLS:
        return None
    body, gaps = _prompt(attributes)
    return Exchange(
        body=body,
        reply=Reply(_usage(attributes), string(attributes.get("gen_ai.response.id"))),
        model=model,
        provider=provider_of(model) or _cloud(attributes),
        gaps=gaps,
    )


def _cloud(attributes: Json) -> str:
    """A name with no dot is often only that of the SDK."""
    name = string(first_of(attributes, ("gen_ai.provider.name", "gen_ai.system")))
    return provider_named(name) if "." in name else ""


def _usage(attributes: Json) -> Usage | None:
    counts = {
        key.removeprefix(prefix): value
        for prefix in _USAGE_PREFIXES
        for key, value in attributes.items()
        if key.startswith(prefix)
    }
    return usage_of_counts(
        first_of(counts, ("input_tokens", "prompt_tokens")),
        first_of(counts, _READS),
        first_of(counts, _WRITES),
        long_write=attributes.get("anthropic.usage.cache_creation.ephemeral_1h_input_tokens"),
        output=first_of(counts, ("output_tokens", "completion_tokens")),
        total=counts.get("total_tokens"),
    )


def _prompt(attributes: Json) -> tuple[Json | None, frozenset[Gap]]:
    if isinstance(logged := unwrap(attributes.get("gen_ai.input.messages")), list):
        messages = [
            {"role": item["role"], "content": _blocks(item.get("parts", item.get("content")))} for item in logged
        ]
    else:
        messages = list(map(_message, numbered(attributes, "gen_ai.prompt.")))
    if not any(message["content"] for message in messages):
        return traced_prompt(first_of(attributes, _AS_ARGUMENTS), {"tools": attributes.get("ai.prompt.tools")})
    body: Json = {}
    tools = unwrap(attributes.get("gen_ai.tool.definitions")) or numbered(attributes, "llm.request.functions.")
    if isinstance(tools, list) and tools:
        body["tools"] = [{key: unwrap(value) for key, value in mapping(tool).items()} for tool in tools]
    if system := unwrap(attributes.get("gen_ai.system_instructions")):
        body["system"] = _blocks(system)
    body["messages"] = messages
    # The markers that one part of a prompt kept say nothing of those on the other parts.
    return body, gaps_of(body) | {Gap.MARKERS}


def _blocks(parts: Any) -> Any:
    if not isinstance(parts, list):
        return parts
    return [
        {"type": "text", "text": part["content"]} if mapping(part).get("type") == "text" and "content" in part else part
        for part in parts
    ]


def _message(fields: Json) -> Json:
    # A list of blocks is logged as JSON, and a client may send one message as a list only while it is marked.
    blocks = unwrap(content := fields.get("content"))
    are_blocks = isinstance(blocks, list) and blocks and all("type" in mapping(block) for block in blocks)
    message = {"role": fields.get("role"), "content": blocks if are_blocks else string(content)}
    rest = {"tool_calls": numbered(fields, "tool_calls."), "tool_call_id": fields.get("tool_call_id")}
    return message | {key: value for key, value in rest.items() if value}
