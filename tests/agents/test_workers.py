"""Other processes help to read many transcripts, and change nothing in the result."""

import pytest

import inspector
from inspector.analysis import loading
from inspector.logs import ahead
from tests.agents.making import ClaudeCode
from tests.making import calls, chat, jsonl


@pytest.fixture
def folder(tmp_path):
    for number in range(3):
        lines = ClaudeCode(f"s{number}").warmed_up().says(after=900).reply(0).lines
        (tmp_path / f"{number}.jsonl").write_bytes(jsonl(lines) + b'{"type": "assistant", "message": {"usa')
    (tmp_path / "1b.jsonl").write_bytes(jsonl(calls(chat(1), chat(2))))
    return tmp_path


def test_the_report_is_the_same_with_workers(folder, monkeypatch):
    monkeypatch.setattr(ahead, "LEAST_BYTES", 0)
    monkeypatch.setattr(ahead, "_cores", lambda: 2)
    alone, read_here, read = inspector.analyse(folder).report("json"), [], loading.read
    monkeypatch.setattr(loading, "read", lambda one, *more: read_here.append(one.path.name) or read(one, *more))
    assert inspector.analyse(folder, workers=True).report("json") == alone
    assert read_here == ["1b.jsonl"]


def test_a_small_log_starts_no_workers(folder, monkeypatch):
    monkeypatch.delattr(loading, "read_ahead")
    assert inspector.analyse(folder, workers=True).summary.requests == 11


def test_request_logs_start_no_workers(folder, monkeypatch):
    monkeypatch.setattr(ahead, "LEAST_BYTES", 0)
    monkeypatch.delattr(loading, "read_ahead")
    assert inspector.analyse([folder / "1b.jsonl", folder / "2.jsonl"], workers=True).summary.requests == 5
