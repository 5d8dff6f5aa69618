"""What fails a CI job."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.making import (
    BROKEN,
    COMMAND,
    ROOT,
    call,
    chat,
    conversation,
    jsonl,
    report,
    run,
    verdicts,
)


@pytest.mark.parametrize(
    ("gate", "status", "message"),
    [
        (["--min-hit-rate", "0.8"], 1, "hit rate 7.0% is under 80.0%; requests that lost tokens: 2–14"),
        (["--min-hit-rate", "0.05", "--fail-on", "raced"], 0, ""),
        (["--fail-on", "raced,changed"], 1, "changed in 13 requests: 2–14"),
        (["--fail-on", "slow"], 2, "'slow' is not one of"),
        (["--min-hit-rate", "nan"], 2, "not a number"),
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


def test_a_log_of_failed_calls_is_not_called_healthy():
    done = run("report", "--fail-on", "changed", stdin=jsonl([call(0, chat(1), status=529)]))
    assert (done.returncode, b"Nothing to judge: every call failed" in done.stdout) == (1, True)


def test_expected_findings_fail_no_gate():
    log = [
        item
        for seed in range(1, 7)
        for item in conversation(seed, 3, f"Be {'kind' if seed > 3 else 'brief'}.\n", 70 * seed)
    ]
    assert "miss changed" in verdicts(log)
    assert run("report", "--fail-on", "changed,setting_changed,no_breakpoint", stdin=jsonl(log)).returncode == 0


def test_requests_that_cannot_be_judged_are_counted_and_never_called_healthy():
    stored_elsewhere = [
        call(9 * n, {"model": "gpt-4.1", "input": "Go on.", "previous_response_id": f"resp_{n}"}, url="")
        for n in (1, 2)
    ]
    done = run("report", "--fail-on", "changed", stdin=jsonl(stored_elsewhere))
    assert (done.returncode, report(stored_elsewhere)["summary"]["unjudged"]) == (1, 2)
    done = run("report", "--fail-on", "changed", stdin=jsonl(stored_elsewhere + conversation(1, 2)))
    assert (done.returncode, done.stderr) == (0, b"prompt-diff: the gate could not judge 2 requests\n")
    assert b"No fault found. 2 of 4 requests could not be judged" in done.stdout
