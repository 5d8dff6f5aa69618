"""`prompt-diff mend`, from outside."""

import json

import pytest

from tests.captures import transcript
from tests.making import BROKEN, call, calls, chat, jsonl, run

KEY = "sk-ant-api03-" + "aB3" * 14


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_pipe_gives_what_the_file_does_and_only_its_owner_can_read_it(tmp_path):
    done = run("mend", BROKEN, "-o", first := tmp_path / "first.jsonl")
    run("mend", "-", "-o", second := tmp_path / "second.jsonl", stdin=BROKEN.read_bytes())
    assert done.returncode == 0 and done.stdout == b"" and b"of them changed" in done.stderr
    assert first.read_bytes() == second.read_bytes() and first.stat().st_mode & 0o777 == 0o600
    assert not any("response" in record for record in records(first))


def test_steps_can_be_chosen(tmp_path):
    log = jsonl(calls(*[chat(turn, f"Now: 10:0{turn}\n") for turn in range(1, 9)], every=900))
    run("mend", "-", "--step", "1", "-o", part := tmp_path / "part.jsonl", stdin=log)
    run("mend", "-", "-o", whole := tmp_path / "whole.jsonl", stdin=log)
    changes = [
        ("Now:" not in str(records(path)[1]["request"]["system"]), '"1h"' in path.read_text()) for path in (part, whole)
    ]
    assert sum(changes[0]) == 1 and changes[1] == (True, True)


def test_no_credential_is_written(tmp_path):
    log = [call(turn, chat(turn), request_headers={"x-api-key": KEY, "anthropic-beta": "new"}) for turn in (1, 2)]
    done = run("mend", "-", "-o", path := tmp_path / "out.jsonl", stdin=jsonl(log))
    assert KEY not in path.read_text() and records(path)[0]["request_headers"] == {"anthropic-beta": "new"}
    assert b"the plan has no steps" in done.stderr


def test_it_replaces_a_mended_log_and_no_other(tmp_path):
    (other := tmp_path / "other.jsonl").write_bytes(BROKEN.read_bytes())
    assert run("mend", BROKEN, "-o", other).returncode == 2 and other.read_bytes() == BROKEN.read_bytes()
    assert [run("mend", BROKEN, "-o", tmp_path / "out.jsonl").returncode for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("log", "options", "told"),
    [
        (transcript(), (), "holds no request bodies"),
        (calls(chat(1)), ("--step", "3"), "there is no step 3"),
        (calls(chat(1)), ("--redact",), "cannot be redacted"),
    ],
)
def test_what_cannot_be_done_is_said_and_writes_nothing(tmp_path, log, options, told):
    done = run("mend", "-", "-o", tmp_path / "out.jsonl", *options, stdin=log if isinstance(log, bytes) else jsonl(log))
    assert done.returncode == 2 and told in done.stderr.decode() and not list(tmp_path.iterdir())
