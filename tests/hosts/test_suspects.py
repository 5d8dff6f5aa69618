"""A field, a header or a URL is the suspect if it changes exactly when the bill drops."""

import json
from random import Random

import pytest

from tests.captures import KEY
from tests.making import OPENAI, call, chat, claude_bill, faults, mended_log, report, verdicts
from tests.servers import SERVER, rendered, served, turn

NO_DIGITS = str.maketrans("0123456789", "0" * 10)
POOLS = "aaabbbbcddd"


def named(log):
    return [(item["cause"], item["path"]) for item in faults(log)]


def moving(pools=POOLS):
    return served([turn(n) for n in range(1, len(pools) + 1)], lambda index, _: pools[index])


def with_values(log, put, values):
    for record, value in zip(log, values, strict=True):
        put(record, value)
    return log


PLACES = {
    "field": (lambda record, value: record["request"].update(lane=value), "setting_changed", "lane"),
    "member": (
        lambda record, value: record["request"].update(extra={"lane": value, "b": 1}),
        "setting_changed",
        "extra.lane",
    ),
    "header": (lambda record, value: record.update(request_headers={"X-Lane": value}), "setting_changed", "x-lane"),
    "affinity": (
        lambda record, value: record.update(request_headers={"x-session-affinity": value}),
        "rerouted",
        "x-session-affinity",
    ),
    "query": (lambda record, value: record.update(url=f"{SERVER}?lane={value}"), "setting_changed", "lane"),
    "host": (lambda record, value: record.update(url=SERVER.replace("gpu", value)), "rerouted", "url"),
    "port": (lambda record, value: record.update(url=SERVER.replace("8000", str(ord(value)))), "rerouted", "url"),
    "path": (
        lambda record, value: record.update(url=SERVER.replace("/v1", f"/{value}/v1")),
        "setting_changed",
        "url_path",
    ),
    "tier": (lambda record, value: record["response"].update(service_tier=value), "setting_changed", "tier"),
}


@pytest.mark.parametrize("place", PLACES)
def test_what_changes_with_the_drops_is_named_and_what_always_changes_is_not(place):
    put, cause, path = PLACES[place]
    log = with_values(moving(), put, POOLS)
    with_values(log, lambda record, value: record["request"].update(ticket=value), range(len(log)))
    assert named(log) == [(cause, path)]
    assert faults(log)[0]["requests"] == [4, 8, 9]


def test_pinning_it_is_forecast_as_the_log_in_which_it_never_changed():
    result, mended = report(with_values(moving(), PLACES["field"][0], POOLS)), report(moving("a" * len(POOLS)))
    assert result["plan"][0]["hit_rate_after"] == pytest.approx(mended["summary"]["hit_rate"], abs=0.01)


def test_a_value_that_comes_back_finds_its_own_cache_again():
    assert named(with_values(moving("abababab"), PLACES["host"][0], "abababab")) == [("rerouted", "url")]


def test_one_change_on_a_hit_clears_a_suspect_even_one_that_a_rule_knows():
    result = report(with_values(moving(), lambda record, value: record["request"].update(user=value), "aaabbxxcddd"))
    (finding,) = result["findings"]
    assert (finding["kind"], "in user, but so do requests that hit" in finding["evidence"]) == ("unexplained", True)


@pytest.mark.parametrize(("field", "count", "is_named"), [("cache_salt", 2, True), ("lane", 9, False)])
def test_with_no_hit_to_compare_with_only_a_known_field_is_named(field, count, is_named):
    log = served([turn(n, **{field: f"v{n}"}) for n in range(1, count + 1)], lambda index, _: index)
    assert named(log) == ([("setting_changed", field)] if is_named else [])


def test_misses_that_fall_at_random_are_pinned_on_something_in_at_most_one_log_of_twenty():
    def is_pinned(seed):
        rng, bodies = Random(seed), [turn(n) for n in range(1, 15)]
        for name in ("lane", "pool", "mode", "temperature", "flag", "tag"):
            rarity = rng.choice((0.1, 0.2, 0.5))
            bodies = [body | ({name: rng.choice("ab")} if rng.random() < rarity else {}) for body in bodies]
        log = served(bodies, times=sorted(rng.sample(range(2500), 14)))
        for index in rng.sample(range(1, 14), rng.randint(1, 4)):
            log[index]["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 0
        return any(one["title"] != "unexplained" for one in report(log)["findings"])

    assert sum(map(is_pinned, range(120))) <= 120 / 20


def test_a_field_among_many_needs_more_misses_than_one_alone():
    def log(others):
        bodies = [turn(n, **({"lane": "x"} if n in (4, 8) else {})) for n in range(1, 12)]
        for at, other in enumerate(others):
            bodies[at + 4][other] = bodies[10][other] = "y"
        return missing(bodies, (3, 7))

    assert (named(log("")), named(log("abc"))) == ([("setting_changed", "lane")], [])


def missing(bodies, places):
    log = served(bodies)
    for index in places:
        log[index]["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 0
    return log


def test_one_value_of_a_field_that_changes_the_rendering():
    log = missing([turn(n, **({"tool_choice": "none"} if n == 4 else {})) for n in range(1, 7)], (3,))
    assert named(log) == [("setting_changed", "tool_choice")]
    assert not any("tool_choice" in record["request"] for record in mended_log(log))


def with_reminders(places, count=12):
    bodies = [turn(n) for n in range(1, count + 1)]
    for at, body in enumerate(bodies):
        for place in sorted([one for one in places if one <= at], reverse=True):
            body["messages"].insert(2 * place + 2, {"role": "system", "content": f"Reminder {place}: be brief."})
    return bodies


def test_calls_that_add_a_system_message():
    log = missing(with_reminders((3, 6, 9)), (3, 6, 9))
    (finding,) = faults(log)
    assert (finding["title"], finding["requests"]) == ("calls that add a system message miss", [4, 7, 10])
    assert [one["role"] for one in mended_log(log)[-1]["request"]["messages"]].count("system") == 1


def test_a_system_message_on_a_hit_clears_the_others():
    assert faults(missing(with_reminders((3, 6, 8, 9)), (3, 6, 9))) == []


def with_notes(changes_on):
    bodies = [turn(n) for n in range(1, 13)]
    for at, body in enumerate(bodies):
        body["messages"][1]["scratch"] = f"version {sum(one <= at for one in changes_on)}"
    return bodies


def test_an_unknown_field_of_a_message_is_named_where_the_bill_falls_with_it():
    (finding,) = faults(missing(with_notes((3, 6, 9)), (3, 6, 9)))
    assert finding["title"] == "scratch changes in earlier messages"


def test_a_change_in_the_prefix_is_not_ruled_out_while_an_unknown_field_changed():
    (finding,) = report(missing(with_notes((3,)), (3,)))["findings"]
    assert "scratch" in finding["evidence"] and "a change in the prefix" not in finding["evidence"]


def test_reasoning_that_the_rules_drop_is_a_suspect_where_the_bill_falls_with_it():
    bodies = [turn(n + 1) | {"model": "gpt-5"} for n in range(1, 13)]
    log = [record | {"url": OPENAI} for record in missing(bodies, (3, 6, 9))]
    for at, record in enumerate(log):
        record["request"]["messages"][2]["reasoning_content"] = f"version {at // 3}"
    assert [(one["title"], one["requests"]) for one in faults(log)] == [
        ("reasoning changes in earlier messages", [4, 7, 10])
    ]


def test_a_difference_that_a_later_turn_read_through_is_no_cause():
    bodies = [turn(n, head=f"Checksum: {n}\n") for n in range(1, 5)]
    log = served(bodies, render=lambda body: rendered(body).replace("Checksum: ", "", 1).translate(NO_DIGITS))
    log[1]["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 0
    assert [(one["cause"], one["requests"]) for one in report(log)["findings"]] == [("unexplained", [2])]


def test_an_old_entry_that_expired_is_no_cause_while_the_previous_turns_is_alive():
    log = [call(9 * n, chat(n + 1), claude_bill(*bill)) for n, bill in enumerate([(0, 7800), (7800, 600)])]
    log += [call(4000 + 9 * n, chat(n + 1), claude_bill(0, size)) for n, size in enumerate([7800, 8400])]
    assert verdicts(log)[-1] == "miss unexplained"


def test_a_salt_for_each_tenant_is_not_to_be_shared():
    bodies = [turn(n, cache_salt=tenant) for tenant in "abc" for n in (1, 2, 3)]
    for index, body in enumerate(bodies):
        body["messages"][1]["content"] += str(index // 3)
    result = report(served(bodies, lambda _, body: body["cache_salt"]))
    assert ([(item["kind"], item["path"]) for item in result["findings"]], result["plan"]) == (
        [("expected", "cache_salt")],
        [],
    )


def test_a_setting_that_loses_only_the_messages():
    bills = [(0, 7800), (7800, 600), (7600, 1400), (9000, 600), (7600, 2600), (10_200, 600), (10_800, 600)]
    log = [call(9 * n, chat(n + 1, mode="aabbccc"[n]), claude_bill(*bill)) for n, bill in enumerate(bills)]
    log.append(call(99, chat(1, seed=2, mode="d"), claude_bill(7600, 200)))
    assert (named(log), verdicts(log)[-1]) == ([("setting_changed", "mode")], "hit")


@pytest.mark.parametrize(
    "put",
    [
        lambda record, value: record.update(request_headers={"x-api-key": f"{value}-secret"}),
        lambda record, value: record["request"].update(note=f"{KEY}{value * 20}-secret"),
        lambda record, value: record["request"].update(extra={"inner": {"password": f"{value}-secret"}}),
        lambda record, value: record.update(url=f"{SERVER}?key={value}-secret"),
    ],
)
def test_a_credential_is_never_a_suspect(put):
    assert "-secret" not in json.dumps(report(with_values(moving(), put, POOLS)))


def test_only_what_was_compared_is_ruled_out():
    bare, with_headers = moving("aaab"), with_values(moving("aaab"), PLACES["header"][0], "aaaa")
    told = [report(log)["findings"][0]["evidence"].partition("cannot settle")[2] for log in (bare, with_headers)]
    assert ["headers" in part for part in told] == [True, False]


def test_a_prediction_does_not_use_what_later_bills_show():
    requests = report(with_values(moving(), PLACES["field"][0], POOLS))["requests"]
    assert (requests[3]["billed"]["read"], requests[3]["predicted"]["read"] > 0) == (0, True)
