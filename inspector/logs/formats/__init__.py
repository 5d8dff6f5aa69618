"""A module for each log format. It ends with its `FORMAT`, which is one of the kinds in kinds.py."""

from inspector.logs.agents import AGENTS

# The most particular first. Only names stand here, so that --help imports no reader.
FORMAT_NAMES = (
    "native",
    *AGENTS,
    "claude-trace",
    "claude-tap",
    "har",
    "langfuse",
    "braintrust",
    "otlp",
    "inspect-ai",
    "mini-swe-agent",
    "atif",
    "trae",
    "ai-sdk",
    "batch",
    "vcr",
    "litellm",
    "bedrock",
    "helicone",
    "openhands",
    "claude-code-bodies",
    "mitmproxy",
    "raw-http",
    "anthropic-debug",
    "home-made",
)
