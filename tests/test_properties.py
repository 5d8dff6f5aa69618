"""What must hold for any log."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from inspector.logs.formats import FORMAT_NAMES
from inspector.reports.json_report import json_report
from inspector.reports.markdown import markdown_report
from inspector.tokens.counting import Countings
from inspector.tokens.passages import PassageStore
from inspector.tui.diff.prompts import PromptDiff
from inspector.tui.pair import Pair
from tests import captures
from tests.making import analyse, claude_bill, last, report, text
from tests.strategies import BILLS, JSON, TEXTS, logs


def everything(analysis):
    """Runs all that reads an analysis."""
    assert "".join(markdown_report(analysis)).startswith("# Prompt cache report")
    for verdict in analysis.verdicts:
        if verdict.reading.prompt:
            rows = PromptDiff(
                Pair(analysis, verdict, analysis.diagnosis.baseline(verdict), "baseline"),
                verdict.reading.prompt,
                indents_json=True,
            ).rows()
            while rows:
                row = rows.pop()
                rows += row.unfold() if row.unfold else []
    return json.loads("".join(json_report(analysis)))


@given(logs())
def test_verdicts_are_consistent(log):
    result = everything(analyse(log))
    for item in result["requests"]:
        used = item["billed"] or item["predicted"]
        assert used["read"] + used["write"] <= used["input"]
        assert item["lost_tokens"] == 0 or 50 <= item["lost_tokens"] <= used["input"] - used["read"]
        assert item["outcome"] == ("miss" if not used["read"] else "partial" if item["lost_tokens"] else "hit")
        assert bool(set(item["causes"]) - {"compacted"}) == (item["outcome"] != "hit")
        assert item["billed"] or "unexplained" not in item["causes"]
        assert (item["baseline"] or 0) < item["number"]
        shares = used["read"], item["lost_tokens"], item["repeated_tokens"], item["new_tokens"]
        assert min(shares) >= 0 and sum(shares) == used["input"]
    for whole in (result["summary"], *result["families"]):
        assert sum(whole[f"{share}_tokens"] for share in ("read", "lost", "repeated", "new")) == whole["input_tokens"]
    assert sum(finding["lost_tokens"] for finding in result["findings"]) == result["summary"]["lost_tokens"]


def gist(result):
    return sorted(
        (item["start"], item["outcome"], item["causes"], item["predicted"]["read"] > 0) for item in result["requests"]
    )


@given(logs(), st.randoms())
def test_the_order_of_lines_does_not_matter(log, rng):
    assert gist(report(rng.sample(log, len(log)))) == gist(report(log))


@given(logs(), BILLS)
def test_a_prediction_never_uses_the_requests_own_bill(log, bill):
    log[0]["response"] = claude_bill(0, 2000)
    blind, seen = last(log)["predicted"], last([*log[:-1], log[-1] | {"response": bill}])
    was_not_counted = seen["predicted"] == seen["billed"] and seen["billed"]["input"] < 768
    assert seen["predicted"] == blind | ({"input": seen["billed"]["input"]} if was_not_counted else {})


@given(st.lists(st.lists(st.sampled_from([*TEXTS, "é☕", "\n", ", "]), max_size=6).map("".join), max_size=5))
def test_stored_text_comes_back_whole(monkeypatch, texts):
    monkeypatch.setattr("inspector.tokens.passages._IN_MEMORY_BYTES", 5000)
    store = PassageStore(Countings("rough"))
    passages = [(store.text(passage := store.add(item.encode())), passage) for item in texts]
    assert [first for first, _ in passages] == [store.text(passage) for _, passage in passages] == texts
    for (_, passage), data in zip(passages, map(str.encode, texts), strict=True):
        size = min(len(data), 64)
        assert store.edges(passage, size) == (data[:size], data[len(data) - size :])
        assert store.line_feeds(passage) == data.count(b"\n")


WORDS = st.lists(st.sampled_from("abc"), max_size=4)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS.filter(bool)), min_size=2, max_size=4))
def test_two_prefixes_have_one_key_only_if_they_are_the_same(bodies):
    log = [
        {
            "model": "claude-sonnet-4-6",
            "tools": [{"name": name, "input_schema": {}} for name in tools],
            "system": [text(word) for word in system],
            "messages": [{"role": "user", "content": word} for word in messages],
        }
        for tools, system, messages in bodies
    ]
    pairs = {
        (key, prompt.digests[:position])
        for prompt in (verdict.reading.prompt for verdict in analyse(log).verdicts)
        for position, key in enumerate(prompt.keys)
    }
    assert len(pairs) == len({key for key, _ in pairs}) == len({prefix for _, prefix in pairs})


def opens_or_is_refused(data, **options):
    with suppress(InputError):
        assert everything(analyse(data, **options))["requests"]


def mutated(value, data):
    """The value with something in it replaced by arbitrary JSON."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[key] = mutated(value[key], data)
        return value
    return data.draw(JSON)


@pytest.mark.parametrize("name", captures.JSON_LOGS)
@given(data=st.data())
def test_no_record_crashes_a_reader(name, data):
    records = captures.JSON_LOGS[name]()
    records[-1] = mutated(mutated(records[-1], data), data)
    opens_or_is_refused(
        json.dumps(records).encode(), input_format=data.draw(st.sampled_from([None, None, *FORMAT_NAMES]))
    )


@pytest.mark.parametrize("name", captures.BYTE_LOGS)
@given(data=st.data())
def test_no_damage_crashes_a_reader(name, data):
    log = captures.BYTE_LOGS[name]()
    start = data.draw(st.integers(0, 600) | st.integers(0, len(log)))
    opens_or_is_refused(
        log[:start] + data.draw(st.binary(max_size=4)) + log[start + data.draw(st.sampled_from([0, 1, 9, 10**6])) :]
    )
