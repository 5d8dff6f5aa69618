"""LiteLLM's standard logging payloads and spend logs."""

from collections.abc import Iterator

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Gap, Json
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.formats.providers import provider_named
from inspector.logs.labels import beside, grouped
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment
from inspector.logs.usage import read_usage
from inspector.logs.values import dumps, first_of, mapping, string, unwrap

_CUT_MARK = "litellm_truncated"
_OF_THE_KEY = {"team": "user_api_key_team_alias", "key_alias": "user_api_key_alias", "user": "user_api_key_user_id"}

_OWN_KEYS = (
    "startTime",
    "endTime",
    "completionStartTime",
    "model",
    "api_base",
    "messages",
    "response",
    "proxy_server_request",
    "metadata",
    "request_tags",
    "status",
    "cache_hit",
    "session_id",
    "error_str",
)


def recognises(record: Json) -> bool:
    return (
        "call_type" in record
        and "startTime" in record
        and not {"messages", "metadata", "proxy_server_request"}.isdisjoint(record)
    )


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    # `cache_hit` is LiteLLM's own response cache: the provider never saw that call.
    if record.get("cache_hit") in (True, "True") or "embedding" in string(record["call_type"]):
        return
    reply = read_reply(record.get("response"))
    usage = read_usage(mapping(mapping(record.get("metadata")).get("usage_object"))) or reply.usage
    failed = record.get("status") == "failure"
    body = _body(record)
    if body is None and usage is None and not failed:
        return
    yield Exchange(
        body=body,
        reply=reply.replace(usage=usage, is_error=failed),
        url=string(record.get("api_base")),
        start=moment(record["startTime"]),
        first_byte=moment(record.get("completionStartTime")) if record.get("stream") else None,
        end=moment(record.get("endTime")),
        session=string(record.get("session_id")),
        model=string(record.get("model")),
        provider=provider_named(string(record.get("custom_llm_provider"))),
        gaps=frozenset({Gap.CUT} if _CUT_MARK.encode() in dumps(body) else ()),
        cut_mark=_CUT_MARK,
        labels=_labels(record),
    )


def _labels(record: Json) -> Json:
    metadata = mapping(record.get("metadata"))
    found = beside(record, _OWN_KEYS, numbers=False) | grouped(record.get("request_tags"))
    found |= {name: metadata[key] for name, key in _OF_THE_KEY.items() if metadata.get(key)}
    return found | grouped(metadata.get("requester_metadata")) | grouped(metadata.get("spend_logs_metadata"))


def _body(record: Json) -> Json | None:
    logged = mapping(record.get("proxy_server_request"))
    logged = mapping(logged.get("body")) or logged
    if not is_request_body(logged):
        # Whatever the API, the prompt is logged as `messages`.
        kind = string(record["call_type"])
        field = "input" if "responses" in kind else "prompt" if "text_completion" in kind else "messages"
        logged = mapping(record.get("model_parameters")) | {field: unwrap(record.get("messages"))}
        if field == "prompt" and isinstance(logged[field], list):
            logged["messages"] = logged.pop(field)
    logged = logged | {"model": record.get("model") or logged.get("model")}
    opening = str(first_of(logged, ("messages", "input", "prompt")))[:200]
    return logged if is_request_body(logged) and "redacted-by-litellm" not in opening else None


FORMAT = (EachRecord(recognises, exchanges),)
