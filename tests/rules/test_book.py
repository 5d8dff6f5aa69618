"""The rules table, and a user's additions to it."""

import pytest

from inspector.errors import InputError
from inspector.rules.book import RuleBook
from tests.making import (
    SONNET,
    call,
    calls,
    chat,
    claude_bill,
    last,
    report,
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
        ("[[rule]]\nminimun = 5", "unknown rule field 'minimun'"),
        ("[[rule]]\nminimum = 'many'", "not a valid value"),
        ("[[rule]]\nprice = { read = 1 }", "price must look like"),
        ("[[rule]]\nttls = []", "ttls must look like"),
        ("[rule]\nminimum = 5", "expected"),
        ("not toml", "line 1"),
    ],
)
def test_bad_rules_name_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "rules.toml").write_text(content)
    with pytest.raises(InputError, match=f"rules.toml.*{message}"):
        RuleBook(tmp_path / "rules.toml")
