"""Two loggers can stamp one call at its start and at its end, but a mock can also reuse an id hours later."""

import pytest

import inspector
from tests.making import call, chat, claude_bill, jsonl


@pytest.mark.parametrize(("apart", "requests"), [(0, 1), (45, 1), (-45, 1), (7200, 2), (-7200, 2)])
def test_one_id_in_two_files_is_one_call_only_if_the_times_are_close(tmp_path, apart, requests):
    reply = claude_bill(0, 5000) | {"id": "msg_01"}
    (tmp_path / "client.jsonl").write_bytes(jsonl([call(10_000, chat(1), reply)]))
    (tmp_path / "gateway.jsonl").write_bytes(jsonl([call(10_000 + apart, chat(1), reply)]))
    summary = inspector.analyse(tmp_path).summary
    assert (summary.requests, summary.duplicates) == (requests, 2 - requests)
    assert summary.write_tokens == 5000 * requests
