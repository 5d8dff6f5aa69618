"""The installed command, and the reports that it prints."""

import json
import os
import re
import subprocess

import pytest

from inspector import options
from inspector.caches.entries import Cause
from samples import generate
from tests import captures
from tests.making import BROKEN, COMMAND, SAMPLES, calls, chat, jsonl, run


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
