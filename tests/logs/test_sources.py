"""Packed files, archives, large documents, files of other kinds, and folders that fill."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest
from backports import zstd
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from inspector.logs.long_lists import LongList
from samples.providers import at
from tests import captures
from tests.making import analyse, jsonl, report, run, verdicts

EXPECTED = ["miss cold", "hit", "miss changed"]
CLEAN = jsonl(captures.native())


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


PACKED = {
    "bzip2": bz2.compress(CLEAN),
    "xz": lzma.compress(CLEAN),
    "zstd": zstd.compress(CLEAN),
    "zip from a Mac": zipped({"logs/a.jsonl": CLEAN, "__MACOSX/logs/._a.jsonl": b"\0\5\26\7", "logo.png": b"\x89PNG"}),
    "zip in a zip": zipped({"inner.zip": zipped({"a.jsonl.gz": gzip.compress(CLEAN)})}),
    "tar": tarred({"./logs/a.jsonl": CLEAN}),
}


@pytest.mark.parametrize("name", PACKED)
def test_packed_logs_open_from_a_file_and_a_pipe(name):
    result = report(PACKED[name])
    assert (verdicts(PACKED[name]), result["unreadable"]) == (EXPECTED, [])
    piped = json.loads(run("report", "-", "--format", "json", stdin=PACKED[name]).stdout)
    assert piped["summary"] == result["summary"]
    assert not analyse(PACKED[name]).without_calls


@pytest.mark.parametrize("name", ["bzip2", "xz", "zstd", "zip from a Mac", "tar"])
def test_packed_data_that_is_cut_is_named(name):
    try:
        reason = report(PACKED[name][:-60])["unreadable"][-1]["reason"]
    except InputError as error:
        reason = str(error)
    assert "packed data is cut short" in reason


def raw_bodies():
    files, index = {"b/lost.request.json": b"{}"}, []
    for t, body, reply in captures.exchanges():
        files |= {f"b/{t}.request.json": json.dumps(body).encode(), f"b/{t}.response.json": json.dumps(reply).encode()}
        index.append({"timestamp": at(t), "request_file": f"{t}.request.json", "response_file": f"{t}.response.json"})
    return files | {"b/index.jsonl": jsonl(index)}


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_is_a_folder_and_a_file_that_its_index_lacks_is_reported(pack):
    assert verdicts(pack(raw_bodies())) == EXPECTED
    assert ["not in the index" in item["reason"] for item in report(pack(raw_bodies()))["unreadable"]] == [True]


DOCUMENTS = {
    "HAR": json.dumps(captures.har()[0]),
    "indented HAR": json.dumps(captures.har()[0], indent=1),
    "array": json.dumps(captures.native()),
    "array with oddities": json.dumps([item | {"a": float("nan"), "b": 2**100} for item in captures.native()]).replace(
        r"\u2615", r"\ud83d"
    ),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_over_the_limit_of_a_record_is_read_in_parts(name, monkeypatch):
    monkeypatch.setattr("inspector.logs.framing.MOST_RECORD_BYTES", 20_000)
    monkeypatch.setattr("inspector.logs.framing._PART_BYTES", 700 if "indented" not in name else 12_000)
    whole = DOCUMENTS[name].encode()
    assert len(whole) > 20_000
    assert (verdicts(b"\n" + whole + b"\n"), report(b"\n" + whole)["unreadable"]) == (EXPECTED, [])
    assert (verdicts(whole[:-900]), len(report(whole[:-900])["unreadable"])) == (EXPECTED[:2], 1)


def test_an_export_cut_on_its_one_line_keeps_its_whole_calls():
    cut = DOCUMENTS["HAR"].encode()[:-900]
    assert (verdicts(cut), len(report(cut)["unreadable"])) == (EXPECTED[:2], 1)


@given(st.lists(st.dictionaries(st.text(max_size=4), st.text() | st.just('": NaN, \\ud83d'))), st.integers(1, 40))
def test_a_list_gives_the_same_records_however_it_is_split(items, size):
    text, listed = json.dumps({"data": items}).encode(), LongList("data")
    found = [item for start in range(0, len(text), size) for item in listed.take(text[start : start + size])]
    assert (found + listed.take(b"", is_last=True), listed.is_damaged) == (items, False)


@pytest.mark.parametrize(
    ("content", "seems"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "Portable Network Graphics"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n", "(PDF|Portable Document)"),
        (bytes(range(200, 256)) + bytes(range(200)), "binary data"),
        (b'id,model,input\n1,gpt-4o,"{""a"": 1}"\n', "table with no column"),
        (b"Dear caf\xe9,\nthanks.\n", "text with no JSON"),
        (zipped({"word/document.xml": b"<a/>"}), "archive with no log files"),
        (b'{"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}', "history"),
        (b'{"step": 1, "llm": {"spent": {"inputTokens": 900}}}', "holds usage"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_refused_with_what_it_seems(content, seems):
    with pytest.raises(InputError, match=seems) as refusal:
        analyse(content)
    assert "UTF-8" not in str(refusal.value)


def test_another_kind_of_file_in_a_folder_is_one_remark(tmp_path):
    (tmp_path / "calls.jsonl").write_bytes(CLEAN)
    (tmp_path / "notes.txt").write_text("one\ntwo\nthree\n")
    assert [item["reason"] for item in report(tmp_path)["unreadable"]] == ["this seems to be text with no JSON in it"]
