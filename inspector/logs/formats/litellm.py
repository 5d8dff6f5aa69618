"""LiteLLM's standard logging payloads and spend logs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import orjson

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.replies import read_reply
from inspector.logs.times import moment
from inspector.logs.usage import read_usage
from inspector.logs.values import mapping, string, unwrap

CUT_MARK = "litellm_truncated"
_PROVIDERS = {"vertex_ai": "vertex", "vertex_ai_beta": "vertex", "bedrock_converse": "bedrock", "azure_ai": "azure"}
_SAME_NAME = ("anthropic", "bedrock", "azure", "gemini", "deepseek", "openrouter", "xai", "mistral", "groq")


def recognises(record: Json) -> bool:
    return "call_type" in record and "startTime" in record


def exchanges(record: Json, folder: Path | None) -> Iterator[Exchange]:
    # `cache_hit` is LiteLLM's own response cache: the provider never saw that call.
    if record.get("cache_hit") in (True, "True") or "embedding" in string(record["call_type"]):
        return
    reply = read_reply(record.get("response"))
    usage = read_usage(mapping(mapping(record.get("metadata")).get("usage_object"))) or reply.usage
    failed = record.get("status") == "failure"
    body = _body(record)
    if body is None and usage is None and not failed:
        return
    provider = string(record.get("custom_llm_provider"))
    yield Exchange(
        body=body,
        reply=replace(reply, usage=usage, is_error=failed),
        url=string(record.get("api_base")),
        start=moment(record["startTime"]),
        first_byte=moment(record.get("completionStartTime")) if record.get("stream") else None,
        end=moment(record.get("endTime")),
        session=string(record.get("session_id")),
        model=string(record.get("model")),
        provider=provider if provider in _SAME_NAME else _PROVIDERS.get(provider, ""),
        gaps=frozenset({Gap.CUT} if CUT_MARK.encode() in orjson.dumps(body) else ()),
    )


def _body(record: Json) -> Json | None:
    logged = mapping(record.get("proxy_server_request"))
    logged = mapping(logged.get("body")) or logged
    if not is_request_body(logged):
        logged = mapping(record.get("model_parameters")) | {"messages": unwrap(record.get("messages"))}
    if not is_request_body(logged) or "redacted-by-litellm" in str(logged.get("messages", ""))[:200]:
        return None
    return logged | {"model": record.get("model") or logged.get("model")}
