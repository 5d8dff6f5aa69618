"""The steps that the devtools of Vercel's AI SDK save."""

from collections.abc import Iterator

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import NO_GAPS, Exchange, Json, Usage
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.formats.providers import provider_named
from inspector.logs.formats.traced_prompts import traced_prompt
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.times import moment, shifted
from inspector.logs.usage import read_usage, usage_of_counts
from inspector.logs.values import mapping, string, unwrap


def recognises(record: Json) -> bool:
    return "step_number" in record and "run_id" in record and "model_id" in record


def exchanges(record: Json, source: Source) -> Iterator[Exchange]:
    sent = unwrap(record.get("raw_request"))
    if isinstance(sent, str):  # a provider that gives its body as text has it encoded twice
        sent = unwrap(f"[{sent}]")[0]
    body, gaps = (mapping(sent), NO_GAPS) if is_request_body(mapping(sent)) else traced_prompt(record.get("input"), {})
    # Of a stream, `raw_response` holds the SDK's own events.
    reply = read_reply(record.get("raw_chunks") or mapping(record.get("raw_response")))
    start = moment(record.get("started_at"))
    yield Exchange(
        body=body,
        reply=reply.replace(
            usage=reply.usage or _usage(mapping(record.get("usage"))), is_error=bool(record.get("error"))
        ),
        start=start,
        end=shifted(start, record.get("duration_ms"), 0.001),
        model=string(record["model_id"]),
        provider=provider_named(string(record.get("provider")).partition(".")[0]),
        gaps=gaps,
        labels={"run": record["run_id"], "function": record.get("function_id")},
    )


def _usage(logged: Json) -> Usage | None:
    counts = mapping(logged.get("inputTokens")) or {
        "total": logged.get("inputTokens"),
        "cacheRead": logged.get("cachedInputTokens"),
    }
    own = usage_of_counts(counts.get("total"), counts.get("cacheRead"), counts.get("cacheWrite"))
    return read_usage(mapping(logged.get("raw"))) or own


FORMAT = (EachRecord(recognises, exchanges),)
