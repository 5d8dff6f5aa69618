"""Patterns in a host's reads, and what a response says about its own miss."""

from random import Random

import pytest

from tests.making import OPENAI, call, chat, claude_bill, faults, report, verdicts, words
from tests.servers import rendered, served, turn


def steps(log):
    return [step["fix"] for step in report(log)["plan"]]


def assert_forecast(log, mended):
    assert report(log)["plan"][-1]["hit_rate_after"] == pytest.approx(report(mended)["summary"]["hit_rate"], abs=0.01)


@pytest.mark.parametrize(
    "replica", [lambda n: n % 2, lambda n: n % 4, lambda n: Random(n).randrange(3)], ids=["two", "four", "random"]
)
def test_replicas(replica):
    bodies = [turn(n) for n in range(1, 15)]
    log = served(bodies, lambda index, _: replica(index))
    assert ([item["cause"] for item in report(log)["findings"]], steps(log)) == (["rerouted"], ["sticky_routing"])
    assert_forecast(log, served(bodies))


def test_replicas_behind_one_address_of_a_cache_with_breakpoints():
    sizes = [7800 + 620 * n for n in range(7)]
    log = [
        call(9 * n, chat(n + 1), claude_bill(read := sizes[n - 2] * (n > 1), size - read))
        for n, size in enumerate(sizes)
    ]
    assert "the one 2 calls before" in faults(log)[0]["evidence"]


def interleaved(order):
    return [turn(order[: index + 1].count(seed), int(seed)) for index, seed in enumerate(order)]


@pytest.mark.parametrize(("order", "slots"), [("1112211212221", 1), ("12312121323123321", 2)])
def test_conversations_that_push_each_other_out(order, slots):
    bodies = interleaved(order)
    log = served(bodies, slots=slots)
    assert ({item["cause"] for item in report(log)["findings"]}, steps(log)) == ({"evicted"}, ["larger_cache"])
    assert_forecast(log, served(bodies))


def test_a_providers_cache_is_not_said_to_be_crowded():
    log = [record | {"url": OPENAI} for record in served(interleaved("1112211212221"), slots=1)]
    assert "evicted" not in " ".join(verdicts(log))


def test_a_host_that_forgets_when_idle():
    log = served([turn(n) for n in range(1, 7)], times=[0, 30, 500, 530, 1100, 1130], lifetime=300)
    assert (verdicts(log)[2::2], steps(log)) == (["miss expired"] * 2, ["keep_loaded"])


@pytest.mark.parametrize("seed", range(10))
def test_chance_misses_show_no_habit(seed):
    rng = Random(seed)
    bodies, lost = interleaved("".join(rng.choices("123", k=40))), rng.sample(range(5, 40), 4)
    log = served(bodies, times=sorted(rng.sample(range(4000), 40)))
    for index in lost:
        log[index]["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 0
    assert {item["cause"] for item in report(log)["findings"]} == {"unexplained"}


def test_a_server_that_truncates():
    def within_the_context(body):
        system, *others = body["messages"]
        return rendered({"messages": [system, *others[-5:]]})

    log = served([turn(n) for n in range(1, 8)], render=within_the_context)
    (finding,) = report(log)["findings"]
    assert (finding["requests"], "truncates" in finding["evidence"], steps(log)) == (
        [4, 5, 6, 7],
        True,
        ["larger_context"],
    )


def test_a_template_that_drops_earlier_reasoning():
    messages, bodies = turn(1)["messages"], []
    for step in range(7):
        bodies.append({"model": "house-7b", "messages": messages})
        reply = {"role": "assistant", "content": words(2, 300 + step), "reasoning_content": words(10, 400 + step)}
        messages = [*messages, reply, {"role": "tool" if step % 3 < 2 else "user", "content": words(20, 500 + step)}]

    def template(body):
        asked = max(at for at, item in enumerate(body["messages"]) if item["role"] == "user")
        old = [item | {"reasoning_content": ""} for item in body["messages"][:asked]]
        return rendered({"messages": old + body["messages"][asked:]})

    (finding,) = report(served(bodies, render=template))["findings"]
    assert (finding["kind"], finding["requests"], "reasoning" in finding["evidence"]) == ("expected", [4, 7], True)


@pytest.mark.parametrize(
    ("reason", "cause", "kind"),
    [
        ("tools_changed", "changed", "fault"),
        ("service_tier_changed", "setting_changed", "fault"),
        ("model_changed", "setting_changed", "expected"),
        ("context_compacted", "compacted", "expected"),
        ("unavailable", "unexplained", "unexplained"),
    ],
)
@pytest.mark.parametrize("has_prompts", [True, False])
def test_the_providers_own_reason_names_a_billed_loss_and_only_that(reason, cause, kind, has_prompts):
    said = {"diagnostics": {"cache_miss_reason": {"type": reason}}}
    replies = [claude_bill(0, 7800), claude_bill(7800, 600) | said, claude_bill(0, 9000) | said]
    log = [call(9 * n, chat(n + 1), reply) for n, reply in enumerate(replies)]
    if not has_prompts:
        line = {"type": "assistant", "sessionId": "s", "parentUuid": ""}
        log = [
            line | {"timestamp": item["timestamp"], "message": item["response"] | {"model": "claude-sonnet-4-6"}}
            for item in log
        ]
    assert [(item["cause"], item["kind"], item["requests"]) for item in report(log)["findings"]] == [(cause, kind, [3])]
