"""Following shows what a report on the same files would show."""

import gzip
import json
import os
import time
from contextlib import contextmanager

import pytest

from inspector.analysis.feed import Feed
from inspector.analysis.loading import Loader, Options
from inspector.logs.given import sources_of
from tests import captures
from tests.making import COMMAND, jsonl
from tests.terminal import Terminal

BODIES = [{"model": "gpt-4o", "input": f"Question {number}"} for number in range(60)]


@contextmanager
def following(path):
    """Yields a function that waits until so many requests are shown, and returns their files' names."""

    def files():
        timeline = feed.latest.analysis.timeline if feed.latest else ()
        return sorted(os.path.basename(verdict.request.file) for verdict in timeline)

    def wait_for(count):
        deadline = time.monotonic() + 30
        while len(shown := files()) != count:
            assert feed.error is None and time.monotonic() < deadline, shown
            time.sleep(0.02)
        return shown

    feed = Feed(Loader(*sources_of(path, may_fill=True), Options("rough", follow=True)))
    feed.resume()
    try:
        yield wait_for
    finally:
        feed.close()


def save(path, content):
    path.with_name(".new").write_bytes(content)
    path.with_name(".new").rename(path)


def har(count):
    (document,) = captures.har()
    return json.dumps({"log": {"entries": document["log"]["entries"][: 1 + count]}}).encode()


GROWING = {
    "calls.har": har,
    "calls.jsonl.gz": lambda count: gzip.compress(jsonl(captures.native()[:count])),
    "transcript.jsonl": lambda count: jsonl(captures.transcript()[: 2 + count]),
}


@pytest.mark.parametrize("name", GROWING)
def test_the_newest_call_is_shown_without_waiting_for_another(tmp_path, name):
    save(tmp_path / name, GROWING[name](2))
    with following(tmp_path / name) as wait_for:
        wait_for(2)
        save(tmp_path / name, GROWING[name](3))
        wait_for(3)


def test_a_folder_gives_each_call_once(tmp_path):
    with following(tmp_path) as wait_for:
        save(tmp_path / "a.jsonl", jsonl(BODIES[:1]))
        wait_for(1)
        (tmp_path / "a.jsonl").rename(tmp_path / "a.1.jsonl")
        save(tmp_path / "a.jsonl", jsonl(BODIES[1:2]))
        save(tmp_path / "b.json", json.dumps(BODIES[2:3]).encode())
        wait_for(3)
        save(tmp_path / "b.json", json.dumps(BODIES[2:4]).encode())
        wait_for(4)
        save(tmp_path / "c.jsonl", jsonl(BODIES[4:5]))
        assert wait_for(5) == ["a.1.jsonl", "a.jsonl", "b.json", "b.json", "c.jsonl"]


def test_a_log_that_does_not_exist_yet_is_waited_for(tmp_path):
    with Terminal([COMMAND, "--follow", "calls.jsonl"], cwd=tmp_path) as terminal:
        terminal.wait_for("waiting for calls.jsonl")
        save(tmp_path / "calls.jsonl", jsonl(captures.native()))
        terminal.wait_for("3 requests")


def test_more_files_than_descriptors(tmp_path):
    for number, body in enumerate(BODIES):
        save(tmp_path / f"{number}.jsonl", jsonl([body]))
    with Terminal(["sh", "-c", 'ulimit -n 40; exec "$0" --follow .', COMMAND], cwd=tmp_path) as terminal:
        terminal.wait_for("60 requests")
        with (tmp_path / "7.jsonl").open("ab") as log:
            log.write(jsonl(captures.native()))
        terminal.wait_for("63 requests")
