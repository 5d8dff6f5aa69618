"""The rules table, and a user's additions to it."""

import dataclasses
from contextlib import suppress
from unittest.mock import ANY

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from inspector.rules.book import TABLE, RuleBook
from inspector.rules.model import Rules
from tests.making import (
    SONNET,
    call,
    calls,
    chat,
    claude_bill,
    last,
    report,
)
from tests.strategies import logs

VALUES = st.sampled_from(
    ["0", "1", "0.01", "1000000000", "true", "false", "'markers'", "[{ name = 'a' }]", "2026-01-01"]
)


def test_an_unknown_model_takes_its_familys_rules_and_says_so():
    result = report(calls(*(chat(n, model="claude-sonnet-9") for n in (1, 2))))
    assert result["requests"][1]["outcome"] == "hit"
    assert any("Not in the rules table: claude-sonnet-9" in note for note in result["assumptions"])


def test_own_rules_add_aliases_prices_and_minimums(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(
        '[aliases]\n"arn:aws:bedrock:x/abc" = "claude-sonnet-4-6"\n'
        '[[rule]]\nmodels = ["claude-sonnet-4-6"]\nminimum = 9000\nprice = { input = 2.0 }\n'
    )
    result = last([call(0, chat(1, model="arn:aws:bedrock:x/abc"), claude_bill(0, 0, 6000))], rules=rules)
    assert (result["model"], result["causes"], result["cost_usd"]) == (SONNET, ["too_short"], pytest.approx(0.012))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[[rule]]\nminimun = 5", "rule 1 minimun: no such field"),
        ("[[rule]]\n[[rule]]\nminimum = 'many'", "rule 2 minimum: input should be a valid integer"),
        ("[[rule]]\nminimum = true", "minimum: input should be a valid integer"),
        ("[[rule]]\nstep = 0", "step: input should be greater than or equal to 1"),
        ("[[rule]]\ntoken_scale = nan", "token_scale"),
        ("[[rule]]\nprice = { read = 1 }", "price input: field required"),
        ("[[rule]]\nttls = []", "ttls: list should have at least 1 item"),
        ("[[rule]]\nttls = [{ name = 'a', seconds = 9, at_most = 5 }]", "at_most must not be under seconds"),
        ("[[rule]]\nprice_held_at = 'soon'", "price_held_at: input should be a valid date"),
        ("[[rule]]\nsettings = 'cluade'", "settings: input should be 'claude', "),
        ("[[rule]]\nimages = 'big'", "images: input should be 'tiles', "),
        ("[[rule]]\nproviders = ['bedrok']", "providers 1: input should be .*'bedrock'"),
        ("[[rule]]\nmarker_model = 'nobody'", "marker_model: no row has that name"),
        ("[[rule]]\ndefault_ttl = '1hr'", "default_ttl: no row has that name"),
        ("[hosts]\nllm.example.com = 'bedrock'", "hosts llm: input should be"),
        ("[rule]\nminimum = 5", "rule: input should be a valid list"),
        ("not toml", "line 1"),
    ],
)
def test_bad_rules_name_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "rules.toml").write_text(content)
    with pytest.raises(InputError, match=f"rules.toml.*{message}"):
        RuleBook(tmp_path / "rules.toml")


def test_the_built_in_table_passes_the_same_checks(tmp_path):
    table = TABLE.read_text(encoding="utf-8")
    (tmp_path / "rules.toml").write_text(table[table.index("[[rule]]") :], encoding="utf-8")
    log = calls(chat(1), chat(2))
    assert report(log, rules=tmp_path / "rules.toml") == report(log) | {"requests": ANY}


@given(
    st.dictionaries(st.sampled_from([field.name for field in dataclasses.fields(Rules)]), VALUES, max_size=3), logs()
)
def test_rules_that_are_accepted_crash_nothing(tmp_path, fields, log):
    (tmp_path / "rules.toml").write_text(
        "\n".join(["[[rule]]", *(f"{key} = {value}" for key, value in fields.items())])
    )
    with suppress(InputError):
        assert len(report(log, rules=tmp_path / "rules.toml")["requests"]) == len(log)
