"""The rules table's name for a provider that a library names in its own way."""

import re

_SAME_NAME = ("anthropic", "bedrock", "azure", "gemini", "deepseek", "openrouter", "xai", "mistral", "groq")
_OTHER_NAMES = {
    **dict.fromkeys(("vertex", "vertex_ai", "vertex_ai_beta", "gcp.vertex_ai"), "vertex"),
    **dict.fromkeys(("bedrock_converse", "aws.bedrock", "amazon-bedrock"), "bedrock"),
    **dict.fromkeys(("azure_ai", "azure.ai.openai"), "azure"),
}
_ROUTE = re.compile(r"(?:anthropic|openai|google)/(?=\w+/)")


def provider_named(name: str) -> str:
    """Empty for OpenAI too, whose name libraries give to any host that speaks its API."""
    return name if name in _SAME_NAME else _OTHER_NAMES.get(name, "")


def provider_of(model: str) -> str:
    """From a name such as `bedrock/claude…` or `anthropic/vertex/claude…`."""
    route = _ROUTE.match(model)
    return provider_named(model[route.end() if route else 0 :].partition("/")[0]) if "/" in model else ""
