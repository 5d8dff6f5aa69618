"""The installed command, and the reports that it prints."""

import json
import os
import re
import subprocess

import pytest

import inspector
from inspector.api import options
from inspector.caches.entries import Cause
from samples import generate
from tests import captures
from tests.making import BROKEN, COMMAND, SAMPLES, calls, chat, jsonl, patched, run


def test_the_samples_are_what_the_script_makes():
    assert {file.name: file.read_text(encoding="utf-8") for file in SAMPLES.glob("*.jsonl")} == generate.logs()


def test_without_a_terminal_a_pipe_gives_the_report():
    done = run(stdin=BROKEN.read_bytes())
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Biggest fault: `Working memory, saved" in done.stdout


def test_several_logs_form_one_timeline(tmp_path):
    for name, record in zip("ba", calls(chat(1), chat(2)), strict=True):
        (tmp_path / name).write_bytes(jsonl([record]))
    run("report", tmp_path / "a", tmp_path / "b", "-o", tmp_path / "out.json")
    assert [item["outcome"] for item in json.loads((tmp_path / "out.json").read_bytes())["requests"]] == ["hit", "miss"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (bytes(range(256)) * 9, "line 1"),
        (b'{"level": "info"}\n', "no model call"),
    ],
)
def test_unusable_input_gives_one_message(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "calls.log").write_bytes(content)
    done = run("report", tmp_path / "calls.log")
    (message,) = done.stderr.decode().splitlines()
    assert (done.returncode, done.stdout) == (2, b"")
    assert all(part in message for part in ("calls.log", cause, "expected"))


def test_an_input_is_never_written_to(tmp_path):
    log, link = tmp_path / "calls.jsonl", tmp_path / "link"
    log.write_bytes(content := jsonl(captures.native()))
    link.symlink_to(log)
    assert [run("report", source, "-o", link).returncode for source in (log, tmp_path)] == [2, 2]
    with log.open("rb") as redirected:
        assert subprocess.run([COMMAND, "report", "-o", log], stdin=redirected, capture_output=True).returncode == 2
    assert log.read_bytes() == content


@pytest.mark.parametrize("kept", [None, 900], ids=["whole", "cut short"])
def test_a_log_that_is_no_input_is_not_written_to_either(tmp_path, kept):
    (log := tmp_path / "first.jsonl").write_bytes(content := jsonl(captures.native())[:kept])
    done = run("report", "-o", log, BROKEN)
    assert (done.returncode, b"this is a log" in done.stderr, log.read_bytes()) == (2, True, content)


def test_a_log_that_opens_like_a_json_report_is_not_written_to(tmp_path):
    content = jsonl([{"version": 1, "summary": "a call"} | record for record in captures.native()])
    (log := tmp_path / "first.jsonl").write_bytes(content)
    done = run("report", "-o", log, BROKEN)
    assert (done.returncode, b"this is a log" in done.stderr, log.read_bytes()) == (2, True, content)


@pytest.mark.parametrize("name", ["report.md", "report.json"])
def test_an_earlier_report_is_replaced(tmp_path, name):
    (earlier := tmp_path / name).write_text(inspector.analyse(BROKEN).report("json" if "json" in name else "markdown"))
    assert run("report", "-o", earlier, SAMPLES / "sparse.jsonl").returncode == 0
    assert "sparse.jsonl" in earlier.read_text()


# Only the command's own module is misled: the libraries would look for Windows' modules.
AS_ON_WINDOWS = patched(
    "import sys, types; from inspector import cli; cli.sys = types.SimpleNamespace(**vars(sys) | {'platform': 'win32'})"
)


def test_on_windows_the_command_expands_patterns_and_the_home_folder(tmp_path):
    for name, record in zip("ab", calls(chat(1), chat(2)), strict=True):
        (tmp_path / f"{name}.jsonl").write_bytes(jsonl([record]))
    command = [*AS_ON_WINDOWS, "report", "~/*.jsonl", "--format", "json"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"HOME": str(tmp_path)})
    assert json.loads(done.stdout)["summary"]["requests"] == 2


def test_on_windows_record_says_that_it_cannot_run(tmp_path):
    done = subprocess.run([*AS_ON_WINDOWS, "record", "-o", "log", "--", "true"], capture_output=True, cwd=tmp_path)
    assert (done.returncode, b"does not run on Windows" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])


def test_help_loads_no_heavy_library():
    imported = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    assert "click" in imported
    assert not re.search(r"textual|rich|tokenizers|rapidfuzz|orjson|genai_prices|aiohttp", imported)


def test_a_report_loads_neither_the_screen_nor_the_recorder():
    imported = run("report", BROKEN, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    assert "rapidfuzz" in imported
    assert not re.search(r"textual|aiohttp|ctok", imported)


def test_the_lists_in_the_help_are_complete():
    assert options.CAUSES.split() == list(Cause)
