"""Other processes help to read large logs, and change nothing in the result."""

from multiprocessing import Pipe

import pytest

import inspector
from inspector.analysis import loading
from inspector.logs import ahead
from inspector.logs.sources import find_sources
from tests.agents.making import ClaudeCode
from tests.making import calls, chat, jsonl


@pytest.fixture
def folder(tmp_path):
    for number in range(3):
        lines = ClaudeCode(f"s{number}").warmed_up().says(after=900).reply(0).lines
        (tmp_path / f"{number}.jsonl").write_bytes(jsonl(lines) + b'{"type": "assistant", "message": {"usa')
    (tmp_path / "1b.jsonl").write_bytes(jsonl(calls(*map(chat, range(1, 4)))))
    return tmp_path


@pytest.fixture
def read_here(monkeypatch):
    """The names of the files that the main process reads, where any log counts as large."""
    names, read = [], ahead.read
    monkeypatch.setattr(ahead, "LEAST_BYTES", 0)
    monkeypatch.setattr(ahead, "_BATCH_BYTES", 1)
    monkeypatch.setattr(ahead, "_cores", lambda: 2)
    monkeypatch.setattr(ahead, "read", lambda one, *more: names.append(one.path.name) or read(one, *more))
    return names


def test_the_report_is_the_same_with_workers(folder, read_here):
    assert inspector.analyse(folder, workers=True).report("json") == inspector.analyse(folder).report("json")
    assert read_here == []


def test_a_small_log_starts_no_workers(folder, monkeypatch):
    monkeypatch.delattr(loading, "read_ahead")
    assert inspector.analyse(folder, workers=True).summary.requests == 12


def test_the_main_process_reads_on_where_a_worker_stops(folder, read_here):
    log, (pipe, far_end) = folder / "1b.jsonl", Pipe()
    sources = find_sources([str(log)])
    far_end.send(next(ahead._messages(sources, None)))
    far_end.close()
    assert [item.line for items in ahead._received(sources, None, pipe) for item in items] == [1, 2, 3]
    assert sources[0].bytes_read == log.stat().st_size


def test_a_request_that_cannot_be_handed_over_is_reported_as_without_workers(folder, read_here):
    deep = b'{"request": {"model": "gpt-5", "messages": [{"role": "user", "content": %s}]}}\n' % (
        b"[" * 600 + b"]" * 600
    )
    (folder / "1c.jsonl").write_bytes(deep)
    assert inspector.analyse(folder, workers=True).report("json") == inspector.analyse(folder).report("json")
    assert read_here[0] == "1c.jsonl"


def test_the_parts_that_requests_share_are_handed_over_once(folder):
    (items, _, _), *_ = ahead._messages(find_sources([str(folder / "1b.jsonl")]), None)
    assert items[0].exchange.body["system"] is items[2].exchange.body["system"]
    assert items[1].exchange.body["messages"][0] is items[2].exchange.body["messages"][0]
