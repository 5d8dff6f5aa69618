"""The installed command, and the reports that it prints."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from inspector import cli
from inspector.caches.entries import Cause
from inspector.logs.formats.registry import ANTHROPIC_DEBUG, JSON_FORMATS, MITMPROXY
from inspector.reports.markdown import markdown_report
from samples import generate
from tests import captures
from tests.making import COMMAND, SAMPLES, analyse, call, calls, chat, jsonl, report, run

ROOT = SAMPLES.parent
BROKEN = SAMPLES / "agent-broken.jsonl"
LAYERS = ["rules", "logs", "tokens", "prompts", "caches", "costs", "diagnosis", "fixes", "analysis", "loading", "feed"]
LAYERS += ["progress", "reports", "tui", "recorder", "cli"]


def markdown(log, redact=False):
    return "".join(markdown_report(analyse(log), redact))


def test_the_report_on_the_sample_reads_as_expected():
    assert markdown(BROKEN) == (ROOT / "tests/reports/agent-broken.md").read_text(encoding="utf-8")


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


def test_the_length_follows_the_findings():
    short, long = (markdown(calls(*(chat(1, f"User {n}\n") for n in range(count)))) for count in (5, 60))
    assert short.count("\n") == long.count("\n")


@pytest.mark.parametrize(
    ("gate", "status", "message"),
    [
        (["--min-hit-rate", "0.8"], 1, "hit rate 7.2% is under 80.0%; requests that lost tokens: 2–14"),
        (["--min-hit-rate", "0.05", "--fail-on", "raced"], 0, ""),
        (["--fail-on", "raced,changed"], 1, "changed in 13 requests: 2–14"),
        (["--fail-on", "slow"], 2, "'slow' is not one of"),
        (["--min-hit-rate", "80"], 2, "not in the range"),
    ],
)
def test_gates(gate, status, message):
    done = run("report", BROKEN, *gate)
    assert (done.returncode, message in done.stderr.decode()) == (status, True)


def test_the_documented_pytest_recipe_passes_and_can_fail(tmp_path):
    recipe = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    (tmp_path / "test_recipe.py").write_text(recipe)
    path = {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}
    for head, status in (("", 0), ("{uuid4()} ", 1)):
        (tmp_path / "myapp.py").write_text(
            f"from uuid import uuid4\ndef build_request(question):\n    body = {chat(1)!r}\n"
            f"    body['system'][0]['text'] = f'{head}' + body['system'][0]['text']\n"
            "    return body | {'messages': [{'role': 'user', 'content': question}]}\n"
        )
        done = subprocess.run(
            [sys.executable, "-m", "pytest"], cwd=tmp_path, env=os.environ | path, capture_output=True
        )
        assert (done.returncode, b"system[0].text differs" in done.stdout) == (status, bool(status))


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


def test_log_text_stays_text_in_markdown():
    hostile = "\x1b[2J\u202e```\n# <img src=x> [a](http://x) \\| *b* `"
    log = calls(*(chat(n, f"{n} {hostile}", model=f"claude|{hostile}", tool_choice=hostile * n) for n in (1, 2)))
    log += [
        call(
            30 + n,
            chat(1, prompt_cache_key=n, model="gpt-4o"),
            {"diagnostics": {"cache_miss_reason": {"type": hostile}}},
        )
        for n in (1, 2)
    ]
    page = markdown(log)
    html = MarkdownIt("commonmark").enable("table").render(page)
    assert "\x1b" not in page and "\u202e" not in page
    assert not re.search(r"<(?!/|(h[123]|p|ul|li|strong|code|pre|table|thead|tbody|tr|th|td)\b)", html)
    assert html.count("<h1") == 1


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.jsonl")), ids=lambda path: path.stem)
def test_a_redacted_report_has_no_prompt_text(sample):
    output = markdown(sample, redact=True) + json.dumps(report(sample, redact=True))
    assert not re.search(r"Working memory|2026-11-16T|T-[0-9a-f]{8}|warranty_status|book_repair|handbook", output)


def test_help_loads_no_heavy_library():
    imported = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    assert "click" in imported
    assert not re.search(r"textual|rich|tokenizers|rapidfuzz|orjson|genai_prices|aiohttp", imported)


def test_a_report_loads_neither_the_screen_nor_the_recorder():
    imported = run("report", BROKEN, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()
    assert "rapidfuzz" in imported
    assert not re.search(r"textual|aiohttp|ctok", imported)


def test_the_lists_in_the_help_are_complete():
    assert cli.CAUSES.split() == list(Cause)
    assert cli.INPUT_FORMATS.split() == [*JSON_FORMATS, MITMPROXY, ANTHROPIC_DEBUG]


def test_each_layer_imports_only_from_those_above_it():
    for file in (ROOT / "inspector").rglob("*.py"):
        layer = file.relative_to(ROOT / "inspector").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [a.name for a in getattr(node, "names", ()) if isinstance(node, ast.Import)]
            )
            for package, _, rest in (name.partition(".") for name in names):
                assert layer == "tui" or not package.startswith("textual"), file
                assert layer in ("tui", "progress") or package != "rich", file
                if package == "inspector" and (imported := rest.partition(".")[0]) in LAYERS:
                    assert LAYERS.index(imported) <= LAYERS.index(layer), file


def test_a_log_of_failed_calls_is_not_called_healthy():
    done = run("report", "--fail-on", "changed", stdin=jsonl([call(0, chat(1), status=529)]))
    assert (done.returncode, b"Nothing to judge: every call failed" in done.stdout) == (1, True)
