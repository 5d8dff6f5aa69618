"""Trajectories in Harbor's Agent Trajectory Interchange Format. They give usage, and not the prompts as sent."""

from collections.abc import Iterator

from inspector.logs.agents.conversation import Conversation
from inspector.logs.counts import NO_INPUT_COUNT, Counts, counts_in, usages_of_one_run
from inspector.logs.exchange import Doubt, Exchange, Happening, Json, RecordError, Reply
from inspector.logs.formats.kinds import EachRecord
from inspector.logs.formats.providers import provider_of
from inspector.logs.sources import Source
from inspector.logs.values import mapping, number, string

_ONLY_SUMS = "this trajectory has totals, but no usage for each step"


def recognises(record: Json) -> bool:
    return "steps" in record and string(record.get("schema_version")).startswith("ATIF")


def exchanges(record: Json, source: Source) -> Iterator[Exchange | RecordError]:
    steps = [step for step in record["steps"] if not step.get("is_copied_context")]
    counts = list(map(_counts, steps))
    if not any(one.input for one in counts) and mapping(record.get("final_metrics")).get("total_prompt_tokens"):
        yield RecordError(_ONLY_SUMS)
    agent, conversations = mapping(record.get("agent")), dict[str, Conversation]()
    session = string(record.get("session_id") or record.get("trajectory_id")) or source.name
    latest: dict[str, Counts] = {}
    for step, counted, usage in zip(steps, counts, usages_of_one_run(counts), strict=True):
        extra, time = mapping(step.get("extra")), step.get("timestamp")
        subagent = string(extra.get("agent_id") or "subagent") if extra.get("is_sidechain") else ""
        if subagent not in conversations:
            conversations[subagent] = Conversation("", session, subagent)
            conversations[subagent].labels["harness"] = agent.get("name")
        conversation = conversations[subagent]
        if step.get("source") == "user":
            conversation.asked(time, by_the_user=True, words=step.get("message"))
        if "context_management" in extra:
            conversation.note(Happening.COMPACTION)
        if counted.input is None and any(counted):
            yield RecordError(NO_INPUT_COUNT)
        # The steps of one reply each have its input counts, and share no id.
        elif usage and latest.get(subagent) != (inputs := counted._replace(output=None, total=None)):
            latest[subagent] = inputs
            if (number(step.get("llm_call_count")) or 1) > 1:
                usage = usage.replace(doubt=Doubt.PASSES)
            model = string(step.get("model_name") or agent.get("model_name"))
            call_id = f"{session} {time or source.name} {step.get('step_id')} {usage.tokens}"
            yield conversation.call(Reply(usage, model=model), None, time, provider_of(model), call_id)
    for inner in record.get("subagent_trajectories") or ():
        for found in exchanges(inner, source):
            if isinstance(found, Exchange):
                found.session += string(inner.get("trajectory_id"))
                found.labels = (found.labels or {}) | {"session": session, "agent": "subagent"}
            yield found


def _counts(step: Json) -> Counts:
    """`extra` holds the provider's own counts, of which only the write has no field of its own."""
    metrics = mapping(step.get("metrics"))
    own, extra = counts_in(metrics), counts_in(mapping(metrics.get("extra")))
    return own._replace(read=extra.read if own.read is None else own.read, write=own.write or extra.write)


FORMAT = (EachRecord(recognises, exchanges),)
