"""A field, a header or a URL is the suspect if it changes exactly when the bill drops."""

import json
from random import Random

import pytest

from tests.captures import KEY
from tests.making import call, chat, claude_bill, faults, report, verdicts
from tests.servers import SERVER, served, turn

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


@pytest.mark.parametrize(
    ("field", "count", "is_named"),
    [("cache_salt", 2, True), ("lane", 3, False), ("lane", 4, True), ("request_id", 9, False)],
)
def test_with_no_hit_to_compare_with_an_unknown_field_needs_three_drops(field, count, is_named):
    log = served([turn(n, **{field: f"v{n}"}) for n in range(1, count + 1)], lambda index, _: index)
    assert named(log) == [("setting_changed", field)] * is_named


@pytest.mark.parametrize("seed", range(8))
def test_chance_misses_among_fields_that_change_at_random_accuse_nothing(seed):
    rng, lost = Random(seed), Random(seed + 50).sample(range(2, 30), 4)
    bodies = [turn(n, temperature=rng.choice((0, 1)), lane=rng.choice("aaab"), trace=n) for n in range(1, 31)]
    assert named(served(bodies, lambda index, _: sum(at <= index for at in lost))) == []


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
    bills = [(0, 7800), (7800, 600), (7600, 1400), (9000, 600), (7600, 2600), (10_200, 600)]
    log = [call(9 * n, chat(n + 1, mode="aabbcc"[n]), claude_bill(*bill)) for n, bill in enumerate(bills)]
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
