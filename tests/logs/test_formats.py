"""Every format, and every way of saving a log, gives the same verdicts."""

import gzip
import json
from pathlib import Path

import pytest

from inspector.basics.errors import InputError
from inspector.logs.times import moment
from samples.providers import at
from tests import captures
from tests.making import ANTHROPIC, HANDBOOK, SONNET, analyse, call, chat, claude_bill, jsonl, report, verdicts, words

EXPECTED = ["miss cold", "hit", "miss changed"]
CLEAN = jsonl(captures.native())
LINES = CLEAN.splitlines(keepends=True)


@pytest.mark.parametrize("make", [*captures.WITH_PROMPTS, captures.mitmproxy, captures.anthropic_debug])
def test_each_format(make):
    result = report(make())
    assert verdicts(make()) == EXPECTED
    assert result["requests"][2]["divergence"]["byte"] == len("Café ☕ 10:0".encode())
    assert [item["start"] - captures.EPOCH for item in result["requests"]] == [0, 10, 20]
    assert (result["summary"]["unreadable"], captures.KEY in json.dumps(result)) == (0, False)
    if make is not captures.anthropic_debug:
        assert [(item["billed"]["read"], item["billed"]["write"]) for item in result["requests"]] == captures.BILLS


def test_a_folder_of_raw_bodies(tmp_path):
    index = []
    for t, body, reply in captures.exchanges():
        (tmp_path / f"{t}.request.json").write_text(json.dumps(body))
        (tmp_path / f"{t}.response.json").write_text(json.dumps(reply))
        index.append({"timestamp": at(t), "request_file": f"{t}.request.json", "response_file": f"{t}.response.json"})
    (tmp_path / "index.jsonl").write_bytes(jsonl(index))
    assert verdicts(tmp_path) == EXPECTED


def test_files_in_a_folder_are_read_in_natural_order(tmp_path):
    for name, turns in (("req2.json", 1), ("req10.json", 2)):
        (tmp_path / name).write_text(json.dumps(chat(turns), indent=2))
    (tmp_path / "package.json").write_text("{}")
    assert [(Path(item["file"]).name, item["outcome"]) for item in report(tmp_path)["requests"]] == [
        ("req2.json", "miss"),
        ("req10.json", "hit"),
    ]


def test_a_transcript_gives_losses_and_says_how_to_get_prompts():
    result = report(captures.transcript())
    assert verdicts(captures.transcript()) == ["miss cold", "hit", "miss unexplained"]
    assert result["requests"][2]["lost_tokens"] == 2000
    assert "prompt-diff record" in result["findings"][0]["advice"]


def test_a_transcript_shows_expiry():
    log = captures.transcript()
    log[-1] = log[-1] | {"timestamp": at(900)}
    assert verdicts(log)[2] == "miss expired"


def test_a_log_without_markers_does_not_blame_the_code_for_them():
    log = captures.spans(
        lambda body, reply: {
            "gen_ai.request.model": SONNET,
            "gen_ai.input.messages": [
                {"role": "user", "parts": [{"type": "text", "content": f"{HANDBOOK}\n{reply['id']}"}]}
            ],
            "gen_ai.usage.input_tokens": 6000,
            "gen_ai.usage.cache_read.input_tokens": 0,
        }
    )
    assert verdicts(log)[1:] == ["miss unexplained"] * 2


def test_a_difference_that_the_logger_made_is_not_blamed():
    log = captures.litellm()[1:]
    for index, record in enumerate(log):
        record["messages"][0]["content"][0]["text"] = (
            f"Rules... (litellm_truncated skipped {index}00 chars) {words(45)}"
        )
    assert verdicts(log)[1] == "miss unexplained"


SAVED = {
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN,
    "joined files with a mark each": b"".join(b"\xef\xbb\xbf" + line for line in LINES),
    "UTF-16": CLEAN.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.decode().encode("utf-16-be"),
    "blank lines": b"\n\r\n".join(LINES),
    "gzip": gzip.compress(CLEAN),
    "gzipped UTF-16": gzip.compress(CLEAN.decode().encode("utf-16")),
    "array on one line": json.dumps(captures.native()).encode(),
    "array with a record to a line": b"[\n" + b",\n".join(line.strip() for line in LINES) + b"\n]",
    "indented array": json.dumps(captures.native(), indent=4).encode(),
    "array without indentation": json.dumps(captures.native(), indent=0).encode(),
    "array with hugging braces": (
        "[" + ", ".join(json.dumps(item, indent=2) for item in captures.native()) + "]"
    ).encode(),
    "indented objects": "\n".join(json.dumps(item, indent="\t") for item in captures.native()).encode(),
    "indented objects run together": "".join(json.dumps(item, indent=2) for item in captures.native()).encode(),
    "objects run together": CLEAN.replace(b"}\n", b"}"),
    "logger's prefix": b"".join(b"09:30:00 INFO [api] {worker} " + line for line in LINES),
    "prefix on an indented object": "".join(
        f"INFO sent {json.dumps(item, indent=2)}\n" for item in captures.native()
    ).encode(),
    "each line a JSON string": jsonl(line.decode() for line in LINES),
    "NaN": CLEAN.replace(b'"status"', b'"score": NaN, "status"'),
    "half an emoji": CLEAN.replace("☕".encode(), rb"\ud83d"),
    "every call twice": b"".join(line * 2 for line in LINES),
}


@pytest.mark.parametrize("name", SAVED)
def test_as_really_saved(name):
    assert verdicts(SAVED[name]) == EXPECTED
    assert report(SAVED[name])["unreadable"] == []


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"worker started\n", "no JSON object"),
        (LINES[0][:900] + b"\n", "cut short"),
        (b'{"request": {"model": "x",\n', "cut short"),
        (b'{"a": nope}\n', "not valid JSON at column 7"),
        (b'{"a":' * 200_000 + b"1" + b"}" * 200_000 + b"\n", "nested deeper"),
        (b'{"a": "caf\xe9 au lait"}\n', "not UTF-8"),
        (b"{'model': 'x'}\n", "Python dict"),
        (b'{"model": "x", "messages": [7]}\n', "does not have the shape"),
        (b'{"model": "x", "messages": [{"content": [{"input": ' + b"[" * 400 + b"]" * 400 + b"}]}]}\n", "250 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_listed_and_the_rest_loads(bad, reason):
    log = b"".join([LINES[0], bad, *LINES[1:]])
    (listed,) = report(log)["unreadable"]
    assert (listed["line"], reason in listed["reason"]) == (2, True)
    assert verdicts(log) == EXPECTED


def test_a_record_over_the_limit_is_passed_over(monkeypatch):
    monkeypatch.setattr("inspector.logs.framing.MOST_RECORD_BYTES", 20_000)
    monkeypatch.setattr("inspector.logs.framing._PART_BYTES", 1000)
    log = b"".join([LINES[0], b'{"a": "' + b"x" * 90_000 + b'"}\n', *LINES[1:]])
    assert [(item["line"], "larger than" in item["reason"]) for item in report(log)["unreadable"]] == [(2, True)]
    assert [item["line"] for item in report(log)["requests"]] == [1, 3, 4]


@pytest.mark.parametrize(
    "whole",
    [json.dumps(captures.har()[0], indent=2).encode(), json.dumps(captures.native()).encode(), gzip.compress(CLEAN, 0)],
)
def test_a_file_cut_short_keeps_its_whole_calls(whole):
    assert verdicts(whole[:-900]) == EXPECTED[:2]
    assert len(report(whole[:-900])["unreadable"]) == 1


def test_a_request_and_its_response_on_separate_lines_are_one_call():
    log = []
    for t, body, reply in captures.exchanges():
        log += [
            {"time": at(t), "request_id": f"r{t}", "request": body},
            {"time": at(t + 2), "request_id": f"r{t}", "response": reply},
        ]
    assert [item["billed"]["read"] for item in report(log)["requests"]] == [0, 1600, 0]


def test_a_mock_that_reuses_its_id_does_not_lose_calls():
    assert len(verdicts([call(seconds, chat(1), claude_bill(6000, 0) | {"id": "msg_1"}) for seconds in (0, 9)])) == 2


def test_other_calls_are_left_out():
    others = [
        call(0, chat(1), url=f"{ANTHROPIC}/count_tokens"),
        call(0, chat(1), {"input_tokens": 5}, url=""),
        {"model": "text-embedding-3-small", "input": "words"},
        {"level": "info", "message": "started"},
    ]
    assert verdicts(others + captures.native()) == EXPECTED


def test_the_time_can_come_from_the_loggers_prefix():
    log = "".join(
        f"2026-11-16 09:{minute}:00,120 INFO {json.dumps(chat(turns))}\n" for minute, turns in ((30, 1), (40, 2))
    )
    assert verdicts(log.encode())[1] == "miss expired"


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-11-16T09:30:00Z",
        "2026-11-16 09:30:00",
        "2026-11-16T10:30:00+01:00",
        "2026/11/16 09:30:00 UTC",
        "Mon, 16 Nov 2026 09:30:00 GMT",
        "16.11.2026 09:30",
        "20261116T093000Z",
        *("20261116093000", 20261116093000, "202611160930", 20261116093000000, "20261116093000.0"),
        *(int(captures.EPOCH) * 1000**power for power in range(4)),
        str(captures.EPOCH),
    ],
)
def test_times(spelling):
    assert moment(spelling) == captures.EPOCH


def test_reading_a_time_leaves_the_warning_filters_alone(monkeypatch):
    monkeypatch.delattr("warnings.catch_warnings")
    assert (moment("16 Nov 2026 09:30 XYZT"), moment("16 Nov 2026 10:30 +0100")) == (None, captures.EPOCH)
    monkeypatch.undo()


@pytest.mark.parametrize(
    "spelling", ["01/02/2026 09:30", "09:30:00", "2026-11-16 09:30 XYZT", "soon", "20261316093000", 99999999999999]
)
def test_an_ambiguous_time_is_reported_and_not_guessed(spelling):
    result = report([{"timestamp": spelling, "request": chat(1)}])
    assert result["requests"][0]["start"] is None
    assert any("ambiguous" in note for note in result["assumptions"])


def test_a_named_format_is_the_only_one_tried():
    assert verdicts(captures.helicone(), input_format="helicone") == EXPECTED
    with pytest.raises(InputError, match="no model call"):
        analyse(captures.helicone(), input_format="native")
