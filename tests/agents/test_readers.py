"""Each agent's files give exact totals, with a conversation for each subagent."""

import gzip
import json
import sqlite3
from contextlib import closing
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from tests.agents import making
from tests.agents.making import ClaudeCode, codex, codex_line, opencode, opencode_database
from tests.making import HANDBOOK, SONNET, jsonl, report, verdicts, words

SIZES = [(9000, 0), (11_000, 8997), (13_000, 10_997)]
FILES = {
    "Codex": codex,
    "Gemini CLI": lambda sizes: [(made := making.gemini(sizes))[0], *(line for line in made[1] for _ in range(3))],
    "Gemini CLI ": lambda sizes: [(made := making.gemini(sizes))[0] | {"messages": made[1]}],
    "Qwen Code": making.qwen,
    "pi": lambda sizes: making.pi([*sizes, (0, 0)]),
    "Cline": lambda sizes: [making.cline(sizes)],
    "Amp": lambda sizes: [making.amp(sizes)],
    "opencode": lambda sizes: b"Exporting session: ses_1\n" + json.dumps(opencode(sizes), indent=2).encode(),
}
bills = st.lists(st.tuples(st.integers(10, 90_000), st.floats(0, 0.5)), min_size=1, max_size=6).map(
    lambda pairs: [(total, int(total * share)) for total, share in pairs]
)


def billed(log):
    return [(item["billed"]["input"], item["billed"]["read"]) for item in report(log)["requests"]]


def conversations(log):
    return "".join(item["conversation"] for item in report(log)["requests"])


@given(st.sampled_from(list(FILES)), bills)
def test_every_call_counts_once(client, sizes):
    assert billed(FILES[client](sizes)) == sizes


@pytest.mark.parametrize("client", FILES)
def test_a_healthy_transcript_is_one_conversation_of_its_client(client):
    result = report(FILES[client](SIZES))
    assert [item["outcome"] for item in result["requests"]] == ["miss", "hit", "hit"]
    assert {item["labels"]["client"] for item in result["requests"]} == {client.strip()}
    assert result["findings"] == result["unreadable"] == []


@pytest.mark.parametrize("client", FILES)
def test_a_copy_of_a_transcript_adds_no_call(client, tmp_path):
    log = FILES[client](SIZES)
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_bytes(log if isinstance(log, bytes) else jsonl(log))
    assert billed(tmp_path) == SIZES


def test_a_reply_of_several_lines_is_one_call_with_the_usage_of_the_last():
    log = ClaudeCode().says().reply(grows=9000, tool="Read").lines
    log[1] = deepcopy(log[1])
    log[1]["message"]["usage"] = {"input_tokens": 1}
    assert billed([*log, ClaudeCode().tool_result().lines[0], log[2]]) == [(9003, 0)]


def test_subagents_without_ids_are_told_apart_by_their_parents():
    one, other = (ClaudeCode(isSidechain=True).warmed_up().lines for _ in range(2))
    log = [line for pair in zip(one, other, strict=True) for line in pair]
    assert conversations(log) == "ABAB"
    assert verdicts(log) == ["miss cold", "miss cold", "hit", "hit"]


def test_a_call_starts_at_the_message_that_it_answers():
    log = ClaudeCode().says().reply(grows=9000, after=250).tool_result(after=100).reply().lines
    assert [item["start"] - report(log)["requests"][0]["start"] for item in report(log)["requests"]] == [0, 350]


def test_quoted_usage_of_a_subagent_is_reported_unless_its_file_is_there(tmp_path):
    quoted = ClaudeCode().reply().lines[0]
    log = ClaudeCode().warmed_up().line("progress", data={"agentId": "x", "message": quoted}).lines
    (path := tmp_path / "s.jsonl").write_bytes(jsonl(log))
    assert "subagent's own file" in report(path)["unreadable"][0]["reason"]
    (tmp_path / "s/subagents").mkdir(parents=True)
    (tmp_path / "s/subagents/agent-x.jsonl").write_bytes(jsonl([quoted]))
    assert report(path)["unreadable"] == []


def with_requests(second_system=HANDBOOK, tail=("reply", "result")):
    session, marker = ClaudeCode().says(), {"type": "ephemeral"}

    def request(name, system, last, **more):
        markers = [{"path": path, "value": marker} for path in (["system", 0], ["messages", last, "content", 0])]
        session.lines += [
            {"type": "api-request-shape", "shapeHash": name, "shape": {"system": [{"type": "text", "text": system}]}},
            {"type": "api-request", "id": name, "shapeHash": name, "params": {"model": SONNET}}
            | {"cacheControl": markers, "timestamp": making.at(session.now)}
            | more,
        ]

    session.lines.append({"type": "api-request-blob", "hash": "q", "message": {"role": "user", "content": words(20)}})
    request("r1", HANDBOOK, 0, keep=0, tail=["q"])
    session.reply(grows=5500, tool="Read", requestRef="r1").tool_result()
    request("r2", second_system, len(tail), base="r1", keep=1, tail=list(tail))
    return session.reply(read=5500 * (second_system == HANDBOOK), grows=40, requestRef="r2").lines


def test_requests_in_a_transcript_are_rebuilt_with_their_markers():
    second = report(with_requests())["requests"][1]
    assert second["outcome"] == "hit"
    assert [point["path"] for point in second["breakpoints"]] == ["system[0]", "messages[2].content[0]"]


def test_a_rebuilt_request_shows_where_it_diverged():
    assert report(with_requests("Now: 10:00\n" + HANDBOOK))["requests"][1]["divergence"]["path"] == "system[0].text"


def test_a_message_that_the_transcript_lacks_is_owned_up_to():
    assert any("cut" in line for line in report(with_requests(tail=("other", "reply", "result")))["assumptions"])


def test_the_call_that_writes_a_summary_counts_apart():
    session = ClaudeCode().warmed_up()
    session.line("attachment", attachment={"type": "model_call", "source": "compact", "sent": {"model": SONNET}})
    came = {"requestId": "r", "usage": {"input_tokens": 2000, "cache_read_input_tokens": 5000}}
    session.line("attachment", attachment={"type": "model_call", "source": "compact", "came": came})
    last = report(session.lines)["requests"][-1]
    assert (last["model"], last["labels"]["agent"], last["lost_tokens"]) == (SONNET, "compact", 0)


def test_codex_usage_records_outrank_its_events():
    record = codex_line(
        1, "token_usage_record", response_id="r", usage={"input_tokens": 5000, "cached_input_tokens": 0}
    )
    assert billed(codex([record, *SIZES])) == [(5000, 0)]


def test_a_codex_fork_counts_its_parents_calls_once(tmp_path):
    parent = codex(SIZES[:2])
    fork = [codex_line(0, "session_meta", id="fork", forked_from_id="c"), *codex(SIZES)]
    (tmp_path / "1.jsonl").write_bytes(jsonl(parent))
    (tmp_path / "2.jsonl").write_bytes(jsonl(fork))
    assert billed(tmp_path) == SIZES


def test_a_qwen_subagent_is_known_from_its_telemetry_alone():
    log = making.qwen(SIZES)
    subagent = deepcopy(log[0])
    subagent["systemPayload"]["uiEvent"] |= {
        "subagent_name": "helper",
        "prompt_id": "q#helper#1",
        "input_token_count": 70,
    }
    assert billed([*log, subagent]) == [*SIZES, (70, 0)]


def test_older_cline_tasks_name_their_model_in_another_file(tmp_path):
    log = [{key: value for key, value in item.items() if key != "modelInfo"} for item in making.cline(SIZES)]
    (tmp_path / "ui_messages.json").write_text(json.dumps(log))
    (tmp_path / "task_metadata.json").write_text(json.dumps({"model_usage": [{"ts": 1, "model_id": SONNET}]}))
    result = report(tmp_path)
    assert ({item["model"] for item in result["requests"]}, result["unreadable"]) == ({SONNET}, [])


def test_an_opencode_message_with_several_steps_is_several_calls():
    export = opencode(SIZES)
    second = export["messages"].pop(1)
    export["messages"][1]["parts"][:0] = second["parts"]
    assert billed([export]) == SIZES


def test_a_database_is_read_and_nothing_is_written_beside_it(tmp_path):
    path = opencode_database(tmp_path / "opencode.db", opencode(SIZES), opencode(SIZES, "ses_2", 5, parentID="ses_1"))
    before = path.read_bytes()
    assert (billed(path), conversations(path)) == (SIZES * 2, "AAABBB")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
    assert billed(gzip.compress(before)) == SIZES * 2


def test_rows_that_a_running_opencode_has_not_yet_merged_are_read(tmp_path):
    path = opencode_database(tmp_path / "opencode.db", opencode(SIZES))
    with closing(sqlite3.connect(path)) as running:
        running.execute("DELETE FROM message WHERE id = 'ses_1_2'")
        running.commit()
        assert billed(path) == SIZES[:2]


def test_another_database_is_refused_as_one(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    with pytest.raises(InputError, match="SQLite database"):
        report(path)
