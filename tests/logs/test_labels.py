"""Labels as people already write them, in every format."""

import json
from random import Random

import pytest

from tests import captures
from tests.making import call, chat, claude_bill, report

ALWAYS = {"model", "family", "conversation", "file"}
# Keys by which one format or another is recognised, and keys that a home-made log may use for something else.
TELLING_KEYS = """
    turn duration_ms logged_at startedDateTime spanId spanID tags attributes context call_type schemaType kwargs
    request_created_at request_file sessionId start end date path endpoint event result data calls items version
"""


def labels(record):
    return {name: value for name, value in report([record])["requests"][0]["labels"].items() if name not in ALWAYS}


@pytest.mark.parametrize(
    "more",
    [
        {"labels": {"tenant": "acme"}},
        {"tenant": "acme"},
        {"metadata": {"tenant": "acme"}},
        {"context": json.dumps({"tenant": "acme"})},
        {"tags": ["tenant:acme"]},
        {"tenant": "other", "labels": {"tenant": "acme"}},
        {"request": chat(1, metadata={"tenant": "acme"})},
    ],
)
def test_where_a_label_can_stand(more):
    assert labels(call(0, chat(1)) | more) == {"tenant": "acme"}


def test_which_values_are_labels():
    record = call(0, chat(1, user="u7"), attempt=2, beta=True, note="x" * 101, lines="a\nb", ids=[1], empty="")
    assert labels(record | {"tags": ["b", "a"]}) == {"user": "u7", "attempt": "2", "beta": "true", "tag": "a,b"}


def test_a_bare_body_gives_none_of_its_prompt_or_its_figures():
    assert labels({"model": "gpt-4o", "instructions": "Help.", "input": "Hi", "top_p": 1, "tenant": "a"}) == {
        "tenant": "a"
    }


def test_a_label_with_the_name_of_one_of_the_products_keeps_both():
    (request,) = report([call(0, chat(1), labels={"conversation": "c-17"})])["requests"]
    assert (request["labels"]["conversation"], request["labels"]["logged_conversation"]) == ("A", "c-17")


def test_no_credential_is_a_label_and_an_account_is_a_stand_in():
    secrets = {"api_key": "open-sesame-1", "caller": "via open-sesame-1", "who": "sk-" + "a" * 24}
    secrets |= {"db": "postgres://me:pw@db", "account": "open-sesame-2", "sk-" + "b" * 24: "7"}
    assert labels(call(0, chat(1), **secrets)) == {"account": "account-1"}


@pytest.mark.parametrize(
    "name",
    ["native", "claude_trace", "claude_tap", "litellm", "bedrock", "helicone", "openhands", "home_made"],
)
def test_every_format_of_lines_takes_a_key_beside_its_own(name):
    result = report([record | {"tenant": "acme"} for record in captures.JSON_LOGS[name]()])
    assert [request["labels"]["tenant"] for request in result["requests"]] == ["acme"] * 3


@pytest.mark.parametrize(
    ("name", "more", "expected"),
    [
        (
            "litellm",
            {"request_tags": ["env:prod"], "metadata": {"user_api_key_team_alias": "a"}},
            {"env": "prod", "team": "a", "call_type": "completion"},
        ),
        ("helicone", {"request_properties": {"Env": "prod"}, "request_user_id": "u"}, {"Env": "prod", "user": "u"}),
        ("bedrock", {"requestMetadata": {"env": "prod"}}, {"env": "prod"}),
        (
            "transcript",
            {"cwd": "/srv/shop", "version": "2.1"},
            {"project": "shop", "client_version": "2.1", "session": "s", "agent": "main", "client": "Claude Code"},
        ),
        ("native", {"request_headers": {"User-Agent": "cli/2.1 (linux)"}}, {"client": "cli/2.1"}),
    ],
)
def test_what_a_format_offers(name, more, expected):
    assert labels(captures.JSON_LOGS[name]()[-1] | more) == expected


@pytest.mark.parametrize("name", ["otel_genai", "openinference"])
def test_a_span_has_its_own_attributes_and_its_resources(name):
    (export,) = captures.JSON_LOGS[name]()
    service = export["resourceSpans"][0]
    service["resource"] = {"attributes": [{"key": "service.version", "value": {"stringValue": "7"}}]}
    service["scopeSpans"][0]["spans"][0]["attributes"].append({"key": "app.tenant", "value": {"stringValue": "a"}})
    assert labels(export) == {"service.version": "7", "app.tenant": "a"}


def test_a_response_on_a_line_of_its_own_brings_its_labels():
    log = [
        {"request_id": "r", "request": chat(1), "tenant": "a"},
        {"request_id": "r", "response": claude_bill(0, 9), "pod": "b"},
    ]
    assert {"tenant": "a", "pod": "b"}.items() <= report(log)["requests"][0]["labels"].items()


@pytest.mark.parametrize("name", captures.JSON_LOGS)
def test_extra_keys_never_change_how_a_record_is_read(name):
    def read(log):
        return [request | {"labels": None, "file": None} for request in report(log)["requests"]]

    log, rng = captures.JSON_LOGS[name](), Random(name)
    expected = read(log)
    for _ in range(12 if isinstance(log[0], dict) else 0):
        extra = dict.fromkeys(rng.sample(TELLING_KEYS.split(), 8), "blue")
        assert read([extra | record for record in log]) == expected, extra
