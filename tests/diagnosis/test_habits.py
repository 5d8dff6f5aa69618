"""Patterns in a host's reads, and what a response says about its own miss."""

from random import Random

import pytest

from tests.making import HOUR, OPENAI, call, chat, claude_bill, faults, report, verdicts, words
from tests.servers import SERVER, rendered, served, turn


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


@pytest.mark.parametrize(("url", "fixes"), [(SERVER, ["keep_loaded"]), ("https://api.example.com/v1/chat", [])])
def test_a_host_that_forgets_when_idle_is_told_to_stay_loaded_only_if_it_can_be_ones_own(url, fixes):
    log = served([turn(n) for n in range(1, 10)], times=[30 * n + 500 * (n // 3) for n in range(9)], lifetime=300)
    log = [record | {"url": url} for record in log]
    assert (verdicts(log)[3::3], steps(log), "Ollama" in str(report(log))) == (["miss expired"] * 2, fixes, bool(fixes))


def test_replicas_that_keep_their_replies():
    bodies, rng = [turn(n) for n in range(1, 17)], Random(3)
    log, held = served(bodies, step=1), {}
    for at, record in enumerate(log[:-1]):
        usage, replica = record["response"]["usage"], rng.randrange(3)
        usage["completion_tokens"] = round(len(bodies[at + 1]["messages"][-2]["content"]) / 4.5)
        usage["prompt_tokens_details"]["cached_tokens"] = held.get(replica, 0)
        held[replica] = usage["prompt_tokens"] + usage["completion_tokens"]
    assert list(causes(log)) == ["rerouted"]


def test_a_block_that_was_learnt_explains_the_misses_under_it():
    log = served([turn(n) for n in range(1, 14)], step=4096)
    assert "unexplained" not in causes(log) and "blocks of 4,096" in str(report(log)["assumptions"])


def test_a_gateway_that_marks_only_a_closing_clock():
    def body(n):
        return turn(n) | {"model": "claude-sonnet-4-6"} | {"messages": [*turn(n)["messages"], clock(n)]}

    def clock(n):
        return {"role": "user", "content": f"It is 10:0{n}."}

    url = "https://gateway.example.com/v1/chat/completions"
    log = [call(9 * n, body(n), claude_bill(0, 1700 + 800 * n), url) for n in range(1, 7)]
    assert (list(causes(log)), steps(log)) == (["no_breakpoint"], ["add_breakpoint"])


@pytest.mark.parametrize("url", [OPENAI, SERVER])
def test_the_last_call_is_no_ceiling(url):
    log = [record | {"url": url} for record in served([turn(n) for n in range(1, 15)])]
    for index in (10, 11):
        usage = log[index]["response"]["usage"]
        usage.update(
            prompt_tokens=usage["prompt_tokens"] - 450 * (index - 9), prompt_tokens_details={"cached_tokens": 0}
        )
    assert "truncates" not in str(report(log)["findings"])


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
    for step in range(16):
        bodies.append({"model": "house-7b", "messages": messages})
        reply = {"role": "assistant", "content": words(2, 300 + step), "reasoning_content": words(10, 400 + step)}
        messages = [*messages, reply, {"role": "tool" if step % 3 < 2 else "user", "content": words(20, 500 + step)}]

    def template(body):
        asked = max(at for at, item in enumerate(body["messages"]) if item["role"] == "user")
        old = [item | {"reasoning_content": ""} for item in body["messages"][:asked]]
        return rendered({"messages": old + body["messages"][asked:]})

    (finding,) = report(served(bodies, render=template))["findings"]
    assert (finding["kind"], finding["requests"], "reasoning" in finding["evidence"]) == (
        "expected",
        [4, 7, 10, 13, 16],
        True,
    )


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
        kind = kind.replace("fault", "expected")  # a coding agent's user cannot mend it
        line = {"type": "assistant", "sessionId": "s", "parentUuid": ""}
        log = [
            line | {"timestamp": item["timestamp"], "message": item["response"] | {"model": "claude-sonnet-4-6"}}
            for item in log
        ]
    assert [(item["cause"], item["kind"], item["requests"]) for item in report(log)["findings"]] == [(cause, kind, [3])]


def causes(log):
    return {item["cause"]: item["requests"] for item in report(log)["findings"]}


def short_turns(count, seed=1):
    body = turn(count, seed)
    for message in body["messages"][1:]:
        message["content"] = message["content"][:230]
    return body


def test_replicas_show_in_stale_reads_that_lose_too_little_to_count():
    assert list(causes(served([short_turns(n) for n in range(1, 13)], lambda index, _: index % 3))) == ["rerouted"]


def test_an_eviction_that_loses_too_little_to_count_is_not_taken_for_a_hit():
    order, shared = "1212121122112122", turn(1)["messages"][:1]
    bodies = [short_turns(order[: at + 1].count(seed) + 2, int(seed)) for at, seed in enumerate(order)]
    log = served([body | {"messages": shared + body["messages"][1:]} for body in bodies], slots=1)
    assert list(causes(log)) == ["evicted"]


def test_misses_after_long_gaps_are_not_put_down_to_replicas():
    times = [20 * n + 900 * (n // 6) for n in range(20)]
    replicas = "0010110" * 3
    log = served([turn(n) for n in range(1, 21)], lambda index, _: replicas[index], times=times, lifetime=300)
    assert causes(log)["expired"] == [7, 13, 19]


def test_one_chance_miss_does_not_hide_a_lifetime():
    log = served(
        [turn(n) for n in range(1, 21)], times=[20 * n + 900 * ((n + 1) // 4) for n in range(20)], lifetime=300
    )
    log[9]["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 0
    assert causes(log) == {"expired": [4, 8, 12, 16, 20], "unexplained": [10]}


def test_two_api_keys_are_not_taken_for_replicas_and_never_shown():
    log = served([turn(n) for n in range(1, 9)], lambda index, _: index % 2)
    for index, record in enumerate(log):
        record["request_headers"] = {"Authorization": f"Bearer hush-{index % 2}"}
    result = report(log)
    assert [(item["cause"], "another API key" in item["advice"]) for item in result["findings"]] == [
        ("unexplained", True)
    ]
    assert "hush" not in str(result)


@pytest.mark.parametrize("more", [lambda n: {}, lambda n: {"job": n}], ids=["no suspect", "a suspect"])
def test_a_cache_that_is_never_read_may_be_off(more):
    (finding,) = report(served([turn(n, **more(n)) for n in range(1, 7)], lambda index, _: index))["findings"]
    assert "caching turned on" in finding["advice"] or "may also be off" in finding["evidence"]


def test_a_dropped_long_ttl_shows_in_the_gaps_when_the_bills_do_not_split_their_writes():
    def log(misses):
        sizes = [7800 + 620 * n for n in range(6)]
        reads = [0 if n in misses else sizes[n - 1] for n in range(6)]
        bills = [claude_bill(read, size - read) for read, size in zip(reads, sizes, strict=True)]
        return [call(30 * n + 900 * (n // 2), chat(n + 1, marker=HOUR), bill) for n, bill in enumerate(bills)]

    assert (causes(log((0, 2, 4))), steps(log((0, 2, 4)))) == ({"expired": [3, 5]}, ["longer_ttl"])
    assert "expired" not in causes(log((0, 2, 3)))
