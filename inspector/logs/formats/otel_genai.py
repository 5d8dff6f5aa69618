"""Span attributes under OpenTelemetry's GenAI conventions, which leave out cache markers."""

from typing import Any

from inspector.logs.exchange import Exchange, Gap, Json, Reply
from inspector.logs.usage import read_usage
from inspector.logs.values import first_of, string, unwrap

_MODEL_CALLS = ("chat", "text_completion", "generate_content")
_PROVIDERS = {"aws.bedrock": "bedrock", "gcp.vertex_ai": "vertex", "azure.ai.openai": "azure"}


def exchange(attributes: Json) -> Exchange | None:
    model = string(first_of(attributes, ("gen_ai.request.model", "gen_ai.response.model")))
    if not model or attributes.get("gen_ai.operation.name", "chat") not in _MODEL_CALLS:
        return None
    counts = {key.removeprefix("gen_ai.usage."): value for key, value in attributes.items()}
    usage = read_usage(
        {
            "prompt_tokens": first_of(counts, ("input_tokens", "prompt_tokens")),
            "completion_tokens": counts.get("output_tokens"),
            "cached_tokens": first_of(counts, ("cache_read.input_tokens", "cache_read_input_tokens")),
            "cache_write_tokens": first_of(counts, ("cache_write.input_tokens", "cache_creation.input_tokens")),
            "cache_creation": {
                "ephemeral_1h_input_tokens": attributes.get("anthropic.usage.cache_creation.ephemeral_1h_input_tokens")
            },
        }
    )
    body = _body(attributes, model)
    if body is None and usage is None:
        return None
    return Exchange(
        body=body,
        reply=Reply(usage, string(attributes.get("gen_ai.response.id"))),
        model=model,
        provider=_PROVIDERS.get(string(attributes.get("gen_ai.provider.name")), ""),
        gaps=frozenset(() if body is None else {Gap.MARKERS} if "tools" in body else {Gap.MARKERS, Gap.TOOLS}),
    )


def _body(attributes: Json, model: str) -> Json | None:
    messages = unwrap(attributes.get("gen_ai.input.messages"))
    if not isinstance(messages, list):
        return None
    body: Json = {"model": model}
    if tools := unwrap(attributes.get("gen_ai.tool.definitions")):
        body["tools"] = tools
    if system := unwrap(attributes.get("gen_ai.system_instructions")):
        body["system"] = _blocks(system)
    return body | {"messages": [{"role": item["role"], "content": _blocks(item.get("parts"))} for item in messages]}


def _blocks(parts: Any) -> Any:
    if not isinstance(parts, list):
        return parts
    return [{"type": "text", "text": part.get("content")} if part.get("type") == "text" else part for part in parts]
