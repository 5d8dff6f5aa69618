"""Each agent's files give exact totals, with a conversation for each subagent."""

import gzip
import json
import re
import sqlite3
from contextlib import closing
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from inspector.logs.agents.usual_folders import Transcript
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
    "Cline ": lambda sizes: [making.cline_session(sizes)],
    "OpenClaw": making.openclaw,
    "opencode ": lambda sizes: [making.opencode_2(sizes)],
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


def labels(log, name):
    return [item["labels"].get(name) for item in report(log)["requests"]]


@pytest.mark.parametrize("before_the_upgrade", [0, 2])
def test_an_upgraded_opencode_database_counts_each_call_once(before_the_upgrade, tmp_path):
    path = tmp_path / "opencode.db"
    if before_the_upgrade:
        opencode_database(path, opencode(SIZES[:before_the_upgrade]))
    making.add_opencode_2(path, making.opencode_2(SIZES))
    assert (billed(path), labels(path, "title")) == (SIZES, ["Stock"] * 3)


def test_a_damaged_entry_in_openclaws_database_costs_no_other(tmp_path):
    path = making.openclaw_database(tmp_path / "agent.sqlite", making.pi(SIZES))
    assert (billed(path), labels(path, "client")) == (SIZES, ["OpenClaw"] * 3)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE transcript_events SET event_zstd = x'00' WHERE seq = 1")
    assert (billed(path), len(report(path)["unreadable"])) == (SIZES[1:], 1)


@pytest.mark.parametrize(("target", "rewinds"), [(None, False), ("1", False), ("0", True)])
def test_an_openclaw_leaf_rewinds_only_where_the_next_entry_follows_it_back(target, rewinds):
    log = making.openclaw([*SIZES[:2], (13_000, 0)])
    log.insert(3, {"type": "leaf", "id": "leaf", "parentId": "1", "targetId": target or "0"})
    log[4]["parentId"] = "leaf" if target else "1"
    assert ("went back" in json.dumps(report(log))) == rewinds


def test_a_cline_session_opens_with_its_subagents_and_without_its_manifest(tmp_path):
    (folder := tmp_path / "c").mkdir()
    manifest = {"version": 1, "session_id": "c", "source": "cli", "provider": "anthropic", "cwd": "/work/shop"}
    (folder / "c.json").write_text(json.dumps(manifest | {"model": SONNET, "prompt": "Count the stock"}))
    (folder / "c.messages.json").write_text(json.dumps(making.cline_session(SIZES)))
    (folder / "helper.messages.json").write_text(json.dumps(making.cline_session(SIZES[:1], "subagent", 9)))
    assert (labels(folder, "agent"), report(folder)["unreadable"]) == (["main"] * 3 + ["subagent"], [])
    assert (set(labels(folder, "session")), set(labels(folder, "project"))) == ({"c"}, {"shop"})
    with pytest.raises(InputError, match="manifest"):
        report(folder / "c.json")


def test_a_gemini_subagent_is_found_and_belongs_to_the_session_that_started_it(tmp_path):
    (head, messages), session = making.gemini(SIZES), "5c1f07aa-0000"
    (path := tmp_path / "session-2026-12-30T09-00-5c1f07aa.jsonl").write_bytes(
        jsonl([head | {"sessionId": session}, *messages[:2]])
    )
    (folder := tmp_path / session).mkdir()
    (folder / "g.jsonl").write_bytes(jsonl([head | {"kind": "subagent"}, messages[2]]))
    assert Transcript("Gemini CLI", path, 0).logs == [str(path), str(folder)]
    assert sorted(labels(tmp_path, "agent")) == ["main", "main", "subagent"]
    assert labels(tmp_path, "session") == [session] * 3


@pytest.mark.parametrize("client", FILES)
def test_a_reply_without_an_input_count_is_listed(client):
    log = FILES[client](SIZES)
    text = (log if isinstance(log, bytes) else jsonl(log)).decode()
    # Where the count is the whole input it is 11000, and elsewhere it is the 3 beside a read of 8997.
    text = re.sub(r'\b11000\b|\b3(?=,\s*\\?"cache[^0-9]*8997)', "null", text)
    assert (billed(text.encode()), len(report(text.encode())["unreadable"])) == (SIZES[::2], 1)


def test_a_claude_code_reply_without_an_input_count_is_listed_once():
    log = ClaudeCode().warmed_up(tool="Read").lines
    log[1]["message"]["usage"]["input_tokens"] = None
    assert (len(billed(log)), len(report(log)["unreadable"])) == (1, 1)


def test_a_conversation_has_its_users_first_words_until_it_has_a_name():
    session = ClaudeCode().says("<command-name>/model</command-name>").says("Count\n the stock").reply().says().reply()
    assert labels(session.lines, "title") == ["Count the stock"] * 2
    by_a_model = {"type": "ai-title", "aiTitle": "Stock count", "sessionId": "s"}
    assert labels([*session.lines, by_a_model], "title") == ["Stock count"] * 2
    by_the_user = {"type": "custom-title", "customTitle": "Mine", "sessionId": "s"}
    assert labels([by_the_user, *session.lines, by_a_model], "title") == ["Mine"] * 2


@pytest.mark.parametrize(
    "log",
    [
        [making.cline_session(SIZES)],
        [making.opencode_2(SIZES, title="New session - 2026-12-30")],
        [making.amp(SIZES) | {"title": "Count the stock"}],
        [*making.pi(SIZES), {"type": "session_info", "name": "Count the stock"}],
        [making.gemini(SIZES)[0], *making.gemini(SIZES)[1], {"$set": {"summary": "Count the stock"}}],
        [{"ts": 1, "type": "say", "say": "text", "text": "Count the stock"}, *making.cline(SIZES)],
        codex(
            [
                codex_line(0, "response_item", role="user", content=[{"text": words}])
                for words in ("<environment_context>", "Count the stock")
            ]
            + SIZES
        ),
    ],
)
def test_each_agent_gives_a_title(log):
    assert labels(log, "title") == ["Count the stock"] * 3


@given(st.integers(0, 90))
def test_a_title_is_short_and_shows_no_part_of_a_key(length):
    (title,) = labels(ClaudeCode().says(f"{'字' * length} use sk-ant-api03-{'Zq7' * 30} here").reply().lines, "title")
    assert len(title) <= 80 and "Zq" not in title
