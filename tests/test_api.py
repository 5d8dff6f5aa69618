"""The Python API, and the assertion built on it."""

import dataclasses
import json
import subprocess
import sys

import anthropic
import pytest

from inspector import InputError, analyse
from inspector.testing import assert_cacheable
from samples.providers import MARKER
from tests.making import BROKEN, ask, call, chat, history, text


def plain(value):
    return json.loads(json.dumps(value, default=dataclasses.asdict))


def test_the_result_has_the_json_reports_fields():
    result = analyse(BROKEN, by="model")
    fields = json.loads(result.report("json"))
    assert {name: plain(getattr(result, name)) for name in fields if name != "version"} | {"version": 1} == fields


def test_paths_and_records_give_the_same_result():
    records = [json.loads(line) for line in BROKEN.read_text(encoding="utf-8").splitlines()]
    assert analyse(records).findings == analyse(str(BROKEN)).findings == analyse([BROKEN]).findings != ()


def test_bodies_are_copied_as_they_come_and_may_hold_an_sdks_objects():
    def bodies():
        body = chat(1, temperature=anthropic.omit) | MARKER
        for reply, question in zip(history(4)[1::2], history(4)[2::2], strict=True):
            yield body
            body["messages"] += [reply | {"content": [anthropic.types.TextBlock(**reply["content"][0])]}, question]

    sizes = [request.predicted.input for request in assert_cacheable(bodies()).requests]
    assert sizes == sorted(set(sizes))


@pytest.mark.parametrize(("logs", "message"), [([], "no log"), ({"a": {1}}, "holds a set"), ("absent", "No such file")])
def test_what_cannot_be_analysed(logs, message):
    with pytest.raises(InputError, match=message):
        analyse(logs)


def test_it_prints_in_a_few_lines_and_imports_no_screen():
    program = "import inspector, sys; print(inspector.analyse(sys.argv[1])); assert 'textual' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", program, BROKEN], capture_output=True, text=True, check=True)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["14", "fault:"]


def test_a_failed_assertion_shows_the_two_lines_and_the_byte():
    with pytest.raises(AssertionError) as failure:
        assert_cacheable(chat(1, f"Café 日本 at 10:0{n}\n") for n in range(3))
    old, new, mark = str(failure.value).splitlines()[3:6]
    assert (old[:21], new[:21]) == ("  #1  Café 日本 at 10:0"[:21], "  #2  Café 日本 at 10:0"[:21])
    assert mark == " " * (new.index("10:0") + 4 + len("日本")) + "^ byte 20"


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        ([ask([text("Help.", MARKER)], text(f"{n}?")) for n in range(3)], "caches nothing under"),
        ([chat(1)], "at least three requests"),
        ([call(0, chat(1), status=500)], "every call failed"),
        ([chat(1), chat(2), 7], "1 record could not be read"),
    ],
)
def test_the_assertion_never_passes_for_want_of_evidence(logs, message):
    with pytest.raises(AssertionError, match=message):
        assert_cacheable(logs)
