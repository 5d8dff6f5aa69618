"""Langfuse's observations: from its API, a trace's download, or an export from its tables or to blob storage."""

import re
from collections.abc import Iterator
from typing import Any

from inspector.logs.exchange import Exchange, Json, Reply, Usage
from inspector.logs.formats.kinds import RecordsInOrder
from inspector.logs.formats.providers import provider_of
from inspector.logs.formats.span_tree import Span, SpanTree
from inspector.logs.formats.traced_prompts import traced_prompt
from inspector.logs.labels import grouped
from inspector.logs.times import moment
from inspector.logs.usage import read_usage, usage_of_counts
from inspector.logs.values import first_of, mapping, number, string

_KINDS = ("GENERATION", "SPAN", "EVENT", "AGENT", "TOOL", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL")
_LABELS = ("name", "environment", "version", "release", "user_id", "prompt_name", "prompt_version", "trace_name")
_CAPITAL = re.compile("[A-Z]")
# Each integration names the kinds of usage in its own way.
_READ = re.compile(r"cached|cache.?(read|hit)", re.IGNORECASE)
_WRITE = re.compile(r"cache.?(creation|write)|ephemeral", re.IGNORECASE)
_BY_TTL = re.compile(r"(1_?h|5_?m)")
_OUTPUT = re.compile(r"output|completion|reasoning|thought|candidates", re.IGNORECASE)
_INPUTS = ("input", "input_tokens", "prompt_tokens", "promptTokens", "inputTokens")
_OUTPUTS = ("output", "output_tokens", "completion_tokens", "completionTokens", "outputTokens")


def recognises(record: Json) -> bool:
    if "trace" not in record and "observations" not in record:
        return _is_an_observation(record)
    return _is_an_observation(record) or any(map(_is_an_observation, _observations(record)[:1]))


def _is_an_observation(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.get("type") in _KINDS
        and ("startTime" in value or "start_time" in value)
        and ("traceId" in value or "trace_id" in value)
    )


def _observations(record: Json) -> list[Any]:
    lists = (mapping(record.get("trace")).get("observations"), record.get("observations"))
    return [item for listed in lists if isinstance(listed, list) for item in listed if isinstance(item, dict)]


def _spans(record: Json) -> Iterator[Span]:
    is_alone = _is_an_observation(record)
    trace = {} if is_alone else _snake_case(mapping(record.get("trace")) or record)
    observations = [record] if is_alone else _observations(record)
    for observation in map(_snake_case, observations):
        kind = observation.get("type")
        yield Span(
            string(observation.get("trace_id")),
            string(observation.get("id")),
            string(observation.get("parent_observation_id")),
            _call(observation, trace) if kind == "GENERATION" else None,
            is_a_step=kind in ("TOOL", "AGENT"),
            has_a_sum=kind not in ("GENERATION", "EMBEDDING") and _usage(observation) is not None,
        )


def _snake_case(record: Json) -> Json:
    return {_CAPITAL.sub(r"_\g<0>", key).lower(): value for key, value in record.items()}


def _call(observation: Json, trace: Json) -> Exchange | None:
    model, usage = string(observation.get("model") or observation.get("provided_model_name")), _usage(observation)
    if not (model or usage) or "embed" in model:  # with neither, it only wraps others
        return None
    metadata, failed = mapping(observation.get("metadata")), observation.get("level") == "ERROR"
    options = {"tools": metadata.get("tools") or mapping(observation.get("model_parameters")).get("tools")}
    body, gaps = traced_prompt(observation.get("input"), options)
    if not (body or usage or failed):
        return None
    labels: Json = {}
    for holder in (trace | {"name": None, "trace_name": trace.get("name")}, observation):
        labels |= mapping(holder.get("metadata")) | grouped(first_of(holder, ("tags", "trace_tags")))
        labels |= {key: holder[key] for key in _LABELS if holder.get(key)}
    return Exchange(
        body=body,
        reply=Reply(usage, is_error=failed),
        start=moment(observation.get("start_time")),
        first_byte=moment(observation.get("completion_start_time")),
        end=moment(observation.get("end_time")),
        session=string(observation.get("session_id") or trace.get("session_id")),
        model=model,
        provider=provider_of(model),
        gaps=gaps,
        labels=labels,
    )


def _usage(observation: Json) -> Usage | None:
    logged = mapping(observation.get("usage_details")) or mapping(observation.get("usage"))
    if logged.get("unit") not in (None, "TOKENS"):
        return None
    if any(isinstance(value, dict) for value in logged.values()):  # as the provider gave it
        return read_usage(logged)
    counts = {key: count for key, value in logged.items() if (count := number(value)) is not None}
    writes = {key: count for key, count in counts.items() if _WRITE.search(key)}
    by_ttl = {ttl[1][0]: count for key, count in writes.items() if (ttl := _BY_TTL.search(key))}
    return usage_of_counts(
        first_of(counts or _snake_case(observation), _INPUTS if counts else ("input_usage", "prompt_tokens")),
        max((count for key, count in counts.items() if _READ.search(key) and key not in writes), default=None),
        max(*writes.values(), sum(by_ttl.values())) if writes else None,
        long_write=by_ttl.get("1"),
        output=first_of(counts, _OUTPUTS),
        reasoning=sum(count for key, count in counts.items() if _OUTPUT.search(key) and key not in _OUTPUTS),
        total=first_of(counts, ("total", "total_tokens")),
        apart="prompt_tokens" not in counts,
    )


FORMAT = (RecordsInOrder(recognises, lambda source: SpanTree(recognises, _spans)),)
