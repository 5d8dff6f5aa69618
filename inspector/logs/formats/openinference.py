"""Span attributes under the OpenInference conventions."""

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import NO_GAPS, Exchange, Gap, Json
from inspector.logs.formats.numbered import numbered
from inspector.logs.formats.traced_prompts import traced_prompt
from inspector.logs.replies import read_reply
from inspector.logs.usage import usage_of_counts
from inspector.logs.values import mapping, string

_COUNT = "llm.token_count."


def exchange(attributes: Json) -> Exchange | None:
    if attributes.get("openinference.span.kind") != "LLM":
        return None
    reply = read_reply(mapping(attributes.get("output.value")))
    counts = {key.removeprefix(_COUNT): value for key, value in attributes.items() if key.startswith(_COUNT)}
    usage = reply.usage or usage_of_counts(
        counts.get("prompt"),
        counts.get("prompt_details.cache_read"),
        counts.get("prompt_details.cache_write"),
        output=counts.get("completion"),
        total=counts.get("total"),
    )
    options = mapping(attributes.get("llm.invocation_parameters"))
    model = string(attributes.get("llm.model_name") or options.get("model"))
    found = Exchange(None, reply.replace(usage=usage), model=model)
    arguments = mapping(attributes.get("input.value"))
    if is_request_body(arguments) and "config" in arguments:  # Google's SDK keeps the system prompt and tools there
        found.body, found.gaps = traced_prompt(arguments, {})
    elif is_request_body(arguments) and ("model" in arguments or "llm.tools.0.tool.json_schema" not in attributes):
        found.body = arguments
    elif messages := numbered(attributes, "llm.input_messages."):
        tools = [mapping(tool.get("tool.json_schema")) for tool in numbered(attributes, "llm.tools.")]
        found.body = {"tools": tools, "messages": list(map(_message, messages))}
        found.gaps = frozenset({Gap.MARKERS})
        if options.get("previous_response_id"):  # these are only the newest messages
            found.body, found.gaps = None, NO_GAPS
    return found if found.body or usage or model else None


def _message(fields: Json) -> Json:
    """A framework's span has its own objects as input, and the messages only as flat attributes."""
    role = fields.pop("message.role", "user")
    texts = [string(value) for key, value in fields.items() if not key.endswith(".type")]
    content = [{"type": "text", "text": text} for text in texts]
    return {"role": role, "content": content}
