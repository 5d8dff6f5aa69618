"""Whatever goes wrong gives a sentence and status 2, and loses nothing."""

import json
import os
import resource
import signal
import stat
import subprocess

import pytest

from tests.making import BROKEN, COMMAND, call, calls, chat, jsonl, patched, report, run, text
from tests.terminal import Terminal


def broken_at(module, owner, name):
    """The command, with a fault put into one of its functions."""
    fault = f"from {module} import {owner} as it; it.{name} = lambda *_, **__: {{}}['Working memory']"
    return patched(fault)


def assert_refused(done, cause):
    (message,) = done.stderr.decode().splitlines()
    assert (done.returncode, cause in message) == (2, True), message


@pytest.mark.parametrize("block", [{"type": "text", "text": None}, {"type": "text"}, {"type": "thinking"}, {}])
@pytest.mark.parametrize("place", ["system", "message"])
def test_a_block_with_nothing_in_it_stops_nothing(block, place):
    odd = {"system": [block]} if place == "system" else {"messages": [{"role": "user", "content": [block]}]}
    result = report(calls(chat(1), chat(1) | odd, chat(1) | odd, chat(2)))
    assert [item["line"] for item in result["requests"]] == [1, 2, 3, 4]


def test_a_list_where_a_reply_has_a_name_stops_nothing():
    assert len(report([call(0, chat(1), {"name": ["cachedContents/a"]}), call(9, chat(2))])["requests"]) == 2


def test_a_text_block_without_text_is_like_an_empty_one():
    bodies = [chat(1), chat(2)]
    bodies[0]["system"].insert(0, text(None))
    assert report(calls(*bodies))["requests"][1]["outcome"] == "hit"


@pytest.mark.parametrize("content", [b"", b"\n", b"[]", b'{"level": "info"}\n'])
def test_a_file_without_calls_among_good_logs_is_named_and_passed_over(tmp_path, content):
    (tmp_path / "none.jsonl").write_bytes(content)
    done = run("report", tmp_path / "none.jsonl", BROKEN)
    assert (done.returncode, f"No model call was found in `{tmp_path}/none.jsonl`" in done.stdout.decode()) == (0, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk():
    with open("/dev/full", "wb") as full:
        done = subprocess.run([COMMAND, "report", BROKEN], stdout=full, stderr=subprocess.PIPE)
        assert_refused(done, "standard output: No space left")
        assert subprocess.run([COMMAND, "report", "missing"], stderr=full).returncode == 2
    assert_refused(run("report", BROKEN, "-o", "/dev/full"), "No space left")


@pytest.mark.parametrize("option", ["-o", "--rules", "--tokenizer", "--"])
def test_an_impossible_file_name(tmp_path, option):
    assert_refused(run("report", BROKEN, option, tmp_path / ("r" * 300 + ".json")), "rrr")


def test_a_failed_write_keeps_the_earlier_report(tmp_path):
    (tmp_path / "report.json").write_text("earlier")
    done = run(
        *("report", BROKEN, "-o", tmp_path / "report.json"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert_refused(done, "File too large")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"report.json": "earlier"}


def test_a_new_report_keeps_the_earlier_ones_link_and_permissions(tmp_path):
    real, link = tmp_path / "real.md", tmp_path / "link.md"
    real.touch(0o600)
    link.symlink_to(real)
    run("report", BROKEN, "-o", link)
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode), real.read_text()[:8]) == (True, 0o600, "# Prompt")


@pytest.mark.parametrize("script", ['"$0" report "$1" >&-', '"$0" report - <&-'])
def test_a_closed_stream(script):
    assert_refused(subprocess.run(["sh", "-c", script, COMMAND, BROKEN], stderr=subprocess.PIPE), "is closed")


def test_zeros_that_rotation_leaves_in_front_lose_no_call():
    assert report(bytes(4096) + jsonl(calls(chat(1), chat(2))))["summary"]["requests"] == 2


def test_an_interruption_is_no_failed_gate():
    with subprocess.Popen([COMMAND, "report"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(jsonl(calls(*[chat(1)] * 20)))  # more than a pipe holds, so it is reading by now
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (-signal.SIGINT, b"")


def test_an_unforeseen_error_names_its_place_and_quotes_nothing():
    done = subprocess.run(
        [*broken_at("inspector.analysis", "loading", "diagnose"), "report", BROKEN], capture_output=True
    )
    assert_refused(done, "this is a fault in prompt-diff: KeyError at analysis/loading.py:")
    assert b"Working memory" not in done.stderr


A_FIX = ("inspector.fixes.kinds", "move_volatile", "propose")
A_SECTION = ("inspector.reports", "markdown", "_plan")


@pytest.mark.parametrize(("fault", "part"), [(A_FIX, "the fix move_volatile"), (A_SECTION, "the report's section")])
def test_a_part_that_fails_is_named_and_leaves_the_rest_of_the_report(fault, part):
    done = subprocess.run([*broken_at(*fault), "report", BROKEN], capture_output=True, text=True)
    opening = done.stdout.partition("\n## ")[0]
    assert (done.returncode, f"Left out: {part}" in opening, "## Totals" in done.stdout) == (0, True, True)
    assert f"Left out: {part}" in done.stderr and "Working memory" not in done.stderr


@pytest.mark.parametrize(
    ("fault", "gate"),
    [
        (A_FIX, ["report", BROKEN, "--fail-on", "changed"]),
        (A_SECTION, ["report", BROKEN, "--min-hit-rate", "0"]),
        (A_FIX, ["compare", BROKEN, BROKEN, "--fail-on-new"]),
    ],
    ids=["fix", "section", "compare"],
)
def test_a_gate_gives_no_verdict_when_a_part_is_missing(fault, gate):
    done = subprocess.run([*broken_at(*fault), *gate], capture_output=True)
    assert (done.returncode, done.stderr.count(b"Left out: the ")) == (2, 1)


def test_the_json_report_lists_what_is_missing():
    done = subprocess.run([*broken_at(*A_FIX), "report", BROKEN, "--format", "json"], capture_output=True)
    result = json.loads(done.stdout)
    assert (["move_volatile" in sentence for sentence in result["missing"]], len(result["requests"])) == ([True], 14)


def test_an_export_says_what_it_lacks(tmp_path):
    with Terminal([*broken_at(*A_SECTION), BROKEN], cwd=tmp_path) as terminal:
        terminal.wait_for("Working memory")
        terminal.send("x")
        terminal.wait_for("Export the report")
        terminal.send("r.md\r")
        terminal.wait_for("Saved r.md. Left out:")


def test_the_inspector_draws_on_the_terminal_when_errors_go_to_a_file(tmp_path):
    with Terminal(["sh", "-c", '"$0" "$1" 2> errors', COMMAND, BROKEN], cwd=tmp_path) as terminal:
        terminal.wait_for("Working memory")
        terminal.send("q")
        assert (terminal.wait_for_exit(), (tmp_path / "errors").read_bytes()) == (0, b"")


def test_a_crash_of_the_inspector_dumps_nothing(tmp_path):
    command = [
        "sh",
        "-c",
        '"$@" 2> errors',
        "sh",
        *broken_at("inspector.tui.screen", "MainScreen", "action_sort"),
        BROKEN,
    ]
    with Terminal(command, cwd=tmp_path) as terminal:
        terminal.wait_for("Working memory")
        terminal.send("s")
        assert (terminal.wait_for_exit(), terminal.output.count(b"Traceback")) == (2, 0)
    assert (tmp_path / "errors").read_text().strip().startswith("prompt-diff: this is a fault in prompt-diff: KeyError")


@pytest.mark.parametrize(("name", "told"), [("r" * 300, "too long"), ("report.md", "KeyError")], ids=["name", "fault"])
def test_a_failed_export_is_told_and_the_inspector_goes_on(tmp_path, name, told):
    command = [COMMAND] if told == "too long" else broken_at("inspector.tui", "exporting", "report_as")
    with Terminal([*command, BROKEN], cwd=tmp_path) as terminal:
        terminal.wait_for("Working memory")
        terminal.send("x")
        terminal.wait_for("Export the report")
        terminal.send(f"{name}\r")
        terminal.wait_for(told.split()[-1])
        terminal.send("q")
        assert (terminal.wait_for_exit(), list(tmp_path.iterdir())) == (0, [])
